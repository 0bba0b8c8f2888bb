/* Allocating and registering buffers. */
#include "exec/nccl/handles.h"

ncclResult_t pncclMemAlloc(void **data, size_t bytes)
{
    GError *error = NULL;
    if (rondo_nccl_require(data, "the pointer for the buffer", &error)) {
        const RondoNcclBackend *backend = rondo_nccl_read_backend(&error);
        *data = backend != NULL && bytes > 0 ? backend->allocate(bytes, &error) : NULL;
    }
    return rondo_nccl_report("ncclMemAlloc", error);
}
RONDO_NCCL_ALIAS(ncclMemAlloc);

ncclResult_t pncclMemFree(void *data)
{
    GError *error = NULL;
    const RondoNcclBackend *backend = data != NULL ? rondo_nccl_read_backend(&error) : NULL;
    if (backend != NULL)
        backend->release(data);
    return rondo_nccl_report("ncclMemFree", error);
}
RONDO_NCCL_ALIAS(ncclMemFree);

static gboolean check_handle(ncclComm_t handle, GError **error)
{
    RondoNcclComm *comm = rondo_nccl_hold(handle, RONDO_NCCL_ASK, error);
    if (comm != NULL)
        rondo_nccl_release(comm, RONDO_NCCL_ASK);
    return comm != NULL;
}

/* Registering is a hint, which host memory has no use for. */
ncclResult_t pncclCommRegister(ncclComm_t comm, void *data, size_t bytes G_GNUC_UNUSED,
                               void **registration)
{
    GError *error = NULL;
    if (check_handle(comm, &error) &&
        rondo_nccl_require(registration, "the pointer for the registration", &error))
        *registration = data;
    return rondo_nccl_report("ncclCommRegister", error);
}
RONDO_NCCL_ALIAS(ncclCommRegister);

ncclResult_t pncclCommDeregister(ncclComm_t comm, void *registration G_GNUC_UNUSED)
{
    GError *error = NULL;
    check_handle(comm, &error);
    return rondo_nccl_report("ncclCommDeregister", error);
}
RONDO_NCCL_ALIAS(ncclCommDeregister);
