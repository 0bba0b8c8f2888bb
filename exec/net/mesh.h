/* A rank's control sockets to all others, and the thread that watches them. They carry no data:
 * only the offers that set connections up, and news of who has failed. */
#pragma once

#include "exec/config.h"

#define RONDO_OFFER_BYTES 128

typedef struct RondoMesh RondoMesh;

/* What one end of a connection tells the other. */
typedef struct {
    char bytes[RONDO_OFFER_BYTES];
    int fd; /* -1, or a descriptor for a peer on this host */
} RondoOffer;

/* The caller keeps the descriptor. */
gboolean rondo_mesh_offer(RondoMesh *mesh, int peer, guint64 key, const RondoOffer *offer,
                          GError **error);
/* Takes the oldest offer that @peer has made for @key, with its descriptor, if there is one. An
 * offer's arrival wakes the rank. */
gboolean rondo_mesh_take_offer(RondoMesh *mesh, int peer, guint64 key, RondoOffer *offer);
/* Wakes @peer, which is on this host. */
void rondo_mesh_ring(RondoMesh *mesh, int peer);
