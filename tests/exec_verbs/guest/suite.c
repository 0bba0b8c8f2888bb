/* The executor on Soft-RoCE. It runs in scripts/softroce-guest, from the build folder, and skips
 * nothing. The device is emulated twice over and moves some 20 MB/s, so sizes are small. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "exec/run/reference.h"
#include "tests/exec_verbs/guest/job.h"
#include "tests/support/support.h"

enum { THREADS, PROCESSES, NOBODY = 65534 };

typedef struct {
    RondoCollective collective;
    RondoAlgo algo;
    RondoProto proto;
    gint64 count;
} Case;

static gboolean run_case(RondoComm *comm, Case row, GError **error)
{
    int rank = rondo_comm_rank(comm), ranks = rondo_comm_ranks(comm);
    RondoCall call = { row.collective, RONDO_INT32, RONDO_SUM, ranks - 1, 1, row.count };
    RondoReference reference = { call, ranks, RONDO_EXACT_DATA, 7 * row.count + row.proto };
    g_autofree gint32 *input =
        g_new0(gint32, row.count * rondo_input_parts(row.collective, ranks) + 1);
    g_autofree gint32 *output =
        g_new0(gint32, row.count * rondo_output_parts(row.collective, ranks) + 1);
    rondo_reference_fill(&reference, rank, input);

    RondoWork work = { .call = call, .input = input, .output = output };
    work.method.forced = (RondoForced){ row.algo, row.proto, 0 };
    if (rondo_comm_run(comm, &work, error)) {
        gint64 wrong = rondo_reference_check(&reference, rank, output).wrong;
        if (wrong == 0)
            return TRUE;
        (void)rondo_fail(error, RONDO_ERROR_FAILED, "%" G_GINT64_FORMAT " are wrong", wrong);
    }
    g_prefix_error(error, "%s, %s, %s, %" G_GINT64_FORMAT " elements: ",
                   rondo_collective_names[row.collective], rondo_algo_names[row.algo],
                   rondo_proto_names[row.proto], row.count);
    return FALSE;
}

static gboolean run_cases(RondoComm *comm, const Case *cases, gsize count, GError **error)
{
    for (gsize i = 0; i < count; i++)
        if (!run_case(comm, cases[i], error))
            return FALSE;
    return TRUE;
}

static gboolean uses(const RondoComm *comm, const char *transports, GError **error)
{
    return strcmp(rondo_comm_transports(comm), transports) == 0 ||
           rondo_fail(error, RONDO_ERROR_FAILED, "it uses %s", rondo_comm_transports(comm));
}

static gboolean small_allreduce(Job *job G_GNUC_UNUSED, RondoComm *comm, GError **error)
{
    return run_case(comm, (Case){ RONDO_ALLREDUCE, RONDO_RING, RONDO_SIMPLE, 101 }, error);
}

static void assert_outcome(const Job *job, int rank, int code, const char *part)
{
    assert_contains(job->outcomes[rank].message, part, "rank %d", rank);
    assert_int_equal(job->outcomes[rank].code, code);
}

/* ---- Results */

/* One element leaves most slices empty, and the largest count goes round the slots many times. */
static gboolean every_protocol(Job *job G_GNUC_UNUSED, RondoComm *comm, GError **error)
{
    static const gint64 counts[] = { 0, 1, 37, 30011 };
    for (RondoAlgo algo = RONDO_TREE; algo <= RONDO_RING; algo++)
        for (RondoProto proto = 0; proto < RONDO_PROTOS; proto++)
            for (gsize i = 0; i < G_N_ELEMENTS(counts); i++)
                if (!run_case(comm, (Case){ RONDO_ALLREDUCE, algo, proto, counts[i] }, error))
                    return FALSE;
    return uses(comm, "verbs", error);
}

static void test_protocols_on_two_threads(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_new(2, THREADS, every_protocol);
    job_pass(job);
}

static void test_protocols_on_three_processes(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_new(3, PROCESSES, every_protocol);
    for (int rank = 0; rank < job->ranks; rank++)
        job->configs[rank].first_slice = G_MAXUINT32 - 20;
    job_pass(job);
}

