/* The connections that a schedule's steps name, numbered once for whoever runs it. */
#pragma once

#include "schedule/schedule.h"

typedef struct {
    int from, to; /* participants; in a folded schedule, `from` lies in the first period */
    int channel, index;
    int sender, receiver; /* lanes, or -1 if that end never names it */
    gboolean contested;   /* two lanes name the same end */
} RondoConnection;

typedef struct {
    GArray *all;     /* of RondoConnection */
    GArray *ids;     /* of int: rows of a move's incoming and then outgoing connections */
    gsize *lane_row; /* by lane: where its rows start */
    gsize *step_row; /* by step: where its rows start among its lane's */
} RondoConnections;

RondoConnections *rondo_connections_new(const RondoSchedule *schedule);
void rondo_connections_free(RondoConnections *connections);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RondoConnections, rondo_connections_free)

static inline const RondoConnection *rondo_connection(const RondoConnections *connections, int id)
{
    return &g_array_index(connections->all, RondoConnection, id);
}

/* Returns: the connections of one move of @lane; @step is one of @code's. */
static inline const int *rondo_connections_of(const RondoConnections *connections,
                                              const RondoCode *code, int lane,
                                              const RondoStep *step, int repeat)
{
    gsize row = connections->lane_row[lane] + connections->step_row[step - code->steps];
    if (!rondo_step_is_steady(step))
        row += (gsize)repeat * (gsize)(step->recv.count + step->send.count);
    return &g_array_index(connections->ids, int, row);
}
