#include "topo_models/machine.h"

#include <string.h>

#include "base/error.h"
#include "base/units.h"

static gboolean names_a_node(const RondoSettings *settings)
{
    return rondo_settings_get(settings, "node.gpu") != NULL ||
           rondo_settings_get(settings, "node.file") != NULL;
}

/* Whether there is a rank count, and nothing that puts several ranks in a node. */
static gboolean counts_only_ranks(const RondoSettings *settings)
{
    static const char *const keys[] = { "node.gpus", "node.interconnect", "job.gpus_per_node",
                                        "job.gpus" };
    const RondoSetting *ranks = rondo_settings_get(settings, "job.ranks");
    const RondoSetting *nodes = rondo_settings_get(settings, "fabric.nodes");
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++)
        if (rondo_settings_get(settings, keys[i]) != NULL)
            return FALSE;
    return ranks != NULL && (nodes == NULL || nodes->number == ranks->number);
}

static RondoSettings *expand_with_default(const RondoSettings *said, RondoNotes *notes,
                                          GError **error)
{
    g_autoptr(RondoSettings) settings = rondo_settings_expand(said, error);
    if (settings == NULL || names_a_node(settings))
        return g_steal_pointer(&settings);
    if (counts_only_ranks(settings)) {
        g_autoptr(GPtrArray) nic_keys = rondo_settings_list(settings, "nic.");
        rondo_assume(notes, "no machine was given, so each rank is a node of one H100%s",
                     nic_keys->len == 0 ? " and one 400G NIC" : "");
        rondo_settings_put(settings, "node.gpus", "1", "default", RONDO_FROM_PRESET, NULL);
        rondo_settings_put(settings, "nic.count", "1", "default", RONDO_FROM_PRESET, NULL);
        rondo_settings_settle(settings, "node.preset", "dgx-h100", NULL, NULL);
    }
    rondo_settings_settle(settings, "node.preset", "dgx-h100", "no machine was given", notes);
    return rondo_settings_expand(settings, error);
}

/* Without a patch number, the last release of the series is meant. */
static gboolean resolve_version(RondoMachine *machine, RondoNotes *notes, GError **error)
{
    enum { OLDEST = 21800, NEWEST = 23099 };
    const RondoSetting *version =
        rondo_settings_settle(machine->settings, "nccl.version", "2.28", NULL, NULL);
    const char *text = version->value + (g_ascii_tolower(version->value[0]) == 'v');
    g_autofree char *release = g_strndup(text, strcspn(text, "+-"));
    g_auto(GStrv) parts = g_strsplit(release, ".", 3);
    gint64 numbers[3] = { 0, 0, 99 };
    gboolean ok = g_strv_length(parts) >= 2;
    for (int i = 0; ok && i < 3 && parts[i] != NULL; i++)
        ok = rondo_parse_int(parts[i], 0, 99, &numbers[i], NULL);
    if (!ok)
        return rondo_refuse(error, version->where,
                            "nccl.version: \"%.40s\" is not a version such as "
                            "2.28 or 2.27.5",
                            version->value);
    int code = (int)(10000 * numbers[0] + 100 * numbers[1] + numbers[2]);
    if (code < OLDEST || code > NEWEST)
        rondo_warn(notes, "NCCL %s is not known, so the rules of %s are used", version->value,
                   code < OLDEST ? "2.18" : "2.30");
    rondo_nccl_env_init(&machine->nccl, CLAMP(code, OLDEST, NEWEST));
    return TRUE;
}

static gboolean resolve_variables(RondoMachine *machine, RondoNotes *notes, GError **error)
{
    for (const char *const *name = rondo_nccl_variables(); *name != NULL; name++) {
        const RondoSetting *variable = rondo_settings_get(machine->settings, *name);
        if (variable != NULL &&
            !rondo_nccl_env_set(&machine->nccl, *name, variable->value, error)) {
            g_prefix_error(error, "%s: %s: ", variable->where, *name);
            return FALSE;
        }
    }
    g_autoptr(GPtrArray) variables = rondo_settings_list(machine->settings, "NCCL_");
    for (guint i = 0; i < variables->len; i++) {
        const RondoSetting *variable = variables->pdata[i];
        if (i == RONDO_MAX_VARIABLES)
            return rondo_refuse(error, variable->where, "over the limit of %d NCCL variables",
                                RONDO_MAX_VARIABLES);
        if (!g_strv_contains(rondo_nccl_variables(), variable->key))
            rondo_warn(notes,
                       "%s: %.60s is not modelled, and has no effect; the nearest that is: %s",
                       variable->where, variable->key,
                       rondo_name_nearest(rondo_nccl_variables(), variable->key));
    }
    return TRUE;
}

