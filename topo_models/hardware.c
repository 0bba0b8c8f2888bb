#include "topo_models/hardware.h"

#include <string.h>

#include "base/embedded.h"
#include "base/error.h"
#include "base/ini.h"
#include "base/units.h"

extern const RondoEmbedded rondo_embedded_hardware[];

const char *const rondo_interconnect_names[] = { "nvswitch",      "nvlink-mesh", "nvlink-cubemesh",
                                                 "nvlink-bridge", "pcie3",       "pcie4",
                                                 "pcie5",         NULL };
const char *const rondo_cpu_names[] = { "intel", "amd", "arm", "power", "zhaoxin", NULL };
const char *const rondo_nic_kind_names[] = { "infiniband", "roce",  "efa", "slingshot",
                                             "tcp",        "ideal", NULL };

typedef enum { REAL, WHOLE, CHOICE, TEXT } FieldType;

typedef struct {
    const char *section, *key;
    FieldType type;
    gsize offset;
    const char *const *choices;
} Field;

#define MODEL(member, type, choices)                                                               \
    {                                                                                              \
        "gpu", #member, type, offsetof(RondoGpuModel, member), choices                             \
    }
#define FAMILY(key, member)                                                                        \
    {                                                                                              \
        "family", key, REAL, offsetof(RondoGpuConstants, member), NULL                             \
    }
#define NIC(member)                                                                                \
    {                                                                                              \
        "nic", #member, REAL, offsetof(RondoNicConstants, member), NULL                            \
    }
#define HOST(member)                                                                               \
    {                                                                                              \
        "host", #member, REAL, offsetof(RondoHostConstants, member), NULL                          \
    }

static const Field fields[] = {
    MODEL(family, TEXT, NULL),
    MODEL(sm, WHOLE, NULL),
    MODEL(nvlinks, WHOLE, NULL),
    MODEL(c2c_gbs, REAL, NULL),
    MODEL(geforce, WHOLE, NULL),
    MODEL(ideal, WHOLE, NULL),
    MODEL(gpus, WHOLE, NULL),
    MODEL(gpus_per_switch, WHOLE, NULL),
    MODEL(gpus_per_cpu, WHOLE, NULL),
    MODEL(pcie, WHOLE, NULL),
    MODEL(nics, WHOLE, NULL),
    MODEL(nic_gbps, WHOLE, NULL),
    MODEL(interconnect, CHOICE, rondo_interconnect_names),
    MODEL(cpu, CHOICE, rondo_cpu_names),
    MODEL(nic_kind, CHOICE, rondo_nic_kind_names),
    FAMILY("kernel_us", kernel_us),
    FAMILY("ll128_setup_us", setup_us[RONDO_LL128]),
    FAMILY("simple_setup_us", setup_us[RONDO_SIMPLE]),
    FAMILY("ll_step_us", step_us[RONDO_LL]),
    FAMILY("ll128_step_us", step_us[RONDO_LL128]),
    FAMILY("simple_step_us", step_us[RONDO_SIMPLE]),
    FAMILY("ll_copy_gbs", copy_gbs[RONDO_LL]),
    FAMILY("ll128_copy_gbs", copy_gbs[RONDO_LL128]),
    FAMILY("simple_copy_gbs", copy_gbs[RONDO_SIMPLE]),
    FAMILY("drain_gbs", drain_gbs),
    FAMILY("block_lanes", block_lanes),
    FAMILY("nvlink_gbs", nvlink_gbs),
    FAMILY("nvlink_share", nvlink_share),
    FAMILY("multicast_share", multicast_share),
    FAMILY("nvlink_latency_us", nvlink_latency_us),
    NIC(line_share),
    NIC(latency_us),
    NIC(flush_us),
    NIC(message_us),
    NIC(ll_scan_gbs),
    NIC(socket_gbs),
    NIC(reported_latency_us),
    HOST(issue_us),
    HOST(thread_us),
    HOST(group_us),
    HOST(group_gpu_us),
    HOST(channel_us),
    HOST(transfer_us),
    HOST(pcie_share),
    HOST(pcie_peer_share),
    HOST(pcie_latency_us),
    HOST(root_duplex),
    HOST(socket_link_gbs),
};

typedef union {
    RondoGpuModel model;
    RondoGpuConstants gpu;
    RondoNicConstants nic;
    RondoHostConstants host;
} Record;

