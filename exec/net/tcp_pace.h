/* Keeps a slow link's queues short, so that it is used in full both ways at once. */
#pragma once

#include <sys/socket.h>

#include <glib.h>

/* Of one sending socket; starts zeroed but for the first field. */
typedef struct {
    gboolean near; /* as another socket to the peer has shown */
    gboolean slow;
    gsize unwatched_bytes;          /* sent since the last look at the socket */
    guint64 acked_bytes, active_us; /* its totals at the last verdict */
} RondoTcpPace;

/* Whether @fd has seen a round trip as short as a local network's. One that was opened while the
 * link was busy may never see one. */
gboolean rondo_tcp_is_near(int fd);

/* As sendmsg() on a socket that does not block. It may change @parts. */
gssize rondo_tcp_send(RondoTcpPace *pace, int fd, struct iovec *parts, int count);
