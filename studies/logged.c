#include "studies/logged.h"

#include <string.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

/* An NVL72 rack. */
#define RACK_NODES 18

typedef struct {
    const RondoRun *run;
    const RondoSettings *said; /* the user's, with their preset or file laid under */
    RondoSettings *settings;
    RondoNotes *notes;
    const RondoGpuModel *gpu; /* NULL if nobody names it */
} Logged;

const RondoGpuModel *rondo_logged_gpu(const char *name)
{
    /* The first row wins whose words are all in the name. */
    static const struct {
        const char *words[3], *model;
    } models[] = {
        { { "v100", "pcie" }, "v100-pcie" },
        { { "v100s" }, "v100-pcie" },
        { { "v100" }, "v100-sxm" },
        { { "a100", "pcie" }, "a100-pcie" },
        { { "a800", "pcie" }, "a100-pcie" },
        { { "a100" }, "a100-sxm" },
        { { "a800" }, "a800-sxm" },
        { { "h100", "pcie" }, "h100-pcie" },
        { { "h100", "nvl" }, "h100-pcie" },
        { { "h200", "nvl" }, "h100-pcie" },
        { { "h800", "pcie" }, "h100-pcie" },
        { { "h100" }, "h100-sxm" },
        { { "h200" }, "h200-sxm" },
        { { "h800" }, "h800-sxm" },
        { { "rtx", "pro", "6000" }, "rtxpro6000" },
        { { "3090" }, "rtx3090" },
        { { "4090" }, "rtx4090" },
        { { "5090" }, "rtx5090" },
        { { "l40" }, "l40s" },
    };
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_auto(GStrv) words = rondo_text_words(lower, " -_");
    for (gsize i = 0; i < G_N_ELEMENTS(models); i++) {
        gboolean all = TRUE;
        for (int w = 0; w < 3 && models[i].words[w] != NULL; w++)
            all &= g_strv_contains((const char *const *)words, models[i].words[w]);
        if (all)
            return rondo_gpu_model(rondo_name_find(rondo_gpu_names(), models[i].model));
    }
    for (char **word = words; *word != NULL; word++) {
        int index = rondo_name_find(rondo_gpu_names(), *word);
        if (index >= 0)
            return rondo_gpu_model(index);
    }
    return NULL;
}

gboolean rondo_logged_is_described(const RondoRun *run)
{
    /* A CSV's keys come from one cell of the run's first line, and no log prints a node's keys. */
    gboolean one_cell = run->facts->len > 0 || run->ranks == 0;
    for (guint i = 0; i < run->facts->len; i++) {
        const RondoFact *fact = run->facts->pdata[i];
        if (g_str_has_prefix(fact->key, "node.") || g_str_has_prefix(fact->key, "nic.") ||
            g_str_has_prefix(fact->key, "fabric."))
            return TRUE;
        one_cell &= fact->line == run->line && !g_str_has_prefix(fact->key, "log.") &&
                    g_ascii_strncasecmp(fact->quote, fact->key, strlen(fact->key)) == 0;
    }
    return one_cell;
}

gboolean rondo_logged_is_symptom(const RondoRun *run, const RondoFact *fact)
{
    static const char *const switches[][2] = {
        { "NCCL_IB_DISABLE", "1" },    { "NCCL_NET", "Socket" },        { "NCCL_P2P_DISABLE", "1" },
        { "NCCL_P2P_LEVEL", "LOC" },   { "NCCL_P2P_LEVEL", "0" },       { "NCCL_SHM_DISABLE", "1" },
        { "NCCL_NET_GDR_LEVEL", "0" }, { "NCCL_NET_GDR_LEVEL", "LOC" }, { "NCCL_NVLS_ENABLE", "0" },
    };
    static const char *const caps[][2] = { { "NCCL_MAX_NCHANNELS", "NCCL_MIN_NCHANNELS" },
                                           { "NCCL_MAX_NRINGS", "NCCL_MIN_NRINGS" },
                                           { "NCCL_MAX_CTAS", "NCCL_MIN_CTAS" } };
    if (rondo_logged_is_described(run))
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(switches); i++)
        if (strcmp(fact->key, switches[i][0]) == 0 &&
            g_ascii_strcasecmp(fact->value, switches[i][1]) == 0)
            return TRUE;
    for (gsize i = 0; i < G_N_ELEMENTS(caps); i++)
        if (strcmp(fact->key, caps[i][0]) == 0) /* a count that is pinned is an experiment */
            return rondo_run_fact(run, caps[i][1], fact->value) == NULL;
    return FALSE;
}

