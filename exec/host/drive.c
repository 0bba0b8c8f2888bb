/* A thread with nothing to do first spins, which sees a peer's move within a cache miss. Then it
 * sleeps until a peer wakes it. Where ranks outnumber cores it yields instead of spinning, unless
 * that has lately handed the core to some other program for a whole time slice. */
#include "exec/host/drive.h"

#include <sched.h>

#include "base/error.h"

enum {
    SPIN_US = 200,
    SPINS_PER_CLOCK = 16,
    YIELDS = 32,
    LONG_YIELD_US = 1000,
    SHY_WAITS = 256,
    FIRST_NAP_MS = 1, /* after which no wake-up can have been lost */
    NAP_MS = 10,
};

typedef struct {
    RondoDriven *const *ranks;
    int count;
    GError *failure;

    int idle_rounds;
    gint64 idle_since;
    gboolean sleepy;
    int naps;
    GPtrArray *obstacles;
    GArray *polls;
} Drive;

static void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

typedef enum { FINISHED, MOVED, STUCK } Outcome;

static Outcome take_turns(Drive *drive)
{
    gboolean moved = FALSE;
    gboolean busy = FALSE;
    for (int i = 0; i < drive->count; i++) {
        RondoDriven *rank = drive->ranks[i];
        if (rondo_queue_is_empty(rank->queue))
            continue;
        gboolean sound = rondo_mesh_check(rank->mesh, drive->failure ? NULL : &drive->failure);
        if (!sound)
            rondo_queue_drop(rank->queue);
        if (!sound || rondo_queue_advance(rank->queue)) {
            g_clear_pointer(&rank->inquiry, rondo_inquiry_free);
            moved = TRUE;
        }
        busy |= !rondo_queue_is_empty(rank->queue);
    }
    if (!busy)
        return FINISHED;
    return moved ? MOVED : STUCK;
}

/* Returns: whether it is time to sleep instead. */
static gboolean linger(Drive *drive)
{
    RondoDriven *rank = drive->ranks[0];
    int round = ++drive->idle_rounds;
    if (!rank->crowded) {
        relax();
        if (round == SPINS_PER_CLOCK)
            drive->idle_since = g_get_monotonic_time();
        return round % SPINS_PER_CLOCK == 0 && g_get_monotonic_time() - drive->idle_since > SPIN_US;
    }
    if (rank->shy_waits > 0) {
        rank->shy_waits--;
        return TRUE;
    }
    gint64 before = g_get_monotonic_time();
    sched_yield();
    if (g_get_monotonic_time() - before > LONG_YIELD_US)
        rank->shy_waits = SHY_WAITS;
    return round >= YIELDS;
}

static void arm(Drive *drive, RondoDriven *rank)
{
    const struct pollfd bell = { rondo_mesh_bell(rank->mesh), POLLIN, 0 };
    g_array_append_val(drive->polls, bell);
    g_ptr_array_set_size(drive->obstacles, 0);
    const RondoStall stall = rondo_queue_obstacles(rank->queue, drive->obstacles);
    for (guint i = 0; i < drive->obstacles->len; i++) {
        const RondoPipe *pipe = drive->obstacles->pdata[i];
        if (!pipe->connected || pipe->fifo->error != NULL || pipe->fifo->mistaken)
            continue;
        const struct pollfd wanted = pipe->fifo->transport->arm(pipe->fifo);
        if (wanted.fd >= 0)
            g_array_append_val(drive->polls, wanted);
    }
    if (stall.fifo == NULL)
        return;
    if (rank->inquiry == NULL)
        rank->inquiry = rondo_inquiry_new(rank->mesh, rank->timeout_s);
    rondo_inquiry_go_on(rank->inquiry, &stall);
}

static Outcome nap(Drive *drive)
{
    if (drive->polls == NULL) {
        drive->polls = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
        drive->obstacles = g_ptr_array_new();
    }
    g_array_set_size(drive->polls, 0);
    for (int i = 0; i < drive->count; i++)
        if (!rondo_queue_is_empty(drive->ranks[i]->queue))
            arm(drive, drive->ranks[i]);
    Outcome outcome = take_turns(drive);
    if (outcome != STUCK)
        return outcome;
    (void)poll((struct pollfd *)(void *)drive->polls->data, drive->polls->len,
               drive->naps++ == 0 ? FIRST_NAP_MS : NAP_MS);
    for (int i = 0; i < drive->count; i++)
        rondo_mesh_silence(drive->ranks[i]->mesh);
    return take_turns(drive);
}

gboolean rondo_drive(RondoDriven *const *ranks, int count, GError **error)
{
    Drive drive = { ranks, .count = count };
    for (Outcome outcome = take_turns(&drive); outcome != FINISHED;) {
        if (outcome == MOVED)
            drive.idle_rounds = drive.sleepy = drive.naps = 0;
        else if (!drive.sleepy)
            drive.sleepy = linger(&drive);
        outcome = drive.sleepy ? nap(&drive) : take_turns(&drive);
    }
    if (drive.polls != NULL) {
        g_array_unref(drive.polls);
        g_ptr_array_unref(drive.obstacles);
    }
    if (drive.failure != NULL)
        g_propagate_error(error, drive.failure);
    return drive.failure == NULL;
}
