/* What a job takes of the machine: cores, memory, descriptors and namespaces. */
#include <sched.h>
#include <signal.h>

#include "tests/exec_run/job.h"

static int allowed_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
}

/* Other tests' jobs hold cores too, but not in a network namespace of ours. */
static void test_two_jobs_take_different_cores(void **state G_GNUC_UNUSED)
{
    need_namespaces();
    need("two cores", allowed_cores() >= 2 ? "true" : "false");
    g_auto(Run) ran =
        apart("mkfifo first\n"
              "$RONDO run allreduce --ranks 1 " ENDLESSLY " > first & job=$!\n"
              "trap 'kill $job' EXIT\n"
              "sed '/Rank/q' first > heading\n"
              "grep binding heading\n"
              "sed -n 's/^Cpus_allowed_list:./# binding: core /p' /proc/$(awk '/Rank/ { print $7 "
              "}' heading)/status\n"
              "$RONDO run allreduce --ranks 1 --size 8 | grep binding\n"
              "$RONDO run allreduce --ranks $(nproc) --size 8 | grep binding\n"
              "$RONDO run allreduce --ranks $(($(nproc) + 1)) --size 8 | grep binding\n");
    assert_status(ran, 0);
    g_auto(GStrv) lines = g_strsplit(ran.out, "\n", -1);
    assert_int_equal(g_strv_length(lines), 6);
    assert_string_equal(lines[0], lines[1]);
    assert_true(g_str_has_prefix(lines[2], "# binding: core "));
    assert_string_not_equal(lines[0], lines[2]);
    assert_contains(lines[3], "other jobs hold the cores", "all cores");
    assert_contains(lines[4], "more ranks than allowed cores", "one more");
}

static void test_two_jobs_at_once(void **state G_GNUC_UNUSED)
{
    static const char *const transports[] = { "shm", "tcp" };
    for (gsize i = 0; i < G_N_ELEMENTS(transports); i++) {
        static const char line[] = "exec env $FAULTS FAULT=%s FAULT_RANK=1 $RONDO run %s --ranks 3 "
                                   "--transport %s --format json " BRIEFLY;
        /* One job still waits for a rank while all of the other's come. */
        Job first = job_start(line, "start", "allreduce", transports[i]);
        int late = await_stopped(first.pid, 1);
        Job second = job_start(line, "buffers", "allgather", transports[i]);
        kill(await_stopped(second.pid, 1), SIGCONT);
        kill(late, SIGCONT);
        g_auto(Run) one = job_finish(&first);
        g_auto(Run) other = job_finish(&second);
        assert_all_right(&one, 2);
        assert_all_right(&other, 2);
    }
}

static void test_namespaces_are_hosts(void **state G_GNUC_UNUSED)
{
    need_links();
    g_auto(Run) ran = apart(
        TWO_LINKED_NAMESPACES
        "$RONDO run allreduce --netns r0,r1 --ranks 4 --algo tree,nvls-tree " BRIEFLY
        " > four.log\n"
        "$RONDO run alltoall --netns r0,/run/netns/r1 --launch thread --size 1M -n 1 > two.log\n"
        "ip netns exec r1 cat /sys/class/net/v1/statistics/rx_bytes > received\n"
        "$RONDO run alltoall --netns r0,r1 --transport shm --size 8 2> refused || echo $? >> "
        "refused\n"
        "$RONDO store import four.log two.log --format json\n");
    assert_status(ran, 0);
    assert_true(json_number(&ran, "runs/1/ranks") == 4 && json_number(&ran, "runs/1/nodes") == 2);
    assert_true(json_number(&ran, "runs/2/ranks") == 2 && json_number(&ran, "runs/2/nodes") == 2);
    g_autofree char *four = file_text(temp_path("four.log"));
    assert_contains(four, "# transport: shm+tcp\n", "two ranks on each host");
    assert_contains(four, " r0 device  1 [0x00] CPU\n#  Rank  2 ", "consecutive ranks");
    g_autofree char *two = file_text(temp_path("two.log"));
    assert_contains(two, "# transport: tcp\n", "one rank on each host");
    /* Half of the message crosses, in each of six calls. */
    g_autofree char *received = file_text(temp_path("received"));
    assert_true(g_ascii_strtoll(received, NULL, 10) > 3 << 20);
    g_autofree char *refused = file_text(temp_path("refused"));
    assert_contains(refused, "host", "shared memory between hosts");
    assert_true(g_str_has_suffix(refused, "\n2\n"));
}

