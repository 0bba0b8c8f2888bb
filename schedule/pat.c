/* NCCL's parallel aggregated trees (Jeaugey, 2025), for allgather and reduce-scatter.
 *
 * Block e is that of rank r + e. There is one transfer for each e in 1..n-1, over the distance 2^d
 * of e's lowest set bit: n - 1 pieces as in a ring, but over binomial trees. Small pieces share a
 * slot, so that a small call takes log2 n messages. The messages and their order are NCCL's; where
 * NCCL forwards out of its slots, this keeps blocks in the output or in scratch. */
#include "base/numbers.h"
#include "schedule/builder.h"

typedef struct {
    int ranks, padded; /* and the next power of two */
    int per_slot;
    gboolean gathers;
    GArray *sends, *receives;
    int *ready; /* by block: the receiving lane's moves after which it is up to date; 0 if
                   untouched, -1 if the sending lane wrote it */
} Builder;

/* Transfers first, first + stride, ... */
typedef struct {
    int first, stride, count;
} Transfers;

static RondoTerm blocks(const Builder *b, int first, int stride)
{
    return rondo_shifted(0, first, 0, stride, b->ranks);
}

static void add_receive(Builder *b, const RondoStep *step, int first, int stride)
{
    g_array_append_vals(b->receives, step, 1);
    for (int i = 0; i < step->pieces; i++)
        b->ready[first + i * stride] = (int)b->receives->len;
}

/* Brings a block of the input to where the partial sums are. */
static void add_copy(Builder *b, int block)
{
    RondoStep copy = rondo_step(blocks(b, block, 0));
    copy.source[0] = (RondoOperand){ RONDO_INPUT, copy.chunk };
    copy.target = (RondoOperand){ RONDO_SCRATCH, copy.chunk };
    add_receive(b, &copy, block, 0);
}

/* Returns: where @count blocks are read from, with the moves to wait for in @ready. */
static RondoOperand locate(Builder *b, int first, int stride, int count, int *ready)
{
    gboolean touched = FALSE;
    *ready = 0;
    for (int i = 0; i < count; i++) {
        touched |= b->ready[first + i * stride] != 0;
        *ready = MAX(*ready, b->ready[first + i * stride]);
    }
    if (!touched)
        return (RondoOperand){ RONDO_INPUT,
                               b->gathers ? rondo_constant(0) : blocks(b, first, stride) };
    for (int i = 0; i < count; i++) {
        if (b->ready[first + i * stride] == 0) {
            add_copy(b, first + i * stride);
            *ready = (int)b->receives->len;
        }
    }
    return (RondoOperand){ b->gathers ? RONDO_OUTPUT : RONDO_SCRATCH, blocks(b, first, stride) };
}

static void add_message(Builder *b, Transfers t)
{
    if (t.first >= b->ranks)
        return;
    int count = MIN(t.count, (int)rondo_div_up(b->ranks - t.first, t.stride));
    int distance = t.first & -t.first;
    int sent = b->gathers ? t.first - distance : t.first;
    int received = b->gathers ? t.first : t.first - distance;
    int ready = 0;

    RondoStep send = rondo_step(blocks(b, sent, t.stride));
    send.pieces = count;
    send.send = rondo_peer(blocks(b, b->gathers ? -distance : distance, 0));
    send.source[0] = locate(b, sent, t.stride, count, &ready);
    send.after = (RondoAfter){ .lanes = ready > 0, .first = 1, .moves = ready };
    if (b->gathers && b->ready[0] == 0) { /* the first message is the rank's own block, alone */
        send.target = (RondoOperand){ RONDO_OUTPUT, send.chunk };
        b->ready[0] = -1;
    }
    g_array_append_val(b->sends, send);

    RondoStep receive = rondo_step(blocks(b, received, t.stride));
    receive.pieces = count;
    receive.recv = rondo_peer(blocks(b, b->gathers ? distance : -distance, 0));
    receive.target = (RondoOperand){ b->gathers ? RONDO_OUTPUT : RONDO_SCRATCH, receive.chunk };
    if (!b->gathers)
        receive.source[0] = locate(b, received, t.stride, count, &ready);
    add_receive(b, &receive, received, t.stride);
}

/* Allgather takes a group in rising order, and reduce-scatter in falling order with bits reversed.
 */
