/* What depends on where a program's buffers lie. Handles, groups, argument checks and the meeting
 * of ranks are the same for every back end, and none of them touches a buffer or a stream. */
#pragma once

#include "exec/comm.h"
#include "exec/nccl/nccl.h"

typedef struct RondoNcclComm RondoNcclComm;

typedef enum { RONDO_NCCL_COLLECTIVE, RONDO_NCCL_SEND, RONDO_NCCL_RECV } RondoNcclCallKind;

/* A call whose arguments have been checked. */
typedef struct {
    RondoNcclCallKind kind;
    RondoWork work;        /* a send or a receive is RONDO_SENDRECV, with its peer as the root */
    const void *factor_at; /* NULL, or where work.factor lies when the call runs */
    cudaStream_t stream;
    ncclComm_t handle;
} RondoNcclCall;

typedef struct {
    const char *name; /* as in RONDO_BACKEND */
    gboolean (*check_stream)(cudaStream_t stream, GError **error);

    /* As rondo_comm_post(), rondo_comm_drop() and rondo_comms_finish(). The calling thread drives
     * the communicators; finish() gets at least one, and all are this back end's. */
    gboolean (*post)(RondoNcclComm *comm, const RondoNcclCall *call, GError **error);
    void (*drop)(RondoNcclComm *comm);
    gboolean (*finish)(RondoNcclComm *const *comms, int count, GError **error);

    /* @bytes is not 0. Returns: (transfer full): memory for release(). */
    void *(*allocate)(size_t bytes, GError **error);
    void (*release)(void *data);
} RondoNcclBackend;

extern const RondoNcclBackend rondo_nccl_host;