static gboolean other_collectives(Job *job G_GNUC_UNUSED, RondoComm *comm, GError **error)
{
    static const Case cases[] = {
        { RONDO_ALLREDUCE, RONDO_COLLNET_CHAIN, RONDO_SIMPLE, 10007 },
        { RONDO_ALLREDUCE, RONDO_TREE, RONDO_LL, 1009 },
        { RONDO_ALLTOALL, RONDO_DIRECT, RONDO_SIMPLE, 10007 },
        { RONDO_ALLTOALL, RONDO_ALGO_AUTO, RONDO_PROTO_AUTO, 3 },
        { RONDO_ALLGATHER, RONDO_RING, RONDO_LL128, 1009 },
        { RONDO_REDUCESCATTER, RONDO_PAT, RONDO_SIMPLE, 1009 },
        { RONDO_BROADCAST, RONDO_RING, RONDO_SIMPLE, 20011 },
    };
    return run_cases(comm, cases, G_N_ELEMENTS(cases), error);
}

static void test_collectives_on_four_threads(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_new(4, THREADS, other_collectives);
    job_pass(job);
}

static gboolean across_two_hosts(Job *job, RondoComm *comm, GError **error)
{
    static const Case cases[] = {
        { RONDO_ALLREDUCE, RONDO_NVLS_TREE, RONDO_SIMPLE, 10007 },
        { RONDO_ALLREDUCE, RONDO_RING, RONDO_LL128, 10007 },
    };
    return uses(comm, "shm+verbs", error) && other_collectives(job, comm, error) &&
           run_cases(comm, cases, G_N_ELEMENTS(cases), error);
}

static void test_shared_memory_inside_hosts(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_new(4, PROCESSES, across_two_hosts);
    for (int rank = 0; rank < job->ranks; rank++) {
        RondoConfig *config = &job->configs[rank];
        config->shares_memory = TRUE;
        g_snprintf(config->host, sizeof config->host, "host%d", rank / 2);
    }
    job_pass(job);
}

static gboolean large_allreduce(Job *job G_GNUC_UNUSED, RondoComm *comm, GError **error)
{
    return run_case(comm, (Case){ RONDO_ALLREDUCE, RONDO_RING, RONDO_SIMPLE, 600011 }, error);
}

static void test_slots_of_the_usual_size(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_new(2, PROCESSES, large_allreduce);
    job->configs[0].buffer_bytes = job->configs[1].buffer_bytes = 0;
    job_pass(job);
}

/* ---- Sends and receives */

static char pattern(gint64 bytes, gint64 at)
{
    return (char)(bytes + at + at / 251);
}

/* From rank 0 to rank 1. */
static gboolean transfer(RondoComm *comm, gint64 bytes, GError **error)
{
    g_autofree char *data = g_malloc0(bytes + 1);
    gboolean sends = rondo_comm_rank(comm) == 0;
    for (gint64 i = 0; sends && i < bytes; i++)
        data[i] = pattern(bytes, i);
    if (!(sends ? rondo_comm_post_send(comm, data, bytes, 1, error)
                : rondo_comm_post_recv(comm, data, bytes, 0, error)) ||
        !rondo_comms_finish(&comm, 1, error))
        return FALSE;
    for (gint64 i = 0; i < bytes; i++)
        if (data[i] != pattern(bytes, i))
            return rondo_fail(error, RONDO_ERROR_FAILED, "byte %" G_GINT64_FORMAT " is wrong", i);
    return TRUE;
}

static gboolean slow_receiver(Job *job G_GNUC_UNUSED, RondoComm *comm, GError **error)
{
    /* The small ones lie around the most that travels inline. */
    static const gint64 sizes[] = { 1, 0, 127, 128, 129, 255, 256, 257, 4097, 300007 };
    for (gsize i = 0; i < 3 * G_N_ELEMENTS(sizes); i++) {
        if (rondo_comm_rank(comm) == 1 && i % G_N_ELEMENTS(sizes) == 1)
            g_usleep(200000);
        if (!transfer(comm, sizes[i % G_N_ELEMENTS(sizes)], error))
            return FALSE;
    }
    return TRUE;
}

static void test_slow_receiver(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_new(2, PROCESSES, slow_receiver);
    job_pass(job);
}

static gboolean receive_from_the_departed(Job *job, RondoComm *comm, GError **error)
{
    for (int i = 0; i < 5; i++) {
        if (rondo_comm_rank(comm) == 1 && i == 1)
            job_wait_for(&job->has_left[0]);
        /* With this timeout, the adapter has given up on the first lost credit by then. */
        if (rondo_comm_rank(comm) == 1 && i == 3)
            g_usleep((gulong)(job->configs[1].timeout_s / 2 * G_USEC_PER_SEC));
        if (!transfer(comm, 1000, error))
            return FALSE;
    }
    return TRUE;
}