/* Returns: how many ports carry sockets or else RDMA, and pass @filter. With @drop, the rest go. */
static int select_ports(RondoNode *node, gboolean sockets, const RondoSetting *filter,
                        gboolean drop)
{
    int selected = 0;
    for (int i = 0; i < rondo_node_size(node); i++) {
        RondoDevice *port = rondo_node_at(node, i);
        if (port->kind != RONDO_DEVICE_PORT)
            continue;
        if ((port->nic_kind == RONDO_SOCKETS) == sockets &&
            (filter == NULL || rondo_nccl_device_matches(filter->value, port->name, port->port)))
            selected++;
        else if (drop)
            port->kind = RONDO_DEVICE_UNUSED_PORT;
    }
    return selected;
}

/* NCCL uses one network: RDMA if any port offers it, and otherwise sockets. */
static void choose_network(RondoMachine *machine, RondoNotes *notes)
{
    RondoNode *node = machine->node;
    gboolean verbs = machine->nic_kind == RONDO_INFINIBAND || machine->nic_kind == RONDO_ROCE;
    const RondoSetting *hca = rondo_settings_get(machine->settings, "NCCL_IB_HCA");
    const RondoSetting *interfaces = rondo_settings_get(machine->settings, "NCCL_SOCKET_IFNAME");
    if (!verbs && hca != NULL) {
        rondo_warn(notes, "NCCL_IB_HCA has no effect with nic.kind = %s; set nic.count instead",
                   rondo_nic_kind_names[machine->nic_kind]);
        hca = NULL;
    }
    gboolean forbidden =
        machine->nccl.net_is_socket == 1 || (verbs && machine->nccl.ib_disable == 1);
    if (!forbidden && select_ports(node, FALSE, hca, FALSE) > 0) {
        select_ports(node, FALSE, hca, TRUE);
        return;
    }
    if (!forbidden && hca != NULL)
        rondo_warn(notes,
                   "NCCL_IB_HCA = %.60s matches no NIC, so NCCL falls back to sockets; "
                   "`rondo topo show` without it lists the names",
                   hca->value);
    if (select_ports(node, TRUE, NULL, FALSE) == 0) { /* IP over the RDMA NICs */
        for (int i = 0; i < rondo_node_size(node); i++)
            rondo_node_at(node, i)->nic_kind = RONDO_SOCKETS;
    }
    if (interfaces != NULL && select_ports(node, TRUE, interfaces, FALSE) == 0) {
        rondo_warn(notes,
                   "NCCL_SOCKET_IFNAME = %.60s matches no NIC, and is ignored; `rondo topo show` "
                   "lists the names",
                   interfaces->value);
        interfaces = NULL;
    }
    select_ports(node, TRUE, interfaces, TRUE);
    if (machine->nics > 0)
        machine->nic_kind = RONDO_SOCKETS;
}

static void warn_of_odd_pairs(const RondoMachine *machine, RondoNotes *notes)
{
    const RondoNcclEnv *env = &machine->nccl;
    const char *version = rondo_settings_get(machine->settings, "nccl.version")->value;
    if (machine->gpu->sm >= 100 && !rondo_nccl_since(env, 25))
        rondo_warn(notes, "NCCL %s is older than %s, which needs nccl.version 2.25 or later",
                   version, machine->gpu->name);
    if (machine->sharp && machine->nic_kind != RONDO_INFINIBAND &&
        machine->nic_kind != RONDO_SOCKETS && !machine->gpu->ideal)
        rondo_warn(
            notes,
            "fabric.sharp: SHARP is InfiniBand's, so with nic.kind = %s this is only a what-if",
            rondo_nic_kind_names[machine->nic_kind]);
    if (env->threads != RONDO_UNSET || env->ll128_threads != RONDO_UNSET)
        rondo_warn(
            notes,
            "NCCL's thread counts change only how many channels a small message takes; a block's "
            "copy rate is that of the default count");
}

/* What aws-ofi-nccl sets unless the user has. Before the H100 instances, EFA does not write 128
 * bytes in order; the plugins that go with NCCL up to 2.18 still allowed every protocol. */
static void apply_plugin_defaults(RondoMachine *machine, RondoNotes *notes)
{
    static const char *const defaults[][2] = { { "NCCL_PROTO", "Simple" },
                                               { "NCCL_BUFFSIZE", "8388608" },
                                               { "NCCL_P2P_NET_CHUNKSIZE", "524288" },
                                               { "NCCL_NVLSTREE_MAX_CHUNKSIZE", "524288" },
                                               { "NCCL_NVLS_CHUNKSIZE", "524288" } };
    if (machine->nic_kind != RONDO_EFA || machine->hosts <= machine->domain_hosts ||
        !rondo_nccl_since(&machine->nccl, 19))
        return;
    for (gsize i = 0; i < G_N_ELEMENTS(defaults); i++) {
        if ((i == 0) != (machine->gpu->sm < 90) ||
            rondo_settings_get(machine->settings, defaults[i][0]) != NULL)
            continue;
        rondo_settings_settle(machine->settings, defaults[i][0], defaults[i][1],
                              "AWS's plugin sets it", notes);
        rondo_nccl_env_set(&machine->nccl, defaults[i][0], defaults[i][1], NULL);
    }
}

