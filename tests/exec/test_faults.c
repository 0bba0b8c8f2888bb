/* One rank of four goes wrong, and every other must be told which, in time. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "tests/exec/team.h"

enum { RANKS = 4, COUNT = 50000, GOOD_CALLS = 3 };
#define SHORT_TIMEOUT_S 0.8

typedef enum {
    KILLED,
    STOPPED,
    IDLE,
    LEAVES,
    OTHER_COUNT,
    OTHER_OP,
    OTHER_COLLECTIVE,
    OTHER_PROTO,
    NO_COUNT,
    OTHER_ROOT,
} Fault;

typedef struct {
    Fault fault;
    int rank;
} Plot;

static gboolean misbehave(RondoComm *comm, const void *data, GError **error)
{
    const Plot *plot = data;
    for (int call = 0;; call++) {
        Case c = case_of(plot->fault == OTHER_ROOT ? RONDO_BROADCAST : RONDO_ALLREDUCE, RONDO_RING,
                         RONDO_SIMPLE, COUNT);
        if (call == GOOD_CALLS && rondo_comm_rank(comm) == plot->rank) {
            if (plot->fault <= STOPPED)
                (void)raise(plot->fault == KILLED ? SIGKILL : SIGSTOP);
            while (plot->fault == IDLE && rondo_comm_check(comm, NULL))
                g_usleep(10000);
            if (plot->fault == LEAVES)
                return TRUE;
            c.call.count = plot->fault == NO_COUNT ? 0 : COUNT + (plot->fault == OTHER_COUNT);
            c.call.op = plot->fault == OTHER_OP ? RONDO_MAX : RONDO_SUM;
            c.call.root = 3;
            c.call.collective = plot->fault == OTHER_COLLECTIVE ? RONDO_REDUCE : c.call.collective;
            c.method.forced.proto = plot->fault == OTHER_PROTO ? RONDO_LL : RONDO_SIMPLE;
        }
        g_autofree float *buffer = g_new0(float, COUNT + 1);
        if (!rondo_comm_run(comm, &(RondoWork){ c.call, c.method, buffer, .output = buffer },
                            error))
            return FALSE;
    }
}

/* What needs no timeout gets a long one, and must come well before it. */
static void expect(Team team, RankMain run, Plot plot, const char *deed)
{
    team.ranks = RANKS;
    g_autofree Outcome *outcomes = team_try(&team, run, &plot);
    g_autofree char *name = g_strdup_printf("rank %d ", plot.rank);
    for (int rank = 0; rank < RANKS; rank++) {
        if (rank == plot.rank)
            continue;
        assert_contains(outcomes[rank].text, deed, "fault %d, rank %d", plot.fault, rank);
        if (!g_str_has_prefix(outcomes[rank].text, name))
            fail_msg("fault %d of %s: %s", plot.fault, name, outcomes[rank].text);
        assert_int_equal(outcomes[rank].code, RONDO_ERROR_FAILED);
        assert_true(outcomes[rank].seconds < 20);
    }
}

static void test_a_killed_rank(void **state G_GNUC_UNUSED)
{
    expect((Team){ .processes = TRUE }, misbehave, (Plot){ KILLED, 0 }, "vanished");
    expect((Team){ .transport = "tcp", .processes = TRUE }, misbehave, (Plot){ KILLED, 2 },
           "vanished");
}

static void test_a_stopped_rank(void **state G_GNUC_UNUSED)
{
    expect((Team){ .processes = TRUE, .timeout_s = SHORT_TIMEOUT_S }, misbehave,
           (Plot){ STOPPED, 2 }, "did not answer within the timeout of 0.8 s");
    expect((Team){ .transport = "tcp", .processes = TRUE, .timeout_s = SHORT_TIMEOUT_S }, misbehave,
           (Plot){ STOPPED, 0 }, "did not answer");
}

static void test_a_rank_that_does_not_call(void **state G_GNUC_UNUSED)
{
    expect((Team){ .timeout_s = SHORT_TIMEOUT_S }, misbehave, (Plot){ IDLE, 1 },
           "did not come to collective 4");
    expect((Team){ .transport = "tcp" }, misbehave, (Plot){ LEAVES, 3 }, "closed the communicator");
    expect((Team){ .timeout_s = SHORT_TIMEOUT_S, .absent = 2 }, misbehave, (Plot){ IDLE, 2 },
           "did not arrive within the timeout");
}

static void test_a_different_call(void **state G_GNUC_UNUSED)
{
    static const char *const told[] = {
        [OTHER_COUNT] = ("collective 4 is allreduce of 50001 float (sum; ring, simple, 1 channel) "
                         "there, but allreduce of 50000 float (sum; ring, simple, 1 channel) on "
                         "ranks 1, 2 and 3"),
        [OTHER_OP] = "(max; ring",
        [OTHER_COLLECTIVE] = "is reduce of 50000 float (sum; root 3;",
        [OTHER_PROTO] = "ring, ll,",
        [NO_COUNT] = "is allreduce of 0 float",
        [OTHER_ROOT] = "is broadcast of 200000 bytes (root 3;",
    };
    for (Fault fault = OTHER_COUNT; fault <= OTHER_ROOT; fault++)
        expect((Team){ .transport = fault % 2 ? "tcp" : "shm", .processes = fault % 3 == 0 },
               misbehave, (Plot){ fault, (int)fault % RANKS }, told[fault]);
}

