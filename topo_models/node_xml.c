/* NCCL's topology XML: full dumps, and the skeletons that clouds ship. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "base/xml.h"
#include "topo_models/node.h"

typedef struct {
    int device;
    const RondoXml *pci, *gpu; /* gpu is NULL in a skeleton */
    const char *busid;
    int rank;
} Gpu;

typedef struct {
    RondoNode *node;
    RondoNotes *notes;
    GHashTable *by_busid; /* in lower case -> device + 1 */
    GPtrArray *pcis;      /* by device: its <pci>, or NULL */
    Gpu gpus[RONDO_MAX_NODE_GPUS];
} Reader;

static const RondoXml *child_named(const RondoXml *element, const char *name)
{
    const RondoXml *child = element->child;
    while (child != NULL && !rondo_xml_is(child, name))
        child = child->next;
    return child;
}

static gboolean has_prefix(const RondoXml *element, const char *attribute, const char *prefix)
{
    return g_ascii_strncasecmp(rondo_xml_text(element, attribute, ""), prefix, strlen(prefix)) == 0;
}

static int find_busid(const Reader *reader, const char *busid)
{
    g_autofree char *lower = g_ascii_strdown(busid, -1);
    return GPOINTER_TO_INT(g_hash_table_lookup(reader->by_busid, lower)) - 1;
}

static gboolean has_room(const Reader *reader, const RondoXml *element, GError **error)
{
    return rondo_node_size(reader->node) < RONDO_MAX_NODE_DEVICES ||
           rondo_xml_refuse(error, element, "the node is over the limit of %d devices",
                            RONDO_MAX_NODE_DEVICES);
}

static gboolean read_real(const RondoXml *element, const char *attribute, double least, double most,
                          double *value, GError **error)
{
    const char *text = rondo_xml_text(element, attribute, "");
    g_autoptr(GError) cause = NULL;
    return *text == '\0' || rondo_parse_real(text, least, most, value, &cause) ||
           rondo_xml_refuse(error, element, "%s of <%s>: %s", attribute, element->name,
                            cause->message);
}

static gboolean read_port(Reader *reader, const RondoXml *net, const RondoXml *pci, int nic,
                          GError **error)
{
    int number = -1;
    if (!rondo_xml_int(net, "dev", 0, 1 << 20, &number, error) || !has_room(reader, net, error))
        return FALSE;
    /* A dump lists a device that belongs to no NUMA domain under each of them. */
    if (number < 0 || rondo_node_find(reader->node, RONDO_DEVICE_PORT, number) >= 0)
        return TRUE;
    if (rondo_node_nics(reader->node) == RONDO_MAX_NODE_NICS)
        return rondo_xml_refuse(error, net, "the node is over the limit of %d NICs",
                                RONDO_MAX_NODE_NICS);

    int index = rondo_node_add_port(reader->node, nic, number);
    RondoDevice *port = rondo_node_at(reader->node, index);
    double mbps = 0;
    port->gdr = FALSE;
    port->line = net->line;
    if (!read_real(net, "speed", -1, 1e9, &mbps, error) ||
        !read_real(net, "latency", 0, 1e7, &port->latency_us, error) ||
        !rondo_xml_int(net, "port", 0, 65535, &port->port, error) ||
        !rondo_xml_int(net, "gdr", 0, 1, &port->gdr, error))
        return FALSE;
    port->gbps = mbps > 0 ? MAX(mbps / 1000, 1e-6) : 10; /* NCCL's figure for an unknown speed */
    if (*rondo_xml_text(net, "guid", "") != '\0')
        port->guid = g_ascii_strtoull(rondo_xml_text(net, "guid", ""), NULL, 16);
    g_autofree char *name = g_str_to_ascii(rondo_xml_text(net, "name", ""), "C");
    g_strlcpy(port->name, name, sizeof port->name);

    int kind = rondo_nic_kind_of_name(name);
    if (kind < 0)
        kind = port->gdr ? RONDO_INFINIBAND : RONDO_SOCKETS;
    if (kind == RONDO_INFINIBAND && pci != NULL && has_prefix(pci, "class", "0x0200"))
        kind = RONDO_ROCE; /* the adapter is in Ethernet mode */
    port->nic_kind = (RondoNicKind)kind;
    return TRUE;
}

static gboolean read_ports(Reader *reader, const RondoXml *nic, const RondoXml *pci, int device,
                           GError **error)
{
    for (const RondoXml *net = nic->child; net != NULL; net = net->next)
        if (rondo_xml_is(net, "net") && !read_port(reader, net, pci, device, error))
            return FALSE;
    return TRUE;
}

