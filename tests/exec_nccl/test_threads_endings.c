/* Finalize, destroy and abort, while another thread is in a call. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "tests/exec_nccl/harness.h"

/* One call, made on a thread of its own. */
typedef struct Errand {
    ncclResult_t (*call)(struct Errand *errand);
    ncclComm_t comm, part, second;
    int data;
    pthread_t thread;
    atomic_bool done;
    ncclResult_t result;
    char text[256];
} Errand;

static ncclResult_t sum(Errand *errand)
{
    return ncclAllReduce(&errand->data, &errand->data, 1, ncclInt, ncclSum, errand->comm, NULL);
}

static ncclResult_t receive(Errand *errand)
{
    return ncclRecv(&errand->data, 1, ncclInt, 0, errand->comm, NULL);
}

static ncclResult_t split(Errand *errand)
{
    return ncclCommSplit(errand->comm, 0, 0, &errand->part, NULL);
}

static ncclResult_t finalize(Errand *errand)
{
    return ncclCommFinalize(errand->comm);
}

static ncclResult_t destroy(Errand *errand)
{
    return ncclCommDestroy(errand->comm);
}

/* It tries again where it ran into wait_for_refusal()'s own call. */
static void *run_errand(void *data)
{
    Errand *errand = data;
    do
        errand->result = errand->call(errand);
    while (errand->result != ncclSuccess && strstr(ncclGetLastError(NULL), "another thread"));
    g_strlcpy(errand->text, ncclGetLastError(NULL), sizeof errand->text);
    errand->done = TRUE;
    return NULL;
}

static void start(Errand *errand, ncclResult_t (*call)(Errand *), ncclComm_t comm)
{
    *errand = (Errand){ .call = call, .comm = comm, .data = 1 };
    assert_int_equal(pthread_create(&errand->thread, NULL, run_errand, errand), 0);
}

static void expect_end(Errand *errand, ncclResult_t result, const char *part)
{
    pthread_join(errand->thread, NULL);
    assert_contains(errand->text, part, "the other thread's error");
    assert_int_equal(errand->result, result);
}

/* A call that can never run shows by its error what state @comm is in. */
static void wait_for_refusal(ncclComm_t comm, const char *part)
{
    for (int tries = 0; tries < 60000; tries++) {
        ncclBcast(NULL, 0, ncclNumTypes, 0, comm, NULL);
        if (strstr(ncclGetLastError(NULL), part) != NULL)
            return;
        g_usleep(1000);
    }
    fail_msg("no call was refused with \"%s\"", part);
}

static void start_blocked(Errand *errand, ncclResult_t (*call)(Errand *), ncclComm_t comm)
{
    start(errand, call, comm);
    wait_for_refusal(comm, "another thread is in a call");
}

static void check_that_it_waits(ncclResult_t (*ending)(Errand *), const char *refusal)
{
    ncclComm_t comms[2];
    Errand blocked, ender;
    expect_ok(ncclCommInitAll(comms, 2, NULL));
    start_blocked(&blocked, sum, comms[0]);
    start(&ender, ending, comms[0]);
    wait_for_refusal(comms[0], refusal);
    g_usleep(20000);
    assert_false(ender.done);

    expect_ok(sum(&(Errand){ .comm = comms[1], .data = 2 }));
    expect_end(&ender, ncclSuccess, "");
    assert_int_equal(blocked.data, 3);
    expect_end(&blocked, ncclSuccess, "");
    expect_ok(ncclCommDestroy(comms[1]));
    if (ending == finalize)
        expect_ok(ncclCommDestroy(comms[0]));
}

static void test_finalize_and_destroy_wait(void **state G_GNUC_UNUSED)
{
    check_that_it_waits(finalize, "was finalized");
    check_that_it_waits(destroy, "was destroyed");
}

static void *ask_last_error(void *comm)
{
    return g_strdup(ncclGetLastError(comm));
}

static void test_abort_cancels_the_call_on_every_rank(void **state G_GNUC_UNUSED)
{
    static const char *const why = "rank 1 called ncclCommAbort";
    ncclComm_t comms[3];
    Errand blocked[2];
    expect_ok(ncclCommInitAll(comms, 3, NULL));
    for (int rank = 0; rank < 2; rank++)
        start_blocked(&blocked[rank], sum, comms[rank]);
    expect_ok(ncclCommAbort(comms[1]));
    for (int rank = 0; rank < 2; rank++)
        expect_end(&blocked[rank], ncclRemoteError, why);

    expect(sum(&(Errand){ .comm = comms[2] }), ncclRemoteError, why);
    ncclResult_t result = ncclSuccess;
    expect_ok(ncclCommGetAsyncError(comms[0], &result));
    expect(result, ncclRemoteError, why);
    pthread_t newcomer;
    g_autofree void *text = NULL;
    assert_int_equal(pthread_create(&newcomer, NULL, ask_last_error, comms[0]), 0);
    pthread_join(newcomer, &text);
    assert_contains(text, why, "a thread with no error of its own");

    expect(ncclCommAbort(comms[1]), ncclInvalidArgument, "was destroyed");
    expect_ok(ncclCommDestroy(comms[0]));
    expect_ok(ncclCommAbort(comms[2]));
}

