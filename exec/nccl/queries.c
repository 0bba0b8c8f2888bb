/* What any thread may ask, even while another is in a call. */
#include "exec/nccl/handles.h"

ncclResult_t pncclGetVersion(int *code)
{
    GError *error = NULL;
    if (rondo_nccl_require(code, "the pointer for the answer", &error))
        *code = NCCL_VERSION_CODE;
    return rondo_nccl_report("ncclGetVersion", error);
}
RONDO_NCCL_ALIAS(ncclGetVersion);

static ncclResult_t read_field(const char *function, ncclComm_t handle, gsize offset, int *answer)
{
    GError *error = NULL;
    RondoNcclComm *comm = rondo_nccl_hold(handle, RONDO_NCCL_ASK, &error);
    if (comm != NULL) {
        if (rondo_nccl_require(answer, "the pointer for the answer", &error))
            *answer = G_STRUCT_MEMBER(int, comm, offset);
        rondo_nccl_release(comm, RONDO_NCCL_ASK);
    }
    return rondo_nccl_report(function, error);
}

ncclResult_t pncclCommCount(ncclComm_t comm, int *ranks)
{
    return read_field("ncclCommCount", comm, offsetof(RondoNcclComm, ranks), ranks);
}
RONDO_NCCL_ALIAS(ncclCommCount);

ncclResult_t pncclCommUserRank(ncclComm_t comm, int *rank)
{
    return read_field("ncclCommUserRank", comm, offsetof(RondoNcclComm, rank), rank);
}
RONDO_NCCL_ALIAS(ncclCommUserRank);

ncclResult_t pncclCommCuDevice(ncclComm_t comm, int *device)
{
    return read_field("ncclCommCuDevice", comm, offsetof(RondoNcclComm, device), device);
}
RONDO_NCCL_ALIAS(ncclCommCuDevice);

/* A failure becomes this thread's latest error. */
static ncclResult_t state_of(const RondoNcclComm *comm)
{
    RondoComm *core = comm->core;
    if (core == NULL)
        return ncclInProgress;
    GError *failure = NULL;
    rondo_comm_check(core, &failure);
    return rondo_nccl_report("the communicator has failed", failure);
}

ncclResult_t pncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *result)
{
    GError *error = NULL;
    RondoNcclComm *held = rondo_nccl_hold(comm, RONDO_NCCL_WATCH, &error);
    if (held != NULL) {
        if (rondo_nccl_require(result, "the pointer for the answer", &error))
            *result = state_of(held);
        rondo_nccl_release(held, RONDO_NCCL_WATCH);
    }
    return rondo_nccl_report("ncclCommGetAsyncError", error);
}
RONDO_NCCL_ALIAS(ncclCommGetAsyncError);

/* NCCL has one text for the whole process, which ranks that are threads would overwrite for each
 * other. Here a thread that has had no error of its own gets that of @comm. */
const char *pncclGetLastError(ncclComm_t comm)
{
    const char *text = rondo_nccl_last_report();
    RondoNcclComm *held = text[0] == '\0' ? rondo_nccl_hold(comm, RONDO_NCCL_WATCH, NULL) : NULL;
    if (held != NULL) {
        state_of(held);
        rondo_nccl_release(held, RONDO_NCCL_WATCH);
    }
    return rondo_nccl_last_report();
}
RONDO_NCCL_ALIAS(ncclGetLastError);
