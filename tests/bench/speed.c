/* The event engine without shortcuts beside SimGrid, and its memory against ranks and size. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/bench/bench.h"
#include "tests/studies/ask.h"

enum { RANKS = 512, TARGET = 20 };

double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

/* Returns: CPU seconds for each call simulated, planning included. */
static double time_rondo(const char *label, const char *keys, gint64 bytes, const char *options)
{
    g_autofree char *all = g_strconcat("engine=events no-shortcuts proto=simple ", options, NULL);
    double start = cpu_seconds();
    RondoTiming timing = ask(keys, RONDO_ALLREDUCE, bytes, all).timing;
    double seconds = cpu_seconds() - start;
    printf("%-44s %8.3f s a call  %6.1f million slices/s  predicts %.2f ms\n", label,
           seconds / timing.calls, (double)timing.slices / seconds * 1e-6, timing.time_us * 1e-3);
    return seconds / timing.calls;
}

/* In a process of its own, whose peak is its own. */
static void print_memory(int ranks, int channels, gint64 bytes)
{
    (void)fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        g_autofree char *keys = g_strdup_printf("job.ranks=%d", ranks);
        g_autofree char *options = g_strdup_printf(
            "engine=events no-shortcuts algo=tree proto=simple channels=%d", channels);
        ask(keys, RONDO_ALLREDUCE, bytes, options);
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("tree, %5d ranks x %d channels, %4lld MiB: peak memory %.1f MiB\n", ranks, channels,
               (long long)(bytes / MIB), (double)usage.ru_maxrss / 1024);
        (void)fflush(stdout);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

gboolean bench_speed(void)
{
    print_memory(1024, 4, MIB);
    print_memory(1024, 4, 128 * MIB);
    print_memory(4096, 4, MIB);
    print_memory(4096, 8, MIB);

    double ring = time_rondo("Rondo: ring, 512 x 1, 1 channel, 1 GiB", "job.ranks=512", GIB,
                             "algo=ring channels=1");
    time_rondo("Rondo: the same with one slow NIC", "job.ranks=512 slow.node7/nic0=0.37", GIB,
               "algo=ring channels=1");
    time_rondo("Rondo: ring, 16 x 8, 16 channels, 1 GiB", "fabric.nodes=16", GIB, "algo=ring");
    time_rondo("Rondo: tree, 16 x 8, 16 channels, 256 MiB", "fabric.nodes=16", 256 * MIB,
               "algo=tree");

    double start = cpu_seconds();
    double simulated = simgrid_ring(RANKS, GIB, 48.5, 5);
    double peer = cpu_seconds() - start;
    printf("%-44s %8.3f s a call  %6.2f million messages/s predicts %.2f ms\n",
           "SimGrid: ring, 512 x 1, 1 GiB", peer, 2e-6 * RANKS * (RANKS - 1) / peer,
           simulated * 1e3);
    printf("Rondo takes 1/%.0f of SimGrid's CPU time for each call; the target is 1/%d\n",
           peer / ring, TARGET);
    return peer >= TARGET * ring;
}
