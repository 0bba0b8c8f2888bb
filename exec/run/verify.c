/* The checked calls: known inputs, poisoned outputs, and the reference's verdict from every rank.
 */
#include <string.h>

#include "exec/run/reference.h"
#include "exec/run/team.h"

#define POISON 0xa5

/* Each step is a bijection, so a change in one word always shows. */
static guint64 digest(const char *bytes, gsize length)
{
    guint64 sum = 0;
    gsize at = 0;
    for (guint64 word; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        sum = ((sum << 23 | sum >> 41) ^ word) * 0x9e3779b97f4a7c15U;
    }
    for (; at < length; at++)
        sum = (sum ^ (guint8)bytes[at]) * 0x9e3779b97f4a7c15U;
    return sum;
}

/* Returns: a digest of what the call must leave alone: the guard past the output's end and, out of
 * place, the input. */
static guint64 digest_untouchable(const RondoTeam *team, int index, const RondoCall *call,
                                  gboolean in_place)
{
    const RondoBuffers *buffers = &team->buffers[index];
    gsize part_bytes = (gsize)(call->count * rondo_type_bytes(call->type));
    int parts =
        (in_place ? rondo_message_parts : rondo_output_parts)(call->collective, team->ranks);
    gsize input_bytes = (gsize)rondo_input_parts(call->collective, team->ranks) * part_bytes;
    return digest(buffers->output + (gsize)parts * part_bytes, RONDO_GUARD_BYTES) ^
           digest(buffers->input, in_place ? 0 : input_bytes);
}

/* Fills in @checked for each of the crew's ranks. */
static gboolean run_checked(const RondoTeam *team, const RondoCase *one, gboolean in_place,
                            const RondoReference *reference, RondoChecked *checked, GError **error)
{
    const RondoCrew *crew = team->crew;
    gsize used_bytes = (gsize)rondo_call_bytes(&one->call, team->ranks) + RONDO_GUARD_BYTES;
    g_autofree guint64 *before = g_new(guint64, crew->count);
    for (int i = 0; i < crew->count; i++) {
        int rank = rondo_comm_rank(crew->comms[i]);
        RondoWork work = rondo_team_work(team, i, one, in_place, 0);
        work.factor = rondo_reference_factor(reference, rank);
        memset(team->buffers[i].output, POISON, used_bytes);
        rondo_reference_fill(reference, rank, (void *)work.input);
        before[i] = digest_untouchable(team, i, &one->call, in_place);
        if (!rondo_comm_post(crew->comms[i], &work, error))
            return FALSE;
    }
    if (!rondo_team_finish(team, error))
        return FALSE;
    for (int i = 0; i < crew->count; i++) {
        checked[i] = rondo_reference_check(reference, rondo_comm_rank(crew->comms[i]),
                                           rondo_team_work(team, i, one, in_place, 0).output);
        checked[i].wrong += digest_untouchable(team, i, &one->call, in_place) != before[i];
        /* Timed calls work on their own results, which would drift into slow subnormal numbers. */
        memset(team->buffers[i].input, 0, used_bytes);
        memset(team->buffers[i].output, 0, used_bytes);
    }
    return TRUE;
}

static gboolean check_once(const RondoTeam *team, const RondoCase *one, gboolean in_place,
                           const RondoReference *reference, RondoResult *result, GError **error)
{
    g_autofree RondoChecked *own = g_new(RondoChecked, team->crew->count);
    if (!run_checked(team, one, in_place, reference, own, error))
        return FALSE;
    g_autofree RondoChecked *all = rondo_team_gather(team, own, sizeof *own, error);
    if (all == NULL)
        return FALSE;
    RondoCollective collective = one->call.collective;
    gboolean identical = collective == RONDO_ALLREDUCE || collective == RONDO_ALLGATHER ||
                         collective == RONDO_BROADCAST;
    gint64 wrong = 0;
    for (int rank = 0; rank < team->ranks; rank++) {
        gboolean differs = identical && all[0].wrong == 0 && all[rank].digest != all[0].digest;
        wrong += MAX(all[rank].wrong, differs);
        if (reference->data == RONDO_ROUNDED_DATA)
            result->rounding = MAX(result->rounding, all[rank].error);
    }
    result->wrong[in_place] = MAX(result->wrong[in_place], wrong);
    return TRUE;
}

gboolean rondo_team_verify(const RondoTeam *team, const RondoCase *one, gboolean in_place,
                           RondoResult *result, GError **error)
{
    const RondoCall *call = &one->call;
    if (in_place && rondo_case_is_staged(one))
        return TRUE;
    gboolean rounds =
        rondo_collective_reduces(call->collective) && rondo_type_is_floating(call->type);
    for (int check = 0; check < team->bench->checks; check++) {
        RondoReference exact = { *call, team->ranks, RONDO_EXACT_DATA,
                                 2 * (guint64)check + (guint64)in_place };
        RondoReference rounded = exact;
        rounded.data = RONDO_ROUNDED_DATA;
        if (!check_once(team, one, in_place, &exact, result, error) ||
            (rounds && !check_once(team, one, in_place, &rounded, result, error)))
            return FALSE;
    }
    return TRUE;
}