typedef struct {
    GHashTable *records; /* "nic roce" -> Record */
    GPtrArray *models;
    GPtrArray *names;
} Hardware;

static Record *record_of(Hardware *hardware, const char *section)
{
    Record *record = g_hash_table_lookup(hardware->records, section);
    if (record != NULL)
        return record;
    char *key = g_strdup(section);
    record = g_new0(Record, 1);
    g_hash_table_insert(hardware->records, key, record);
    if (g_str_has_prefix(key, "gpu ")) {
        record->model = (RondoGpuModel){ .name = key + strlen("gpu "),
                                         .gpus = 8,
                                         .gpus_per_switch = 1,
                                         .pcie = 5,
                                         .nics = 1,
                                         .nic_gbps = 100,
                                         .interconnect = -1 };
        g_ptr_array_add(hardware->models, record);
        g_ptr_array_add(hardware->names, (char *)record->model.name);
    }
    return record;
}

static gboolean take_entry(const char *section, const char *key, const char *value,
                           const char *where, void *data, GError **error)
{
    for (const Field *field = fields; field < fields + G_N_ELEMENTS(fields); field++) {
        if (!g_str_has_prefix(section, field->section) || strcmp(key, field->key) != 0)
            continue;
        void *member = (char *)record_of(data, section) + field->offset;
        double number = 0;
        if (field->type == TEXT) {
            *(const char **)member = g_intern_string(value);
            return TRUE;
        }
        if (field->type == CHOICE)
            return (*(int *)member = rondo_name_parse(field->choices, key, value, error)) >= 0;
        if (!rondo_parse_real(value, 0, 1e6, &number, error))
            return FALSE;
        if (field->type == WHOLE)
            *(int *)member = (int)number;
        else
            *(double *)member = number;
        return TRUE;
    }
    return rondo_refuse(error, where, "unknown constant %s", key);
}

static void *load(void *data)
{
    Hardware *hardware = data;
    hardware->records = g_hash_table_new(g_str_hash, g_str_equal);
    hardware->models = g_ptr_array_new();
    hardware->names = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    rondo_ini_parse("hardware.ini", rondo_embedded_hardware[0].text, take_entry, hardware, &error);
    g_assert_no_error(error);
    g_ptr_array_add(hardware->names, NULL);
    for (guint i = 0; i < hardware->models->len; i++) {
        RondoGpuModel *model = hardware->models->pdata[i];
        if (model->interconnect < 0)
            model->interconnect = RONDO_PCIE3 + CLAMP(model->pcie, 3, 5) - 3;
    }
    return hardware;
}

/* Read once, and never changed afterwards. */
static const Hardware *hardware(void)
{
    static Hardware data;
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load, &data);
}

const char *const *rondo_gpu_names(void)
{
    return (const char *const *)hardware()->names->pdata;
}

const RondoGpuModel *rondo_gpu_model(int index)
{
    return hardware()->models->pdata[index];
}

const RondoGpuModel *rondo_gpu_guess(int sm, gboolean has_many_nvlinks, gboolean has_c2c)
{
    const RondoGpuModel *best = rondo_gpu_model(0);
    int best_score = 0;
    for (int i = 0; rondo_gpu_names()[i] != NULL; i++) {
        const RondoGpuModel *model = rondo_gpu_model(i);
        int score = 4 * model->sm + 2 * ((model->c2c_gbs > 0) == has_c2c) +
                    ((model->interconnect < RONDO_NVLINK_BRIDGE) == has_many_nvlinks);
        if (model->sm <= sm && !model->ideal && score > best_score) {
            best = model;
            best_score = score;
        }
    }
    return best;
}

static Record find(const char *kind, const char *name)
{
    g_autofree char *section = g_strjoin(" ", kind, name, NULL);
    const Record *record = g_hash_table_lookup(hardware()->records, section);
    Record none;
    memset(&none, 0, sizeof none);
    return record != NULL ? *record : none;
}

RondoConstants rondo_constants(const RondoGpuModel *gpu, RondoNicKind nic, RondoCpuVendor cpu)
{
    const char *host = cpu == RONDO_ARM ? "arm" : "x86";
    return (RondoConstants){ .gpu = find("family", gpu->family).gpu,
                             .nic = find("nic", rondo_nic_kind_names[nic]).nic,
                             .host = find("host", gpu->ideal ? "ideal" : host).host };
}
