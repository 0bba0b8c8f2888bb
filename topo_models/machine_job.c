/* The [fabric], [job], [slow] and [late] keys: how many hosts, and what runs on them. */
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "topo_models/machine.h"

static double settle(RondoMachine *machine, const char *key, double otherwise)
{
    return rondo_settings_settle(machine->settings, key, rondo_format_real(otherwise).text, NULL,
                                 NULL)
        ->number;
}

/* "0,2,4,6" or "0-3" */
static gboolean parse_gpu_list(RondoMachine *machine, const RondoSetting *list, GError **error)
{
    g_auto(GStrv) words = rondo_text_words(list->value, ", ");
    guint64 seen = 0;
    for (char **word = words; *word != NULL; word++) {
        g_auto(GStrv) ends = g_strsplit(*word, "-", 2);
        gint64 first = 0;
        gint64 last = 0;
        if (!rondo_parse_int(ends[0], 0, machine->node->gpus - 1, &first, error) ||
            !rondo_parse_int(ends[1] ? ends[1] : ends[0], first, machine->node->gpus - 1, &last,
                             error)) {
            g_prefix_error(error, "%s: job.gpus: ", list->where);
            return FALSE;
        }
        for (gint64 gpu = first; gpu <= last; gpu++) {
            if (seen & (1ULL << gpu))
                return rondo_refuse(error, list->where, "job.gpus lists GPU %d twice", (int)gpu);
            seen |= 1ULL << gpu;
            machine->gpu_of[machine->ranks_per_host++] = (int)gpu;
        }
    }
    return seen != 0 || rondo_refuse(error, list->where, "job.gpus lists no GPU");
}

static gboolean resolve_gpus(RondoMachine *machine, GError **error)
{
    RondoSettings *settings = machine->settings;
    const RondoSetting *list = rondo_settings_get(settings, "job.gpus");
    const RondoSetting *count = rondo_settings_get(settings, "job.gpus_per_node");
    if (list != NULL && !parse_gpu_list(machine, list, error))
        return FALSE;
    if (count != NULL && count->number != machine->ranks_per_host &&
        !rondo_settings_either(settings, "job.gpus_per_node", "job.gpus", error))
        return FALSE;
    if (rondo_settings_get(settings, "job.gpus") != NULL)
        return TRUE;
    machine->ranks_per_host = (int)settle(machine, "job.gpus_per_node", machine->node->gpus);
    if (count != NULL && machine->ranks_per_host > machine->node->gpus)
        return rondo_refuse(error, count->where, "job.gpus_per_node = %d, but a node has %d GPUs",
                            machine->ranks_per_host, machine->node->gpus);
    for (int i = 0; i < machine->ranks_per_host; i++)
        machine->gpu_of[i] = i;
    return TRUE;
}

static gboolean resolve_size(RondoMachine *machine, GError **error)
{
    RondoSettings *settings = machine->settings;
    const RondoSetting *ranks = rondo_settings_get(settings, "job.ranks");
    const RondoSetting *nodes = rondo_settings_get(settings, "fabric.nodes");
    int needed = ranks ? (int)rondo_div_up((gint64)ranks->number, machine->ranks_per_host) : 1;
    if (ranks != NULL && nodes != NULL && nodes->number != needed) {
        if (ranks->strength == nodes->strength)
            return rondo_refuse(error, ranks->where,
                                "%s ranks at %d a node take %d nodes, not %s (%s); "
                                "job.gpus_per_node spreads them",
                                ranks->value, machine->ranks_per_host, needed, nodes->value,
                                nodes->where);
        rondo_settings_either(settings, "fabric.nodes", "job.ranks", NULL);
        ranks = rondo_settings_get(settings, "job.ranks");
    }
    machine->hosts = (int)settle(machine, "fabric.nodes", needed);
    nodes = rondo_settings_get(settings, "fabric.nodes");
    gint64 total = ranks ? (gint64)ranks->number : (gint64)machine->hosts * machine->ranks_per_host;
    if (total > RONDO_MAX_RANKS)
        return rondo_refuse(error, nodes->where, "%d nodes hold %lld ranks, over the limit of %d",
                            machine->hosts, (long long)total, RONDO_MAX_RANKS);
    machine->ranks = (int)total;
    return TRUE;
}

