/* Connections in memory that both ends see: a memfd between processes, which needs no /dev/shm and
 * cannot be left behind, and the heap between threads. A thread can also lend its own buffer, which
 * the receiver then reads directly.
 *
 * Writing to a slot that the other core has read costs nearly as much as that reading did. So where
 * two processes send both ways, a receiver keeps the slot that it has just read for its own next
 * slice, and gives the sender another in exchange. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exec/alloc.h"
#include "exec/net/fifo.h"

/* Whatever the two ends write lies this far apart, as processors fetch cache lines in pairs. */
#define APART 128

/* A shorter slice gains less than the exchange costs. */
#define LEAST_EXCHANGE_BYTES 4096

typedef enum { IN_SLOT, LENT, BEING_READ } Whereabouts;

typedef struct {
    _Atomic guint64 stamp; /* the slice's number + 1, written last */
    guint32 tag, bytes;
    _Atomic int whereabouts;
    int moved; /* its number XOR that of the slot which it has; those of the reverse FIFO follow */
    const char *loan;
    _Alignas(64) char body[];
} Entry;

typedef struct {
    _Alignas(APART) _Atomic guint64 released; /* the credits: the next slice to be released */
    _Alignas(APART) _Atomic int receiver_sleeps;
    _Alignas(APART) _Atomic int sender_sleeps;
    _Alignas(APART) _Atomic int users; /* on the heap */
    _Alignas(APART) char entries[];
} Memory;

typedef struct {
    RondoFifo fifo;
    Memory *memory;
    gboolean mapped;
    gsize ticket; /* for the shelf */
    gsize stride;
    guint64 released;   /* as last seen */
    guint64 warm_stamp; /* of the slice that has a slot from an exchange */
    guint64 settled;    /* no slice before this one is lent */
} End;

/* Heap memory that is on offer. An offer may outlive it, so the sender looks it up here. */
static pthread_mutex_t shelf_lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *shelf;
static gsize shelf_tickets;

static gsize memory_bytes(const End *end)
{
    return sizeof(Memory) + (gsize)end->fifo.depth * end->stride;
}

static Entry *entry_of(const End *end, guint64 slice)
{
    return (Entry *)(void *)(end->memory->entries +
                             (slice & (guint64)(end->fifo.depth - 1)) * end->stride);
}

static char *slot_of(const End *end, guint64 slice)
{
    int moved = entry_of(end, slice)->moved;
    const End *home = (moved & end->fifo.depth) != 0 ? (const End *)end->fifo.reverse : end;
    return entry_of(home, slice ^ (guint64)moved)->body;
}

