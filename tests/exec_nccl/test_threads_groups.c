/* Groups and splits, with a thread for each rank and with one for all. */
#include <pthread.h>

#include "tests/exec_nccl/harness.h"

static void nested_groups(ncclComm_t comm, int rank)
{
    int in = rank + 1, sum = 0, first = 0, second = 0, later = 10 * in;
    int next = (rank + 1) % 3, previous = (rank + 2) % 3;
    expect_ok(ncclGroupStart());
    expect_ok(ncclRecv(&first, 1, ncclInt, previous, comm, NULL));
    expect_ok(ncclGroupStart());
    expect_ok(ncclAllReduce(&in, &sum, 1, ncclInt, ncclSum, comm, NULL));
    expect_ok(ncclSend(&in, 1, ncclInt, next, comm, NULL));
    expect_ok(ncclGroupEnd());
    expect_equal(sum, 0);
    expect_ok(ncclSend(&later, 1, ncclInt, next, comm, NULL));
    expect_ok(ncclRecv(&second, 1, ncclInt, previous, comm, NULL));
    expect_ok(ncclGroupEnd());
    expect_equal(sum, 6);
    expect_equal(first, previous + 1);
    expect_equal(second, 10 * first);
    expect(ncclGroupEnd(), ncclInvalidUsage, "no group");
}

static void test_only_the_outermost_end_runs(void **state G_GNUC_UNUSED)
{
    on_threads(3, nested_groups);
}

static void test_a_group_belongs_to_its_thread(void **state G_GNUC_UNUSED)
{
    expect_ok(ncclGroupStart());
    on_threads(3, nested_groups);
    expect_ok(ncclGroupEnd());
}

static void test_an_error_inside_fails_the_whole_group(void **state G_GNUC_UNUSED)
{
    ncclComm_t comm, unborn;
    int in = 7, out = 0;
    expect_ok(ncclCommInitAll(&comm, 1, NULL));
    expect_ok(ncclGroupStart());
    expect_ok(ncclAllReduce(&in, &out, 1, ncclInt, ncclSum, comm, NULL));
    expect_ok(ncclCommSplit(comm, 0, 0, &unborn, NULL));
    expect_ok(ncclGroupStart());
    expect(ncclSend(&in, 1, ncclInt, 4, comm, NULL), ncclInvalidArgument, "peer 4");
    expect_ok(ncclGroupEnd());
    expect(ncclCommRevoke(comm, 0), ncclInvalidUsage, "does not implement");
    expect(ncclGroupEnd(), ncclInvalidArgument, "ncclGroupEnd: ncclSend: peer 4");
    expect(ncclCommDestroy(unborn), ncclInvalidArgument, "never came to be");

    expect_ok(ncclGroupStart());
    expect_ok(ncclAllReduce(&in, &out, 1, ncclInt, ncclSum, comm, NULL));
    expect(ncclGroupSimulateEnd(NULL), ncclInvalidUsage, "does not implement");
    expect(ncclGroupEnd(), ncclInvalidUsage, "no group");

    expect_working(&comm, 1);
    assert_int_equal(out, 0);
    expect_ok(ncclCommDestroy(comm));
}

static void test_one_thread_inits_every_rank_of_two_jobs(void **state G_GNUC_UNUSED)
{
    ncclComm_t plain[3], scalable[3];
    ncclUniqueId ids[4];
    for (int i = 0; i < 4; i++)
        expect_ok(ncclGetUniqueId(&ids[i]));
    expect_ok(ncclGroupStart());
    for (int rank = 2; rank >= 0; rank--) {
        expect_ok(ncclCommInitRank(&plain[rank], 3, ids[3], rank));
        expect_ok(ncclCommInitRankScalable(&scalable[rank], 3, rank, 3, ids, NULL));
    }
    ncclResult_t result = ncclSuccess;
    int count = 0;
    expect_ok(ncclCommGetAsyncError(plain[0], &result));
    assert_int_equal(result, ncclInProgress);
    expect(ncclCommCount(plain[0], &count), ncclInvalidUsage, "not ready");
    expect_ok(ncclGroupEnd());

    expect_working(plain, 3);
    expect_working(scalable, 3);
    for (int rank = 0; rank < 3; rank++) {
        expect_ok(ncclCommFinalize(plain[rank]));
        expect(ncclBcast(&count, 1, ncclInt, 0, plain[rank], NULL), ncclInvalidUsage, "finalized");
        expect(ncclCommFinalize(plain[rank]), ncclInvalidUsage, "finalized");
        expect_ok(ncclCommDestroy(plain[rank]));
    }
    destroy_all(scalable, 3);
}

