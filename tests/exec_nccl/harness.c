#include "tests/exec_nccl/harness.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void give_up(const char *file, int line)
{
    if (gettid() == getpid())
        _fail(file, line);
    fprintf(stderr, "%s:%d: failed on a rank's thread\n", file, line);
    abort();
}

void check_result(const char *file, int line, ncclResult_t got, ncclResult_t want, const char *part)
{
    if (got == want && strstr(ncclGetLastError(NULL), part) != NULL)
        return;
    fprintf(stderr, "got %d and \"%s\", want %d and \"%s\"\n", got, ncclGetLastError(NULL), want,
            part);
    give_up(file, line);
}

void check_equal(const char *file, int line, const char *what, double got, double want)
{
    if (got == want)
        return;
    fprintf(stderr, "%s is %g, want %g\n", what, got, want);
    give_up(file, line);
}

int plain_environment(void **state G_GNUC_UNUSED)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name != NULL; name++)
        if (g_str_has_prefix(*name, "NCCL_") ||
            (g_str_has_prefix(*name, "RONDO_") && strcmp(*name, "RONDO_FULL") != 0))
            g_unsetenv(*name);
    g_setenv("RONDO_BACKEND", "host", TRUE);
    g_setenv("RONDO_TIMEOUT", "60", TRUE);
    g_setenv("RONDO_SPANS_HOSTS", "0", TRUE);
    /* GLib sets up a lock for its first error, with atomics that TSan cannot see. */
    g_error_free(g_error_new_literal(G_FILE_ERROR, 0, ""));
    return 0;
}

typedef struct {
    pthread_t thread;
    ncclUniqueId id;
    int rank, ranks;
    void (*body)(ncclComm_t comm, int rank);
} Rank;

static void *run_rank(void *data)
{
    const Rank *self = data;
    ncclComm_t comm = NULL;
    expect_ok(ncclCommInitRank(&comm, self->ranks, self->id, self->rank));
    self->body(comm, self->rank);
    expect_ok(ncclCommDestroy(comm));
    return NULL;
}

void on_threads(int ranks, void (*body)(ncclComm_t comm, int rank))
{
    Rank all[MOST_RANKS];
    ncclUniqueId id;
    expect_ok(ncclGetUniqueId(&id));
    for (int rank = 0; rank < ranks; rank++) {
        all[rank] = (Rank){ .id = id, .rank = rank, .ranks = ranks, .body = body };
        assert_int_equal(pthread_create(&all[rank].thread, NULL, run_rank, &all[rank]), 0);
    }
    for (int rank = 0; rank < ranks; rank++)
        pthread_join(all[rank].thread, NULL);
}

void destroy_all(const ncclComm_t *comms, int count)
{
    for (int i = 0; i < count; i++)
        expect_ok(ncclCommDestroy(comms[i]));
}

void expect_working(const ncclComm_t *comms, int ranks)
{
    int places[MOST_RANKS], gathered[MOST_RANKS][MOST_RANKS] = { 0 };
    expect_ok(ncclGroupStart());
    for (int rank = 0; rank < ranks; rank++) {
        int count = 0;
        places[rank] = rank + 1;
        expect_ok(ncclCommCount(comms[rank], &count));
        expect_equal(count, ranks);
        expect_ok(ncclAllGather(&places[rank], gathered[rank], 1, ncclInt, comms[rank], NULL));
    }
    expect_ok(ncclGroupEnd());
    for (int rank = 0; rank < ranks; rank++)
        for (int other = 0; other < ranks; other++)
            expect_equal(gathered[rank][other], places[other]);
}

void outcome_clear(Outcome *outcome)
{
    g_free(outcome->out);
    g_free(outcome->err);
}

Outcome run_command(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = g_strconcat("env ", command, NULL);
    Outcome outcome = { 0 };
    assert_true(g_spawn_command_line_sync(line, &outcome.out, &outcome.err, &outcome.status, NULL));
    outcome.status = WIFEXITED(outcome.status) ? WEXITSTATUS(outcome.status) : -1;
    return outcome;
}

void need_nvidia(void)
{
#ifndef NVIDIA_HEADER
    print_message("NCCL 2.28 and the CUDA Toolkit are not under $CUDA_HOME or /usr/local/cuda\n");
    skip();
#endif
}
