/* The probes' one tool: some transfers that run at once, timed by rank 0. Every thread of the job
 * makes the same calls here and gets the same answers, so all take the same turns. */
#pragma once

#include "exec/comm.h"

typedef struct RondoProber RondoProber;

/* Borrows @comms, the ranks that this thread drives. Returns: (transfer full) */
RondoProber *rondo_prober_new(RondoComm *const *comms, int count, GError **error);
void rondo_prober_free(RondoProber *prober);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RondoProber, rondo_prober_free)

typedef struct {
    int from, to; /* ranks, which may be the same */
    double gbs;   /* as it is expected to run, which sets its share of the bytes */
} RondoFlow;

typedef struct {
    const RondoFlow *flows;
    int count;
    RondoReducer reducer; /* if set, each flow is a local reduction instead */
    int element_bytes;    /* of that */
} RondoRound;

/* Gives each flow the bytes that should take it @planned_us.
 * Sets @pace to their speed as a multiple of what was expected. */
gboolean rondo_round_pace(RondoProber *prober, const RondoRound *round, double planned_us,
                          double *pace, GError **error);
/* The same where nothing is known yet: rounds grow from a few KiB until one takes about @us. */
gboolean rondo_round_find_pace(RondoProber *prober, const RondoRound *round, double us,
                               double *pace, GError **error);
/* Sets @us to the usual time of a call in which each flow has @messages short ones. */
gboolean rondo_round_call_us(RondoProber *prober, const RondoRound *round, int messages, double *us,
                             GError **error);
/* As rondo_round_find_pace(), for work that the processors limit: the middle one of several. */
gboolean rondo_round_usual_pace(RondoProber *prober, const RondoRound *round, double *pace,
                                GError **error);