static gboolean read_link(const RondoXml *pci, RondoDevice *device, GError **error)
{
    static const struct {
        const char *old, *current;
        double gts;
    } speeds[] = {
        { "2.5 GT/s", "2.5 GT/s PCIe", 2.5 }, { "5 GT/s", "5.0 GT/s PCIe", 5 },
        { "8 GT/s", "8.0 GT/s PCIe", 8 },     { "16 GT/s", "16.0 GT/s PCIe", 16 },
        { "32 GT/s", "32.0 GT/s PCIe", 32 },  { "64.0 GT/s PCIe", "64.0 GT/s PCIe", 64 }
    };
    for (gsize i = 0; i < G_N_ELEMENTS(speeds); i++)
        if (has_prefix(pci, "link_speed", speeds[i].old) ||
            has_prefix(pci, "link_speed", speeds[i].current))
            device->gts = speeds[i].gts;
    device->hidden = device->gts == 0 && rondo_xml_text(pci, "link_speed", NULL) != NULL;
    device->line = pci->line;
    int lanes = 0;
    if (!rondo_xml_int(pci, "link_width", 0, 255, &lanes, error))
        return FALSE;
    device->lanes = lanes == 0 || lanes > 32 ? 16 : lanes;
    return TRUE;
}

/* Broadcom's switches show as two levels, which NCCL takes for the one chip that they are. */
static gboolean is_inner_level(const RondoXml *outer, const RondoXml *inner)
{
    const RondoXml *both[] = { outer, inner };
    gboolean pcie4 = TRUE;
    gboolean pcie5 = TRUE;
    for (int i = 0; i < 2; i++) {
        if (!has_prefix(both[i], "vendor", "0x1000") ||
            !has_prefix(both[i], "subsystem_vendor", "0x1000"))
            return FALSE;
        pcie4 &= has_prefix(both[i], "device", "0xc010") &&
                 has_prefix(both[i], "subsystem_device", "0xa");
        pcie5 &= has_prefix(both[i], "device", "0xc030") &&
                 has_prefix(both[i], "subsystem_device", i == 0 ? "0x0" : "0x1");
    }
    return pcie4 || pcie5;
}

static RondoDeviceKind kind_of(const RondoXml *pci)
{
    if (child_named(pci, "gpu") != NULL || has_prefix(pci, "class", "0x03"))
        return RONDO_DEVICE_GPU;
    if (child_named(pci, "nic") != NULL || has_prefix(pci, "class", "0x02"))
        return RONDO_DEVICE_NIC;
    gboolean classless = *rondo_xml_text(pci, "class", "") == '\0';
    return classless && child_named(pci, "pci") == NULL ? RONDO_DEVICE_UNKNOWN
                                                        : RONDO_DEVICE_SWITCH;
}

static gboolean read_gpu(Reader *reader, const RondoXml *pci, int index, GError **error)
{
    RondoDevice *device = rondo_node_at(reader->node, index);
    Gpu *gpu = &reader->gpus[device->number];
    *gpu = (Gpu){ index, pci, child_named(pci, "gpu"), rondo_xml_text(pci, "busid", ""), G_MAXINT };
    if (gpu->gpu == NULL)
        return TRUE;
    if (child_named(gpu->gpu, "xgmi") != NULL || has_prefix(pci, "vendor", "0x1002"))
        return rondo_xml_refuse(error, gpu->gpu,
                                "this is an AMD GPU (RCCL); Rondo models NVIDIA's only");
    const RondoXml *c2c = child_named(gpu->gpu, "c2c");
    int c2c_mbs = 0;
    int c2c_links = 0;
    if (c2c != NULL && (!rondo_xml_required_int(c2c, "bw", 1, 10000000, &c2c_mbs, error) ||
                        !rondo_xml_required_int(c2c, "count", 1, 64, &c2c_links, error)))
        return FALSE;
    device->c2c_gbs = c2c_mbs * 1e-3 * c2c_links;
    return rondo_xml_int(gpu->gpu, "dev", 0, G_MAXINT - 1, &gpu->rank, error) &&
           rondo_xml_int(gpu->gpu, "rank", 0, G_MAXINT - 1, &gpu->rank, error) &&
           rondo_xml_int(gpu->gpu, "sm", 30, 999, &device->sm, error) &&
           rondo_xml_int(gpu->gpu, "gdr", 0, 1, &device->gdr, error);
}