static char *place_of(const RondoRun *run, const RondoFact *fact)
{
    gint64 line = fact != NULL && fact->line > 0 ? fact->line : run->line;
    return g_strdup_printf("%s:%lld", run->file, (long long)line);
}

static gboolean take(Logged *l, const char *key, const char *value, const RondoFact *fact,
                     GError **error)
{
    g_autofree char *where = place_of(l->run, fact);
    return rondo_settings_put(l->settings, key, value, where, RONDO_FROM_LOG, error);
}

static const RondoSetting *said(const Logged *l, const char *key)
{
    return rondo_settings_get(l->said, key);
}

static gboolean user_has_node(const Logged *l)
{
    return said(l, "node.preset") != NULL || said(l, "node.file") != NULL;
}

static void guess(Logged *l, const char *key, const char *value, const char *reason)
{
    if (said(l, key) == NULL)
        rondo_settings_settle(l->settings, key, value, reason, l->notes);
}

static int number_in(const RondoFact *fact)
{
    gint64 number = 0;
    return fact != NULL && rondo_parse_int(fact->value, 1, RONDO_MAX_RANKS, &number, NULL)
               ? (int)number
               : 0;
}

static void take_gpu(Logged *l)
{
    const RondoFact *name = rondo_run_fact(l->run, "log.gpu", NULL);
    const RondoSetting *own = said(l, "node.gpu");
    const RondoGpuModel *printed = name != NULL ? rondo_logged_gpu(name->value) : NULL;
    l->gpu = own != NULL && (printed == NULL || own->strength > RONDO_FROM_LOG)
                 ? rondo_gpu_model((int)own->number)
                 : printed;
    if (printed != NULL)
        take(l, "node.gpu", printed->name, name, NULL);
    if (printed != NULL && own != NULL && strcmp(own->value, printed->name) != 0)
        rondo_warn(l->notes, "%s ran on %s, and node.gpu = %s (%s); the prediction is for %s",
                   l->run->name, name->value, own->value, own->where, l->gpu->name);
    if (name != NULL && l->gpu == NULL && !rondo_run_is_own(l->run))
        rondo_warn(l->notes,
                   "Rondo has no model of the %s; set node.gpu to the nearest that "
                   "`rondo topo list` shows",
                   name->value);
    if (l->gpu == NULL && !user_has_node(l))
        guess(l, "node.gpu", "h100-sxm", "the log names no GPU that Rondo knows");
}

static int total_ranks(const RondoRun *run)
{
    return (int)MIN((gint64)run->ranks * run->groups, RONDO_MAX_RANKS + 1);
}

/* Returns: the GPUs that the job used in each node, or 0 if nothing says. */
static int gpus_per_node(const Logged *l, int total)
{
    int printed = number_in(rondo_run_fact(l->run, "job.gpus_per_node", NULL));
    const RondoSetting *nodes = said(l, "fabric.nodes");
    if (printed > 0 || total == 0)
        return printed;
    if (l->run->nodes > 0)
        return (int)rondo_div_up(total, l->run->nodes);
    gboolean spread = nodes != NULL && nodes->strength == RONDO_FROM_SET &&
                      total % (int)nodes->number == 0 && said(l, "job.gpus_per_node") == NULL;
    return spread ? total / (int)nodes->number : 0;
}

/* A run cannot be held against a job of another size. A file may describe the whole cluster, of
 * which the run used a part; the command line has no such excuse. */
