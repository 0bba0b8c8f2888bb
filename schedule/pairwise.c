/* The classic exchanges between pairs (Thakur, Rabenseifner and Gropp, 2005).
 *
 *     distance 1:  0-1 2-3      Allgather doubles what a rank holds in each of log2 n rounds;
 *     distance 2:  0-2 1-3      reduce-scatter halves it; allreduce does one and then the other.
 *
 * Where n is no power of two, the partner is r + distance instead of r ^ distance (Bruck's
 * algorithm), which takes ceil(log2 n) rounds. All-to-all is n - 1 exchanges, one after another.
 * A rank has one lane that sends and one that receives. */
#include "base/numbers.h"
#include "schedule/builder.h"

typedef struct {
    int ranks;
    gboolean by_xor;
    GArray *sends, *receives;
} Builder;

/* The run of blocks that starts @ahead of the rank's own run of @distance blocks. */
static RondoTerm run_of(const Builder *b, int ahead, int distance)
{
    if (b->by_xor)
        return (
            RondoTerm){ .join = RONDO_JOIN_XOR, .base = ahead, .per_item = 1, .radix = distance };
    return rondo_shifted(0, ahead, 0, 1, b->ranks);
}

static RondoPeers partner(const Builder *b, int ahead)
{
    return rondo_peer(run_of(b, b->by_xor ? ABS(ahead) : ahead, 1));
}

static RondoStep round_step(const Builder *b, int ahead, int distance)
{
    RondoStep step = rondo_step(run_of(b, ahead, distance));
    step.pieces = MIN(distance, b->ranks - distance);
    return step;
}

/* A send waits for all that the other lane has been given so far. */
static void add_send(Builder *b, RondoStep step)
{
    step.after =
        (RondoAfter){ .lanes = b->receives->len > 0, .first = 1, .moves = (int)b->receives->len };
    g_array_append_val(b->sends, step);
}

static void add_halving(Builder *b, RondoBuffer sums)
{
    int longest = rondo_pow2_up(b->ranks) / 2;
    for (int distance = longest; distance > 0; distance /= 2) {
        int from = distance == longest ? RONDO_INPUT : (int)sums;
        RondoStep send = round_step(b, distance, distance);
        send.send = partner(b, distance);
        send.source[0] = (RondoOperand){ from, send.chunk };
        add_send(b, send);

        RondoStep receive = round_step(b, 0, distance);
        if (receive.pieces < distance) { /* blocks that sit out the first round */
            RondoStep copy = rondo_step(run_of(b, receive.pieces, distance));
            copy.pieces = distance - receive.pieces;
            copy.source[0] = (RondoOperand){ RONDO_INPUT, copy.chunk };
            copy.target = (RondoOperand){ (int)sums, copy.chunk };
            g_array_append_val(b->receives, copy);
        }
        receive.recv = partner(b, -distance);
        receive.source[0] = (RondoOperand){ from, receive.chunk };
        receive.target = (RondoOperand){ (int)sums, receive.chunk };
        if (distance == 1 && sums == RONDO_SCRATCH)
            receive.target = (RondoOperand){ .buffer = RONDO_OUTPUT };
        g_array_append_val(b->receives, receive);
    }
}

static void add_doubling(Builder *b, gboolean from_input)
{
    for (int distance = 1; distance < b->ranks; distance *= 2) {
        RondoStep send = round_step(b, 0, distance);
        send.send = partner(b, -distance);
        send.source[0] = (RondoOperand){ RONDO_OUTPUT, send.chunk };
        if (distance == 1 && from_input) {
            send.target = send.source[0];
            send.source[0] = (RondoOperand){ .buffer = RONDO_INPUT };
        }
        add_send(b, send);

        RondoStep receive = round_step(b, distance, distance);
        receive.recv = partner(b, distance);
        receive.target = (RondoOperand){ RONDO_OUTPUT, receive.chunk };
        g_array_append_val(b->receives, receive);
    }
}

static void add_exchanges(Builder *b)
{
    RondoStep send = rondo_step(rondo_shifted(0, 1, 1, 0, b->ranks));
    RondoStep receive = rondo_step(rondo_shifted(0, -1, -1, 0, b->ranks));
    RondoStep own = rondo_step(rondo_argument(0));
    send.repeat = receive.repeat = b->ranks - 1;
    send.send = rondo_peer(send.chunk);
    send.source[0] = (RondoOperand){ RONDO_INPUT, send.chunk };
    send.after = (RondoAfter){ .lanes = 1, .first = 1, .per_repeat = 1 };
    receive.recv = rondo_peer(receive.chunk);
    receive.target = (RondoOperand){ RONDO_OUTPUT, receive.chunk };
    own.source[0] = (RondoOperand){ RONDO_INPUT, own.chunk };
    own.target = (RondoOperand){ RONDO_OUTPUT, own.chunk };
    g_array_append_val(b->sends, send);
    g_array_append_val(b->sends, own);
    g_array_append_val(b->receives, receive);
}

static void build(RondoSchedule *schedule, const RondoRequest *request G_GNUC_UNUSED,
                  const RondoCutting *cutting, int ranks)
{
    g_autoptr(GArray) sends = g_array_new(FALSE, FALSE, sizeof(RondoStep));
    g_autoptr(GArray) receives = g_array_new(FALSE, FALSE, sizeof(RondoStep));
    Builder b = { schedule->ranks, rondo_pow2_up(schedule->ranks) == schedule->ranks, sends,
                  receives };
    RondoCollective collective = schedule->collective;
    if (collective == RONDO_ALLTOALL)
        add_exchanges(&b);
    if (rondo_collective_reduces(collective))
        add_halving(&b, collective == RONDO_ALLREDUCE ? RONDO_OUTPUT : RONDO_SCRATCH);
    if (collective == RONDO_ALLREDUCE || collective == RONDO_ALLGATHER)
        add_doubling(&b, collective == RONDO_ALLGATHER);
    schedule->scratch_parts = collective == RONDO_REDUCESCATTER ? b.ranks : 0;
    const int programs[] = { rondo_add_program_of(schedule, sends),
                             rondo_add_program_of(schedule, receives) };
    rondo_add_lanes_to_all(schedule, ranks, cutting->channels, programs, 2, 1);
}

static void cut(RondoCutting *cutting, const RondoRequest *request)
{
    if (request->call.collective == RONDO_ALLREDUCE)
        cutting->cut.width = request->plan->ranks;
    rondo_cut_one_loop(cutting, request);
}

static double bulk(const RondoRequest *request, const RondoCutting *cutting G_GNUC_UNUSED)
{
    int ranks = request->plan->ranks;
    return request->call.collective == RONDO_ALLTOALL ? ranks : 4 + 2 * rondo_log2(ranks);
}

const RondoAlgorithm rondo_pairwise = {
    .collectives = RONDO_BIT(RONDO_ALLREDUCE) | RONDO_BIT(RONDO_ALLGATHER) |
                   RONDO_BIT(RONDO_REDUCESCATTER) | RONDO_BIT(RONDO_ALLTOALL),
    .protos = RONDO_ALL_PROTOS,
    .shift_symmetric = RONDO_BIT(RONDO_ALLTOALL),
    .cut = cut,
    .build = build,
    .bulk = bulk,
};
