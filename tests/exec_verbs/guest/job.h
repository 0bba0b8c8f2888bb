/* Runs one function on every rank of a job, as threads or as processes. */
#pragma once

#include <stdatomic.h>

#include "exec/comm.h"

#define MOST_RANKS 4

typedef struct Job Job;
/* cmocka cannot fail a test from another thread or process, so a rank reports through @error. */
typedef gboolean (*RankBody)(Job *job, RondoComm *comm, GError **error);

typedef struct {
    int code; /* RondoErrorCode; 0 for success, and minus the signal that killed it */
    char message[512];
} Outcome;

/* In memory that all its ranks share. */
struct Job {
    int ranks;
    gboolean as_processes;
    RondoConfig configs[MOST_RANKS];
    void (*prepare)(int rank); /* before it joins; may be NULL */
    RankBody body;

    RondoJobId id;
    atomic_int has_id;
    atomic_int has_left[MOST_RANKS]; /* its communicator is freed */
    Outcome outcomes[MOST_RANKS];
};

/* With verbs between all ranks, and small slots. Returns: (transfer full) */
Job *job_new(int ranks, gboolean as_processes, RankBody body);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

void job_run(Job *job);
/* The same, and fails the test unless every rank succeeds. */
void job_pass(Job *job);
void job_wait_for(const atomic_int *flag);