static void speak_of_calibration(const RondoMachine *machine, const RondoCalibration *calibration,
                                 RondoNotes *notes)
{
    gboolean networked = machine->hosts > machine->domain_hosts;
    gboolean fits[RONDO_FAMILY_KINDS] = { FALSE };
    for (int i = 0; i < rondo_constant_count; i++) {
        const RondoConstant *constant = &rondo_constant_table[i];
        g_autofree char *section = g_strjoin(" ", rondo_family_kind_names[constant->kind],
                                             machine->families[constant->kind], NULL);
        fits[constant->kind] |= rondo_calibration_own(calibration, section, constant->key) != NULL;
    }
    rondo_assume(notes, "the constants of %s hold for this machine", calibration->file);
    if (!fits[RONDO_GPU_FAMILY] && !(networked && fits[RONDO_NIC_FAMILY]))
        rondo_warn(notes, "%s has no constants for [gpu %s]%s, so the shipped ones are used",
                   calibration->file, machine->gpu->family,
                   networked ? " or this kind of NIC" : "");
    if (calibration->model != RONDO_MODEL_REVISION)
        rondo_warn(notes,
                   "%s was fitted to another revision of the model; `rondo calibrate` refits it "
                   "from the runs that it holds",
                   calibration->file);
    for (guint i = 0; i < calibration->observations->len; i++) {
        const RondoObservation *run = calibration->observations->pdata[i];
        if (run->doubt == NULL)
            continue;
        rondo_warn(notes, "%s may have absorbed a fault: its run %.80s was slow (%.200s)",
                   calibration->file, run->name, run->doubt);
        break;
    }
}

static void resolve_constants(RondoMachine *machine, RondoNotes *notes)
{
    const RondoCalibration *calibration = machine->settings->calibration;
    const char *x86 = machine->gpu->pcie >= 5 ? "x86-pcie5" : "x86-pcie4";
    const char *host = machine->node->cpu_vendor == RONDO_ARM ? "arm" : x86;
    machine->families[RONDO_GPU_FAMILY] = machine->gpu->family;
    machine->families[RONDO_NIC_FAMILY] = rondo_nic_kind_names[machine->nic_kind];
    machine->families[RONDO_HOST_FAMILY] = machine->gpu->ideal ? "ideal" : host;
    machine->constants = rondo_calibration_constants(calibration, machine->families);
    if (calibration != NULL && calibration->file != NULL)
        speak_of_calibration(machine, calibration, notes);
}

RondoMachine *rondo_machine_new(const RondoSettings *settings, RondoNotes *notes, GError **error)
{
    g_autoptr(RondoMachine) machine = g_new0(RondoMachine, 1);
    machine->slow = g_array_new(FALSE, FALSE, sizeof(RondoSlowLink));
    machine->late = g_array_new(FALSE, FALSE, sizeof(RondoLateRank));
    machine->settings = expand_with_default(settings, notes, error);
    if (machine->settings == NULL || !resolve_version(machine, notes, error) ||
        !resolve_variables(machine, notes, error) ||
        !rondo_machine_resolve_node(machine, notes, error))
        return NULL;
    choose_network(machine, notes);
    if (!rondo_machine_resolve_job(machine, notes, error))
        return NULL;
    warn_of_odd_pairs(machine, notes);
    apply_plugin_defaults(machine, notes);
    resolve_constants(machine, notes);
    return g_steal_pointer(&machine);
}

void rondo_machine_free(RondoMachine *machine)
{
    g_clear_pointer(&machine->settings, rondo_settings_free);
    g_clear_pointer(&machine->node, rondo_node_free);
    g_array_unref(machine->slow);
    g_array_unref(machine->late);
    g_free(machine);
}

static void describe_nics(const RondoMachine *machine, GString *text)
{
    double least = G_MAXDOUBLE;
    double most = 0;
    for (int i = 0; i < rondo_node_size(machine->node); i++) {
        const RondoDevice *port = rondo_node_at(machine->node, i);
        if (port->kind == RONDO_DEVICE_PORT) {
            least = MIN(least, port->gbps / port->fused);
            most = MAX(most, port->gbps / port->fused);
        }
    }
    g_string_append_printf(text, ", %d x ", rondo_node_nics(machine->node));
    if (least < most)
        g_string_append_printf(text, "%s-", rondo_format_real(least).text);
    g_string_append_printf(text, "%sG %s", rondo_format_real(most).text,
                           rondo_nic_kind_names[machine->nic_kind]);
}

char *rondo_machine_describe(const RondoMachine *machine)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%d node%s x %d %s", machine->hosts, machine->hosts == 1 ? "" : "s",
                    MIN(machine->ranks_per_host, machine->ranks), machine->gpu->name);
    if (machine->ranks_per_host > 1)
        g_string_append_printf(text, " (%s)",
                               rondo_settings_get(machine->settings, "node.interconnect")->value);
    if (machine->domain_hosts > 1)
        g_string_append_printf(text, ", NVLink across %d nodes", machine->domain_hosts);
    if (machine->hosts > machine->domain_hosts)
        describe_nics(machine, text);
    return g_string_free(text, FALSE);
}
