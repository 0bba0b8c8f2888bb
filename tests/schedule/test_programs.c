/* The algorithms take the steps that NCCL and the textbooks give them. */
#include "base/numbers.h"
#include "tests/schedule/proofs.h"

static Laid *lay(RondoCollective collective, RondoAlgo algo, int ranks, gint64 count)
{
    g_autoptr(Comm) comm = comm_new(LONE_GPUS " fabric.nodes=%d", ranks);
    return laid_new(comm, call_of(collective, count), (RondoForced){ algo, RONDO_SIMPLE, 1 });
}

static int value_of(const RondoCursor *at, const RondoTerm *term, int item)
{
    return rondo_term_value(term, at->code, at->lane, at->repeat, item);
}

typedef void (*Describe)(GString *text, const RondoCursor *at);

/* Describes each move in the first loop of rank 0's lanes. */
static void assert_moves(const Laid *laid, Describe describe, const char *want)
{
    g_autoptr(GString) got = g_string_new(NULL);
    for (int i = 0; rondo_schedule_lane(laid->schedule, i)->participant == 0; i++) {
        RondoCursor at;
        for (int more = rondo_cursor_start(&at, &laid->schedule->code, &laid->cutting->cut,
                                           rondo_schedule_lane(laid->schedule, i));
             more && at.loops == 0; more = rondo_cursor_next(&at))
            if (at.first)
                describe(got, &at);
    }
    assert_string_equal(g_strstrip(got->str), want);
}

static void name_and_chunk(GString *text, const RondoCursor *at)
{
    g_string_append_printf(text, " %s:%d", rondo_step_name(at->step),
                           value_of(at, &at->step->chunk, 0));
}

static void peer_and_chunks(GString *text, const RondoCursor *at)
{
    if (at->step->send.count == 0)
        return;
    g_string_append_printf(text, " %d:", value_of(at, &at->step->send.who, 0));
    for (int piece = 0; piece < at->step->pieces; piece++)
        g_string_append_printf(text, "%s%d", piece > 0 ? "," : "",
                               value_of(at, &at->step->chunk, piece));
}

static void channel_and_peer(GString *text, const RondoCursor *at)
{
    if (at->step->send.count > 0)
        g_string_append_printf(text, " %d:%d", at->lane->channel,
                               value_of(at, &at->step->send.who, 0));
}

static void test_three_ranks_take_two_and_two_transfers(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_ALLREDUCE, RONDO_RING, 3, 3072);
    assert_moves(laid, name_and_chunk,
                 "send:2 recvReduceSend:1 recvReduceCopySend:0 recvCopySend:2 recv:1");
    assert_moves(laid, peer_and_chunks, "1:2 1:1 1:0 1:2");
}

static void test_ring_halves(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) gather = lay(RONDO_ALLGATHER, RONDO_RING, 3, 1024);
    assert_moves(gather, name_and_chunk, "copySend:0 recvCopySend:2 recv:1");
    g_autoptr(Laid) scatter = lay(RONDO_REDUCESCATTER, RONDO_RING, 3, 1024);
    assert_moves(scatter, name_and_chunk, "send:2 recvReduceSend:1 recvReduceCopy:0");
}

/* NCCL lists the blocks of a reduce-scatter message as 7,3,5,1; only the set counts here. */
static void test_pat_messages(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) gather = lay(RONDO_ALLGATHER, RONDO_PAT, 8, 256);
    assert_int_equal(gather->cutting->variant, 4);
    assert_moves(gather, peer_and_chunks, "4:0 6:0,4 7:0,2,4,6");
    g_autoptr(Laid) scatter = lay(RONDO_REDUCESCATTER, RONDO_PAT, 8, 256);
    assert_moves(scatter, peer_and_chunks, "1:1,3,5,7 2:2,6 4:4");
}

static void test_large_pat_pieces_go_singly(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) gather = lay(RONDO_ALLGATHER, RONDO_PAT, 8, MIB);
    assert_moves(gather, peer_and_chunks, "4:0 6:0 6:4 7:0 7:2 7:4 7:6");
    g_autoptr(Laid) scatter = lay(RONDO_REDUCESCATTER, RONDO_PAT, 8, MIB);
    assert_moves(scatter, peer_and_chunks, "1:7 1:3 1:5 1:1 2:6 2:2 4:4");
}

static void test_send_rounds_follow_triangular_numbers(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) six = lay(RONDO_ALLTOALL, RONDO_DIRECT, 6, 1);
    assert_moves(six, channel_and_peer, "0:1 0:3 0:2 0:5 0:4");
    g_autoptr(Laid) eight = lay(RONDO_ALLTOALL, RONDO_DIRECT, 8, 1);
    assert_moves(eight, channel_and_peer, "0:1 0:3 0:6 0:2 0:7 0:5 0:4");
}

static void test_send_rounds_take_bit_reversed_channels(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) one = comm_on("dgx-h100", "job.ranks=4");
    g_autoptr(Laid) inside = laid_new(one, call_of(RONDO_ALLTOALL, 1), UNFORCED);
    assert_moves(inside, channel_and_peer, "8:2 16:1 24:3");
    g_autoptr(Comm) three = comm_on("dgx-h100", "fabric.nodes=3 job.gpus_per_node=2");
    g_autoptr(Laid) between =
        laid_new(three, call_of(RONDO_ALLTOALL, 1), (RondoForced){ RONDO_DIRECT, RONDO_SIMPLE, 8 });
    assert_moves(between, channel_and_peer, "0:1 2:4 2:5 4:2 4:3");
}

static int sends_of_rank_0(RondoCollective collective, int ranks)
{
    g_autoptr(Laid) laid = lay(collective, RONDO_PAIRWISE, ranks, 1024);
    const RondoCode *code = &laid->schedule->code;
    const RondoProgram *program = &code->programs[rondo_schedule_lane(laid->schedule, 0)->program];
    int sends = 0;
    for (int s = program->first_step; s < program->first_step + program->steps; s++)
        sends += code->steps[s].send.count * code->steps[s].repeat;
    return sends;
}

static void test_pairwise_rounds(void **state G_GNUC_UNUSED)
{
    for (int ranks = 1; ranks <= 33; ranks++) {
        int rounds = rondo_log2(rondo_pow2_up(ranks));
        assert_int_equal(sends_of_rank_0(RONDO_ALLGATHER, ranks), rounds);
        assert_int_equal(sends_of_rank_0(RONDO_REDUCESCATTER, ranks), rounds);
        assert_int_equal(sends_of_rank_0(RONDO_ALLREDUCE, ranks), 2 * rounds);
        assert_int_equal(sends_of_rank_0(RONDO_ALLTOALL, ranks), ranks - 1);
    }
}

static void test_ranks_share_their_programs(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) ring = lay(RONDO_ALLREDUCE, RONDO_RING, 100000, GIB);
    assert_int_equal(ring->schedule->steps->len, 5);
    g_autoptr(Laid) tree = lay(RONDO_ALLREDUCE, RONDO_TREE, 100000, GIB);
    assert_in_range(tree->schedule->steps->len, 1, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_three_ranks_take_two_and_two_transfers),
        cmocka_unit_test(test_ring_halves),
        cmocka_unit_test(test_pat_messages),
        cmocka_unit_test(test_large_pat_pieces_go_singly),
        cmocka_unit_test(test_send_rounds_follow_triangular_numbers),
        cmocka_unit_test(test_send_rounds_take_bit_reversed_channels),
        cmocka_unit_test(test_pairwise_rounds),
        cmocka_unit_test(test_ranks_share_their_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