static gboolean resolve_domain(RondoMachine *machine, RondoNotes *notes, GError **error)
{
    machine->domain_hosts = MIN((int)settle(machine, "fabric.nvlink_domain", 1), machine->hosts);
    const char *where = rondo_settings_get(machine->settings, "fabric.nvlink_domain")->where;
    const RondoNode *node = machine->node;
    if (machine->domain_hosts > 1 &&
        rondo_node_at(node, rondo_node_find(node, RONDO_DEVICE_GPU, 0))->switch_nvlinks == 0) {
        rondo_warn(notes,
                   "%s: fabric.nvlink_domain has no effect without node.interconnect = nvswitch",
                   where);
        machine->domain_hosts = 1;
    }
    if (machine->nccl.mnnvl_enable == 0)
        machine->domain_hosts = 1;
    if (machine->domain_hosts * machine->ranks_per_host > RONDO_MAX_DOMAIN_GPUS)
        return rondo_refuse(error, where, "an NVLink domain of %d GPUs is over the limit of %d",
                            machine->domain_hosts * machine->ranks_per_host, RONDO_MAX_DOMAIN_GPUS);
    /* Paths join every two of them. */
    int ends = machine->domain_hosts * (rondo_node_count(node, RONDO_DEVICE_PORT) +
                                        rondo_node_count(node, RONDO_DEVICE_CPU));
    if (ends > RONDO_MAX_DOMAIN_ENDS)
        return rondo_refuse(error, where,
                            "an NVLink domain with %d NICs and CPUs is over the limit of %d", ends,
                            RONDO_MAX_DOMAIN_ENDS);
    if (machine->hosts > machine->domain_hosts && rondo_node_nics(node) == 0)
        return rondo_refuse(error, rondo_settings_get(machine->settings, "fabric.nodes")->where,
                            "%d nodes need a network, and the node has no NIC; set nic.count (and "
                            "nic.gbps, nic.kind)",
                            machine->hosts);
    return TRUE;
}

static void warn_of_idle_keys(const RondoMachine *machine, RondoNotes *notes)
{
    static const char flat[] =
        "the fabric is modelled as non-blocking, so a thinner one may be slower "
        "than this; lower nic.gbps to bound it";
    static const char groups[] =
        "it lays out a workload's groups; job.split runs groups side by side";
    static const struct {
        const char *key, *harmless, *reason;
    } idle[] = { { "fabric.kind", "flat", flat },
                 { "fabric.file", "", flat },
                 { "fabric.levels", "2", flat },
                 { "fabric.nodes_per_leaf", "32", flat },
                 { "fabric.oversubscription", "1", flat },
                 { "fabric.routing", "adaptive", flat },
                 { "fabric.seed", "", flat },
                 { "fabric.sites", "1", flat },
                 { "fabric.site_gbps", "", flat },
                 { "fabric.site_latency_us", "", flat },
                 { "job.placement", "packed", flat },
                 { "job.tp", "1", groups },
                 { "job.pp", "1", groups },
                 { "job.ep", "1", groups } };
    for (gsize i = 0; i < G_N_ELEMENTS(idle); i++) {
        const RondoSetting *setting = rondo_settings_get(machine->settings, idle[i].key);
        if (setting != NULL && g_ascii_strcasecmp(setting->value, idle[i].harmless) != 0)
            rondo_warn(notes, "%s: %s has no effect: %s", setting->where, setting->key,
                       idle[i].reason);
    }
}

