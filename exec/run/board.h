/* The memory that the launcher shares with its children: the job's id, and what became of each
 * rank. It takes no descriptor, and the id's token shows in no argument or variable. */
#pragma once

#include <stdatomic.h>

#include "exec/comm.h"

typedef struct {
    atomic_int joined;
    atomic_int code; /* 0, or the RondoErrorCode of the failure below */
    gboolean own;    /* the rank did not learn of it from another */
    char message[1024];
} RondoFate;

typedef struct {
    int ranks;
    RondoJobId id;
    atomic_int has_id;
    atomic_uint heard; /* how many of rank 0's messages the launcher is done with */
    RondoFate fates[];
} RondoBoard;

/* Returns: (transfer full) */
RondoBoard *rondo_board_new(int ranks, GError **error);
void rondo_board_free(RondoBoard *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RondoBoard, rondo_board_free)

/* Rank 0 makes the id, and the others wait for it. */
gboolean rondo_board_share_id(RondoBoard *board, int rank, const RondoConfig *config,
                              GError **error);
void rondo_board_fail(RondoBoard *board, int rank, const GError *failure, gboolean own);

/* Returns: (transfer full): the ranks' failures as one, with the root cause's code; or NULL. */
GError *rondo_board_failure(const RondoBoard *board);
