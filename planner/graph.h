/* NCCL's graph search: the channels that fit through one node's links. */
#pragma once

#include "schedule/plan.h"
#include "topo_models/domain.h"

/* Numbered as in NCCL's graph dumps. */
typedef enum {
    RONDO_PATTERN_BALANCED_TREE = 1, /* a chain whose first two GPUs share the port */
    RONDO_PATTERN_TREE = 3,          /* a chain whose first GPU has the port */
    RONDO_PATTERN_RING = 4,
    RONDO_PATTERN_NVLS = 5,
    RONDO_PATTERN_COLLNET_DIRECT = 6,
} RondoPattern;

/* What a search is asked to fit, and then what it found. Speeds are GB/s for each channel. */
typedef struct {
    RondoPattern pattern;
    int channels, least_channels, most_channels;
    double intra_gbs, inter_gbs;
    RondoPathType intra_type, inter_type; /* the worst path allowed */
    gboolean same_order;                  /* all channels take the GPUs in one order */
    int cross_nic; /* 0: a channel leaves by the port it entered; 1: any; 2: in crossed pairs */
    int hops;
    double port_latency_us;
} RondoShape;

typedef struct {
    RondoShape shape;
    RondoOrders orders; /* of local ranks; its channel count is shape.channels */
} RondoGraph;

/* With @networked, channels enter and leave by ports. Where nothing fits, a ring or tree falls back
 * to one slow channel, and other patterns to none. */
void rondo_graph_find(const RondoDomain *domain, gboolean networked, RondoPattern pattern,
                      int least_channels, int most_channels, RondoGraph *graph);

/* One bounded depth-first attempt (search.c). */
typedef struct RondoSearch RondoSearch;
RondoSearch *rondo_search_new(const RondoDomain *domain, gboolean networked);
void rondo_search_free(RondoSearch *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RondoSearch, rondo_search_free)

#define RONDO_SEARCH_COMPLETE (-1)
/* Replaces @best by anything better that fits @shape; both hold GPU indexes, not ranks.
 * Returns: the steps left of @steps, or RONDO_SEARCH_COMPLETE once the most channels fit. */
int rondo_search_run(RondoSearch *search, const RondoShape *shape, int steps, RondoGraph *best);
