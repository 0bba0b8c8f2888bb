/* The loop of a thread that runs one or more ranks' work, and how it waits. */
#pragma once

#include "exec/host/queue.h"

typedef struct {
    RondoMesh *mesh;
    RondoQueue *queue;
    double timeout_s;
    gboolean crowded; /* whoever it waits for may need its core */

    RondoInquiry *inquiry; /* while it is stalled */
    int shy_waits;         /* to come, in which it does not yield */
} RondoDriven;

/* Returns once every queue is empty or its mesh has failed; such a queue is dropped.
 * Returns: FALSE, with the first such failure, if any work was lost. */
gboolean rondo_drive(RondoDriven *const *ranks, int count, GError **error);