/* As NCCL_TESTS_SPLIT: "mod8", "DIV 8", "&0x7". */
static gboolean resolve_split(RondoMachine *machine, GError **error)
{
    static const char *const words[] = { "and", "or", "mod", "div", "&", "|", "%", "/" };
    const RondoSetting *split =
        rondo_settings_settle(machine->settings, "job.split", "none", NULL, NULL);
    if (g_ascii_strcasecmp(split->value, "none") == 0)
        return TRUE;
    for (gsize i = 0; i < G_N_ELEMENTS(words); i++) {
        if (g_ascii_strncasecmp(split->value, words[i], strlen(words[i])) != 0)
            continue;
        const char *text = split->value + strlen(words[i]);
        text += strspn(text, " ");
        gboolean hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
        gint64 operand = 0;
        machine->split_operator = words[4 + i % 4][0];
        if (g_ascii_string_to_signed(hex ? text + 2 : text, hex ? 16 : 10, i % 4 >= 2,
                                     RONDO_MAX_RANKS, &operand, NULL)) {
            machine->split_operand = (int)operand;
            return TRUE;
        }
    }
    return rondo_refuse(error, split->where,
                        "job.split: \"%.40s\" is not none, or mod, div, and or or "
                        "with a number, such as mod8",
                        split->value);
}

/* Reads @word and a number off the front of @text. */
static gboolean take_numbered(const char **text, const char *word, int *number)
{
    if (!g_str_has_prefix(*text, word) || !g_ascii_isdigit((*text)[strlen(word)]))
        return FALSE;
    char *end = NULL;
    guint64 value = g_ascii_strtoull(*text + strlen(word), &end, 10);
    *number = (int)MIN(value, G_MAXINT);
    *text = end;
    return TRUE;
}

static gboolean take_way(const char *text, RondoSlowWay *way)
{
    *way = !strcmp(text, "/send")      ? RONDO_SENDING
           : !strcmp(text, "/receive") ? RONDO_RECEIVING
                                       : RONDO_BOTH_WAYS;
    return *way != RONDO_BOTH_WAYS || *text == '\0';
}

/* Returns: the first of the ports that are one cable with @port, by which routes know them all. */
static int first_of_cable(const RondoNode *node, int port)
{
    for (int i = 0; i < port; i++) {
        const RondoDevice *other = rondo_node_at(node, i);
        if (other->kind == RONDO_DEVICE_PORT && other->guid == rondo_node_at(node, port)->guid &&
            other->port == rondo_node_at(node, port)->port)
            return i;
    }
    return port;
}

static gboolean find_slow_device(const RondoMachine *machine, const char *rest, RondoSlowLink *slow,
                                 GError **error)
{
    const RondoNode *node = machine->node;
    const RondoSetting *setting = slow->setting;
    int number = 0;
    if (take_numbered(&rest, "/nic", &number) && take_way(rest, &slow->way)) {
        int any = rondo_node_find(node, RONDO_DEVICE_PORT, 0);
        int fused = any >= 0 ? rondo_node_at(node, any)->fused : 1;
        slow->kind = RONDO_SLOW_NIC;
        slow->device =
            first_of_cable(node, rondo_node_find(node, RONDO_DEVICE_PORT, number / fused));
        if (slow->device < 0)
            slow->device = rondo_node_find(node, RONDO_DEVICE_UNUSED_PORT, number / fused);
    } else if (take_numbered(&rest, "/gpu", &number) &&
               (!strcmp(rest, "/nvlink") || !strcmp(rest, "/pcie"))) {
        slow->kind = strcmp(rest, "/pcie") == 0 ? RONDO_SLOW_PCIE : RONDO_SLOW_NVLINK;
        slow->device = rondo_node_find(node, RONDO_DEVICE_GPU, number);
    } else {
        return rondo_refuse(error, setting->where,
                            "%.60s is not a link such as node3/nic2, node3/nic2/send, "
                            "node3/gpu1/nvlink or node3/gpu1/pcie",
                            setting->key);
    }
    if (slow->host >= machine->hosts)
        return rondo_refuse(error, setting->where, "%s: the nodes are numbered 0 to %d",
                            setting->key, machine->hosts - 1);
    if (slow->device < 0)
        return rondo_refuse(error, setting->where,
                            "%s: the job has no such device; `rondo topo show` "
                            "lists them",
                            setting->key);
    return TRUE;
}

