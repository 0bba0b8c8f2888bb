/* Allreduce in one shot: every rank sends all of its input to every other, and sums for itself. It
 * costs one latency, and (n - 1) S each way.
 *
 * All ranks must round alike, so each sums in the order of the ranks. A step starts with its local
 * sources, so from rank 2 on the lower ranks are first summed into scratch. Ranks 0 and 1 differ
 * only in which of the first two terms comes first. */
#include "schedule/builder.h"

enum { RANK, OTHERS }; /* a lane's arguments; the second is a table */

static int add_rank_program(RondoSchedule *schedule, int rank)
{
    int n = schedule->ranks;
    RondoStep send = rondo_step(rondo_constant(0));
    RondoStep lower = send;
    RondoStep rest = send;
    send.source[0].buffer = rest.source[0].buffer = RONDO_INPUT;
    send.send = (RondoPeers){ .count = n - 1, .who = rondo_shifted(RANK, 1, 0, 1, n) };
    rest.target.buffer = RONDO_OUTPUT;
    if (rank < 2) {
        rest.recv = (RondoPeers){ .count = n - 1,
                                  .who = rondo_through((RondoTerm){ .per_item = 1 }, OTHERS) };
        return rondo_add_program(schedule, (const RondoStep[]){ send, rest }, 2);
    }
    lower.recv = (RondoPeers){ .count = rank, .who = { .per_item = 1 } };
    lower.target.buffer = rest.source[1].buffer = RONDO_SCRATCH;
    rest.recv = (RondoPeers){ .count = n - 1 - rank, .who = rondo_shifted(RANK, 1, 0, 1, 0) };
    return rondo_add_program(schedule, (const RondoStep[]){ send, lower, rest }, 3);
}

void rondo_build_direct_allreduce(RondoSchedule *schedule, int channels)
{
    int n = schedule->ranks;
    g_autofree int *others = g_new(int, n);
    schedule->scratch_parts = n > 2;
    for (int rank = 0; rank < n; rank++) {
        RondoLane lane = { rank, add_rank_program(schedule, rank), .port = -1, .args = { rank } };
        if (rank < 2) {
            for (int i = 0; i < n - 1; i++)
                others[i] = i + (i >= rank);
            lane.args[OTHERS] = rondo_add_table(schedule, others, n - 1);
        }
        for (; lane.channel < channels; lane.channel++)
            rondo_add_lane(schedule, lane);
    }
}
