#include "tests/planner/comm.h"

/* Takes @keys. */
static Comm *plan(const char *topology, char *keys)
{
    g_autoptr(RondoNotes) notes = rondo_notes_new();
    g_autoptr(GError) error = NULL;
    Comm *comm = g_new0(Comm, 1);
    comm->keys = keys;
    comm->machine = machine_try(topology, keys, notes, &error);
    assert_no_error(error, "%s", keys);
    comm->groups = rondo_groups_new(comm->machine, notes, &error);
    assert_no_error(error, "%s", keys);
    comm->layouts = rondo_layout_cache_new();
    comm->planner = rondo_planner_new(comm->groups->groups->pdata[0], comm->layouts, notes);
    comm->plan = comm->planner->plan;
    comm->warnings = notes_text(notes->warnings);
    return comm;
}

Comm *comm_new(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *keys = g_strdup_vprintf(format, args);
    va_end(args);
    return plan(NULL, keys);
}

Comm *comm_on(const char *topology, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *keys = g_strdup_vprintf(format, args);
    va_end(args);
    return plan(topology, keys);
}

void comm_free(Comm *comm)
{
    rondo_planner_free(comm->planner);
    g_hash_table_unref(comm->layouts);
    rondo_groups_free(comm->groups);
    rondo_machine_free(comm->machine);
    g_free(comm->keys);
    g_free(comm->warnings);
    g_free(comm);
}

RondoCall comm_call(const Comm *comm, RondoCollective collective, gint64 bytes)
{
    RondoCall call = { collective, RONDO_FLOAT, RONDO_SUM, .grouped = 1 };
    rondo_call_set_bytes(&call, comm->plan->ranks, bytes, FALSE);
    return call;
}

RondoRequest comm_force(const Comm *comm, RondoCall call, RondoForced forced)
{
    g_autoptr(GError) error = NULL;
    RondoRequest request = { 0 };
    rondo_planner_choose(comm->planner, &call, forced, &request, &error);
    assert_no_error(error, "%s on %s", rondo_collective_names[call.collective], comm->keys);
    return request;
}

RondoRequest comm_pick(const Comm *comm, RondoCall call)
{
    return comm_force(comm, call, UNFORCED);
}

RondoRequest comm_choose(const Comm *comm, RondoCollective collective, gint64 bytes)
{
    return comm_pick(comm, comm_call(comm, collective, bytes));
}