/* Returns: why no traffic can cross the link, or NULL. */
static const char *why_unused(const RondoMachine *machine, const RondoSlowLink *slow)
{
    if (slow->kind == RONDO_SLOW_NIC) /* for a port in use, that depends on the groups */
        return rondo_node_at(machine->node, slow->device)->kind == RONDO_DEVICE_UNUSED_PORT
                   ? "NCCL leaves that NIC out; see NCCL_IB_HCA"
                   : NULL;
    const RondoDevice *gpu = rondo_node_at(machine->node, slow->device);
    int seats = MIN(machine->ranks_per_host, machine->ranks - slow->host * machine->ranks_per_host);
    gboolean used = FALSE;
    for (int i = 0; i < seats; i++)
        used |= machine->gpu_of[i] == gpu->number;
    if (!used)
        return "the job does not use that GPU; see job.gpus";
    int links = gpu->switch_nvlinks + gpu->cpu_nvlinks;
    for (int peer = 0; peer < machine->node->gpus; peer++)
        links +=
            machine->node->nvlinks[gpu->number][peer] + machine->node->nvlinks[peer][gpu->number];
    return slow->kind == RONDO_SLOW_NVLINK && links == 0
               ? "that GPU has no NVLink; slow its pcie instead"
               : NULL;
}

static int by_host(const void *a, const void *b)
{
    return ((const RondoSlowLink *)a)->host - ((const RondoSlowLink *)b)->host;
}

static gboolean resolve_faults(RondoMachine *machine, RondoNotes *notes, GError **error)
{
    g_autoptr(GPtrArray) links = rondo_settings_list(machine->settings, "slow.");
    for (guint i = 0; i < links->len; i++) {
        const RondoSetting *setting = links->pdata[i];
        RondoSlowLink slow = { .share = setting->number, .setting = setting };
        const char *rest = setting->key + strlen("slow.");
        if (g_str_has_prefix(rest, "leaf")) {
            rondo_warn(notes,
                       "%s: %s has no effect: a non-blocking fabric has no uplinks; slow the "
                       "nodes' NICs instead",
                       setting->where, setting->key);
            continue;
        }
        if (!find_slow_device(machine, take_numbered(&rest, "node", &slow.host) ? rest : "", &slow,
                              error))
            return FALSE;
        if (slow.share > 0 && slow.share < 1e-9)
            return rondo_refuse(error, setting->where, "%s: the least share above 0 is 1e-9",
                                setting->key);
        const char *unused = why_unused(machine, &slow);
        if (unused != NULL)
            rondo_warn(notes, "%s: %s has no effect: %s", setting->where, setting->key, unused);
        if (slow.share < 1)
            g_array_append_val(machine->slow, slow);
    }
    g_array_sort(machine->slow, by_host);

    g_autoptr(GPtrArray) ranks = rondo_settings_list(machine->settings, "late.");
    for (guint i = 0; i < ranks->len; i++) {
        const RondoSetting *setting = ranks->pdata[i];
        RondoLateRank late = { .us = setting->number };
        const char *rest = setting->key + strlen("late.");
        if (!take_numbered(&rest, "rank", &late.rank) || *rest != '\0' ||
            late.rank >= machine->ranks)
            return rondo_refuse(error, setting->where, "%.60s is not one of rank0 to rank%d",
                                setting->key, machine->ranks - 1);
        g_array_append_val(machine->late, late);
    }
    return TRUE;
}

gboolean rondo_machine_resolve_job(RondoMachine *machine, RondoNotes *notes, GError **error)
{
    if (!resolve_gpus(machine, error) || !resolve_size(machine, error) ||
        !resolve_domain(machine, notes, error) || !resolve_split(machine, error))
        return FALSE;
    warn_of_idle_keys(machine, notes);
    machine->switch_latency_us = settle(machine, "fabric.latency_us", 0.6);
    machine->sharp = settle(machine, "fabric.sharp", 0) != 0;
    machine->launch =
        (RondoLaunch)rondo_settings_settle(machine->settings, "job.launch", "process", NULL, NULL)
            ->number;
    return resolve_faults(machine, notes, error);
}