static void test_abort_frees_a_destroy_that_waits(void **state G_GNUC_UNUSED)
{
    ncclComm_t comms[2];
    Errand blocked, destroyer;
    expect_ok(ncclCommInitAll(comms, 2, NULL));
    start_blocked(&blocked, sum, comms[0]);
    start(&destroyer, destroy, comms[0]);
    wait_for_refusal(comms[0], "was destroyed");
    expect_ok(ncclCommAbort(comms[0]));
    expect_end(&blocked, ncclRemoteError, "ncclCommAbort");
    expect_end(&destroyer, ncclSuccess, "");
    expect_ok(ncclCommDestroy(comms[1]));
}

static ncclResult_t sum_on_two(Errand *errand)
{
    int other = 0;
    ncclGroupStart();
    sum(errand);
    ncclAllReduce(&other, &other, 1, ncclInt, ncclSum, errand->second, NULL);
    return ncclGroupEnd();
}

static void test_a_watchdog_aborts_the_communicators_of_a_group_in_turn(void **state G_GNUC_UNUSED)
{
    ncclComm_t first[2], second[2];
    expect_ok(ncclCommInitAll(first, 2, NULL));
    expect_ok(ncclCommInitAll(second, 2, NULL));
    Errand blocked = { sum_on_two, first[0], .second = second[0] };
    assert_int_equal(pthread_create(&blocked.thread, NULL, run_errand, &blocked), 0);
    wait_for_refusal(second[0], "another thread is in a call");
    g_usleep(10000);
    expect_ok(ncclCommAbort(first[0]));
    expect(ncclCommAbort(first[0]), ncclInvalidArgument, "aborted");
    expect_ok(ncclCommAbort(second[0]));
    expect_end(&blocked, ncclRemoteError, "ncclCommAbort");
    expect_ok(ncclCommDestroy(first[1]));
    expect_ok(ncclCommDestroy(second[1]));
}

static void test_an_idle_rank_that_aborts_lets_slower_ones_finish(void **state G_GNUC_UNUSED)
{
    ncclComm_t comms[2];
    int data[2] = { 1, 0 };
    expect_ok(ncclCommInitAll(comms, 2, NULL));
    expect_ok(ncclGroupStart()); /* which connects them, so that the root need not wait again */
    for (int rank = 0; rank < 2; rank++)
        expect_ok(ncclBcast(&data[rank], 1, ncclInt, 0, comms[rank], NULL));
    expect_ok(ncclGroupEnd());

    data[0] = 2;
    expect_ok(ncclBcast(&data[0], 1, ncclInt, 0, comms[0], NULL));
    expect_ok(ncclCommAbort(comms[0]));
    g_usleep(10000);
    expect_ok(ncclBcast(&data[1], 1, ncclInt, 0, comms[1], NULL));
    assert_int_equal(data[1], 2);
    expect(ncclBcast(&data[1], 1, ncclInt, 0, comms[1], NULL), ncclRemoteError, "rank 0");
    expect_ok(ncclCommAbort(comms[1]));
}

/* Rank 1 goes through that many of a split's two allgathers, as split.c lays them out, and stops.
 * After both, rank 0 is waiting for it to join the new communicator. */
static void test_abort_at_each_stage_of_a_split(void **state G_GNUC_UNUSED)
{
    static const size_t entry_bytes[] = { 8, 132 };
    for (int i = 0; i < 6; i++) {
        int stages = i / 2, aborter = i % 2;
        ncclComm_t comms[2];
        Errand blocked, other;
        expect_ok(ncclCommInitAll(comms, 2, NULL));
        start_blocked(&blocked, split, comms[0]);
        for (int stage = 0; stage < stages; stage++) {
            char zeros[132] = { 0 }, entries[2 * 132];
            expect_ok(ncclAllGather(zeros, entries, entry_bytes[stage], ncclUint8, comms[1], NULL));
        }
        start_blocked(&other, receive, comms[1]);
        g_usleep(10000);
        expect_ok(ncclCommAbort(comms[aborter]));
        expect_end(&other, ncclRemoteError, "ncclCommAbort");
        expect_end(&blocked, ncclRemoteError, "ncclCommAbort");
        assert_null(blocked.part);
        expect_ok(ncclCommDestroy(comms[!aborter]));
    }
}

static void *abort_soon(void *comm)
{
    g_usleep(20000);
    expect_ok(ncclCommAbort(comm));
    return NULL;
}

