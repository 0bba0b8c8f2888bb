/* All-to-all in two stages. Inside its node, a rank first hands each neighbour everything that is
 * bound for that neighbour's rail. Each rank then sends one message to each other node, along its
 * rail. The NICs carry the same bytes as with direct sends, in G times fewer messages. */
#include "schedule/builder.h"

enum { RANK, LOCAL, FIRST }; /* the arguments of rondo_add_lanes_to_all() */

/* The rank, or with LOCAL each node's block, @direction x repeat places round the node. */
static RondoTerm neighbour(int arg, int size, int direction)
{
    return (RondoTerm){ .join = RONDO_JOIN_DIGITS,
                        .arg = (unsigned char)arg,
                        .per_repeat = direction,
                        .per_item = arg == LOCAL ? size : 0,
                        .radix = size };
}

static RondoStep half_of_exchange(RondoTerm chunk, RondoPeers peer, int buffer, gboolean sends,
                                  int repeat, int pieces)
{
    RondoStep step = rondo_step(chunk);
    step.repeat = repeat;
    step.pieces = pieces;
    *(sends ? &step.send : &step.recv) = peer;
    *(sends ? &step.source[0] : &step.target) = (RondoOperand){ buffer, chunk };
    return step;
}

static void build(RondoSchedule *schedule, const RondoRequest *request, const RondoCutting *cutting,
                  int ranks)
{
    int n = schedule->ranks;
    int size = rondo_plan_node_divisor(request->plan);
    int nodes = n / size;
    int programs[2];
    for (int lane = 0; lane < 2; lane++) {
        gboolean sends = lane == 0;
        int way = sends ? 1 : -1;
        RondoPeers rail = { 1, rondo_shifted(RANK, way * size, way * size, 0, n),
                            rondo_constant(1) };
        RondoStep steps[] = {
            half_of_exchange(neighbour(LOCAL, size, way), rondo_peer(neighbour(RANK, size, way)),
                             sends ? RONDO_INPUT : RONDO_SCRATCH, sends, size, nodes),
            half_of_exchange(rondo_shifted(FIRST, way * size, way * size, 1, n), rail,
                             sends ? RONDO_SCRATCH : RONDO_OUTPUT, sends, nodes - 1, size),
            /* What is bound for the rank's own node is complete after the first stage. */
            half_of_exchange(rondo_shifted(FIRST, 0, 0, 1, n), (RondoPeers){ 0 }, RONDO_SCRATCH,
                             TRUE, sends, size),
        };
        steps[2].target = (RondoOperand){ RONDO_OUTPUT, steps[2].chunk };
        if (sends)
            steps[1].after = steps[2].after = (RondoAfter){ .lanes = 1, .first = 1, .moves = size };
        programs[lane] = rondo_add_program(schedule, steps, G_N_ELEMENTS(steps));
    }
    schedule->scratch_parts = n;
    rondo_add_lanes_to_all(schedule, ranks, cutting->channels, programs, 2, size);
}

static double bulk(const RondoRequest *request, const RondoCutting *cutting G_GNUC_UNUSED)
{
    int size = rondo_plan_node_divisor(request->plan);
    return size + (double)request->plan->ranks / size;
}

const RondoAlgorithm rondo_hierarchical = {
    .collectives = RONDO_BIT(RONDO_ALLTOALL),
    .protos = RONDO_ALL_PROTOS,
    .shift_symmetric = RONDO_BIT(RONDO_ALLTOALL),
    .cut = rondo_cut_one_loop,
    .build = build,
    .bulk = bulk,
};
