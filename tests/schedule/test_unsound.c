/* The checker catches schedules that were broken on purpose, and says where. */
#include "base/error.h"
#include "schedule/builder.h"
#include "tests/schedule/proofs.h"

static Laid *lay(RondoCollective collective, RondoAlgo algo, int ranks)
{
    g_autoptr(Comm) comm = comm_new(LONE_GPUS " fabric.nodes=%d", ranks);
    Laid *laid = laid_new(comm, call_of(collective, 1024), (RondoForced){ algo, RONDO_SIMPLE, 1 });
    assert_true(rondo_check(laid->schedule, laid->cutting, FALSE, NULL));
    return laid;
}

/* Gives lane @number of @rank a program of its own. Returns: that, to be edited. */
static RondoProgram *own_program(RondoSchedule *schedule, int rank, int number)
{
    RondoLane *lane = &g_array_index(schedule->lanes, RondoLane, 0);
    while (lane->participant != rank)
        lane++;
    RondoProgram program = schedule->code.programs[lane[number].program];
    for (int s = 0; s < program.steps; s++) {
        RondoStep step = g_array_index(schedule->steps, RondoStep, program.first_step + s);
        g_array_append_val(schedule->steps, step);
    }
    program.first_step = (int)schedule->steps->len - program.steps;
    lane[number].program = (int)schedule->programs->len;
    g_array_append_val(schedule->programs, program);
    rondo_schedule_finish(schedule);
    return &g_array_index(schedule->programs, RondoProgram, schedule->programs->len - 1);
}

static RondoStep *own_steps(Laid *laid, int rank, int lane)
{
    int first = own_program(laid->schedule, rank, lane)->first_step;
    return &g_array_index(laid->schedule->steps, RondoStep, first);
}

static void assert_unsound(const Laid *laid, gboolean in_place, const char *kind, const char *place)
{
    g_autoptr(GError) error = NULL;
    assert_false(rondo_check(laid->schedule, laid->cutting, in_place, &error));
    assert_true(g_error_matches(error, RONDO_ERROR, RONDO_ERROR_FAILED));
    assert_contains(error->message, kind, "the kind of fault");
    assert_contains(error->message, place, "its place");
}

static void test_dropped_receive(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_ALLREDUCE, RONDO_RING, 4);
    own_program(laid->schedule, 2, 0)->steps--;
    assert_unsound(laid, FALSE, "no step of rank 2 receives", "rank 1, lane 0, step 5");
}

static void test_dropped_send(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_BROADCAST, RONDO_RING, 4);
    own_steps(laid, 2, 0)->send.count = 0;
    assert_unsound(laid, FALSE, "from rank 2, which has no step left", "rank 3, lane 0, step 0");
}

static void test_dropped_reduction(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_REDUCE, RONDO_RING, 4);
    own_steps(laid, 2, 0)->source[0].buffer = RONDO_NO_BUFFER;
    assert_unsound(laid, FALSE, "ranks 0-1, 3 instead of ranks 0-3", "rank 0, lane 0, step 0");
}

static void test_dropped_store(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_ALLGATHER, RONDO_RING, 4);
    own_steps(laid, 2, 0)[2].target.buffer = RONDO_NO_BUFFER;
    assert_unsound(laid, FALSE, "no step writes", "chunk 3 of rank 2's output");
}

static void test_reducing_twice(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_ALLREDUCE, RONDO_RING, 4);
    RondoStep *steps = own_steps(laid, 1, 0);
    steps[2].source[1] = steps[2].source[0];
    assert_unsound(laid, FALSE, "contribution of rank 1 twice", "rank 1, lane 0, step 3");
}

static void test_reducing_the_wrong_chunk(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_REDUCESCATTER, RONDO_RING, 4);
    own_steps(laid, 1, 0)[2].source[0].chunk.base++;
    assert_unsound(laid, FALSE, "adds up different elements", "rank 1, lane 0, step 3");
}

static void test_overwriting_a_finished_chunk(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_ALLGATHER, RONDO_RING, 4);
    RondoStep *steps = own_steps(laid, 2, 0);
    steps[2].target = steps[0].target;
    assert_unsound(laid, FALSE, "rank 3 instead of rank 2", "rank 2, lane 0, step 3");
}