static void test_sender_leaves_first(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_new(2, PROCESSES, receive_from_the_departed);
    job->configs[1].timeout_s = 6;
    job_pass(job);
}

static gboolean send_to_the_departed(Job *job, RondoComm *comm, GError **error)
{
    if (!transfer(comm, 1000, error))
        return FALSE;
    if (rondo_comm_rank(comm) == 1)
        return TRUE;
    job_wait_for(&job->has_left[1]);
    return transfer(comm, 1000, error);
}

static void test_receiver_leaves_first(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_new(2, THREADS, send_to_the_departed);
    job_run(job);
    assert_int_equal(job->outcomes[1].code, 0);
    assert_outcome(job, 0, RONDO_ERROR_FAILED, "rank 1 closed");
}

static gboolean unequal_lengths(Job *job G_GNUC_UNUSED, RondoComm *comm, GError **error)
{
    return transfer(comm, rondo_comm_rank(comm) == 0 ? 64 : 80, error) &&
           small_allreduce(job, comm, error);
}

static void test_unequal_lengths_fail(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_new(2, THREADS, unequal_lengths);
    job_run(job);
    assert_outcome(job, 1, RONDO_ERROR_FAILED, "rank 0");
    assert_int_equal(job->outcomes[0].code, RONDO_ERROR_FAILED);
}

/* ---- Processes */

static gboolean fork_between_calls(Job *job, RondoComm *comm, GError **error)
{
    if (!small_allreduce(job, comm, error))
        return FALSE;
    pid_t child = fork();
    if (child == 0) {
        pause();
        _exit(0);
    }
    if (child < 0)
        return rondo_fail(error, RONDO_ERROR_FAILED, "cannot fork");
    gboolean has_passed =
        run_case(comm, (Case){ RONDO_ALLREDUCE, RONDO_RING, RONDO_SIMPLE, 30011 }, error);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return has_passed;
}

static void test_rank_may_fork(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_new(2, PROCESSES, fork_between_calls);
    job_pass(job);
}

static gboolean lose_rank_1(Job *job, RondoComm *comm, GError **error)
{
    if (!small_allreduce(job, comm, error))
        return FALSE;
    if (rondo_comm_rank(comm) == 1)
        raise(SIGKILL);
    return large_allreduce(job, comm, error);
}

static void test_killed_peer_is_named(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_new(3, PROCESSES, lose_rank_1);
    job_run(job);
    assert_int_equal(job->outcomes[1].code, -SIGKILL);
    assert_outcome(job, 0, RONDO_ERROR_FAILED, "rank 1");
    assert_outcome(job, 2, RONDO_ERROR_FAILED, "rank 1");
}

/* ---- Devices, ports and GIDs */

static Job *job_on(const char *device, int port, int gid)
{
    Job *job = job_new(2, THREADS, small_allreduce);
    for (int rank = 0; rank < job->ranks; rank++) {
        RondoConfig *config = &job->configs[rank];
        g_strlcpy(config->device, device, sizeof config->device);
        config->port = port;
        config->gid = gid;
    }
    return job;
}

static void assert_cannot_use(const char *device, int port, int gid, const char *part)
{
    g_autoptr(Job) job = job_on(device, port, gid);
    job_run(job);
    for (int rank = 0; rank < job->ranks; rank++)
        assert_outcome(job, rank, RONDO_ERROR_UNAVAILABLE, part);
}

static void test_each_gid_of_a_named_port(void **state G_GNUC_UNUSED)
{
    for (int gid = 0; gid < 2; gid++) {
        g_autoptr(Job) job = job_on("rxe0", 1, gid);
        job_pass(job);
    }
}

static void test_wrong_choices(void **state G_GNUC_UNUSED)
{
    assert_cannot_use("mlx5_0", 0, -1,
                      "no RDMA device \"mlx5_0\"; this machine has rxe0:1 (active)");
    assert_cannot_use("rxe0", 2, -1, "rxe0 has no usable port 2");
    assert_cannot_use("", 0, 7, "rxe0:1 has no GID at index 7");
    assert_cannot_use("", 0, 255, "1 (RoCE v2 192.0.2.1)");
}

