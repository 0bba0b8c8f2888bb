#include "tests/planner/reference.h"

#include <string.h>

Reference *reference_open(const char *table)
{
    const char *machines = shared_path("nccl/planner/machines.tsv");
    g_autofree char *name = g_strconcat("nccl/planner/", table, NULL);
    Reference *reference = g_new(Reference, 1);
    *reference = (Reference){ tsv_load(shared_path(name)), tsv_load(machines), .row = -1 };
    return reference;
}

void reference_free(Reference *reference)
{
    tsv_free(reference->rows);
    tsv_free(reference->machines);
    g_clear_pointer(&reference->comm, comm_free);
    g_free(reference);
}

static void load_machine(Reference *r)
{
    r->machine = 0;
    while (strcmp(tsv_text(r->machines, r->machine, "node"), reference_text(r, "node")) != 0)
        r->machine++;
    r->written = strcmp(tsv_text(r->machines, r->machine, "origin"), "written") == 0;
    g_autofree char *file = g_strconcat(r->written ? "nccl/planner/nodes/" : "files/topo-xml/",
                                        tsv_text(r->machines, r->machine, "xml"), NULL);
    g_clear_pointer(&r->comm, comm_free);
    r->comm = comm_on(shared_path(file), "fabric.nodes=%s %s %s", reference_text(r, "nodes"),
                      tsv_int(r->machines, r->machine, "nvls") ? "" : "NCCL_NVLS_ENABLE=0",
                      tsv_int(r->machines, r->machine, "collnet")
                          ? "fabric.sharp=true NCCL_COLLNET_ENABLE=1"
                          : "");
}

gboolean reference_next(Reference *r)
{
    if (++r->row == r->rows->rows)
        return FALSE;
    if (r->comm == NULL || reference_int(r, "nodes") != tsv_int(r->rows, r->row - 1, "nodes") ||
        strcmp(reference_text(r, "node"), tsv_text(r->rows, r->row - 1, "node")) != 0)
        load_machine(r);
    return TRUE;
}

const char *reference_text(const Reference *reference, const char *column)
{
    return tsv_text(reference->rows, reference->row, column);
}

gint64 reference_int(const Reference *reference, const char *column)
{
    return tsv_int(reference->rows, reference->row, column);
}

double reference_real(const Reference *reference, const char *column)
{
    return tsv_real(reference->rows, reference->row, column);
}

int reference_name(const Reference *reference, const char *column, const char *const *names)
{
    int index = rondo_name_find(names, reference_text(reference, column));
    assert_true(index >= 0);
    return index;
}

void tally_add(Tally *tally, const Reference *reference, gboolean match, const char *format, ...)
{
    tally->total++;
    tally->matches += match;
    if (match || g_getenv("RONDO_SHOW_MISSES") == NULL)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *ours = g_strdup_vprintf(format, args);
    va_end(args);
    print_message("miss in %s: line %d, %s x %s: %s\n", tally->what, reference->row + 2,
                  reference_text(reference, "node"), reference_text(reference, "nodes"), ours);
}

void assert_tallies(const Tally *tallies, const double *least, int count)
{
    for (int i = 0; i < count; i++)
        print_message("%s: %d of %d (%.2f%%)\n", tallies[i].what, tallies[i].matches,
                      tallies[i].total, 100.0 * tallies[i].matches / MAX(tallies[i].total, 1));
    for (int i = 0; i < count; i++)
        if (tallies[i].total == 0 || tallies[i].matches < least[i] * tallies[i].total)
            fail_msg("%s: under %g%%; RONDO_SHOW_MISSES=1 lists the rows", tallies[i].what,
                     100 * least[i]);
}
