/* Connections over TCP, a socket for each. As in NCCL, a credit returns once the kernel has taken
 * the slice; beyond that, TCP's own window holds the sender back. Slices go straight from the
 * caller's buffer and into it where the step allows. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "exec/alloc.h"
#include "exec/net/fifo.h"
#include "exec/net/tcp_pace.h"
#include "schedule/ir.h"

typedef struct {
    guint32 tag, bytes;
} Header;

typedef struct {
    Header header;
    char *body;
} Frame;

typedef struct {
    RondoFifo fifo;
    int fd;
    RondoTcpPace pace;
    char *slots;               /* a receiver has one: the kernel holds the slices behind it */
    Frame frames[RONDO_SLOTS]; /* by slice */
    gsize done;                /* bytes of the oldest frame that have gone, or come */
} End;

static Frame *frame_of(End *end, guint64 slice)
{
    return &end->frames[slice % RONDO_SLOTS];
}

static char *slot_of(const End *end, guint64 slice)
{
    return end->slots + (slice & (guint64)(end->fifo.depth - 1)) * end->fifo.entry_bytes;
}

static gboolean tcp_connect(RondoFifo *fifo)
{
    End *end = (End *)fifo;
    RondoOffer offer = { .fd = -1 };
    if (fifo->sends)
        offer.fd = rondo_mesh_dial(fifo->mesh, fifo->peer, fifo->key, &fifo->error);
    else
        (void)rondo_mesh_take_offer(fifo->mesh, fifo->peer, fifo->key, &offer);
    if (offer.fd < 0)
        return FALSE;
    end->slots = rondo_try_alloc(fifo->entry_bytes * (gsize)(fifo->sends ? fifo->depth : 1));
    if (end->slots == NULL) {
        rondo_close(&offer.fd);
        return rondo_fail_system(&fifo->error, "cannot get memory for a connection");
    }
    end->fd = offer.fd;
    end->pace.near = rondo_tcp_is_near(rondo_mesh_socket(fifo->mesh, fifo->peer));
    fifo->lends = fifo->places = !fifo->flagged;
    return TRUE;
}

static void tcp_clear(RondoFifo *fifo)
{
    End *end = (End *)fifo;
    if (end->slots != NULL)
        rondo_close(&end->fd);
    free(end->slots);
}

/* Returns: how many @parts the rest of @frame takes, after its first @done bytes. */
static int describe(Frame *frame, gsize bytes, gsize done, struct iovec *parts)
{
    int count = 0;
    if (done < sizeof(Header))
        parts[count++] = (struct iovec){ (char *)&frame->header + done, sizeof(Header) - done };
    done -= MIN(done, sizeof(Header));
    parts[count++] = (struct iovec){ frame->body + done, bytes - done };
    return count;
}

static gboolean advance(End *end, gssize moved)
{
    if (moved == 0)
        errno = ECONNRESET;
    if (moved <= 0)
        return errno != EAGAIN && rondo_fail_system(&end->fifo.error, "the connection broke");
    end->done += (gsize)moved;
    end->fifo.pulse++;
    return TRUE;
}

static void tcp_flush(RondoFifo *fifo)
{
    End *end = (End *)fifo;
    struct iovec parts[2 * RONDO_SLOTS];
    int count = 0;
    for (int left = fifo->backlog; left > 0; left--) {
        Frame *frame = frame_of(end, fifo->slice - (guint64)left);
        count += describe(frame, frame->header.bytes, count == 0 ? end->done : 0, parts + count);
    }
    if (fifo->error != NULL || !advance(end, rondo_tcp_send(&end->pace, end->fd, parts, count)))
        return;
    for (; fifo->backlog > 0; fifo->backlog--) {
        gsize length =
            sizeof(Header) + frame_of(end, fifo->slice - (guint64)fifo->backlog)->header.bytes;
        if (end->done < length)
            break;
        end->done -= length;
    }
}

static char *tcp_room(RondoFifo *fifo)
{
    return fifo->backlog < fifo->depth ? slot_of((End *)fifo, fifo->slice) : NULL;
}

static void tcp_post(RondoFifo *fifo, guint32 tag, const char *body, gsize bytes)
{
    *frame_of((End *)fifo, fifo->slice++) = (Frame){ { tag, (guint32)bytes }, (char *)body };
    if (++fifo->backlog == 1)
        tcp_flush(fifo);
}

static gboolean tcp_recall(RondoFifo *fifo, const char *start, const char *stop)
{
    End *end = (End *)fifo;
    for (guint64 slice = fifo->slice - (guint64)fifo->backlog; slice < fifo->slice; slice++) {
        Frame *frame = frame_of(end, slice);
        char *slot = slot_of(end, slice);
        if (frame->body != slot && frame->body < stop && frame->body + frame->header.bytes > start)
            frame->body = memcpy(slot, frame->body, frame->header.bytes);
    }
    return TRUE;
}

static gboolean tcp_peek(RondoFifo *fifo, guint32 tag, gsize bytes, char *place)
{
    End *end = (End *)fifo;
    Frame *frame = &end->frames[0];
    frame->body = place != NULL ? place : end->slots;
    if (end->done < sizeof(Header) + bytes && fifo->error == NULL && !fifo->mistaken) {
        struct iovec parts[2];
        struct msghdr message = { .msg_iov = parts };
        message.msg_iovlen = (gsize)describe(frame, bytes, end->done, parts);
        (void)advance(end, recvmsg(end->fd, &message, 0));
    }
    fifo->mistaken =
        end->done >= sizeof(Header) && (frame->header.tag != tag || frame->header.bytes != bytes);
    return end->done == sizeof(Header) + bytes && !fifo->mistaken;
}

static const char *tcp_take(RondoFifo *fifo)
{
    return ((End *)fifo)->frames[0].body;
}

static void tcp_release(RondoFifo *fifo)
{
    ((End *)fifo)->done = 0;
    fifo->slice++;
}

static struct pollfd tcp_arm(RondoFifo *fifo)
{
    return (struct pollfd){ ((End *)fifo)->fd, fifo->sends ? POLLOUT : POLLIN, 0 };
}

const RondoTransport rondo_tcp_transport = {
    .end_bytes = sizeof(End),
    .connect = tcp_connect,
    .clear = tcp_clear,
    .room = tcp_room,
    .post = tcp_post,
    .recall = tcp_recall,
    .peek = tcp_peek,
    .take = tcp_take,
    .release = tcp_release,
    .flush = tcp_flush,
    .arm = tcp_arm,
};
