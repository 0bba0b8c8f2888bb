/* Runs a function on every rank of a new communicator, and checks collectives there. */
#pragma once

#include "exec/comm.h"
#include "exec/run/reference.h"
#include "tests/support/support.h"

/* It runs outside the test's thread, so it reports in @error instead of asserting. */
typedef gboolean (*RankMain)(RondoComm *comm, const void *data, GError **error);

typedef struct {
    int ranks;
    const char *transport; /* NULL for the default */
    int per_host;          /* 0 for all on one */
    gboolean processes;    /* or else threads */
    double timeout_s;      /* 0 for a minute */
    int buffer_bytes;
    guint64 first_slice;
    int absent; /* 0, or a rank that never joins */
} Team;

typedef struct {
    gboolean returned;
    int code; /* 0 without an error */
    char text[1024];
    double seconds;
} Outcome;

/* Returns: (transfer full): by rank. Processes that stop themselves are killed at the end. */
Outcome *team_try(const Team *team, RankMain run, const void *data);
/* Fails the test if any rank fails. */
void team_run(const Team *team, RankMain run, const void *data);
RondoConfig team_config(const Team *team, int rank);

typedef struct {
    RondoCall call;
    RondoMethod method;
    int shift; /* bytes by which the buffers are off their alignment */
    gboolean in_place;
    RondoData data;
    guint64 seed;
} Case;

/* Checks the result, the bytes around it, the input, and that all ranks got the same bits. */
gboolean run_case(RondoComm *comm, const Case *c, GError **error);
/* A RankMain for a GArray of them. */
gboolean run_cases(RondoComm *comm, const void *cases, GError **error);
/* A float sum out of place. */
Case case_of(RondoCollective collective, RondoAlgo algo, RondoProto proto, gint64 count);
