/* One loop of a wiring as a graph of moves, in an order in which each follows all that it waits
 * for.
 *
 * A move's level is the longest chain of messages before it. Transfers of one level are taken to
 * happen at the same time, so those on one link, proxy or block form a crowd that shares it. */
#pragma once

#include "sim/wiring.h"

typedef struct {
    int lane;
    int repeat;
    const RondoStep *step;
    int first_input; /* in RondoFlow.inputs: the messages that it receives, then the moves it awaits
                      */
    int first_message; /* of those that it sends */
    int block_crowd;   /* or -1 */
} RondoMove;

typedef struct {
    int connection;
    int first_crowd; /* in RondoFlow.crowds: one for each shared link, then for each proxy */
} RondoMessage;

typedef struct {
    GArray *moves, *messages, *inputs, *crowds;
    int crowd_count;
    gboolean *waits_on_itself; /* by lane: what it sends or does comes back to it within the loop */
} RondoFlow;

/* Steps of more than @most_repeats are cut to that many. Returns: (transfer full) */
RondoFlow *rondo_flow_new(const RondoWiring *wiring, int most_repeats);
void rondo_flow_free(RondoFlow *flow);
