#include <string.h>

#include "base/error.h"
#include "schedule/check.h"
#include "schedule/msccl.h"
#include "tests/fuzz/exercise.h"

/* Larger schedules are only slower. */
#define MOST_CHUNKS 20000

static gboolean is_small(const RondoSchedule *schedule)
{
    gint64 chunks = 0;
    for (guint i = 0; i < schedule->steps->len; i++)
        chunks += schedule->code.steps[i].pieces;
    return chunks <= MOST_CHUNKS;
}

static gboolean is_sound(const RondoMsccl *msccl, gint64 chunk_count)
{
    const RondoSchedule *schedule = msccl->schedule;
    g_autoptr(RondoPlan) plan = rondo_plan_new((const int[]){ 0, schedule->ranks }, 1);
    RondoCall call = { schedule->collective, RONDO_FLOAT, RONDO_SUM,
                       schedule->root,       1,           chunk_count * schedule->chunks_per_part };
    g_autoptr(RondoCutting) cutting = rondo_msccl_cut(msccl, plan, &call, msccl->proto);
    for (int in_place = 0; in_place < 2; in_place++) {
        g_autoptr(GError) error = NULL;
        if (!(in_place ? msccl->in_place : msccl->out_of_place) ||
            rondo_check(schedule, cutting, in_place, &error))
            continue;
        g_assert(error->code == RONDO_ERROR_FAILED && strstr(error->message, "rank ") != NULL);
        return FALSE;
    }
    return TRUE;
}

gboolean exercise_msccl(const char *bytes, gsize length)
{
    g_autofree char *text = g_utf8_make_valid(bytes, (gssize)length);
    g_autoptr(GError) error = NULL;
    g_autoptr(RondoMsccl) msccl = rondo_msccl_read("input.xml", text, &error);
    if (msccl == NULL) {
        g_assert(error->code == RONDO_ERROR_INPUT &&
                 g_str_has_prefix(error->message, "input.xml:"));
        return FALSE;
    }
    /* One element a chunk, and then more than any slot holds. */
    return is_small(msccl->schedule) && is_sound(msccl, 1) && is_sound(msccl, 150001);
}
