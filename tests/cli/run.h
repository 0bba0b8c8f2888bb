/* Runs the built command, as a user would. */
#pragma once

#include <yajl/yajl_tree.h>

#include "tests/support/support.h"

typedef struct {
    int status; /* the exit status, or 128 + a signal */
    char *out, *err;
    yajl_val json; /* of the output, or NULL */
} Run;

/* The arguments are a shell's words, and may redirect. @environment is such words too, or "". */
Run run_in(const char *environment, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define run(...) run_in("", __VA_ARGS__)
void run_clear(Run *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

#define assert_status(run, want) check_status(__FILE__, __LINE__, &(run), want)
void check_status(const char *file, int line, const Run *run, int want);

/* @path is such as "rows/0/bottleneck/kind". Returns: NULL if there is nothing there. */
yajl_val json_at(const Run *run, const char *path);
double json_number(const Run *run, const char *path);
const char *json_text(const Run *run, const char *path);
int json_length(const Run *run, const char *path);
