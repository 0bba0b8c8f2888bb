/* Running ranks and programs, and checking results, from any thread. */
#pragma once

#include <nccl.h>

#include "tests/support/support.h"

#define MOST_RANKS 8

/* @call gives @result, and leaves an error that holds @part. */
#define expect(call, result, part) check_result(__FILE__, __LINE__, call, result, part)
#define expect_ok(call) expect(call, ncclSuccess, "")
#define expect_equal(got, want) check_equal(__FILE__, __LINE__, #got, got, want)

/* cmocka can fail a test only from the main thread, so on others these end the program. */
void check_result(const char *file, int line, ncclResult_t got, ncclResult_t want,
                  const char *part);
void check_equal(const char *file, int line, const char *what, double got, double want);

/* A cmocka set-up: the host back end, a timeout that ends a hang, and no other variable. */
int plain_environment(void **state);
#define nccl_test(function) cmocka_unit_test_setup(function, plain_environment)

/* Runs @body on a thread for each rank of a new communicator, and then destroys that. */
void on_threads(int ranks, void (*body)(ncclComm_t comm, int rank));
void destroy_all(const ncclComm_t *comms, int count);
/* Checks, from one thread, that @comms are the ranks of one communicator in order, and work. */
void expect_working(const ncclComm_t *comms, int ranks);

typedef struct {
    int status;
    char *out, *err;
} Outcome;

void outcome_clear(Outcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)
/* @command is split as by a shell, and may start with VARIABLE=VALUE words. */
Outcome run_command(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Skips the test where NCCL 2.28 and the CUDA Toolkit were not found. */
void need_nvidia(void);
