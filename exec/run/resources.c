#include "exec/run/resources.h"

#include <malloc.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/units.h"

/* A rank's stacks, heap and first connections. */
#define RANK_OVERHEAD_BYTES (4 << 20)
#define HEAP_BYTES (2 << 20)
#define RANK_HEAP_BYTES (256 << 10)

typedef struct {
    const char *mount, *limit, *usage;
    const char *cache[2]; /* lines of memory.stat: what is used, but given back on demand */
} Hierarchy;

/* Returns: the number after @label, which starts a line of the file; or @otherwise. */
static double number_in(const char *folder, const char *name, const char *label, double otherwise)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return otherwise;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        if (!g_str_has_prefix(*line, label))
            continue;
        char *end = NULL;
        double number = g_ascii_strtod(*line + strlen(label), &end);
        return end > *line + strlen(label) ? number : otherwise;
    }
    return otherwise;
}

/* Every group above binds too. In a container, only the top of @group may be there. */
static double left_in_group(const Hierarchy *hierarchy, const char *group)
{
    g_autofree char *folder = g_strconcat(hierarchy->mount, group, NULL);
    double left = INFINITY;
    for (; strlen(folder) >= strlen(hierarchy->mount); *strrchr(folder, '/') = '\0') {
        double used = number_in(folder, hierarchy->usage, "", 0);
        for (gsize i = 0; i < G_N_ELEMENTS(hierarchy->cache); i++)
            used -= number_in(folder, "memory.stat", hierarchy->cache[i], 0);
        left = fmin(left, number_in(folder, hierarchy->limit, "", INFINITY) - fmax(used, 0));
    }
    return fmax(left, 0);
}

static double left_in_groups(void)
{
    static const Hierarchy first = { "/sys/fs/cgroup/memory",
                                     "memory.limit_in_bytes",
                                     "memory.usage_in_bytes",
                                     { "total_inactive_file ", "total_active_file " } };
    static const Hierarchy second = {
        "/sys/fs/cgroup", "memory.max", "memory.current", { "inactive_file ", "active_file " }
    };
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL))
        return INFINITY;
    double left = INFINITY;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && (*fields[1] == '\0' || strstr(fields[1], "memory")))
            left = fmin(left, left_in_group(*fields[1] == '\0' ? &second : &first, fields[2]));
    }
    return left;
}

/* GLib aborts where a small allocation fails, and under `ulimit -v` a stack or buffer may take the
 * last page. So small ones all come from one heap, which grows now and never shrinks. */
static gboolean reserve_heap(int ranks)
{
#ifdef __GLIBC__
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) != 0 || getrlimit(RLIMIT_DATA, &data) != 0 ||
        (space.rlim_cur == RLIM_INFINITY && data.rlim_cur == RLIM_INFINITY))
        return TRUE;
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TRIM_THRESHOLD, G_MAXINT);
    mallopt(M_MMAP_MAX, 0);
    g_autofree void *heap = g_try_malloc(HEAP_BYTES + (gsize)ranks * RANK_HEAP_BYTES);
    return heap != NULL;
#else
    return ranks > 0;
#endif
}

gboolean rondo_require_buffers(int ranks, gint64 rank_bytes, GError **error)
{
    if (!reserve_heap(ranks))
        return rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                          "there is no memory to start with; raise `ulimit -v` or `ulimit -d`");
    gint64 need = ranks * (rank_bytes + RANK_OVERHEAD_BYTES);
    double in_machine = 1024 * number_in("/proc", "meminfo", "MemAvailable:", INFINITY);
    double in_groups = left_in_groups();
    double left = fmin(in_machine, in_groups);
    if ((double)need <= left)
        return TRUE;
    return rondo_fail(error, RONDO_ERROR_UNAVAILABLE,
                      "%d rank%s about %s of memory, and %s has %s left; use smaller sizes or "
                      "fewer ranks",
                      ranks, ranks == 1 ? " needs" : "s need", rondo_format_size(need).text,
                      in_groups < in_machine ? "this control group" : "this machine",
                      rondo_format_size((gint64)left).text);
}

void rondo_raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit); /* a rank that runs out says so */
}