static void test_a_group_ends_communicators_after_its_calls(void **state G_GNUC_UNUSED)
{
    ncclComm_t comms[2];
    int data[2] = { 3, 4 };
    expect_ok(ncclCommInitAll(comms, 2, NULL));
    expect_ok(ncclGroupStart());
    for (int rank = 0; rank < 2; rank++) {
        expect_ok(ncclAllReduce(&data[rank], &data[rank], 1, ncclInt, ncclSum, comms[rank], NULL));
        expect_ok(ncclCommFinalize(comms[rank]));
        expect_ok(ncclCommDestroy(comms[rank]));
    }
    expect_ok(ncclGroupEnd());
    assert_int_equal(data[0], 7);
    expect(ncclCommDestroy(comms[1]), ncclInvalidArgument, "was destroyed");
}

static void *leave_a_group_open(void *data)
{
    ncclComm_t *comms = data;
    expect_ok(ncclGroupStart());
    expect_ok(ncclCommSplit(comms[0], 0, 0, &comms[1], NULL));
    return NULL;
}

static void test_a_thread_may_end_inside_a_group(void **state G_GNUC_UNUSED)
{
    ncclComm_t comms[2];
    pthread_t thread;
    expect_ok(ncclCommInitAll(comms, 1, NULL));
    assert_int_equal(pthread_create(&thread, NULL, leave_a_group_open, comms), 0);
    pthread_join(thread, NULL);
    expect(ncclCommDestroy(comms[1]), ncclInvalidArgument, "never came to be");
    expect_working(comms, 1);
    expect_ok(ncclCommDestroy(comms[0]));
}

/* Keys that tie, and keys whose difference overflows. */
#define SPLIT_RANKS 6
static const struct {
    int colour, key;
    int place, ranks, members; /* what follows; the last has a bit for each rank of the parent */
} wishes[SPLIT_RANKS] = {
    { 7, 5, 1, 3, 21 },  { INT_MAX, INT_MAX, 1, 2, 34 },
    { 7, 5, 2, 3, 21 },  { NCCL_SPLIT_NOCOLOR, 0, 0, 0, 0 },
    { 7, -1, 0, 3, 21 }, { INT_MAX, INT_MIN, 0, 2, 34 },
};

static void split_by_wishes(ncclComm_t comm, int rank)
{
    ncclComm_t part = comm, alone = NULL;
    expect_ok(ncclCommSplit(comm, wishes[rank].colour, wishes[rank].key, &part, NULL));
    expect_equal(part == NULL, wishes[rank].colour == NCCL_SPLIT_NOCOLOR);
    if (part == NULL)
        return;
    int place = -1, ranks = 0, members = 1 << rank;
    expect_ok(ncclCommUserRank(part, &place));
    expect_equal(place, wishes[rank].place);
    expect_ok(ncclCommCount(part, &ranks));
    expect_equal(ranks, wishes[rank].ranks);
    expect_ok(ncclAllReduce(&members, &members, 1, ncclInt, ncclSum, part, NULL));
    expect_equal(members, wishes[rank].members);

    expect_ok(ncclCommSplit(part, place, 0, &alone, NULL));
    expect_ok(ncclCommDestroy(part));
    expect_working(&alone, 1);
    expect_ok(ncclCommDestroy(alone));
}

static void test_split_with_a_thread_for_each_rank(void **state G_GNUC_UNUSED)
{
    on_threads(SPLIT_RANKS, split_by_wishes);
}

static void test_one_thread_splits_twice_in_a_group(void **state G_GNUC_UNUSED)
{
    ncclComm_t comms[4], rows[4], columns[4];
    expect_ok(ncclCommInitAll(comms, 4, NULL));
    expect_ok(ncclGroupStart());
    for (int rank = 0; rank < 4; rank++) {
        expect_ok(ncclCommSplit(comms[rank], rank / 2, 0, &rows[rank], NULL));
        expect_ok(ncclCommSplit(comms[rank], rank % 2, -rank, &columns[rank], NULL));
    }
    expect_ok(ncclGroupEnd());
    expect_working(comms, 4);
    expect_working(rows, 2);
    expect_working(rows + 2, 2);
    expect_working((ncclComm_t[]){ columns[2], columns[0] }, 2);
    expect_working((ncclComm_t[]){ columns[3], columns[1] }, 2);
    destroy_all(comms, 4);
    destroy_all(rows, 4);
    destroy_all(columns, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        nccl_test(test_only_the_outermost_end_runs),
        nccl_test(test_a_group_belongs_to_its_thread),
        nccl_test(test_an_error_inside_fails_the_whole_group),
        nccl_test(test_one_thread_inits_every_rank_of_two_jobs),
        nccl_test(test_a_group_ends_communicators_after_its_calls),
        nccl_test(test_a_thread_may_end_inside_a_group),
        nccl_test(test_split_with_a_thread_for_each_rank),
        nccl_test(test_one_thread_splits_twice_in_a_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