/* Returns: the device that @pci is, or -1. */
static int add_pci(Reader *reader, const RondoXml *pci, int parent, GError **error)
{
    RondoDeviceKind kind = kind_of(pci);
    const char *busid = rondo_xml_text(pci, "busid", "");
    int twin = *busid != '\0' ? find_busid(reader, busid) : -1;
    if (twin >= 0) {
        rondo_xml_set_error(error, pci, "bus id %.40s is already used on line %d", busid,
                            rondo_node_at(reader->node, twin)->line);
        return -1;
    }
    if (kind == RONDO_DEVICE_GPU && reader->node->gpus == RONDO_MAX_NODE_GPUS) {
        rondo_xml_set_error(error, pci, "the node is over the limit of %d GPUs",
                            RONDO_MAX_NODE_GPUS);
        return -1;
    }
    if (!has_room(reader, pci, error))
        return -1;
    int index = rondo_node_add(reader->node, kind, parent);
    g_hash_table_insert(reader->by_busid, g_ascii_strdown(busid, -1), GINT_TO_POINTER(index + 1));
    g_ptr_array_set_size(reader->pcis, index);
    g_ptr_array_add(reader->pcis, (RondoXml *)pci);
    gboolean ok = read_link(pci, rondo_node_at(reader->node, index), error) &&
                  (kind != RONDO_DEVICE_GPU || read_gpu(reader, pci, index, error));
    return ok ? index : -1;
}

/* The XML reader has bounded the depth. */
static gboolean read_children(Reader *reader, const RondoXml *element, int device, GError **error)
{
    RondoDeviceKind kind = rondo_node_at(reader->node, device)->kind;
    for (const RondoXml *child = element->child; child != NULL; child = child->next) {
        gboolean ok = TRUE;
        if (rondo_xml_is(child, "nic") && kind == RONDO_DEVICE_NIC) {
            ok = read_ports(reader, child, element, device, error);
        } else if (rondo_xml_is(child, "nic") && kind == RONDO_DEVICE_CPU) {
            int nic = rondo_node_add(reader->node, RONDO_DEVICE_NIC, device);
            rondo_node_at(reader->node, nic)->lanes = 0;
            ok = has_room(reader, child, error) && read_ports(reader, child, NULL, nic, error);
        } else if (rondo_xml_is(child, "pci") && kind != RONDO_DEVICE_CPU &&
                   kind != RONDO_DEVICE_SWITCH) {
            ok = rondo_xml_refuse(error, child, "a <pci> lies inside a GPU or NIC, not a switch");
        } else if (rondo_xml_is(child, "pci")) {
            int below =
                is_inner_level(element, child) ? device : add_pci(reader, child, device, error);
            ok = below >= 0 && read_children(reader, child, below, error);
        }
        if (!ok)
            return FALSE;
    }
    return TRUE;
}

static gboolean read_cpu(Reader *reader, const RondoXml *cpu, GError **error)
{
    RondoNode *node = reader->node;
    const char *vendor = rondo_xml_text(cpu, "vendor", "");
    if (has_prefix(cpu, "arch", "arm") || has_prefix(cpu, "arch", "aarch"))
        node->cpu_vendor = RONDO_ARM;
    else if (has_prefix(cpu, "arch", "ppc"))
        node->cpu_vendor = RONDO_POWER;
    else if (has_prefix(cpu, "vendor", "GenuineIntel"))
        node->cpu_vendor = RONDO_INTEL;
    else if (has_prefix(cpu, "vendor", "CentaurHauls") || has_prefix(cpu, "vendor", "Shanghai"))
        node->cpu_vendor = RONDO_ZHAOXIN;
    else if (*vendor != '\0')
        node->cpu_vendor = RONDO_AMD;
    if (rondo_node_count(node, RONDO_DEVICE_CPU) == RONDO_MAX_NODE_GPUS)
        return rondo_xml_refuse(error, cpu, "the node is over the limit of %d CPUs",
                                RONDO_MAX_NODE_GPUS);
    return rondo_xml_int(cpu, "modelid", 0, 65535, &node->cpu_model, error) &&
           has_room(reader, cpu, error) &&
           read_children(reader, cpu, rondo_node_add(node, RONDO_DEVICE_CPU, -1), error);
}

static int compare_gpus(const void *a, const void *b)
{
    const Gpu *first = a;
    const Gpu *second = b;
    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
    int by_busid = g_ascii_strcasecmp(first->busid, second->busid);
    return by_busid != 0 ? by_busid : first->device - second->device;
}

static gboolean number_gpus(Reader *reader, GError **error)
{
    qsort(reader->gpus, (gsize)reader->node->gpus, sizeof(Gpu), compare_gpus);
    for (int i = 0; i < reader->node->gpus; i++) {
        const Gpu *gpu = &reader->gpus[i];
        if (i > 0 && gpu->rank != G_MAXINT && gpu->rank == gpu[-1].rank)
            return rondo_xml_refuse(error, gpu->pci, "rank %d is already the GPU on line %d",
                                    gpu->rank, gpu[-1].pci->line);
        rondo_node_at(reader->node, gpu->device)->number = i;
    }
    return TRUE;
}

