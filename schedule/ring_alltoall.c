/* All-to-all by forwarding round a ring (Grama et al., Introduction to Parallel Computing, 4.5.1).
 * In round k a rank passes on n - k blocks; the first is for its neighbour, who keeps the others
 * in scratch for the next round. It costs n - 1 latencies and n(n - 1)/2 blocks on every link. */
#include "schedule/builder.h"

enum { PLACE, RING }; /* as in ring.c */

static RondoTerm rank_along(int ranks, int distance)
{
    return rondo_through(rondo_shifted(PLACE, distance, 0, 1, ranks), RING);
}

/* Blocks from number @first on, as they are held before @round. Rounds take turns in scratch. */
static RondoOperand held(int ranks, int round, int first)
{
    if (round == 1)
        return (RondoOperand){ RONDO_INPUT, rank_along(ranks, 1 + first) };
    return (RondoOperand){ RONDO_SCRATCH, { .base = round % 2 * ranks + first, .per_item = 1 } };
}

void rondo_build_ring_alltoall(RondoSchedule *schedule, int programs[2])
{
    int n = schedule->ranks;
    g_autoptr(GArray) sends = g_array_new(FALSE, FALSE, sizeof(RondoStep));
    g_autoptr(GArray) receives = g_array_new(FALSE, FALSE, sizeof(RondoStep));
    for (int round = 1; round < n; round++) {
        for (int rest = 0; rest <= (round < n - 1); rest++) {
            RondoStep send = rondo_step(rondo_constant(rest));
            send.pieces = rest ? n - round - 1 : 1;
            RondoStep receive = send;
            send.send = rondo_peer(rank_along(n, 1));
            send.source[0] = held(n, round, rest);
            send.after = (RondoAfter){ .lanes = 1, .first = 1, .moves = 2 * (round - 1) };
            receive.recv = rondo_peer(rank_along(n, -1));
            receive.target = rest ? held(n, round + 1, 0)
                                  : (RondoOperand){ RONDO_OUTPUT, rank_along(n, -round) };
            receive.after = (RondoAfter){ .lanes = 1, .first = -1, .moves = 2 * (round - 1) };
            g_array_append_val(sends, send);
            g_array_append_val(receives, receive);
        }
    }
    RondoStep own = rondo_step(rank_along(n, 0));
    own.source[0] = (RondoOperand){ RONDO_INPUT, own.chunk };
    own.target = (RondoOperand){ RONDO_OUTPUT, own.chunk };
    g_array_append_val(sends, own);
    schedule->scratch_parts = n > 2 ? 2 * n : 0;
    programs[0] = rondo_add_program_of(schedule, sends);
    programs[1] = rondo_add_program_of(schedule, receives);
}