static gboolean pass_on(RondoComm *comm, const void *data, GError **error)
{
    const Plot *plot = data;
    int rank = rondo_comm_rank(comm);
    char out[101] = "";
    char in[100];
    for (;;)
        if (!rondo_comm_post_send(comm, out, 100 + (rank == plot->rank), (rank + 1) % RANKS,
                                  error) ||
            !rondo_comm_post_recv(comm, in, sizeof in, (rank + RANKS - 1) % RANKS, error) ||
            !rondo_comms_finish(&comm, 1, error))
            return FALSE;
}

static void test_a_send_of_another_size(void **state G_GNUC_UNUSED)
{
    expect((Team){ .transport = "shm" }, pass_on, (Plot){ OTHER_COUNT, 1 },
           "not of the 100 bytes that rank 2 receives");
    expect((Team){ .transport = "tcp" }, pass_on, (Plot){ OTHER_COUNT, 3 }, "not of the 100 bytes");
}

static gboolean wait_down_the_line(RondoComm *comm, const void *data G_GNUC_UNUSED, GError **error)
{
    int rank = rondo_comm_rank(comm);
    char byte = 0;
    while (rank == 0 && rondo_comm_check(comm, error))
        g_usleep(10000);
    g_usleep((gulong)(RANKS - rank) * 30000); /* the furthest from the fault gives up first */
    return rank > 0 && rondo_comm_post_recv(comm, &byte, 1, rank - 1, error) &&
           rondo_comms_finish(&comm, 1, error);
}

static void test_a_chain_of_receives_leads_to_its_start(void **state G_GNUC_UNUSED)
{
    expect((Team){ .timeout_s = SHORT_TIMEOUT_S }, wait_down_the_line, (Plot){ IDLE, 0 },
           "did not send to rank 1");
}

static gboolean end_without_a_word(RondoComm *comm, const void *data G_GNUC_UNUSED, GError **error)
{
    const Case c = case_of(RONDO_BROADCAST, RONDO_RING, RONDO_SIMPLE, 100);
    if (!run_case(comm, &c, error))
        return FALSE;
    if (rondo_comm_rank(comm) > 0)
        g_usleep(400000);
    gboolean done = run_case(comm, &c, error);
    if (rondo_comm_rank(comm) == 0)
        _exit(0);
    return done;
}

static void test_a_root_that_exits_after_its_last_call(void **state G_GNUC_UNUSED)
{
    for (int tcp = 0; tcp < 2; tcp++) {
        g_autofree Outcome *outcomes = team_try(
            &(Team){ 2, tcp ? "tcp" : "shm", .processes = TRUE }, end_without_a_word, NULL);
        assert_true(outcomes[1].returned);
        assert_string_equal(outcomes[1].text, "");
    }
}

/* The child tries the communicator, frees it, and lives on for as long as its parent's peers. */
static gboolean fork_and_die(RondoComm *comm, const void *data, GError **error)
{
    const Plot *plot = data;
    int ends[2];
    if (rondo_comm_rank(comm) == plot->rank && pipe(ends) == 0) {
        char told = 0;
        if (fork() == 0) {
            g_autoptr(GError) refusal = NULL;
            told = !rondo_comm_check(comm, &refusal) && refusal->code == RONDO_ERROR_INPUT;
            const RondoMember peer = rondo_comm_member(comm, 0);
            rondo_comm_cancel(comm, "was cancelled by its child");
            rondo_comm_free(comm);
            for (gssize alive = write(ends[1], &told, 1); alive > 0 && kill(peer.pid, 0) == 0;)
                g_usleep(10000);
            _exit(0);
        }
        close(ends[1]);
        if (read(ends[0], &told, 1) != 1 || !told)
            return rondo_fail(error, RONDO_ERROR_FAILED, "the child was not refused");
    }
    return misbehave(comm, data, error);
}

static void
test_a_forked_child_neither_ends_its_parent_nor_hides_its_death(void **state G_GNUC_UNUSED)
{
    expect((Team){ .processes = TRUE }, fork_and_die, (Plot){ KILLED, 2 }, "vanished");
}

static gboolean be_the_root(RondoComm *comm, const void *data G_GNUC_UNUSED, GError **error)
{
    Case c = case_of(RONDO_BROADCAST, RONDO_RING, RONDO_SIMPLE, COUNT);
    c.call.root = rondo_comm_rank(comm);
    return run_case(comm, &c, error);
}

static void test_ranks_that_all_differ(void **state G_GNUC_UNUSED)
{
    g_autofree Outcome *outcomes = team_try(&(Team){ .ranks = 3 }, be_the_root, NULL);
    assert_contains(outcomes[0].text, "rank 1 made a different call", "the first to differ");
    assert_contains(outcomes[0].text, "on rank 0, and something else again on others", "the rest");
}

static void test_ranks_that_cannot_share_memory(void **state G_GNUC_UNUSED)
{
    g_autofree Outcome *outcomes = team_try(&(Team){ 3, "shm", .per_host = 2 }, misbehave, NULL);
    for (int rank = 0; rank < 3; rank++) {
        assert_int_equal(outcomes[rank].code, RONDO_ERROR_INPUT);
        assert_contains(outcomes[rank].text, "ranks 0 and 2 are on different hosts", "%d", rank);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_killed_rank),
        cmocka_unit_test(test_a_stopped_rank),
        cmocka_unit_test(test_a_rank_that_does_not_call),
        cmocka_unit_test(test_a_different_call),
        cmocka_unit_test(test_a_send_of_another_size),
        cmocka_unit_test(test_a_chain_of_receives_leads_to_its_start),
        cmocka_unit_test(test_a_root_that_exits_after_its_last_call),
        cmocka_unit_test(test_a_forked_child_neither_ends_its_parent_nor_hides_its_death),
        cmocka_unit_test(test_ranks_that_all_differ),
        cmocka_unit_test(test_ranks_that_cannot_share_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