static void add_group(Builder *b, int first, int stride)
{
    int members = MAX(1, b->padded / stride);
    int together = MIN(b->per_slot, members);
    int messages = members / together;
    for (int i = 0; i < messages; i++) {
        int start =
            b->gathers ? i * together : messages - 1 - rondo_reverse_bits(i, rondo_log2(messages));
        add_message(b, (Transfers){ first + start * stride, b->gathers ? stride : stride * messages,
                                    together });
    }
}

static void add_groups_below(Builder *b, int group, int bit, int groups)
{
    for (bit /= 2; bit > 0; bit /= 2) {
        add_group(b, group + bit, groups);
        add_groups_below(b, group + bit, bit, groups);
    }
}

static void add_all_groups(Builder *b)
{
    int groups = b->padded / MIN(rondo_pow2_up(b->ranks / 2), RONDO_SLOTS * b->per_slot);
    if (b->gathers) {
        for (int distance = b->padded / 2; distance >= groups; distance /= 2)
            add_group(b, distance, 2 * distance);
        add_groups_below(b, 0, groups, groups);
        return;
    }
    for (int group = groups - 1; group > 0; group--)
        add_group(b, group, groups);
    for (int distance = groups; distance < b->padded; distance *= 2)
        add_group(b, distance, 2 * distance);
    /* The last message is always the single block 0, and completes the result. */
    g_array_index(b->receives, RondoStep, b->receives->len - 1).target =
        (RondoOperand){ .buffer = RONDO_OUTPUT };
}

static void build(RondoSchedule *schedule, const RondoRequest *request, const RondoCutting *cutting,
                  int ranks)
{
    const RondoPlan *plan = request->plan;
    g_autoptr(GArray) sends = g_array_new(FALSE, FALSE, sizeof(RondoStep));
    g_autoptr(GArray) receives = g_array_new(FALSE, FALSE, sizeof(RondoStep));
    g_autofree int *ready = g_new0(int, plan->ranks);
    Builder b = { plan->ranks,
                  rondo_pow2_up(plan->ranks),
                  cutting->variant,
                  schedule->collective == RONDO_ALLGATHER,
                  sends,
                  receives,
                  ready };
    add_all_groups(&b);
    schedule->scratch_parts = b.gathers ? 0 : plan->ranks;
    const int programs[] = { rondo_add_program_of(schedule, sends),
                             rondo_add_program_of(schedule, receives) };
    rondo_add_lanes_to_all(schedule, ranks, cutting->channels, programs, 2, 1);
    for (int i = 0; i < rondo_schedule_lanes(schedule) && plan->ranks == plan->nodes; i++) {
        RondoLane *lane = &g_array_index(schedule->lanes, RondoLane, i);
        lane->port = plan->layouts[lane->participant]
                         ->tree.port[plan->channel_of[lane->channel] % plan->graph_channels][0];
    }
}

static void cut(RondoCutting *cutting, const RondoRequest *request)
{
    rondo_cut_by_traffic(cutting, request);
    int wanted = request->call.collective == RONDO_ALLGATHER ? 32 : 16;
    cutting->variant = rondo_pow2_up(request->plan->ranks / 2);
    for (guint i = 0; i < cutting->shares->len; i++) {
        RondoShare *share = rondo_cutting_share(cutting, i);
        gint64 bytes =
            rondo_halve_while(share->chunk * cutting->cut.element_bytes,
                              rondo_share_bytes(cutting, share, request), wanted, 64 << 10);
        share->chunk = rondo_chunk_count(&cutting->cut, bytes);
        cutting->variant = MIN(cutting->variant, 1 << rondo_log2(share->chunk / share->count));
    }
}

static double bulk(const RondoRequest *request, const RondoCutting *cutting)
{
    return (double)request->plan->ranks / cutting->variant + 2 * rondo_log2(request->plan->ranks);
}

#define SERVED (RONDO_BIT(RONDO_ALLGATHER) | RONDO_BIT(RONDO_REDUCESCATTER))

const RondoAlgorithm rondo_pat = {
    .collectives = SERVED,
    .protos = RONDO_BIT(RONDO_SIMPLE),
    .shift_symmetric = SERVED,
    .cut = cut,
    .build = build,
    .bulk = bulk,
};