static void test_abort_ends_an_init_that_waits(void **state G_GNUC_UNUSED)
{
    ncclComm_t comm;
    ncclUniqueId id;
    pthread_t aborter;
    expect_ok(ncclGetUniqueId(&id));
    expect_ok(ncclGroupStart());
    expect_ok(ncclCommInitRank(&comm, 2, id, 0));
    assert_int_equal(pthread_create(&aborter, NULL, abort_soon, comm), 0);
    assert_int_not_equal(ncclGroupEnd(), ncclSuccess); /* the code depends on who came first */
    assert_true(g_regex_match_simple("ncclCommAbort|aborted", ncclGetLastError(NULL), 0, 0));
    pthread_join(aborter, NULL);
}

static void test_abort_does_not_wait_for_an_open_group(void **state G_GNUC_UNUSED)
{
    ncclComm_t kept, aborted;
    pthread_t aborter;
    int in = 1, out = 0;
    expect_ok(ncclCommInitAll(&kept, 1, NULL));
    expect_ok(ncclCommInitAll(&aborted, 1, NULL));
    expect_ok(ncclGroupStart());
    expect_ok(ncclAllReduce(&in, &out, 1, ncclInt, ncclSum, kept, NULL));
    expect_ok(ncclBcast(&in, 1, ncclInt, 0, aborted, NULL));
    assert_int_equal(pthread_create(&aborter, NULL, abort_soon, aborted), 0);
    pthread_join(aborter, NULL);
    expect(ncclGroupEnd(), ncclInvalidArgument, "aborted");
    expect_working(&kept, 1);
    assert_int_equal(out, 0);
    expect_ok(ncclCommDestroy(kept));
}

static ncclResult_t keep_busy(Errand *errand)
{
    ncclResult_t result = ncclSuccess;
    for (int turn = 1; result == ncclSuccess; turn++) {
        errand->data = 1;
        result = turn % 16 == 0 ? split(errand) : sum(errand);
        ncclCommDestroy(g_steal_pointer(&errand->part));
    }
    return result;
}

static ncclResult_t keep_watching(Errand *errand)
{
    ncclResult_t result, state;
    while ((result = ncclCommGetAsyncError(errand->comm, &state)) == ncclSuccess)
        g_usleep(50);
    return result;
}

static void test_abort_at_any_moment(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < (full_run() ? 300 : 20); round++) {
        ncclComm_t comms[2];
        Errand ranks[2], watcher;
        expect_ok(ncclCommInitAll(comms, 2, NULL));
        for (int rank = 0; rank < 2; rank++)
            start(&ranks[rank], keep_busy, comms[rank]);
        start(&watcher, keep_watching, comms[0]);
        g_usleep(g_rand_int_range(random, 0, 10000));
        expect_ok(ncclCommAbort(comms[0]));
        expect_end(&watcher, ncclInvalidArgument, "aborted");
        expect_end(&ranks[1], ncclRemoteError, "rank 0");
        pthread_join(ranks[0].thread, NULL);
        assert_true(ranks[0].result == ncclRemoteError || ranks[0].result == ncclInvalidArgument);
        expect_ok(ncclCommDestroy(comms[1]));
    }
}

static void differing_counts(ncclComm_t comm, int rank)
{
    int data[2] = { 0 };
    expect(ncclAllReduce(data, data, 1 + rank, ncclInt, ncclSum, comm, NULL), ncclInvalidUsage,
           "allreduce");
}

static void test_calls_that_differ_are_invalid_usage(void **state G_GNUC_UNUSED)
{
    on_threads(2, differing_counts);
}

static void test_a_rank_that_is_missing_is_a_remote_error(void **state G_GNUC_UNUSED)
{
    ncclComm_t comms[2];
    expect_ok(ncclCommInitAll(comms, 2, NULL));
    expect_ok(ncclCommDestroy(comms[1]));
    expect(sum(&(Errand){ .comm = comms[0] }), ncclRemoteError, "rank 1");
    expect_ok(ncclCommDestroy(comms[0]));

    ncclUniqueId id;
    g_setenv("RONDO_TIMEOUT", "0.3", TRUE);
    expect_ok(ncclGetUniqueId(&id));
    expect(ncclCommInitRank(&comms[0], 2, id, 0), ncclRemoteError, "timeout");
    assert_null(comms[0]);
}

/* Inits that were abandoned leave threads behind, so tests that change the environment go first. */
int main(void)
{
    const struct CMUnitTest tests[] = {
        nccl_test(test_a_rank_that_is_missing_is_a_remote_error),
        nccl_test(test_calls_that_differ_are_invalid_usage),
        cmocka_unit_test(test_finalize_and_destroy_wait),
        cmocka_unit_test(test_abort_cancels_the_call_on_every_rank),
        cmocka_unit_test(test_abort_frees_a_destroy_that_waits),
        cmocka_unit_test(test_a_watchdog_aborts_the_communicators_of_a_group_in_turn),
        cmocka_unit_test(test_an_idle_rank_that_aborts_lets_slower_ones_finish),
        cmocka_unit_test(test_abort_does_not_wait_for_an_open_group),
        cmocka_unit_test(test_abort_at_each_stage_of_a_split),
        cmocka_unit_test(test_abort_ends_an_init_that_waits),
        cmocka_unit_test(test_abort_at_any_moment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