static gboolean agree(Logged *l, const char *key, int value, GError **error)
{
    const RondoSetting *own = said(l, key);
    if (value == 0 || own == NULL || own->strength < RONDO_FROM_LOG || own->number == value)
        return TRUE;
    if (own->strength == RONDO_FROM_SET)
        return rondo_refuse(error, own->where,
                            "%s = %s contradicts %s, which ran %d ranks and has %s = %d", key,
                            own->value, l->run->name, total_ranks(l->run), key, value);
    rondo_warn(l->notes, "%s: %s = %s does not hold for %s; its own %d is used", own->where, key,
               own->value, l->run->name, value);
    return rondo_settings_put(l->settings, key, rondo_format_real(value).text, l->run->name,
                              RONDO_FROM_SET, error);
}

static gboolean take_size(Logged *l, GError **error)
{
    int total = total_ranks(l->run);
    int each = gpus_per_node(l, total);
    int usual = l->gpu != NULL ? l->gpu->gpus : 8;
    const RondoSetting *used = said(l, "job.gpus_per_node");
    const RondoSetting *seats = used != NULL ? used : said(l, "node.gpus");
    if (!agree(l, "job.ranks", total, error) || !agree(l, "job.gpus_per_node", each, error))
        return FALSE;
    if (each == 0 && total > 0 && said(l, "job.gpus") == NULL && said(l, "node.file") == NULL) {
        each = MIN(total, seats != NULL ? (int)seats->number : usual);
        guess(l, "job.gpus_per_node", rondo_format_real(each).text,
              "the log does not list its ranks");
    } else if (each > 0 && !take(l, "job.gpus_per_node", rondo_format_real(each).text,
                                 rondo_run_fact(l->run, "job.gpus_per_node", NULL), error)) {
        return FALSE;
    }
    /* A baseboard keeps its GPUs whatever the job uses; a server takes any number of cards. */
    gboolean cards = l->gpu != NULL && l->gpu->interconnect >= RONDO_NVLINK_BRIDGE;
    if (each > 0 && !user_has_node(l) && (cards || each > usual))
        guess(l, "node.gpus", rondo_format_real(each).text, NULL);

    int nodes = total > 0 && each > 0 ? (int)rondo_div_up(total, each) : l->run->nodes;
    if (l->run->nodes > 0 && nodes != l->run->nodes)
        rondo_warn(l->notes,
                   "%s spreads its ranks unevenly over %d nodes; the prediction packs "
                   "them into %d",
                   l->run->name, l->run->nodes, nodes);
    if (total == 0 && nodes == 0 && said(l, "job.ranks") == NULL && said(l, "fabric.nodes") == NULL)
        guess(l, "fabric.nodes", "1", "the log does not give its rank count");
    return agree(l, "fabric.nodes", nodes, error) &&
           (total == 0 || take(l, "job.ranks", rondo_format_real(total).text, NULL, error)) &&
           (nodes == 0 || take(l, "fabric.nodes", rondo_format_real(nodes).text, NULL, error));
}

static int number_of(const Logged *l, const char *key)
{
    const RondoSetting *setting = rondo_settings_get(l->settings, key);
    return setting != NULL ? (int)setting->number : 0;
}

static void take_domain(Logged *l)
{
    int nodes = number_of(l, "fabric.nodes");
    const RondoFact *enabled = rondo_run_fact(l->run, "log.mnnvl", "1");
    gboolean racked =
        l->gpu != NULL && l->gpu->c2c_gbs > 0 && l->gpu->interconnect == RONDO_NVSWITCH;
    gboolean seen = enabled != NULL || rondo_run_fact(l->run, "log.transport", "P2P/MNNVL") != NULL;
    if (nodes < 2 || !(seen || racked))
        return;
    if (!seen && rondo_run_fact(l->run, "log.mnnvl", "0") != NULL) {
        if (said(l, "fabric.nvlink_domain") == NULL)
            take(l, "fabric.nvlink_domain", "1", rondo_run_fact(l->run, "log.mnnvl", "0"), NULL);
        return;
    }
    gint64 racks = rondo_div_up(nodes, RACK_NODES);
    guess(l, "fabric.nvlink_domain", rondo_format_real((double)rondo_div_up(nodes, racks)).text,
          "the job fills as few NVLink racks as it can, evenly");
}

