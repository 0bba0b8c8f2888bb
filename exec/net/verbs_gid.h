/* How a port is addressed, on InfiniBand and RoCE. */
#pragma once

#include "exec/net/verbs_library.h"

typedef enum { RONDO_ON_INFINIBAND, RONDO_ON_ROCE_V1, RONDO_ON_ROCE_V2 } RondoVerbsNetwork;

/* Plain data, for the peer. */
typedef struct {
    union ibv_gid gid;
    guint16 lid;
    guint8 gid_index;
    guint8 port;
    guint8 network;   /* RondoVerbsNetwork */
    guint8 mtu;       /* enum ibv_mtu */
    guint8 needs_grh; /* even inside its subnet, as a virtual function does */
} RondoVerbsAddress;

typedef struct {
    char text[96];
} RondoVerbsText;

/* The address of an active port by its GID @index, or with -1 by the one that reaches furthest. */
gboolean rondo_verbs_address(const RondoVerbs *verbs, struct ibv_context *context, int port,
                             const struct ibv_port_attr *state, int index,
                             RondoVerbsAddress *address, GError **error);
/* "RoCE v2 192.0.2.1" */
RondoVerbsText rondo_verbs_address_text(const RondoVerbsAddress *address);
/* Returns: FALSE if the two are on different kinds of network. */
gboolean rondo_verbs_route(const RondoVerbsAddress *from, const RondoVerbsAddress *to,
                           struct ibv_ah_attr *route);
