/* A machine with its groups and notes, and the views of it that these tests compare. */
#pragma once

#include "tests/support/support.h"
#include "topo_models/groups.h"

typedef struct {
    RondoMachine *machine;
    RondoGroups *groups;
    const RondoGroup *group;   /* the first */
    const RondoDomain *domain; /* and its first node */
    char *assumed, *warnings;  /* one on each line */
} Job;

/* As machine_try(). Returns: (transfer full) */
Job *job_try(const char *topology, const char *keys, GError **error);
/* The same, failing the test on an error. */
Job *job_from(const char *topology, const char *keys);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

const RondoDevice *job_gpu(const Job *job, int number);
/* Returns: the resolved value of @key, or "". */
const char *job_setting(const Job *job, const char *key);
/* Returns: (transfer full): the names of the ports in use, with blanks between. */
char *job_port_names(const Job *job);
/* Returns: the planned path from a local rank to "gpu3" (another) or "nic2" (a port's number). */
const RondoPath *job_path(const Job *job, int rank, const char *to);