/* AWS's instances: 400G in all up to the A100, and 3,200G from the H100 on. */
static void guess_efa(Logged *l, int listed)
{
    int sm = l->gpu != NULL ? l->gpu->sm : 90;
    int count = listed > 0 ? listed : sm >= 100 ? 8 : sm >= 90 ? 32 : sm == 80 ? 4 : 1;
    RondoText gbps = rondo_format_real(sm >= 90 ? CLAMP(3200 / count, 100, 400) : 100);
    guess(l, "nic.count", rondo_format_real(count).text, "usual for EFA");
    guess(l, "nic.gbps", gbps.text, "usual for EFA");
    const RondoSetting *kind = said(l, "nic.kind");
    if (kind != NULL && kind->strength == RONDO_FROM_PRESET && kind->number != RONDO_EFA) {
        take(l, "nic.count", rondo_format_real(count).text, NULL, NULL);
        take(l, "nic.gbps", gbps.text, NULL, NULL);
    }
}

static void take_nics(Logged *l)
{
    const RondoFact *kind = NULL;
    for (int i = RONDO_INFINIBAND; i < RONDO_SOCKETS && kind == NULL; i++)
        kind = rondo_run_fact(l->run, "log.nic", rondo_nic_kind_names[i]);
    if (kind == NULL || said(l, "node.file") != NULL)
        return;
    take(l, "nic.kind", kind->value, kind, NULL);
    const RondoFact *ports = rondo_run_fact(l->run, "log.nics", NULL);
    int listed = rondo_run_fact(l->run, "log.network", "Socket") != NULL
                     ? 0
                     : MIN(number_in(ports), RONDO_MAX_NODE_NICS);
    int gpus = number_of(l, "job.gpus_per_node");
    if (number_of(l, "node.gpus") == 0 && l->gpu != NULL)
        gpus = MAX(gpus, l->gpu->gpus);
    /* Ports beyond a whole number for each GPU serve storage. Fewer than the user's machine has are
     * a symptom. */
    if (gpus > 0 && listed > gpus)
        listed -= listed % gpus;
    if (listed > 0 && said(l, "nic.count") == NULL)
        take(l, "nic.count", rondo_format_real(listed).text, ports, NULL);
    if (strcmp(kind->value, "efa") == 0)
        guess_efa(l, listed);
    if (strcmp(kind->value, "slingshot") == 0) {
        guess(l, "nic.gbps", "200", "usual for Slingshot");
        guess(l, "NCCL_NET_GDR_LEVEL", "PHB", "usual for Slingshot");
    }
}

static void take_variable(Logged *l, const RondoFact *fact, GString *ignored)
{
    /* The first two name devices, which only a file of the node has; the others change no time. */
    static const char *const idle[] = { "NCCL_IB_HCA",    "NCCL_SOCKET_",    "NCCL_DEBUG",
                                        "NCCL_TOPO_DUMP", "NCCL_GRAPH_DUMP", "NCCL_VERSION",
                                        "NCCL_TESTS_" };
    for (gsize i = said(l, "node.file") != NULL; i < G_N_ELEMENTS(idle); i++)
        if (g_str_has_prefix(fact->key, idle[i]))
            return;
    if (rondo_logged_is_symptom(l->run, fact)) {
        if (said(l, fact->key) == NULL)
            rondo_assume(l->notes, "the log's %s=%s was not meant; --set it if it was", fact->key,
                         fact->value);
        return;
    }
    RondoNcclEnv env;
    const RondoFact *version = rondo_run_fact(l->run, "nccl.version", NULL);
    gboolean old = version != NULL && g_str_has_prefix(version->value, "2.") &&
                   g_ascii_strtoll(version->value + 2, NULL, 10) < 24;
    rondo_nccl_env_init(&env, old ? 22300 : 22800);
    if (!g_strv_contains(rondo_nccl_variables(), fact->key) ||
        !rondo_nccl_env_set(&env, fact->key, fact->value, NULL))
        g_string_append_printf(ignored, " %.60s=%.40s", fact->key, fact->value);
    else
        take(l, fact->key, fact->value, fact, NULL);
}

