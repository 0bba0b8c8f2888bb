/* The first communicator of a machine, planned. */
#pragma once

#include "planner/planner.h"
#include "tests/support/support.h"

typedef struct {
    char *keys;
    RondoMachine *machine;
    RondoGroups *groups;
    GHashTable *layouts;
    RondoPlanner *planner;
    const RondoPlan *plan;
    char *warnings; /* one on each line */
} Comm;

/* Takes keys as machine_from() does, printf-style. Returns: (transfer full) */
Comm *comm_new(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The same, on top of a preset or file. */
Comm *comm_on(const char *topology, const char *format, ...) G_GNUC_PRINTF(2, 3);
void comm_free(Comm *comm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comm, comm_free)

/* A lone sum of floats, of the size that nccl-tests prints. */
RondoCall comm_call(const Comm *comm, RondoCollective collective, gint64 bytes);
RondoRequest comm_force(const Comm *comm, RondoCall call, RondoForced forced);
/* What NCCL picks. */
RondoRequest comm_pick(const Comm *comm, RondoCall call);
RondoRequest comm_choose(const Comm *comm, RondoCollective collective, gint64 bytes);

#define UNFORCED ((RondoForced){ RONDO_ALGO_AUTO, RONDO_PROTO_AUTO, 0 })
#define KIB 1024LL
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)
