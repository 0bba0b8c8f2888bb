/* The two sides of Rondo's own launcher. */
#pragma once

#include "exec/run/board.h"
#include "exec/run/cores.h"
#include "exec/run/namespaces.h"

/* All that a child inherits. */
typedef struct {
    const RondoLaunchPlan *launch;
    const RondoMission *mission;
    const RondoNamespaces *namespaces;
    RondoCores *cores;
    RondoBoard *board;
    int pipe; /* to the launcher, in the process of rank 0 */
} RondoCast;

/* What comes before each message in the pipe. */
typedef struct {
    int kind;
    guint32 length;
} RondoEnvelope;

/* Fills in the board and the pipe, forks, and watches until no child is left (children.c). */
gboolean rondo_children_run(RondoCast *cast, GError **error);

/* Plays rank @index, or with threads all ranks, and puts any failure on the board (child.c). */
gboolean rondo_child_play(const RondoCast *cast, int index);