static void take_software(Logged *l)
{
    static const char *const keys[] = { "nccl.version", "job.launch", "job.split" };
    g_autoptr(GString) ignored = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        const RondoFact *fact = rondo_run_fact(l->run, keys[i], NULL);
        if (fact != NULL)
            take(l, fact->key, fact->value, fact, NULL);
    }
    if (l->run->groups > 1 && rondo_run_fact(l->run, "job.split", NULL) == NULL) {
        g_autofree char *split = g_strdup_printf("mod%d", l->run->groups);
        guess(l, "job.split", split, "the log has that many groups");
    }
    if (rondo_run_fact(l->run, "nccl.version", NULL) == NULL)
        guess(l, "nccl.version", "2.28", "the log does not say");
    for (guint i = 0; i < l->run->facts->len; i++) {
        const RondoFact *fact = l->run->facts->pdata[i];
        if (g_str_has_prefix(fact->key, "NCCL_") && rondo_run_fact(l->run, fact->key, NULL) == fact)
            take_variable(l, fact, ignored);
    }
    if (ignored->len > 0)
        rondo_warn(l->notes, "the prediction leaves out these variables of the log:%s",
                   ignored->str);
}

static gboolean take_description(Logged *l, GError **error)
{
    for (guint i = 0; i < l->run->facts->len; i++) {
        const RondoFact *fact = l->run->facts->pdata[i];
        if (!g_str_has_prefix(fact->key, "log.") && !take(l, fact->key, fact->value, fact, error))
            return FALSE;
    }
    int total = total_ranks(l->run);
    if (!agree(l, "job.ranks", total, error) || !agree(l, "fabric.nodes", l->run->nodes, error))
        return FALSE;
    if (rondo_run_fact(l->run, "job.ranks", NULL) != NULL ||
        rondo_run_fact(l->run, "fabric.nodes", NULL) != NULL || total + l->run->nodes == 0)
        return TRUE;
    /* The size is in columns of its own, and the keys are part of what was said. */
    g_autoptr(RondoSettings) all = rondo_settings_expand(l->settings, error);
    const RondoSetting *gpu = all != NULL ? rondo_settings_get(all, "node.gpu") : NULL;
    Logged sized = { l->run, all, l->settings, l->notes,
                     gpu != NULL ? rondo_gpu_model((int)gpu->number) : NULL };
    return all != NULL && take_size(&sized, error);
}

RondoSettings *rondo_logged_settings(const RondoRun *run, const RondoSettings *user,
                                     RondoNotes *notes, GError **error)
{
    if (run->collective == RONDO_UNNAMED_COLLECTIVE && run->rows->len > 0) {
        (void)rondo_refuse(error, run->name,
                           "the log does not name its collective; give "
                           "--collective, such as --collective allreduce");
        return NULL;
    }
    g_autoptr(RondoSettings) expanded = rondo_settings_expand(user, error);
    if (expanded == NULL)
        return NULL;
    g_autoptr(RondoSettings) settings = rondo_settings_copy(user);
    Logged l = { run, expanded, settings, notes, NULL };
    if (rondo_logged_is_described(run))
        return take_description(&l, error) ? g_steal_pointer(&settings) : NULL;
    take_gpu(&l);
    if (!take_size(&l, error))
        return NULL;
    take_software(&l);
    take_domain(&l);
    take_nics(&l);
    return g_steal_pointer(&settings);
}

RondoQuestion rondo_logged_question(const RondoRun *run)
{
    RondoQuestion question = rondo_question_default();
    question.call = (RondoCall){ run->collective,
                                 run->type,
                                 run->op,
                                 MAX(run->root, 0),
                                 CLAMP(run->grouped, 1, RONDO_MAX_GROUP_CALLS),
                                 0 };
    return question;
}
