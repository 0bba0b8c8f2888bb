/* The physical links that the bytes of one connection cross. */
#pragma once

#include "topo_models/groups.h"

typedef enum { RONDO_VIA_SELF, RONDO_VIA_P2P, RONDO_VIA_SHM, RONDO_VIA_NET } RondoTransport;

/* One direction of one link. */
typedef struct {
    int host;
    guint32 id; /* the same on every host */
    RondoLinkKind kind;
    double line_gbs;   /* what it is sold as, less what [slow] takes */
    double usable_gbs; /* what payload reaches */
    gboolean slowed;
} RondoLink;

typedef enum {
    RONDO_END_GPU,
    RONDO_END_NVSWITCH, /* the one that the other end is on */
    RONDO_END_FABRIC,   /* a reducing switch in the network */
} RondoEndKind;

typedef struct {
    RondoEndKind kind;
    int rank;
    int port; /* in the rank's domain; -1 leaves it to NCCL's rule for sends and receives */
} RondoEnd;

typedef struct {
    RondoTransport transport;
    GArray *links; /* of RondoLink; the caller's, and refilled by each call */
    double weight; /* what a byte counts for on them: some traffic uses a link less well */
    double latency_us;
    int proxy_rank[2]; /* whose proxy threads send and receive, or -1 */
    gboolean gdr[2];   /* whether each of those ends has GPUDirect RDMA */
    gboolean pxn;
} RondoRoute;

/* Fails if a link of the route is down. */
gboolean rondo_route_find(const RondoGroup *group, RondoEnd from, RondoEnd to, int channel,
                          RondoRoute *route, GError **error);

/* Returns: (transfer full): such as "node3/nic2" or "node0/gpu1/nvlink". */
char *rondo_link_name(const RondoMachine *machine, const RondoLink *link);