/* The first step parks its chunk where the third has yet to read the input. */
static void test_overwriting_a_live_chunk(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_ALLREDUCE, RONDO_RING, 4);
    RondoStep *steps = own_steps(laid, 2, 0);
    steps[0].target = steps[2].target;
    assert_true(rondo_check(laid->schedule, laid->cutting, FALSE, NULL));
    assert_unsound(laid, TRUE, "after rank 2, lane 0, step 0", "rank 2, lane 0, step 3");
}

static void test_overwriting_the_input(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_ALLREDUCE, RONDO_RING, 4);
    own_steps(laid, 3, 0)[4].target.buffer = RONDO_INPUT;
    assert_unsound(laid, FALSE, "overwrites the input", "rank 3, lane 0, step 6");
}

static void test_reaching_outside(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_ALLGATHER, RONDO_RING, 4);
    own_steps(laid, 1, 0)[2].target.chunk = rondo_constant(4);
    assert_unsound(laid, FALSE, "outside the output", "rank 1, lane 0, step 3");
}

/* Whichever of the two lanes the checker happens to run first, the race is found. */
static void test_lost_wait(void **state G_GNUC_UNUSED)
{
    for (int rank = 0; rank < 8; rank++) {
        for (int step = 1; step < 3; step++) {
            g_autoptr(Laid) laid = lay(RONDO_ALLGATHER, RONDO_PAIRWISE, 8);
            own_steps(laid, rank, 0)[step].after.lanes = 0;
            g_autofree char *place = g_strdup_printf("rank %d, lane 0, step %d", rank, step);
            assert_unsound(laid, FALSE, "no wait orders the two", place);
        }
    }
}

static void test_all_receive_first(void **state G_GNUC_UNUSED)
{
    g_autoptr(Laid) laid = lay(RONDO_ALLGATHER, RONDO_RING, 3);
    for (int rank = 0; rank < 3; rank++) {
        RondoStep *steps = own_steps(laid, rank, 0);
        RondoStep first = steps[0];
        steps[0] = steps[2];
        steps[2] = first;
    }
    assert_unsound(laid, FALSE, "deadlock", "rank 1, lane 0, step 0 (recv");
    assert_unsound(laid, FALSE, "closes the cycle", "waits for data from rank 0");
}

/* Both ranks send all before they receive, which works only while it fits in the slots. */
static void test_full_slots(void **state G_GNUC_UNUSED)
{
    g_autoptr(Comm) comm = comm_new(LONE_GPUS " fabric.nodes=2");
    for (int slices = RONDO_SLOTS; slices <= RONDO_SLOTS + 1; slices++) {
        g_autoptr(Laid) laid = laid_new(comm, call_of(RONDO_ALLGATHER, slices * 128 * KIB),
                                        (RondoForced){ RONDO_PAIRWISE, RONDO_SIMPLE, 1 });
        for (int rank = 0; rank < 2; rank++)
            own_steps(laid, rank, 1)->after = (RondoAfter){ .lanes = 1, .first = -1, .moves = 1 };
        if (slices == RONDO_SLOTS)
            assert_true(rondo_check(laid->schedule, laid->cutting, FALSE, NULL));
        else
            assert_unsound(laid, FALSE, "waits for a free slot", "rank 0, lane 0, step 0");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dropped_receive),
        cmocka_unit_test(test_dropped_send),
        cmocka_unit_test(test_dropped_reduction),
        cmocka_unit_test(test_dropped_store),
        cmocka_unit_test(test_reducing_twice),
        cmocka_unit_test(test_reducing_the_wrong_chunk),
        cmocka_unit_test(test_overwriting_a_finished_chunk),
        cmocka_unit_test(test_overwriting_a_live_chunk),
        cmocka_unit_test(test_overwriting_the_input),
        cmocka_unit_test(test_reaching_outside),
        cmocka_unit_test(test_lost_wait),
        cmocka_unit_test(test_all_receive_first),
        cmocka_unit_test(test_full_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