static void test_tiny_dev_shm(void **state G_GNUC_UNUSED)
{
    need_namespaces();
    g_auto(Run) ran = apart("mount -t tmpfs -o size=4k,nr_inodes=2 none /dev/shm\n"
                            "$RONDO run allreduce --ranks 4 --size 8,1M -n 2 --format json\n"
                            "ls -A /dev/shm >&2\n");
    assert_all_right(&ran, 2);
    assert_string_equal(ran.err, "");
}

static void test_more_than_the_machine_has(void **state G_GNUC_UNUSED)
{
    g_auto(Run) ran = run("run allreduce --ranks 1024 -e 1T");
    assert_status(ran, 3);
    assert_contains(ran.err, "rondo: 1024 ranks need about ", "2 PiB");
    g_auto(Run) pairs = run("run alltoall --ranks 1024 -e 8 --set NCCL_BUFFSIZE=256M");
    assert_status(pairs, 3);
    assert_contains(pairs.err, " TiB of memory", "a million connections");
}

static void test_limits_of_control_groups(void **state G_GNUC_UNUSED)
{
    need_namespaces();
    need("the unified hierarchy of control groups", "grep -q ^0:: /proc/self/cgroup");
    static const struct {
        const char *setup, *message;
    } cases[] = {
        { "echo 'MemAvailable: 20480 kB' > meminfo; mount --bind meminfo /proc/meminfo",
          "need about 24 MiB of memory, and this machine has 20 MiB left" },
        { "echo 104857600 > $G/memory.max; echo 94371840 > $G/memory.current\n"
          "echo 'inactive_file 1048576' > $G/memory.stat",
          "this control group has 11 MiB left" },
        { "echo max > $G/memory.max; echo 94371840 > $G/memory.current", NULL },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *script =
            g_strdup_printf("G=/sys/fs/cgroup; mount -t tmpfs none $G\n%s\n"
                            "$RONDO run allreduce --ranks 2 --size 4M -n 1 -c 0\n",
                            cases[i].setup);
        g_auto(Run) ran = apart(script);
        assert_status(ran, cases[i].message != NULL ? 3 : 0);
        if (cases[i].message != NULL)
            assert_contains(ran.err, cases[i].message, "case %zu", i);
    }
}

/* Returns: whether the run succeeded. Otherwise the machine must have lacked something. */
static gboolean suffices(const char *limit, int value, const char *flags)
{
    g_auto(Run) ran = shell("ulimit %s %d; exec $RONDO run %s -n 1 -w 0", limit, value, flags);
    if (ran.status != 0 && (ran.status != 3 || count_of(ran.err, "\n") != 1))
        fail_msg("ulimit %s %d, %s: status %d: %s", limit, value, flags, ran.status, ran.err);
    return ran.status == 0;
}

/* From a limit that is too low up to the first that is enough. */
static void raise_until_enough(const char *limit, int first, int step, const char *flags)
{
    assert_false(suffices(limit, first, flags));
    for (int value = first + step; !suffices(limit, value, flags); value += step)
        assert_true(value < first + 200 * step);
}

static void test_too_few_descriptors(void **state G_GNUC_UNUSED)
{
    need_plain_build();
    raise_until_enough("-n", 4, 1, "alltoall --ranks 4 --size 64K");
    raise_until_enough("-n", 4, 1, "alltoall --ranks 4 --size 64K --transport tcp");
    raise_until_enough("-n", 4, full_run() ? 1 : 3,
                       "allreduce --ranks 3 --size 64K --launch thread --transport tcp");
    raise_until_enough("-n", 4, full_run() ? 1 : 3,
                       "allreduce --ranks 3 --size 64K --launch single");
    assert_true(suffices("-Sn", 8, "alltoall --ranks 9 --size 64K --transport tcp"));
}

static void test_too_little_address_space(void **state G_GNUC_UNUSED)
{
    need_plain_build();
    int step_kib = full_run() ? 512 : 4096;
    raise_until_enough("-v", 16384, step_kib, "allreduce --ranks 3 --size 4M --algo pairwise");
    raise_until_enough("-v", 16384, 2 * step_kib,
                       "reducescatter --ranks 2 --size 4M --launch thread --transport tcp");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_two_jobs_take_different_cores),
        cmocka_unit_test(test_two_jobs_at_once),
        cmocka_unit_test(test_namespaces_are_hosts),
        cmocka_unit_test(test_tiny_dev_shm),
        cmocka_unit_test(test_more_than_the_machine_has),
        cmocka_unit_test(test_limits_of_control_groups),
        cmocka_unit_test(test_too_few_descriptors),
        cmocka_unit_test(test_too_little_address_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
