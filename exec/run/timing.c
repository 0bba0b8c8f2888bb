/* nccl-tests' method: one untimed launch and a barrier, then all timed launches back to back, each
 * call on the next part of the buffers. The time is the mean over calls and ranks. */
#include <time.h>

#include "exec/run/team.h"

/* A candidate for the best is timed for about this many bytes. */
#define TRIAL_BYTES (4 << 20)

static gint64 now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static gboolean launch(const RondoTeam *team, const RondoCase *one, gboolean in_place, int launches,
                       GError **error)
{
    gint64 bytes = rondo_call_bytes(&one->call, team->ranks);
    gint64 offset = 0;
    for (int i = 0; i < launches; i++) {
        for (int call = 0; call < one->call.grouped; call++) {
            if (!rondo_team_post(team, one, in_place, offset, error))
                return FALSE;
            offset = offset + 2 * bytes <= team->bench->most_bytes ? offset + bytes : 0;
        }
        if (!rondo_team_finish(team, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean time_launches(const RondoTeam *team, const RondoCase *one, gboolean in_place,
                              int launches, double *time_us, GError **error)
{
    if (!launch(team, one, in_place, 1, error) || !rondo_team_barrier(team, error))
        return FALSE;
    gint64 start_ns = now_ns();
    if (!launch(team, one, in_place, launches, error))
        return FALSE;
    gint64 elapsed_ns = MAX(now_ns() - start_ns, 1);

    g_autofree gint64 *own = g_new(gint64, team->crew->count);
    for (int i = 0; i < team->crew->count; i++)
        own[i] = elapsed_ns;
    g_autofree gint64 *all = rondo_team_gather(team, own, sizeof *own, error);
    *time_us = 0;
    for (int rank = 0; all != NULL && rank < team->ranks; rank++)
        *time_us += (double)all[rank] / 1e3 / team->ranks / launches / one->call.grouped;
    return all != NULL;
}

RondoMethod rondo_case_plain_method(const RondoCase *one)
{
    RondoMethod method = one->method;
    if (method.forced.algo == RONDO_ALGO_BEST)
        method.forced.algo = RONDO_ALGO_AUTO;
    return method;
}

/* All ranks have the same times, so they come to the same choice. */
static gboolean find_best(const RondoTeam *team, RondoCase *one, GError **error)
{
    const RondoForced forced = one->method.forced;
    gint64 bytes = MAX(rondo_call_bytes(&one->call, team->ranks), 1);
    int launches = (int)CLAMP(TRIAL_BYTES / bytes, 1, team->bench->calls);
    double least_us = G_MAXDOUBLE;
    one->method = rondo_case_plain_method(one);
    for (RondoAlgo algo = 0; algo < RONDO_ALGOS; algo++) {
        for (RondoProto proto = 0; proto < RONDO_PROTOS; proto++) {
            RondoCase trial = *one;
            trial.method.forced = (RondoForced){ algo, proto, forced.channels };
            RondoRequest request;
            double time_us = 0;
            if ((forced.proto != RONDO_PROTO_AUTO && proto != forced.proto) ||
                !rondo_comm_choose(team->crew->comms[0], &one->call, &trial.method, &request, NULL))
                continue;
            if (!time_launches(team, &trial, FALSE, launches, &time_us, error))
                return FALSE;
            one->method = time_us < least_us ? trial.method : one->method;
            least_us = MIN(least_us, time_us);
        }
    }
    return TRUE;
}

static gboolean serves(const RondoCase *one, gboolean in_place)
{
    const RondoMsccl *user = one->method.user;
    return user == NULL || (in_place ? user->in_place : user->out_of_place);
}

gboolean rondo_team_warm_up(const RondoTeam *team, const RondoCase *one, GError **error)
{
    RondoCase plain = *one;
    plain.method = rondo_case_plain_method(one);
    return launch(team, &plain, !serves(one, FALSE), team->bench->warm_ups, error);
}

gboolean rondo_team_measure(const RondoTeam *team, const RondoCase *one, RondoResult *result,
                            GError **error)
{
    RondoCase chosen = *one;
    RondoRequest request;
    if ((one->method.forced.algo == RONDO_ALGO_BEST && !find_best(team, &chosen, error)) ||
        !rondo_comm_choose(team->crew->comms[0], &one->call, &chosen.method, &request, error))
        return FALSE;
    *result = (RondoResult){ one->call,
                             one->table,
                             one->series,
                             .algo = request.algo,
                             .proto = request.proto,
                             .channels = request.channels,
                             .wrong = { -1, -1 },
                             .rounding = -1 };
    for (int in_place = 0; in_place < 2; in_place++)
        if (serves(one, in_place) && (!time_launches(team, &chosen, in_place, team->bench->calls,
                                                     &result->time_us[in_place], error) ||
                                      !rondo_team_verify(team, &chosen, in_place, result, error)))
            return FALSE;
    return TRUE;
}
