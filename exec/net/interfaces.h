/* Which of this host's addresses to publish, and which of a peer's to try. */
#pragma once

#include "exec/net/sockets.h"

gboolean rondo_ip_is_v4(const guint8 *ip);

/* Whether NCCL_SOCKET_IFNAME's @filter lets an interface through. An empty one leaves out loopback
 * and the bridges of containers and virtual machines, which have the same address everywhere. */
gboolean rondo_interface_matches(const char *filter, const char *name);
/* Fills in the addresses of such interfaces that are up, IPv4 first. Fails if there is none. */
gboolean rondo_interfaces_list(const char *filter, RondoAddress *address, GError **error);
/* Puts another host's addresses on a subnet of ours first, and drops those that we have ourselves
 * unless that leaves none. */
void rondo_interfaces_rank(RondoAddress *address);