/* The message also shows that the IPv4 GID is the automatic choice. */
static void test_ranks_on_different_networks(void **state G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_on("", 0, -1);
    job->configs[0].gid = 0;
    job_run(job);
    for (int rank = 0; rank < job->ranks; rank++) {
        assert_outcome(job, rank, RONDO_ERROR_UNAVAILABLE, "different kinds of address");
        assert_outcome(job, rank, RONDO_ERROR_UNAVAILABLE, "RoCE v2 192.0.2.1");
    }
}

/* Returns: (transfer full): its standard output and error. */
static char *shell(const char *command, int want_status)
{
    g_autofree char *script = g_strdup_printf("exec 2>&1; %s", command);
    char *arguments[] = { "/bin/sh", "-c", script, NULL };
    char *output = NULL;
    int status = 0;
    assert_true(g_spawn_sync(NULL, arguments, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, NULL,
                             &status, NULL));
    if (!WIFEXITED(status) || WEXITSTATUS(status) != want_status)
        fail_msg("%s: wait status %#x\n%s", command, status, output);
    return output;
}

static void test_port_that_is_down(void **state G_GNUC_UNUSED)
{
    g_free(shell("ip link add idle0 type dummy && rdma link add idle type rxe netdev idle0", 0));
    assert_cannot_use("idle", 1, -1, "idle:1 is not active");
    assert_cannot_use("idle", 0, -1, "rxe0:1 (active)");
    g_autoptr(Job) job = job_on("", 0, -1);
    job_pass(job);
}

/* Root may lock any amount. */
static void limit_locked_memory(int rank)
{
    struct rlimit limit = { 64 << 10, 64 << 10 };
    if (rank == 1 && (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 || setuid(NOBODY) != 0))
        abort();
}

static void test_low_memlock_limit(void **state G_GNUC_UNUSED)
{
    g_free(shell("chmod a+rw /dev/infiniband/uverbs*", 0));
    g_autoptr(Job) job = job_new(2, PROCESSES, small_allreduce);
    job->prepare = limit_locked_memory;
    job->configs[0].buffer_bytes = job->configs[1].buffer_bytes = 128 << 10;
    job_run(job);
    assert_outcome(job, 1, RONDO_ERROR_UNAVAILABLE, "may lock only 64 KiB");
    assert_outcome(job, 0, RONDO_ERROR_UNAVAILABLE, "ulimit -l");
}

/* ---- The command */

static void test_rondo_run(void **state G_GNUC_UNUSED)
{
    static const char *const launches[] = { "process", "single" };
    for (gsize i = 0; i < G_N_ELEMENTS(launches); i++) {
        g_autofree char *command = g_strdup_printf(
            "./rondo run allreduce --ranks 2 --transport verbs --launch %s --size 8,64K -n 2",
            launches[i]);
        g_autofree char *output = shell(command, 0);
        assert_contains(output, "# transport: verbs\n", "%s", command);
        assert_contains(output, " 65536 ", "%s", command);
        assert_contains(output, "Out of bounds values : 0 OK", "%s", command);
    }
}

static void test_rondo_run_on_a_wrong_gid(void **state G_GNUC_UNUSED)
{
    g_autofree char *output =
        shell("NCCL_IB_HCA=rxe0:1 NCCL_IB_GID_INDEX=9 ./rondo run allreduce --ranks 2 "
              "--transport verbs",
              RONDO_ERROR_UNAVAILABLE);
    assert_contains(output, "rxe0:1 has no GID at index 9", "the message");
    assert_string_equal(strchr(output, '\n'), "\n");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_protocols_on_two_threads),
        cmocka_unit_test(test_protocols_on_three_processes),
        cmocka_unit_test(test_collectives_on_four_threads),
        cmocka_unit_test(test_shared_memory_inside_hosts),
        cmocka_unit_test(test_slots_of_the_usual_size),
        cmocka_unit_test(test_slow_receiver),
        cmocka_unit_test(test_sender_leaves_first),
        cmocka_unit_test(test_receiver_leaves_first),
        cmocka_unit_test(test_unequal_lengths_fail),
        cmocka_unit_test(test_rank_may_fork),
        cmocka_unit_test(test_killed_peer_is_named),
        cmocka_unit_test(test_each_gid_of_a_named_port),
        cmocka_unit_test(test_wrong_choices),
        cmocka_unit_test(test_ranks_on_different_networks),
        cmocka_unit_test(test_low_memlock_limit),
        cmocka_unit_test(test_port_that_is_down),
        cmocka_unit_test(test_rondo_run),
        cmocka_unit_test(test_rondo_run_on_a_wrong_gid),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
