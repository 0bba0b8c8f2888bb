#include "studies/question.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

const char *const rondo_engine_names[] = { "auto", "events", "model", NULL };

RondoQuestion rondo_question_default(void)
{
    return (RondoQuestion){ .call = { RONDO_ALLREDUCE, RONDO_FLOAT, RONDO_SUM, .grouped = 1 },
                            .proto = RONDO_PROTO_AUTO };
}

static gboolean set_algos(RondoQuestion *question, const char *list, GError **error)
{
    g_auto(GStrv) words = rondo_text_words(list, ",");
    RondoQuestion changed = *question;
    guint seen = 0;
    changed.algo_count = 0;
    for (char **word = words; *word != NULL || word == words; word++) {
        int algo = rondo_name_parse(rondo_algo_names, "algorithm", *word ? *word : "", error);
        if (algo < 0)
            return FALSE;
        if ((seen >> algo & 1) == 0)
            changed.algos[changed.algo_count++] = (RondoAlgo)algo;
        seen |= 1U << algo;
    }
    *question = changed;
    return TRUE;
}

static gboolean set_number(int *member, const char *value, int least, int most, GError **error)
{
    gint64 number = 0;
    if (!rondo_parse_int(value, least, most, &number, error))
        return FALSE;
    *member = (int)number;
    return TRUE;
}

gboolean rondo_question_set(RondoQuestion *question, const char *name, const char *value,
                            GError **error)
{
    enum { ALGO, CHANNELS, ROOT, GROUPED, PROTO, DTYPE, OP, ENGINE };
    static const char *const names[] = { "algo",  "channels", "root",   "grouped", "proto",
                                         "dtype", "op",       "engine", NULL };
    int choice = -1;
    switch (rondo_name_parse(names, "option", name, error)) {
    case ALGO:
        return set_algos(question, value, error);
    case CHANNELS:
        if (g_ascii_strcasecmp(value, "auto") == 0)
            return set_number(&question->channels, "0", 0, 0, error);
        return set_number(&question->channels, value, 1, RONDO_MAX_CHANNELS, error);
    case ROOT:
        return set_number(&question->call.root, value, RONDO_EVERY_ROOT, RONDO_MAX_RANKS - 1,
                          error);
    case GROUPED:
        return set_number(&question->call.grouped, value, 1, RONDO_MAX_GROUP_CALLS, error);
    case PROTO:
        choice = rondo_name_parse(rondo_proto_names, "protocol", value, error);
        question->proto = choice < 0 ? question->proto : (RondoProto)choice;
        break;
    case DTYPE:
        choice = rondo_type_parse(value, error);
        question->call.type = choice < 0 ? question->call.type : (RondoType)choice;
        break;
    case OP:
        choice = rondo_name_parse(rondo_op_names, "operator", value, error);
        question->call.op = choice < 0 ? question->call.op : (RondoOp)choice;
        break;
    case ENGINE:
        choice = rondo_name_parse(rondo_engine_names, "engine", value, error);
        question->engine = choice < 0 ? question->engine : (RondoEngine)choice;
        break;
    default:
        break;
    }
    return choice >= 0;
}

gboolean rondo_question_fits(const RondoQuestion *question, const RondoCluster *cluster,
                             GError **error)
{
    return rondo_question_fits_ranks(question, rondo_cluster_ranks(cluster), error);
}

gboolean rondo_question_fits_ranks(const RondoQuestion *question, int ranks, GError **error)
{
    if (question->call.root >= ranks)
        return rondo_refuse(error, NULL, "root %d is not one of ranks 0 to %d", question->call.root,
                            ranks - 1);
    for (guint i = 0; question->schedules != NULL && i < question->schedules->len; i++) {
        const RondoMsccl *user = question->schedules->pdata[i];
        RondoCollective collective = user->schedule->collective;
        if (user->schedule->ranks != ranks)
            return rondo_refuse(error, user->file,
                                "the schedule is for %d ranks, and the job has %d; use --ranks %d",
                                user->schedule->ranks, ranks, user->schedule->ranks);
        if (collective != question->call.collective && collective != RONDO_CUSTOM)
            return rondo_refuse(error, user->file, "the schedule is for %s, not %s",
                                rondo_collective_names[collective],
                                rondo_collective_names[question->call.collective]);
    }
    return TRUE;
}

GArray *rondo_question_methods(const RondoQuestion *question)
{
    GArray *methods = g_array_new(FALSE, FALSE, sizeof(RondoMethod));
    guint schedules = question->schedules != NULL ? question->schedules->len : 0;
    RondoMethod method = { { RONDO_ALGO_AUTO, question->proto, question->channels }, NULL };
    for (int i = 0; i < MAX(question->algo_count, schedules == 0); i++) {
        method.forced.algo = question->algo_count > 0 ? question->algos[i] : RONDO_ALGO_AUTO;
        g_array_append_val(methods, method);
    }
    for (guint i = 0; i < schedules; i++) {
        method.forced.algo = RONDO_ALGO_AUTO;
        method.user = question->schedules->pdata[i];
        g_array_append_val(methods, method);
    }
    return methods;
}

RondoCall rondo_question_call(const RondoQuestion *question, const RondoMethod *method, int ranks,
                              gint64 bytes, gboolean as_nccl_tests)
{
    RondoCall call = question->call;
    if (method->user != NULL) {
        call.collective = method->user->schedule->collective;
        call.root = method->user->schedule->root;
    }
    if (!rondo_collective_has_root(call.collective))
        call.root = 0;
    rondo_call_set_bytes(&call, ranks, bytes, as_nccl_tests);
    return call;
}
