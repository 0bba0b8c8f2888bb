/* The order of a measurement, and the messages that carry its results to the process that prints.
 */
#include "exec/run/bench.h"

#include <string.h>

#include "exec/run/team.h"

/* Of a Simple connection in shared memory; the other transports take more. */
#define LEAST_FIFO_BYTES (512 << 10)

typedef enum { JOB, NODES, RANKS, PROBED, ROW } Message;

static gboolean hear(int kind, const void *bytes, gsize length, void *data, GError **error)
{
    RondoResults *results = data;
    switch ((Message)kind) {
    case JOB:
        memcpy(&results->job, bytes, sizeof results->job);
        return TRUE;
    case NODES:
        results->job.plan.node_first = g_memdup2(bytes, length);
        return TRUE;
    case PROBED:
        results->probed = g_bytes_new(bytes, length);
        return TRUE;
    case RANKS:
        results->ranks = g_memdup2(bytes, length);
        break;
    case ROW:
        g_array_append_vals(results->rows, bytes, 1);
        break;
    }
    return results->changed(results, results->data, error);
}

static gboolean tell_job(const RondoTeam *team, int cases, GError **error)
{
    const RondoCrew *crew = team->crew;
    const RondoComm *comm = crew->comms[0];
    g_autofree RondoPin *own = g_new(RondoPin, crew->count);
    for (int i = 0; i < crew->count; i++)
        own[i] = crew->pin;
    g_autofree RondoPin *pins = rondo_team_gather(team, own, sizeof *own, error);
    if (pins == NULL)
        return FALSE;
    g_autofree RondoRankFacts *ranks = g_new(RondoRankFacts, team->ranks);
    for (int rank = 0; rank < team->ranks; rank++)
        ranks[rank] = (RondoRankFacts){ rondo_comm_member(comm, rank), pins[rank] };

    const RondoPlan *plan = rondo_comm_plan(comm);
    RondoJobFacts job = { team->ranks,
                          cases,
                          *rondo_comm_config(comm),
                          .crowded = rondo_comm_is_crowded(comm),
                          .outer = crew->outer,
                          .isa = rondo_isa_best(),
                          .plan = *plan };
    job.plan.node_first = job.plan.node_of = NULL;
    job.plan.layouts = NULL;
    g_strlcpy(job.transports, rondo_comm_transports(comm), sizeof job.transports);
    return rondo_crew_tell(crew, JOB, &job, sizeof job, error) &&
           rondo_crew_tell(crew, NODES, plan->node_first, (gsize)(plan->nodes + 1) * sizeof(int),
                           error) &&
           rondo_crew_tell(crew, RANKS, ranks, (gsize)team->ranks * sizeof *ranks, error);
}

/* Every thread proves one element, where most faults show, and its share of the sizes. */
static gboolean prove(const RondoTeam *team, const RondoCase *cases, guint index, RondoProto proto,
                      GError **error)
{
    const RondoComm *comm = team->crew->comms[0];
    const RondoCase *one = &cases[index];
    RondoCall least = one->call;
    least.count = 1;
    gboolean first = index == 0 || one[-1].series != one->series;
    gboolean own = team->crew->count > 1 || (int)index % team->ranks == rondo_comm_rank(comm);
    const RondoPlan *plan = rondo_comm_plan(comm);
    return (!first || team->bench->prove(one->method.user, plan, &least, proto, error)) &&
           (!own || team->bench->prove(one->method.user, plan, &one->call, proto, error));
}

/* Refuses what cannot run before anything has. */
static gboolean admit(const RondoTeam *team, const GArray *list, GError **error)
{
    const RondoCase *cases = (const RondoCase *)(void *)list->data;
    for (guint i = 0; i < list->len; i++) {
        RondoMethod method = rondo_case_plain_method(&cases[i]);
        RondoRequest request;
        if (!rondo_comm_choose(team->crew->comms[0], &cases[i].call, &method, &request, error) ||
            (method.user != NULL && !prove(team, cases, i, request.proto, error)))
            return FALSE;
    }
    return TRUE;
}

static gboolean probe(const RondoTeam *team, const RondoCall *call, GError **error)
{
    g_autoptr(GBytes) probed = NULL;
    return team->bench->probe == NULL ||
           (team->bench->probe(team->crew->comms, team->crew->count, call, &probed, error) &&
            (probed == NULL || rondo_crew_tell(team->crew, PROBED, g_bytes_get_data(probed, NULL),
                                               g_bytes_get_size(probed), error)));
}

static gboolean measure_series(const RondoTeam *team, const RondoCase *cases, guint count,
                               gboolean ends_table, GError **error)
{
    for (guint i = 0; i < count; i++)
        if (!rondo_team_warm_up(team, &cases[i], error))
            return FALSE;
    for (guint i = 0; i < count; i++) {
        RondoResult result;
        if (!rondo_team_measure(team, &cases[i], &result, error))
            return FALSE;
        result.ends_table = ends_table && i + 1 == count;
        if (!rondo_crew_tell(team->crew, ROW, &result, sizeof result, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean drive(const RondoCrew *crew, const void *task, GError **error)
{
    const RondoBench *bench = task;
    g_autoptr(GArray) list =
        bench->list_cases(rondo_comm_ranks(crew->comms[0]), bench->list_data, error);
    if (list == NULL)
        return FALSE;
    const RondoCase *cases = (const RondoCase *)(void *)list->data;
    g_autoptr(RondoTeam) team = rondo_team_new(crew, bench, error);
    if (team == NULL || !admit(team, list, error) || !tell_job(team, (int)list->len, error) ||
        !probe(team, &cases->call, error))
        return FALSE;
    for (guint first = 0, end = 0; first < list->len; first = end) {
        while (end < list->len && cases[end].series == cases[first].series)
            end++;
        gboolean ends_table = end == list->len || cases[end].table != cases[first].table;
        if (!measure_series(team, cases + first, end - first, ends_table, error))
            return FALSE;
    }
    return TRUE;
}

gboolean rondo_bench_run(const RondoLaunchPlan *launch, const RondoBench *bench,
                         RondoResults *results, GError **error)
{
    results->rows = g_array_new(FALSE, FALSE, sizeof(RondoResult));
    gint64 fifo_bytes =
        launch->config.buffer_bytes > 0 ? launch->config.buffer_bytes : LEAST_FIFO_BYTES;
    RondoMission mission = {
        2 * bench->most_bytes, bench->all_pairs ? fifo_bytes : 0, drive, bench, hear, results
    };
    return rondo_launch_ranks(launch, &mission, error);
}

void rondo_results_clear(RondoResults *results)
{
    g_free(results->job.plan.node_first);
    g_free(results->ranks);
    g_clear_pointer(&results->probed, g_bytes_unref);
    g_clear_pointer(&results->rows, g_array_unref);
}
