#include "sim/flow.h"

#include "base/numbering.h"

enum { LINK, PROXY, BLOCK };

typedef struct {
    const RondoStep *step, *end;
    int repeat;
    int moves;      /* that are placed */
    int first_move; /* in Builder.placed */
    int level;
    int checked;
    gboolean has_acted;
    int waiters, next_waiter; /* lanes, or -1 */
} Walker;

typedef struct {
    int head, tail; /* messages, or -1 */
    gboolean awaited;
} Queue;

typedef struct {
    const RondoWiring *wiring;
    RondoFlow *flow;
    int most_repeats;
    Walker *walkers;
    Queue *queues;
    int *placed;       /* by lane and move: its index in the flow */
    GArray *levels;    /* by move */
    GArray *following; /* by message: the next in its queue */
    GArray *senders;   /* by message: its move */
    GArray *runnable;
    GHashTable *crowds;
} Builder;

static int crowd_of(Builder *b, int kind, int resource, int level)
{
    return rondo_number_of(b->crowds,
                           (guint64)level << 34 | (guint64)resource << 2 | (guint64)kind);
}

static void add_message(Builder *b, int id, int level)
{
    const RondoWiredConnection *connection = &b->wiring->connection[id];
    RondoFlow *flow = b->flow;
    int number = (int)flow->messages->len;
    g_array_append_vals(flow->messages, &(RondoMessage){ id, (int)flow->crowds->len }, 1);
    g_array_append_vals(b->following, &(int){ -1 }, 1);
    g_array_append_vals(b->senders, &(int){ (int)flow->moves->len }, 1);
    for (int i = 0; i < connection->shared_links; i++)
        g_array_append_vals(
            flow->crowds,
            &(int){ crowd_of(b, LINK, rondo_wiring_use(b->wiring, connection, i), level) }, 1);
    for (int side = 0; side < 2; side++)
        if (connection->proxy[side] >= 0)
            g_array_append_vals(flow->crowds,
                                &(int){ crowd_of(b, PROXY, connection->proxy[side], level) }, 1);

    Queue *queue = &b->queues[id];
    *(queue->head < 0 ? &queue->head : &g_array_index(b->following, int, queue->tail)) = number;
    queue->tail = number;
    if (queue->awaited)
        g_array_append_val(b->runnable, connection->receiver);
    queue->awaited = FALSE;
}

static int awaited_moves(const Walker *walker)
{
    return walker->step->after.moves + walker->step->after.per_repeat * walker->repeat;
}

static gboolean is_ready(Builder *b, int lane, const int *ids, Queue *queues)
{
    Walker *walker = &b->walkers[lane];
    const RondoStep *step = walker->step;
    for (; walker->checked < step->recv.count; walker->checked++) {
        if (queues[ids[walker->checked]].head < 0) {
            queues[ids[walker->checked]].awaited = TRUE;
            return FALSE;
        }
    }
    for (; walker->checked < step->recv.count + step->after.lanes; walker->checked++) {
        Walker *other = walker + step->after.first + walker->checked - step->recv.count;
        if (other->moves < awaited_moves(walker)) {
            walker->next_waiter = other->waiters;
            other->waiters = lane;
            return FALSE;
        }
    }
    walker->checked = 0;
    return TRUE;
}

static void take_inputs(Builder *b, int lane, const int *ids, Queue *queues)
{
    Walker *walker = &b->walkers[lane];
    const RondoStep *step = walker->step;
    int before = walker->level;
    for (int i = 0; i < step->recv.count; i++) {
        int message = queues[ids[i]].head;
        queues[ids[i]].head = g_array_index(b->following, int, message);
        walker->level =
            MAX(walker->level,
                g_array_index(b->levels, int, g_array_index(b->senders, int, message)) + 1);
        g_array_append_val(b->flow->inputs, message);
    }
    for (int i = 0; i < step->after.lanes; i++) {
        int awaited = awaited_moves(walker);
        int move =
            awaited > 0 ? b->placed[walker[step->after.first + i].first_move + awaited - 1] : -1;
        if (move >= 0)
            walker->level = MAX(walker->level, g_array_index(b->levels, int, move));
        g_array_append_val(b->flow->inputs, move);
    }
    b->flow->waits_on_itself[lane] |= walker->has_acted && walker->level > before;
    walker->has_acted |= step->send.count > 0;
}

