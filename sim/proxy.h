/* A rank's proxy thread, which serves its network messages one after another.
 *
 * Sends and receives that come at the same instant do not delay each other, only what comes later.
 * Otherwise the order in which an engine happens to visit the ranks would tell them apart. */
#pragma once

#include <glib.h>

typedef struct {
    gint64 instant; /* of the last message */
    double backlog; /* until when the messages before that instant keep it busy */
    double work[2]; /* that came at that instant: sending, receiving */
} RondoProxy;

/* Times are in any one unit. Returns: when it is through with this message. */
static inline double rondo_proxy_serve(RondoProxy *proxy, gint64 instant, double now, int side,
                                       double work)
{
    if (proxy->instant != instant)
        *proxy = (RondoProxy){ instant,
                               MAX(proxy->backlog + proxy->work[0] + proxy->work[1], now),
                               { 0, 0 } };
    proxy->work[side] += work;
    return proxy->backlog + proxy->work[side];
}
