/* Listening, dialling and whole messages. Every descriptor is non-blocking, and every deadline is
 * on g_get_monotonic_time()'s clock. */
#pragma once

#include <pthread.h>

#include "exec/config.h"

#define RONDO_MAX_IPS 5

/* Where somebody listens. */
typedef struct {
    guint64 name; /* of an abstract Unix socket, which leaves no file and ends at the namespace */
    guint16 port; /* 0 without TCP */
    guint16 ip_count;
    guint8 ips[RONDO_MAX_IPS][16]; /* IPv6, or IPv4 mapped into it */
} RondoAddress;

/* Sets @error from errno: as unavailable where a resource ran out, and else as failed. */
void rondo_set_system_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define rondo_fail_system(error, ...) (rondo_set_system_error(error, __VA_ARGS__), FALSE)

gboolean rondo_random_bytes(void *bytes, gsize length, GError **error);
/* Starts a thread that takes no signals. */
gboolean rondo_thread_start(pthread_t *thread, void *(*run)(void *), void *data, GError **error);
/* Closes @fd unless it is -1, and makes it that. */
void rondo_close(int *fd);

static inline gint64 rondo_deadline(double seconds)
{
    return g_get_monotonic_time() + (gint64)(seconds * 1e6);
}

/* These return a descriptor, or -1. */

/* @type is SOCK_STREAM, or SOCK_DGRAM for a bell. Picks the @name. */
int rondo_listen_local(int type, guint64 *name, GError **error);
/* On loopback, or with @wide where other hosts can reach it. */
int rondo_listen_tcp(const char *interfaces, gboolean wide, RondoAddress *address, GError **error);
int rondo_dial_local(guint64 name, gint64 deadline, GError **error);
/* @remote says that the listener is in another network namespace. */
int rondo_dial_tcp(const RondoAddress *address, gboolean remote, gint64 deadline, GError **error);

/* Sends a byte from the bell @from to the one called @name, if that takes no waiting. */
void rondo_ring_bell(int from, guint64 name);

/* Both set errno on failure. @passed is -1, or a descriptor to go along. */
gboolean rondo_send_whole(int fd, const void *bytes, gsize length, int passed, gint64 deadline);
gboolean rondo_receive_whole(int fd, void *bytes, gsize length, gint64 deadline);

typedef enum { RONDO_READ_MORE, RONDO_READ_WHOLE, RONDO_READ_ENDED } RondoRead;
/* Reads on from byte @have of a message. A descriptor that comes along goes to @passed, which may
 * be NULL; -2 there means that this process had no room for it. */
RondoRead rondo_receive_some(int fd, void *bytes, gsize length, gsize *have, int *passed);
