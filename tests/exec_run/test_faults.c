/* Ranks that are killed, stop or never come, and a launcher that dies. */
#include <signal.h>

#include "tests/exec_run/job.h"

enum { RANKS = 3 };

static Job start_endless(const char *flags, int pids[RANKS])
{
    Job job = job_start("exec $RONDO run allreduce --ranks %d " ENDLESSLY " %s", RANKS, flags);
    job_await_heading(&job);
    for (int rank = 0; rank < RANKS; rank++)
        pids[rank] = job_rank_pid(&job, rank);
    return job;
}

static Run finish_without_trace(Job *job, const int pids[RANKS])
{
    Run ran = job_finish(job);
    for (int rank = 0; rank < RANKS; rank++)
        await_gone(pids[rank]);
    return ran;
}

static void test_killed_rank(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *flags;
        int victim;
        const char *named, *end;
    } cases[] = {
        { "--transport shm", 2, "rondo: rank 2 ",
          "(seen by ranks 0-1); rank 2 died of signal 9 (Killed)\n" },
        { "--transport tcp", 0, "rondo: rank 0 ",
          "(seen by ranks 1-2); rank 0 died of signal 9 (Killed)\n" },
        { "--launch thread", 1, "rondo: ", "the process of all ranks died of signal 9" },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        int pids[RANKS];
        Job job = start_endless(cases[i].flags, pids);
        kill(pids[cases[i].victim], SIGKILL);
        g_auto(Run) ran = finish_without_trace(&job, pids);
        assert_status(ran, 1);
        assert_contains(ran.err, cases[i].named, "%s", cases[i].flags);
        assert_contains(ran.err, cases[i].end, "%s", cases[i].flags);
        assert_int_equal(count_of(ran.err, "\n"), 1);
    }
}

/* These mostly sleep, so they run at once. */
static void test_stopped_or_absent_rank(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *fault, *flags, *named, *end;
    } cases[] = {
        { "start FAULT_RANK=1", "", "rank 1 did not arrive",
          "(seen by ranks 0, 2); rank 1 was stopped" },
        { "start FAULT_RANK=0", "", "rank 0 did not arrive",
          "(seen by ranks 1-2); rank 0 was stopped" },
        { "buffers FAULT_RANK=0", "", "rondo: rank 0 (",
          "(seen by ranks 1-2); rank 0 was stopped" },
        { "buffers FAULT_RANK=2", "--transport tcp", "rondo: rank 2 (",
          "(seen by ranks 0-1); rank 2 was stopped" },
        { "end FAULT_RANK=1", "", "rondo: rank 1 was stopped", "has been killed" },
        { "buffers", "--launch single", "rondo: the process of all ranks was stopped", "killed" },
    };
    Job jobs[G_N_ELEMENTS(cases)];
    int stopped[G_N_ELEMENTS(cases)];
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        jobs[i] = job_start("exec env $FAULTS FAULT=%s $RONDO run allreduce --ranks 3 -T 2 " BRIEFLY
                            " %s",
                            cases[i].fault, cases[i].flags);
        stopped[i] = await_stopped(jobs[i].pid, 1);
    }
    int pids[RANKS];
    Job running = start_endless("-T 2", pids);
    kill(pids[1], SIGSTOP);

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Run) ran = job_finish(&jobs[i]);
        await_gone(stopped[i]);
        assert_status(ran, 1);
        assert_contains(ran.err, cases[i].named, "%s", cases[i].fault);
        assert_contains(ran.err, cases[i].end, "%s", cases[i].fault);
    }
    g_auto(Run) ran = finish_without_trace(&running, pids);
    assert_status(ran, 1);
    assert_contains(ran.err, "rondo: rank 1 (", "stopped in a call");
    assert_contains(ran.err, "timeout of 2 s", "stopped in a call");
    assert_contains(ran.err, "(seen by ranks 0, 2); rank 1 was stopped", "stopped in a call");
}

static void test_rank_killed_before_it_arrives(void **state G_GNUC_UNUSED)
{
    Job job = job_start("exec env $FAULTS FAULT=start FAULT_RANK=2 $RONDO run allreduce --ranks 3 "
                        "-T 3600 " BRIEFLY);
    kill(await_stopped(job.pid, 1), SIGKILL);
    g_auto(Run) ran = job_finish(&job);
    assert_status(ran, 1);
    assert_string_equal(ran.err, "rondo: rank 2 died of signal 9 (Killed)\n");
}

static void assert_maps_no_shared_file(int pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *maps = file_text(path);
    assert_null(strstr(maps, "/dev/shm"));
    assert_null(strstr(maps, "/SYSV"));
}

static void test_launcher_dies(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *flags;
        int signal;
        gboolean to_group; /* as a terminal sends it */
    } cases[] = { { "", SIGKILL, FALSE },
                  { "--launch thread", SIGKILL, FALSE },
                  { "--transport tcp", SIGTERM, FALSE },
                  { "", SIGINT, TRUE } };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        int pids[RANKS];
        Job job = start_endless(cases[i].flags, pids);
        assert_maps_no_shared_file(pids[0]);
        kill(cases[i].to_group ? -job.pid : job.pid, cases[i].signal);
        for (int rank = 0; rank < RANKS; rank++)
            await_gone(pids[rank]);
        g_auto(Run) ran = job_finish(&job);
        assert_status(ran, 128 + cases[i].signal);
        assert_string_equal(ran.err, "");
    }
}

static void test_launcher_dies_while_it_forks(void **state G_GNUC_UNUSED)
{
    /* The shell stays, or the kernel would hang up on the orphaned group by itself. */
    Job job = job_start("env $FAULTS FAULT=start $RONDO run allreduce --ranks 1 " ENDLESSLY
                        " & echo $! '(GB/s)'; wait; exec sleep 60");
    job_await_heading(&job);
    int launcher = (int)g_ascii_strtoll(job.text->str, NULL, 10);
    int child = await_stopped(launcher, 1);
    kill(launcher, SIGKILL);
    await_gone(launcher);
    kill(child, SIGCONT);
    await_gone(child);
    kill(job.pid, SIGKILL);
    g_auto(Run) ran = job_finish(&job);
    assert_null(strstr(ran.err, "rondo"));
}

static void test_suspended_job_goes_on(void **state G_GNUC_UNUSED)
{
    Job job = job_start(
        "exec env $FAULTS FAULT=buffers FAULT_RANK=1 $RONDO run allreduce --ranks 2 -T 1.5 "
        "--format json " BRIEFLY);
    await_stopped(job.pid, 1);
    kill(-job.pid, SIGSTOP);
    g_usleep(2 * G_USEC_PER_SEC);
    kill(-job.pid, SIGCONT);
    g_auto(Run) ran = job_finish(&job);
    assert_all_right(&ran, 2);
}

static void test_ignored_sigchld(void **state G_GNUC_UNUSED)
{
    need("env --ignore-signal", "env --ignore-signal=CHLD true");
    g_auto(Run) ran =
        shell("env --ignore-signal=CHLD $RONDO run allreduce --ranks 2 --format json " BRIEFLY);
    assert_all_right(&ran, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_killed_rank),
        cmocka_unit_test(test_stopped_or_absent_rank),
        cmocka_unit_test(test_rank_killed_before_it_arrives),
        cmocka_unit_test(test_launcher_dies),
        cmocka_unit_test(test_launcher_dies_while_it_forks),
        cmocka_unit_test(test_suspended_job_goes_on),
        cmocka_unit_test(test_ignored_sigchld),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
