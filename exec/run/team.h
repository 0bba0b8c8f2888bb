/* A crew with its buffers. Every thread of the job makes the same calls on its own, in one order.
 */
#pragma once

#include "exec/run/bench.h"

/* Beyond the greatest size, for a check to see a write past the end. */
#define RONDO_GUARD_BYTES 64

typedef struct {
    char *input, *output; /* in place, only the output is used */
} RondoBuffers;

typedef struct {
    const RondoCrew *crew;
    const RondoBench *bench;
    int ranks;
    RondoBuffers *buffers; /* for each of the crew's ranks; zeros, except during a check */
} RondoTeam;

/* ---- team.c */

/* Returns: (transfer full) */
RondoTeam *rondo_team_new(const RondoCrew *crew, const RondoBench *bench, GError **error);
void rondo_team_free(RondoTeam *team);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RondoTeam, rondo_team_free)

/* @own has @bytes for each of the crew's ranks. Returns: (transfer full): those of all ranks. */
void *rondo_team_gather(const RondoTeam *team, const void *own, gsize bytes, GError **error);
gboolean rondo_team_barrier(const RondoTeam *team, GError **error);

/* The work of the crew's rank @index, with its buffers @offset bytes in. */
RondoWork rondo_team_work(const RondoTeam *team, int index, const RondoCase *one, gboolean in_place,
                          gint64 offset);
/* Posts @one on each of the crew's ranks. */
gboolean rondo_team_post(const RondoTeam *team, const RondoCase *one, gboolean in_place,
                         gint64 offset, GError **error);
gboolean rondo_team_finish(const RondoTeam *team, GError **error);

/* Whether @one has no call in place, but is copied aside and then run out of place. */
gboolean rondo_case_is_staged(const RondoCase *one);

/* ---- timing.c */

/* With the executor's own choice for RONDO_ALGO_BEST. */
RondoMethod rondo_case_plain_method(const RondoCase *one);
gboolean rondo_team_warm_up(const RondoTeam *team, const RondoCase *one, GError **error);
/* Times and checks @one in both placements. @result is the same on all ranks. */
gboolean rondo_team_measure(const RondoTeam *team, const RondoCase *one, RondoResult *result,
                            GError **error);

/* ---- verify.c */

/* Runs the checked calls of one placement, and notes what they show in @result. */
gboolean rondo_team_verify(const RondoTeam *team, const RondoCase *one, gboolean in_place,
                           RondoResult *result, GError **error);