static void walk(Builder *b, int lane)
{
    const RondoWiredLane *wired = &b->wiring->lane[lane];
    const RondoPart *part = &b->wiring->parts[wired->part];
    Queue *queues = b->queues + part->first_connection;
    Walker *walker = &b->walkers[lane];
    while (walker->step < walker->end) {
        const RondoStep *step = walker->step;
        const int *ids = rondo_connections_of(part->connections, &part->schedule->code,
                                              lane - part->first_lane, step, walker->repeat);
        if (!is_ready(b, lane, ids, queues))
            return;
        RondoMove move = {
            lane, walker->repeat, step, (int)b->flow->inputs->len, (int)b->flow->messages->len, -1
        };
        take_inputs(b, lane, ids, queues);
        if (wired->block >= 0)
            move.block_crowd = crowd_of(b, BLOCK, wired->block, walker->level);
        for (int i = 0; i < step->send.count; i++)
            add_message(b, part->first_connection + ids[step->recv.count + i], walker->level);
        b->placed[walker->first_move + walker->moves++] = (int)b->flow->moves->len;
        g_array_append_val(b->flow->moves, move);
        g_array_append_val(b->levels, walker->level);
        for (; walker->waiters >= 0; walker->waiters = b->walkers[walker->waiters].next_waiter)
            g_array_append_val(b->runnable, walker->waiters);
        if (++walker->repeat == MIN(step->repeat, b->most_repeats)) {
            walker->step++;
            walker->repeat = 0;
        }
    }
}

static GArray *ints(void)
{
    return g_array_sized_new(FALSE, FALSE, sizeof(int), 1);
}

RondoFlow *rondo_flow_new(const RondoWiring *wiring, int most_repeats)
{
    RondoFlow *flow = g_new(RondoFlow, 1);
    *flow = (RondoFlow){ g_array_new(FALSE, FALSE, sizeof(RondoMove)),
                         g_array_new(FALSE, FALSE, sizeof(RondoMessage)),
                         ints(),
                         ints(),
                         0,
                         g_new0(gboolean, wiring->lanes + 1) };
    g_autofree Walker *walkers = g_new0(Walker, wiring->lanes + 1);
    g_autofree Queue *queues = g_new0(Queue, wiring->connections + 1);
    g_autoptr(GArray) levels = ints();
    g_autoptr(GArray) following = ints();
    g_autoptr(GArray) senders = ints();
    g_autoptr(GArray) runnable = ints();
    g_autoptr(GHashTable) crowds = rondo_numbering_new();
    int moves = 0;
    for (int lane = wiring->lanes - 1; lane >= 0; lane--) {
        const RondoCode *code = &wiring->parts[wiring->lane[lane].part].schedule->code;
        const RondoProgram *program = &code->programs[rondo_wiring_lane(wiring, lane)->program];
        if (program->steps > 0)
            walkers[lane] =
                (Walker){ code->steps + program->first_step,
                          code->steps + program->first_step + program->steps, .first_move = moves };
        walkers[lane].waiters = -1;
        for (const RondoStep *step = walkers[lane].step; step < walkers[lane].end; step++)
            moves += MIN(step->repeat, most_repeats);
        g_array_append_val(runnable, lane);
    }
    for (int id = 0; id < wiring->connections; id++)
        queues[id].head = -1;

    g_autofree int *placed = g_new0(int, moves + 1);
    Builder b = { wiring, flow,      most_repeats, walkers,  queues, placed,
                  levels, following, senders,      runnable, crowds };
    while (runnable->len > 0) {
        int lane = g_array_index(runnable, int, runnable->len - 1);
        g_array_set_size(runnable, runnable->len - 1);
        walk(&b, lane);
    }
    g_assert((int)flow->moves->len == moves); /* a sound schedule cannot deadlock */
    flow->crowd_count = (int)g_hash_table_size(crowds);
    return flow;
}

void rondo_flow_free(RondoFlow *flow)
{
    g_array_unref(flow->moves);
    g_array_unref(flow->messages);
    g_array_unref(flow->inputs);
    g_array_unref(flow->crowds);
    g_free(flow->waits_on_itself);
    g_free(flow);
}
