#include "tests/exec_verbs/guest/job.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/support.h"

typedef struct {
    Job *job;
    int number;
    pthread_t thread;
    pid_t process;
} Rank;

Job *job_new(int ranks, gboolean as_processes, RankBody body)
{
    Job *job = mmap(NULL, sizeof *job, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(job != MAP_FAILED);
    job->ranks = ranks;
    job->as_processes = as_processes;
    job->body = body;
    for (int rank = 0; rank < ranks; rank++) {
        RondoConfig *config = &job->configs[rank];
        *config = rondo_config_default();
        assert_true(rondo_config_set_transport(config, "verbs", NULL));
        config->timeout_s = 60;
        config->buffer_bytes = 32 << 10;
    }
    return job;
}

void job_free(Job *job)
{
    munmap(job, sizeof *job);
}

void job_wait_for(const atomic_int *flag)
{
    while (!*flag)
        g_usleep(5000);
}

static void *run_rank(void *data)
{
    const Rank *rank = data;
    Job *job = rank->job;
    if (job->prepare != NULL)
        job->prepare(rank->number);
    job_wait_for(&job->has_id);

    g_autoptr(GError) error = NULL;
    RondoComm *comm =
        rondo_comm_join(&job->id, rank->number, job->ranks, &job->configs[rank->number], &error);
    if (comm == NULL || !job->body(job, comm, &error)) {
        Outcome *outcome = &job->outcomes[rank->number];
        outcome->code = error->code;
        g_strlcpy(outcome->message, error->message, sizeof outcome->message);
    }
    g_clear_pointer(&comm, rondo_comm_free);
    job->has_left[rank->number] = TRUE;
    return NULL;
}

static void start(Rank *rank)
{
    if (!rank->job->as_processes) {
        assert_int_equal(pthread_create(&rank->thread, NULL, run_rank, rank), 0);
        return;
    }
    rank->process = fork();
    assert_true(rank->process >= 0);
    if (rank->process == 0) {
        /* cmocka's handlers would go on with the tests in this process. */
        signal(SIGSEGV, SIG_DFL);
        signal(SIGBUS, SIG_DFL);
        run_rank(rank);
        _exit(0);
    }
}

static void await(const Rank *rank)
{
    if (!rank->job->as_processes) {
        assert_int_equal(pthread_join(rank->thread, NULL), 0);
        return;
    }
    int status = 0;
    assert_int_equal(waitpid(rank->process, &status, 0), rank->process);
    if (WIFSIGNALED(status))
        rank->job->outcomes[rank->number].code = -WTERMSIG(status);
    else
        assert_int_equal(status, 0);
}

void job_run(Job *job)
{
    Rank ranks[MOST_RANKS] = { 0 };
    for (int number = 0; number < job->ranks; number++) {
        ranks[number] = (Rank){ .job = job, .number = number };
        start(&ranks[number]);
    }
    /* This starts a thread, so it comes after the forks. */
    assert_true(rondo_job_id_new(&job->configs[0], &job->id, NULL));
    job->has_id = TRUE;
    for (int number = 0; number < job->ranks; number++)
        await(&ranks[number]);
}

void job_pass(Job *job)
{
    job_run(job);
    gboolean has_failed = FALSE;
    for (int rank = 0; rank < job->ranks; rank++) {
        const Outcome *outcome = &job->outcomes[rank];
        if (outcome->code != 0)
            print_error("rank %d ended with %d: %s\n", rank, outcome->code, outcome->message);
        has_failed |= outcome->code != 0;
    }
    assert_false(has_failed);
}
