/* What the probes of `rondo run --compare` found: plain data, which can cross a pipe. Rates are
 * GB/s of payload, and a figure that the job gave no way to measure is 0. */
#pragma once

#include "base/names.h"

/* Of ranks in a ring, which all send to the next at once. */
typedef struct {
    double hop_us;     /* for a call that sends and receives one short message */
    double message_us; /* more, for each further pair of them */
    double gbs;        /* at which each sends, while it receives as well */
} RondoProbedRing;

typedef struct {
    double send_gbs;    /* to several nodes at once */
    double receive_gbs; /* from several */
} RondoProbedLink;

typedef struct {
    int ranks, nodes;
    int node_ranks; /* of each node, though the last may have fewer; 0 if they differ otherwise */
    gboolean crowded;
    double seconds; /* that the probes took */

    /* The sizes of the executor's plan. */
    int buffer_bytes[RONDO_PROTOS];
    int p2p_chunk_bytes, p2p_channels_per_peer;

    /* All ranks at once, each by itself. */
    double call_us;
    double copy_gbs, reduce_gbs;
    double idle_share;     /* of that time, for which rank 0 had no core or waited for another */
    double reducing_share; /* of what a rank receives in the run's collective, what it reduces */

    RondoProbedRing memory;  /* inside each node */
    RondoProbedRing network; /* between the first ranks of the nodes */
    double ring_share;       /* what that ring reached, of its slowest link's rate */
    struct {
        int from, to; /* nodes */
        double share; /* of the slower of their links, for the pair that falls furthest short */
    } worst_pair;
    RondoProbedLink links[]; /* by node */
} RondoProbed;

static inline gsize rondo_probed_bytes(int nodes)
{
    return sizeof(RondoProbed) + (gsize)nodes * sizeof(RondoProbedLink);
}
