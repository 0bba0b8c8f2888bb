/* Where data flows both ways, each direction's acknowledgements wait behind the other's data. With
 * long queues the two then take turns, and links of 200 Mbit/s were seen to idle for a third of an
 * all-to-all. Two things lengthen the queues, and a connection that proves slow drops both:
 *
 * - Packets of 64 KiB. A shaper splits those that exceed its burst, and the pieces escape the
 *   kernel's limit on what one socket may have queued.
 * - BBR, where the round trip is next to nothing: it takes the shaper's burst for the link's rate,
 *   and sizes its window for a path without queues.
 *
 * A fast link needs the large packets, and a long one keeps the system's congestion control. */
#include "exec/net/tcp_pace.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <string.h>

enum {
    WATCH_BYTES = 256 << 10,
    VERDICT_US = 20000, /* the kernel counts in ticks of up to 10 ms */
    SLOW_BYTES_PER_US = 60,
    NEAR_US = 2000,
    PIECE_BYTES = 28 << 10, /* with its headers, under the usual burst of 32 KiB */
};

static void leave_bbr(int fd)
{
    char name[16] = "";
    socklen_t length = sizeof name - 1;
    if (getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, &length) == 0 &&
        g_str_has_prefix(name, "bbr")) /* any user may choose Reno */
        (void)setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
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
    if (active_us < pace->active_us + VERDICT_US)
        return;
    gboolean slow = info.tcpi_bytes_acked - pace->acked_bytes <
                    (active_us - pace->active_us) * SLOW_BYTES_PER_US;
    if (slow && !pace->slow && info.tcpi_min_rtt < NEAR_US)
        leave_bbr(fd);
    *pace = (RondoTcpPace){ slow, 0, info.tcpi_bytes_acked, active_us };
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