static gboolean map(End *end, int fd)
{
    void *memory =
        mmap(NULL, memory_bytes(end), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    end->mapped = memory != MAP_FAILED;
    end->memory = end->mapped ? memory : NULL;
    return end->mapped || rondo_fail_system(&end->fifo.error, "cannot map shared memory");
}

/* The pages are claimed now, so that a lack of them is an error and not a signal later. */
static gboolean make_shared(End *end, RondoOffer *offer)
{
    offer->fd = memfd_create("rondo", MFD_CLOEXEC);
    int failure = offer->fd < 0 ? errno : EINTR;
    while (failure == EINTR)
        failure = posix_fallocate(offer->fd, 0, (off_t)memory_bytes(end));
    errno = failure;
    return failure == 0 ? map(end, offer->fd)
                        : rondo_fail_system(&end->fifo.error, "cannot get shared memory");
}

static gboolean make_on_heap(End *end, RondoOffer *offer)
{
    end->memory = rondo_try_alloc(memory_bytes(end));
    if (end->memory == NULL)
        return rondo_fail_system(&end->fifo.error, "cannot get memory for a connection");
    memset(end->memory, 0, memory_bytes(end));
    end->memory->users = 1;
    pthread_mutex_lock(&shelf_lock);
    if (shelf == NULL)
        shelf = g_hash_table_new(NULL, NULL);
    end->ticket = ++shelf_tickets;
    g_hash_table_insert(shelf, GSIZE_TO_POINTER(end->ticket), end->memory);
    pthread_mutex_unlock(&shelf_lock);
    memcpy(offer->bytes, &end->ticket, sizeof end->ticket);
    return TRUE;
}

/* Returns: NULL if it is no longer there. */
static Memory *take_from_shelf(gsize ticket, int more_users)
{
    pthread_mutex_lock(&shelf_lock);
    Memory *memory = g_hash_table_lookup(shelf, GSIZE_TO_POINTER(ticket));
    if (memory != NULL)
        memory->users += more_users;
    g_hash_table_remove(shelf, GSIZE_TO_POINTER(ticket));
    pthread_mutex_unlock(&shelf_lock);
    return memory;
}

static gboolean shm_connect(RondoFifo *fifo)
{
    End *end = (End *)fifo;
    gboolean threads =
        rondo_mesh_card(fifo->mesh, fifo->peer)->process == rondo_mesh_self(fifo->mesh)->process;
    end->stride = fifo->entry_bytes + APART;
    fifo->lends = threads && !fifo->flagged;
    fifo->streams = fifo->flagged;
    RondoOffer offer = { .fd = -1 };
    gboolean connected = FALSE;
    if (!fifo->sends) {
        if (threads ? make_on_heap(end, &offer) : make_shared(end, &offer)) {
            end->memory->released = fifo->slice;
            connected = rondo_mesh_offer(fifo->mesh, fifo->peer, fifo->key, &offer, &fifo->error);
        }
    } else if (rondo_mesh_take_offer(fifo->mesh, fifo->peer, fifo->key, &offer)) {
        memcpy(&end->ticket, offer.bytes, sizeof end->ticket);
        end->released = end->settled = fifo->slice;
        connected =
            threads ? (end->memory = take_from_shelf(end->ticket, 1)) != NULL : map(end, offer.fd);
    }
    rondo_close(&offer.fd);
    return connected;
}

static void shm_clear(RondoFifo *fifo)
{
    End *end = (End *)fifo;
    if (end->mapped) {
        munmap(end->memory, memory_bytes(end));
    } else if (end->memory != NULL) {
        (void)take_from_shelf(end->ticket, 0);
        if (--end->memory->users == 0)
            free(end->memory);
    }
}

/* A fence here would make a short call wait for two cache misses in turn. Without one, a peer that
 * goes to sleep this very instant may have to wake by itself. */
static void wake(RondoFifo *fifo, _Atomic int *sleeps)
{
    if (atomic_load_explicit(sleeps, memory_order_relaxed) != 0 && atomic_exchange(sleeps, 0) != 0)
        rondo_mesh_ring(fifo->mesh, fifo->peer);
}

static void shm_flush(RondoFifo *fifo)
{
    End *end = (End *)fifo;
    end->released = atomic_load_explicit(&end->memory->released, memory_order_acquire);
    end->settled = MAX(end->settled, end->released);
    while (end->settled < fifo->slice && entry_of(end, end->settled)->whereabouts == IN_SLOT)
        end->settled++;
    fifo->backlog = (int)(fifo->slice - end->settled);
}

static char *shm_room(RondoFifo *fifo)
{
    End *end = (End *)fifo;
    if (fifo->slice - end->released == (guint64)fifo->depth)
        shm_flush(fifo);
    if (fifo->slice - end->released == (guint64)fifo->depth)
        return NULL;
    fifo->warm = end->warm_stamp == fifo->slice + 1;
    return fifo->flagged ? entry_of(end, fifo->slice)->body : slot_of(end, fifo->slice);
}

static void shm_post(RondoFifo *fifo, guint32 tag, const char *body, gsize bytes)
{
    End *end = (End *)fifo;
    Entry *entry = entry_of(end, fifo->slice++);
    gboolean lent = fifo->lends && body != entry->body;
    if (!fifo->flagged) {
        entry->tag = tag;
        entry->bytes = (guint32)bytes;
        entry->loan = body;
        atomic_store_explicit(&entry->whereabouts, lent ? LENT : IN_SLOT, memory_order_relaxed);
        atomic_store_explicit(&entry->stamp, fifo->slice, memory_order_release);
    }
    if (!lent && fifo->backlog == 0)
        end->settled = fifo->slice;
    fifo->backlog = (int)(fifo->slice - end->settled);
    wake(fifo, &end->memory->receiver_sleeps);
}

static gboolean shm_recall(RondoFifo *fifo, const char *start, const char *stop)
{
    End *end = (End *)fifo;
    shm_flush(fifo);
    for (guint64 slice = end->settled; slice < fifo->slice; slice++) {
        Entry *entry = entry_of(end, slice);
        int whereabouts = entry->whereabouts;
        if (whereabouts == IN_SLOT || entry->loan >= stop || entry->loan + entry->bytes <= start)
            continue;
        if (whereabouts == BEING_READ)
            return FALSE;
        memcpy(entry->body, entry->loan, entry->bytes);
        if (!atomic_compare_exchange_strong(&entry->whereabouts, &whereabouts, IN_SLOT))
            return FALSE;
    }
    return TRUE;
}

static gboolean shm_peek(RondoFifo *fifo, guint32 tag, gsize bytes, char *place G_GNUC_UNUSED)
{
    if (fifo->flagged)
        return TRUE;
    const Entry *entry = entry_of((End *)fifo, fifo->slice);
    if (atomic_load_explicit(&entry->stamp, memory_order_acquire) != fifo->slice + 1)
        return FALSE;
    fifo->mistaken = entry->tag != tag || entry->bytes != bytes;
    return !fifo->mistaken;
}

static const char *shm_take(RondoFifo *fifo)
{
    Entry *entry = entry_of((End *)fifo, fifo->slice);
    if (fifo->flagged)
        return entry->body;
    int lent = LENT;
    return fifo->lends && entry->whereabouts == LENT &&
                   atomic_compare_exchange_strong(&entry->whereabouts, &lent, BEING_READ)
               ? entry->loan
               : slot_of((End *)fifo, fifo->slice);
}

/* Both entries are this rank's for the moment: one is not yet released, the other not yet posted.
 */
static void exchange_slots(End *end, End *back)
{
    Entry *read = entry_of(end, end->fifo.slice);
    if (read->bytes < LEAST_EXCHANGE_BYTES || !back->mapped || shm_room(&back->fifo) == NULL)
        return;
    Entry *next = entry_of(back, back->fifo.slice);
    int depth = end->fifo.depth;
    int between = (int)((end->fifo.slice ^ back->fifo.slice) & (guint64)(depth - 1)) | depth;
    int moved = read->moved;
    read->moved = next->moved ^ between;
    next->moved = moved ^ between;
    back->warm_stamp = back->fifo.slice + 1;
}

static void shm_release(RondoFifo *fifo)
{
    Memory *memory = ((End *)fifo)->memory;
    if (fifo->reverse != NULL && !fifo->flagged)
        exchange_slots((End *)fifo, (End *)fifo->reverse);
    atomic_store_explicit(&memory->released, ++fifo->slice, memory_order_release);
    wake(fifo, &memory->sender_sleeps);
}

static struct pollfd shm_arm(RondoFifo *fifo)
{
    Memory *memory = ((End *)fifo)->memory;
    (void)atomic_exchange(fifo->sends ? &memory->sender_sleeps : &memory->receiver_sleeps, 1);
    return (struct pollfd){ .fd = -1 };
}

const RondoTransport rondo_shm_transport = {
    .end_bytes = sizeof(End),
    .connect = shm_connect,
    .clear = shm_clear,
    .room = shm_room,
    .post = shm_post,
    .recall = shm_recall,
    .peek = shm_peek,
    .take = shm_take,
    .release = shm_release,
    .flush = shm_flush,
    .arm = shm_arm,
};
