/* Where data flows both ways, each direction's acknowledgements wait behind the other's data. With
 * long queues the two then take turns, and links of 200 Mbit/s were seen to idle for a third of an
 * all-to-all. Three things lengthen the queues, and a connection that proves slow drops them:
 *
 * - Packets of 64 KiB. A shaper splits those that exceed its burst, and the pieces escape the
 *   kernel's limit on what one socket may have queued.
 * - A window that grows until the switch drops packets.
 * - BBR, which takes a shaper's burst for the link's rate.
 *
 * A fast link needs the packets and the window, and a long one is left to the system's settings. */
#include "exec/net/tcp_pace.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <string.h>

enum {
    WATCH_BYTES = 256 << 10,
    TICK_US = 10000, /* in which the kernel counts, at worst */
    SLOW_BYTES_PER_US = 60,
    NEAR_US = 500,
    WINDOW_BYTES = 32 << 10, /* which the kernel doubles: twice what such a link holds */
    PIECE_BYTES = 28 << 10,  /* with its headers, under the usual burst of 32 KiB */
};

static void leave_bbr(int fd)
{
    char name[16] = "";
    socklen_t length = sizeof name - 1;
    if (getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, &length) == 0 &&
        g_str_has_prefix(name, "bbr")) /* any user may choose Reno */
        (void)setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
}

/* Only where the kernel (5.14 and later) can be given back the say over it. */
static void bound_window(int fd G_GNUC_UNUSED, gboolean bounded G_GNUC_UNUSED)
{
#ifdef SO_BUF_LOCK
    if (setsockopt(fd, SOL_SOCKET, SO_BUF_LOCK, &(int){ 0 }, sizeof(int)) == 0 && bounded)
        (void)setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ WINDOW_BYTES }, sizeof(int));
#endif
}

gboolean rondo_tcp_is_near(int fd)
{
    struct tcp_info info = { 0 };
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof info }) == 0 &&
           info.tcpi_min_rtt < NEAR_US;
}

/* Short messages and their delayed acknowledgements make any link look slow on average. */
static gboolean is_slow_and_near(const RondoTcpPace *pace, const struct tcp_info *info)
{
    return (pace->near || info->tcpi_min_rtt < NEAR_US) && !info->tcpi_delivery_rate_app_limited &&
           info->tcpi_delivery_rate / G_USEC_PER_SEC < SLOW_BYTES_PER_US;
}

static void watch(RondoTcpPace *pace, int fd)
{
    struct tcp_info info = { 0 };
    socklen_t length = sizeof info;
    pace->unwatched_bytes = 0;
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length) != 0)
        return;
    /* Time that a late receiver costs says nothing of the link. */
    guint64 active_us = info.tcpi_busy_time - info.tcpi_rwnd_limited;
    gint64 took_us = (gint64)(active_us - pace->active_us);
    gint64 slow_us = (gint64)(info.tcpi_bytes_acked - pace->acked_bytes) / SLOW_BYTES_PER_US;
    if (ABS(took_us - slow_us) <= TICK_US)
        return;
    gboolean slow = took_us > slow_us && (pace->slow || is_slow_and_near(pace, &info));
    if (slow && !pace->slow)
        leave_bbr(fd);
    if (slow != pace->slow)
        bound_window(fd, slow);
    *pace = (RondoTcpPace){ pace->near, slow, 0, info.tcpi_bytes_acked, active_us };
}

static gssize send_parts(int fd, struct iovec *parts, int count, int flags)
{
    struct msghdr message = { .msg_iov = parts, .msg_iovlen = (gsize)count };
    return sendmsg(fd, &message, MSG_NOSIGNAL | flags);
}

/* MSG_EOR keeps the kernel from joining the pieces. */
static gssize send_in_pieces(int fd, struct iovec *parts, int count)
{
    gssize total = 0;
    for (struct iovec *end = parts + count; parts < end;) {
        struct iovec *last = parts;
        gsize before = 0;
        while (last + 1 < end && before + last->iov_len < PIECE_BYTES)
            before += last++->iov_len;
        gsize taken = MIN(last->iov_len, PIECE_BYTES - before);
        struct iovec rest = { (char *)last->iov_base + taken, last->iov_len - taken };
        last->iov_len = taken;
        gssize sent = send_parts(fd, parts, (int)(last - parts) + 1, MSG_EOR);
        if (sent < 0)
            return total > 0 ? total : sent;
        total += sent;
        if ((gsize)sent < before + taken)
            break;
        *last = rest;
        parts = last + (rest.iov_len == 0);
    }
    return total;
}

gssize rondo_tcp_send(RondoTcpPace *pace, int fd, struct iovec *parts, int count)
{
    if (pace->unwatched_bytes >= WATCH_BYTES)
        watch(pace, fd);
    gssize sent = pace->slow ? send_in_pieces(fd, parts, count) : send_parts(fd, parts, count, 0);
    pace->unwatched_bytes += (gsize)MAX(sent, 0);
    return sent;
}
