#include "topo_models/node.h"

RondoNode *rondo_node_new(void)
{
    RondoNode *node = g_new0(RondoNode, 1);
    node->devices = g_array_new(FALSE, TRUE, sizeof(RondoDevice));
    node->cpu_vendor = -1;
    return node;
}

void rondo_node_free(RondoNode *node)
{
    g_array_unref(node->devices);
    g_free(node);
}

int rondo_node_add(RondoNode *node, RondoDeviceKind kind, int parent)
{
    gboolean on_pcie = kind != RONDO_DEVICE_CPU && kind != RONDO_DEVICE_PORT;
    RondoDevice device = { .kind = kind,
                           .parent = parent,
                           .lanes = on_pcie ? 16 : 0,
                           .side_link = -1,
                           .gdr = TRUE,
                           .fused = 1,
                           .line = 1 };
    if (kind == RONDO_DEVICE_GPU)
        device.number = node->gpus++;
    g_array_append_val(node->devices, device);
    return rondo_node_size(node) - 1;
}

int rondo_node_add_port(RondoNode *node, int nic, int number)
{
    int index = rondo_node_add(node, RONDO_DEVICE_PORT, nic);
    RondoDevice *port = rondo_node_at(node, index);
    port->number = number;
    port->guid = G_MAXUINT64 - (guint64)index;
    port->port = 1;
    return index;
}

int rondo_node_find(const RondoNode *node, RondoDeviceKind kind, int number)
{
    for (int i = 0; i < rondo_node_size(node); i++)
        if (rondo_node_at(node, i)->kind == kind && rondo_node_at(node, i)->number == number)
            return i;
    return -1;
}

int rondo_node_cpu_of(const RondoNode *node, int device)
{
    while (rondo_node_at(node, device)->parent >= 0)
        device = rondo_node_at(node, device)->parent;
    return device;
}

int rondo_node_count(const RondoNode *node, RondoDeviceKind kind)
{
    int count = 0;
    for (int i = 0; i < rondo_node_size(node); i++)
        count += rondo_node_at(node, i)->kind == kind;
    return count;
}

int rondo_node_nics(const RondoNode *node)
{
    int count = 0;
    for (int i = 0; i < rondo_node_size(node); i++)
        if (rondo_node_at(node, i)->kind == RONDO_DEVICE_PORT)
            count += rondo_node_at(node, i)->fused;
    return count;
}

int rondo_nic_kind_of_name(const char *name)
{
    static const struct {
        const char *prefix;
        RondoNicKind kind;
    } known[] = { { "mlx", RONDO_INFINIBAND }, { "ibp", RONDO_INFINIBAND }, { "roce", RONDO_ROCE },
                  { "bnxt_re", RONDO_ROCE },   { "irdma", RONDO_ROCE },     { "ionic", RONDO_ROCE },
                  { "cxi", RONDO_SLINGSHOT },  { "rdmap", RONDO_EFA },      { "efa", RONDO_EFA } };
    for (gsize i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_str_has_prefix(name, known[i].prefix))
            return (int)known[i].kind;
    return -1;
}