static gboolean read_nvlink(Reader *reader, const RondoXml *link, RondoDevice *gpu, GError **error)
{
    enum { MOST = 128 };
    int count = 0;
    if (!rondo_xml_required_int(link, "count", 0, MOST, &count, error))
        return FALSE;
    int target = find_busid(reader, rondo_xml_text(link, "target", "none"));
    gboolean to_gpu = target >= 0 && rondo_node_at(reader->node, target)->kind == RONDO_DEVICE_GPU;
    int peer = to_gpu ? rondo_node_at(reader->node, target)->number : -1;
    int total = 0;
    if (to_gpu && peer == gpu->number) {
        rondo_warn(reader->notes,
                   "%s:%d: dropped an NVLink from GPU %d to itself; set "
                   "node.interconnect if the GPUs have NVLink",
                   link->file, link->line, gpu->number);
    } else if (to_gpu) {
        total = reader->node->nvlinks[gpu->number][peer] + count;
        reader->node->nvlinks[gpu->number][peer] = (guint8)total;
    } else if (has_prefix(link, "tclass", "0x068001")) {
        total = gpu->cpu_nvlinks += count;
    } else if (!has_prefix(link, "tclass", "0x03")) { /* else: to a GPU that the dump left out */
        total = gpu->switch_nvlinks += count;
    }
    return total <= MOST || rondo_xml_refuse(error, link, "a GPU has over %d NVLinks", MOST);
}

static gboolean read_cross_links(Reader *reader, GError **error)
{
    RondoNode *node = reader->node;
    for (int i = 0; i < node->gpus; i++) {
        const Gpu *gpu = &reader->gpus[i];
        node->nvlinks_known |= gpu->gpu != NULL;
        for (const RondoXml *link = gpu->gpu ? gpu->gpu->child : NULL; link != NULL;
             link = link->next)
            if (rondo_xml_is(link, "nvlink") &&
                !read_nvlink(reader, link, rondo_node_at(node, gpu->device), error))
                return FALSE;
    }
    for (int i = 0; i < (int)reader->pcis->len; i++) {
        const RondoXml *link =
            reader->pcis->pdata[i] ? child_named(reader->pcis->pdata[i], "pcilink") : NULL;
        int target = link ? find_busid(reader, rondo_xml_text(link, "target", "none")) : -1;
        if (target >= 0 && target != i && rondo_node_at(node, i)->kind == RONDO_DEVICE_SWITCH &&
            rondo_node_at(node, target)->kind == RONDO_DEVICE_SWITCH)
            rondo_node_at(node, i)->side_link = target;
    }
    return TRUE;
}

static gboolean read_system(Reader *reader, const RondoXml *system, GError **error)
{
    if (!rondo_xml_is(system, "system"))
        return rondo_xml_refuse(
            error, system, "expected an NCCL topology, <system>, not <%.40s>%s", system->name,
            rondo_xml_is(system, "graphs") ? "; NCCL_TOPO_DUMP_FILE writes one" : "");
    const char *host = NULL;
    for (const RondoXml *cpu = system->child; cpu != NULL; cpu = cpu->next) {
        if (!rondo_xml_is(cpu, "cpu"))
            continue;
        host = host ? host : rondo_xml_text(cpu, "host_hash", NULL);
        if (host != NULL && strcmp(host, rondo_xml_text(cpu, "host_hash", host)) != 0)
            rondo_warn(reader->notes,
                       "%s holds several hosts, and the first stands for all; set "
                       "fabric.nodes and fabric.nvlink_domain",
                       cpu->file);
        else if (!read_cpu(reader, cpu, error))
            return FALSE;
    }
    if (reader->node->gpus == 0 && rondo_node_count(reader->node, RONDO_DEVICE_UNKNOWN) == 0)
        return rondo_xml_refuse(error, system, "the topology has no GPU");
    return number_gpus(reader, error) && read_cross_links(reader, error);
}

RondoNode *rondo_node_read_xml(const char *file, const char *text, RondoNotes *notes,
                               GError **error)
{
    g_autoptr(RondoXmlDocument) document = rondo_xml_parse(file, text, error);
    if (document == NULL)
        return NULL;
    g_autoptr(RondoNode) node = rondo_node_new();
    g_autoptr(GHashTable) by_busid = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) pcis = g_ptr_array_new();
    Reader reader = { .node = node, .notes = notes, .by_busid = by_busid, .pcis = pcis };
    return read_system(&reader, document->root, error) ? g_steal_pointer(&node) : NULL;
}
