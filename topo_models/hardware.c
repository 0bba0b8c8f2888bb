#include "topo_models/hardware.h"

#include <string.h>

#include "base/embedded.h"
#include "base/error.h"
#include "base/ini.h"
#include "base/units.h"

extern const RondoEmbedded rondo_embedded_gpus[];

const char *const rondo_interconnect_names[] = { "nvswitch",      "nvlink-mesh", "nvlink-cubemesh",
                                                 "nvlink-bridge", "pcie3",       "pcie4",
                                                 "pcie5",         NULL };
const char *const rondo_cpu_names[] = { "intel", "amd", "arm", "power", "zhaoxin", NULL };
const char *const rondo_nic_kind_names[] = { "infiniband", "roce",  "efa", "slingshot",
                                             "tcp",        "ideal", NULL };

typedef enum { REAL, WHOLE, CHOICE, TEXT } FieldType;

typedef struct {
    const char *key;
    FieldType type;
    gsize offset;
    const char *const *choices;
} Field;

#define MODEL(member, type, choices)                                                               \
    {                                                                                              \
#member, type, offsetof(RondoGpuModel, member), choices                                    \
    }

static const Field fields[] = {
    MODEL(family, TEXT, NULL),
    MODEL(sm, WHOLE, NULL),
    MODEL(nvlinks, WHOLE, NULL),
    MODEL(c2c_gbs, REAL, NULL),
    MODEL(geforce, WHOLE, NULL),
    MODEL(ideal, WHOLE, NULL),
    MODEL(executor, WHOLE, NULL),
    MODEL(gpus, WHOLE, NULL),
    MODEL(gpus_per_switch, WHOLE, NULL),
    MODEL(gpus_per_cpu, WHOLE, NULL),
    MODEL(pcie, WHOLE, NULL),
    MODEL(nics, WHOLE, NULL),
    MODEL(nic_gbps, WHOLE, NULL),
    MODEL(interconnect, CHOICE, rondo_interconnect_names),
    MODEL(cpu, CHOICE, rondo_cpu_names),
    MODEL(nic_kind, CHOICE, rondo_nic_kind_names),
};

typedef struct {
    GPtrArray *models;
    GPtrArray *names;
} Hardware;

static RondoGpuModel *model_of(Hardware *hardware, const char *name)
{
    guint count = hardware->models->len;
    if (count > 0 && strcmp(hardware->names->pdata[count - 1], name) == 0)
        return hardware->models->pdata[count - 1];
    RondoGpuModel *model = g_new(RondoGpuModel, 1);
    *model = (RondoGpuModel){ .name = g_intern_string(name),
                              .gpus = 8,
                              .gpus_per_switch = 1,
                              .pcie = 5,
                              .nics = 1,
                              .nic_gbps = 100,
                              .interconnect = -1 };
    g_ptr_array_add(hardware->models, model);
    g_ptr_array_add(hardware->names, (char *)model->name);
    return model;
}

static gboolean take_entry(const char *section, const char *key, const char *value,
                           const char *where, void *data, GError **error)
{
    for (const Field *field = fields; field < fields + G_N_ELEMENTS(fields); field++) {
        if (strcmp(key, field->key) != 0)
            continue;
        void *member = (char *)model_of(data, section) + field->offset;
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
    return rondo_refuse(error, where, "unknown key %s", key);
}

static void *load(void *data)
{
    Hardware *hardware = data;
    hardware->models = g_ptr_array_new();
    hardware->names = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    rondo_ini_parse("gpus.ini", rondo_embedded_gpus[0].text, take_entry, hardware, &error);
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
