/* The back end for buffers in host memory, whose calls finish before they return. */
#include <stdlib.h>
#include <string.h>

#include "exec/nccl/handles.h"

#define PAGE_BYTES 4096
#define FEW_COMMS 64

static gboolean check_stream(cudaStream_t stream, GError **error)
{
    return stream == NULL ||
           rondo_nccl_bad_argument(error, "with RONDO_BACKEND=host, the stream must be NULL");
}

static gboolean post(RondoNcclComm *comm, const RondoNcclCall *call, GError **error)
{
    const RondoWork *work = &call->work;
    if (call->kind != RONDO_NCCL_COLLECTIVE) {
        gint64 bytes = work->call.count * rondo_type_bytes(work->call.type);
        int peer = work->call.root;
        return call->kind == RONDO_NCCL_SEND
                   ? rondo_comm_post_send(comm->core, work->input, bytes, peer, error)
                   : rondo_comm_post_recv(comm->core, work->output, bytes, peer, error);
    }
    if (call->factor_at == NULL)
        return rondo_comm_post(comm->core, work, error);
    RondoWork scaled = *work;
    memcpy(&scaled.factor, call->factor_at, rondo_type_bytes(work->call.type));
    return rondo_comm_post(comm->core, &scaled, error);
}

static void drop(RondoNcclComm *comm)
{
    rondo_comm_drop(comm->core);
}

static gboolean finish(RondoNcclComm *const *comms, int count, GError **error)
{
    RondoComm *few[FEW_COMMS];
    RondoComm **cores = count <= FEW_COMMS ? few : g_new(RondoComm *, count);
    cores[0] = comms[0]->core;
    for (int i = 1; i < count; i++)
        cores[i] = comms[i]->core;
    gboolean done = rondo_comms_finish(cores, count, error);
    if (cores != few)
        g_free(cores);
    return done;
}

static void *allocate(size_t bytes, GError **error)
{
    void *data = NULL;
    if (rondo_require_memory((double)bytes, "this buffer", error) &&
        posix_memalign(&data, PAGE_BYTES, bytes) != 0)
        (void)rondo_fail(error, RONDO_ERROR_UNAVAILABLE, "no memory is left for %zu bytes", bytes);
    return data;
}

const RondoNcclBackend rondo_nccl_host = {
    .name = "host",
    .check_stream = check_stream,
    .post = post,
    .drop = drop,
    .finish = finish,
    .allocate = allocate,
    .release = free,
};
