/* rondo_comm_join() on a thread of its own, so that one thread can wait for several ranks, and can
 * stop waiting. */
#pragma once

#include "exec/comm.h"

typedef struct {
    RondoJobId id;
    int rank, ranks;
    /* An id that the program made and no rank needs. A job of one rank ends its listener. */
    gboolean has_spare;
    RondoJobId spare;
} RondoNcclSeat;

typedef struct RondoNcclJoin RondoNcclJoin;

/* Returns: (transfer full) */
RondoNcclJoin *rondo_nccl_join_start(const RondoNcclSeat *seat, const RondoConfig *config,
                                     GError **error);
/* Waits a few milliseconds at most. Returns: whether the join is over, and has been freed. Then
 * either @core (transfer full) or @error is set. */
gboolean rondo_nccl_join_poll(RondoNcclJoin *join, RondoComm **core, GError **error);
/* Leaves the thread to end by itself. If the ranks still meet, they learn that this one is gone. */
void rondo_nccl_join_abandon(RondoNcclJoin *join);
