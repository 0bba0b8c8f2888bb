#include "topo_models/route.h"

#include "base/error.h"

/* A link's id holds its kind and the devices at its ends. */
enum { DEVICE_BITS = 12, NO_DEVICE = (1 << DEVICE_BITS) - 1 };

static guint32 link_id(RondoLinkKind kind, int from, int to)
{
    return (guint32)kind << 2 * DEVICE_BITS | (guint32)(from & NO_DEVICE) << DEVICE_BITS |
           (guint32)(to & NO_DEVICE);
}

static int id_from(guint32 id)
{
    return (int)(id >> DEVICE_BITS & NO_DEVICE);
}

static int id_to(guint32 id)
{
    return (int)(id & NO_DEVICE);
}

/* One end of a connection, in its domain. */
typedef struct {
    const RondoDomain *domain;
    int gpu;
    int first_rank, first_host;
} Place;

static Place place_of(const RondoGroup *group, int rank)
{
    int node = group->node_of[rank];
    int first = rondo_group_first(group, node);
    const RondoDomain *domain = rondo_group_domain(group, node);
    return (Place){ domain, domain->gpu_of[rank - first], first, rondo_group_host(group, first) };
}

void rondo_link_price(RondoLink *link, const RondoConstants *constants)
{
    const RondoHostConstants *host = &constants->host;
    double share = host->pcie_share;
    link->line_gbs = link->width;
    if (link->kind == RONDO_LINK_NVLINK) {
        share = constants->gpu.nvlink_share;
    } else if (link->kind == RONDO_LINK_NIC) {
        share = constants->nic.line_share *
                (link->incast && constants->nic.incast_share > 0 ? constants->nic.incast_share : 1);
    } else if (link->kind == RONDO_LINK_SOCKET || link->kind == RONDO_LINK_ROOT) {
        link->line_gbs *=
            link->kind == RONDO_LINK_ROOT ? share * host->root_duplex : host->socket_link_gbs;
        share = 1;
    }
    link->usable_gbs = link->line_gbs * share;
}

double rondo_way_latency_us(const RondoWay *way, const RondoMachine *machine)
{
    const RondoConstants *constants = &machine->constants;
    return way->nvlink_hops * constants->gpu.nvlink_latency_us +
           way->pcie_hops * constants->host.pcie_latency_us +
           way->root_hops * constants->host.root_latency_us +
           way->network_hops * (constants->nic.latency_us + machine->switch_latency_us);
}

double rondo_way_weight(const RondoWay *way, const RondoConstants *constants)
{
    if (way->traffic == RONDO_PCIE_PEER_TRAFFIC && constants->host.pcie_peer_share > 0)
        return constants->host.pcie_share / constants->host.pcie_peer_share;
    if (way->traffic == RONDO_MULTICAST_TRAFFIC && constants->gpu.multicast_share > 0)
        return constants->gpu.nvlink_share / constants->gpu.multicast_share;
    if (way->traffic == RONDO_ALLTOALL_TRAFFIC && constants->nic.alltoall_share > 0)
        return 1 / constants->nic.alltoall_share;
    return 1;
}

/* The device that stands for a vertex in ids. Names of one physical port share the first's. */
static int device_at(const RondoDomain *domain, int vertex)
{
    if (rondo_domain_vertex(domain, vertex)->kind == RONDO_DEVICE_PORT) {
        int first = 0;
        while (!rondo_domain_same_port(domain, first, vertex - domain->gpus))
            first++;
        vertex = rondo_domain_port(domain, first);
    }
    return rondo_domain_vertex(domain, vertex)->device;
}

static void add_link(RondoRoute *route, const Place *place, int host, guint32 id, double width)
{
    RondoLink link = { place->first_host + host, id, (RondoLinkKind)(id >> 2 * DEVICE_BITS),
                       .width = width };
    rondo_link_price(&link, &place->domain->machine->constants);
    if (link.usable_gbs > 0) /* else it is no limit */
        g_array_append_val(route->links, link);
}

static void add_path(RondoRoute *route, const Place *place, const RondoPath *path)
{
    const RondoDomain *domain = place->domain;
    for (int hop = 0; hop < path->hops; hop++) {
        const RondoEdge *edge = rondo_domain_edge(domain, rondo_path_step(domain, path, hop));
        int host =
            rondo_domain_vertex(domain, edge->from == domain->nvswitch ? edge->to : edge->from)
                ->host;
        int from = device_at(domain, edge->from);
        int to = device_at(domain, edge->to);
        if (edge->kind == RONDO_LINK_NIC) /* only the port matters */
            *(edge->from < domain->ends ? &to : &from) = NO_DEVICE;
        add_link(route, place, host, link_id(edge->kind, from, to), edge->line_gbs);
    }
}

static void add_root_complex(RondoRoute *route, const Place *place, int port)
{
    const RondoDomain *domain = place->domain;
    route->way.root_hops++;
    int end = rondo_domain_port(domain, port);
    const RondoPath *path = rondo_domain_direct(domain, end, rondo_domain_cpu_of(domain, end));
    const RondoEdge *last =
        rondo_domain_edge(domain, rondo_path_step(domain, path, path->hops - 1));
    add_link(route, place, rondo_domain_vertex(domain, end)->host,
             link_id(RONDO_LINK_ROOT, device_at(domain, last->from), NO_DEVICE), last->line_gbs);
}

/* Adds the way between a GPU and a port. Returns: the GPU whose proxy drives it. */
static int add_network_leg(RondoRoute *route, const Place *place, int port, gboolean sending)
{
    const RondoDomain *domain = place->domain;
    int end = rondo_domain_port(domain, port);
    int gpu = place->gpu;
    int relay = sending ? rondo_domain_path(domain, gpu, end)->relay : -1;
    if (relay >= 0) {
        add_path(route, place, rondo_domain_direct(domain, gpu, relay));
        route->way.nvlink_hops++;
        route->pxn = TRUE;
        gpu = relay;
    }
    gboolean gdr = route->gdr[!sending] = rondo_domain_has_gdr(domain, gpu, port, sending);
    int from = sending ? gpu : end;
    int to = sending ? end : gpu;
    if (gdr) {
        add_path(route, place, rondo_domain_direct(domain, from, to));
    } else {
        int cpu = rondo_domain_cpu_of(domain, gpu);
        add_path(route, place, rondo_domain_direct(domain, from, cpu));
        add_path(route, place, rondo_domain_direct(domain, cpu, to));
        route->way.pcie_hops++;
    }
    if (!gdr || rondo_domain_direct(domain, gpu, end)->type > RONDO_PATH_PXB)
        add_root_complex(route, place, port);
    return gpu;
}

/* With PXN, a send leaves on the rail of its destination. */
static int port_towards(const RondoGroup *group, const Place *from, RondoEnd to, int channel)
{
    const RondoDomain *domain = from->domain;
    int own = rondo_domain_own_port(domain, from->gpu, channel);
    if (to.kind != RONDO_END_GPU || domain->machine->nccl.p2p_pxn_level == 0)
        return own;
    Place target = place_of(group, to.rank);
    for (int twin = 0; twin < domain->gpus; twin++) {
        if (rondo_domain_vertex(domain, twin)->host !=
                rondo_domain_vertex(domain, from->gpu)->host ||
            rondo_domain_device(domain, twin) != rondo_domain_device(target.domain, target.gpu))
            continue;
        int port = rondo_domain_own_port(domain, twin, channel);
        if (rondo_domain_path(domain, from->gpu, rondo_domain_port(domain, port))->type <=
            RONDO_PATH_PXN)
            return port;
    }
    return own;
}

static gboolean reaches_port(const Place *place, int port)
{
    return port >= 0 &&
           rondo_domain_direct(place->domain, place->gpu, rondo_domain_port(place->domain, port))
                   ->type != RONDO_PATH_DIS;
}

static void route_network(const RondoGroup *group, RondoEnd from, RondoEnd to, int channel,
                          RondoRoute *route)
{
    const RondoEnd ends[] = { from, to };
    route->transport = RONDO_VIA_NET;
    for (int side = 0; side < 2; side++) {
        if (ends[side].kind != RONDO_END_GPU)
            continue;
        Place place = place_of(group, ends[side].rank);
        int port = ends[side].port;
        if (!reaches_port(&place, port))
            port = side == 0 ? port_towards(group, &place, to, channel)
                             : rondo_domain_own_port(place.domain, place.gpu, channel);
        int driver = add_network_leg(route, &place, port, side == 0);
        route->proxy_rank[side] = place.first_rank + place.domain->rank_of[driver];
        route->way.network_hops += 0.5F;
    }
}

static void route_inside(const Place *from, int to, RondoRoute *route)
{
    const RondoDomain *domain = from->domain;
    const RondoPath *path = rondo_domain_path(domain, from->gpu, to);
    add_path(route, from, path);
    route->transport = rondo_domain_has_p2p(domain, from->gpu, to) ? RONDO_VIA_P2P : RONDO_VIA_SHM;
    if (route->transport == RONDO_VIA_P2P && path->type <= RONDO_PATH_NVB) {
        route->way.nvlink_hops = path->type == RONDO_PATH_NVB ? 2 : 1;
        return;
    }
    route->way = (RondoWay){ .pcie_hops = 1, .traffic = RONDO_PCIE_PEER_TRAFFIC };
}

static void route_nvswitch(const Place *place, gboolean up, RondoRoute *route)
{
    const RondoDomain *domain = place->domain;
    add_path(route, place,
             up ? rondo_domain_direct(domain, place->gpu, domain->nvswitch)
                : rondo_domain_direct(domain, domain->nvswitch, place->gpu));
    route->transport = RONDO_VIA_P2P;
    route->way = (RondoWay){ .nvlink_hops = 0.5F, .traffic = RONDO_MULTICAST_TRAFFIC };
}

static gboolean is_slowed_by(const RondoLink *link, const RondoSlowLink *slow)
{
    static const RondoLinkKind kinds[] = { RONDO_LINK_NIC, RONDO_LINK_NVLINK, RONDO_LINK_PCIE };
    /* A NIC's link runs between its port, which stands for the network, and the host. */
    return link->kind == kinds[slow->kind] &&
           ((id_from(link->id) == slow->device && slow->way != RONDO_SENDING) ||
            (id_to(link->id) == slow->device && slow->way != RONDO_RECEIVING));
}

static gboolean apply_faults(const RondoMachine *machine, RondoLink *link, int rank, GError **error)
{
    const RondoSlowLink *slow = (const RondoSlowLink *)(void *)machine->slow->data;
    guint first = 0;
    for (guint end = machine->slow->len; first < end;) {
        guint middle = (first + end) / 2;
        if (slow[middle].host < link->host)
            first = middle + 1;
        else
            end = middle;
    }
    double share = 1;
    for (guint i = first; i < machine->slow->len && slow[i].host == link->host; i++) {
        if (!is_slowed_by(link, &slow[i]))
            continue;
        if (slow[i].share == 0)
            return rondo_refuse(error, slow[i].setting->where,
                                "%s is down, which cuts off rank %d; "
                                "leave the device out with NCCL_IB_HCA or job.gpus",
                                slow[i].setting->key, rank);
        share = MIN(share, slow[i].share);
    }
    link->slowed = share < 1;
    link->width *= share;
    rondo_link_price(link, &machine->constants);
    return TRUE;
}

gboolean rondo_route_find(const RondoGroup *group, RondoEnd from, RondoEnd to, int channel,
                          RondoRoute *route, GError **error)
{
    *route = (RondoRoute){ .links = g_array_set_size(route->links, 0), .proxy_rank = { -1, -1 } };
    int rank = from.kind == RONDO_END_GPU ? from.rank : to.rank;
    Place place = place_of(group, rank);
    gboolean gpus = from.kind == RONDO_END_GPU && to.kind == RONDO_END_GPU;
    if (from.kind == RONDO_END_NVSWITCH || to.kind == RONDO_END_NVSWITCH)
        route_nvswitch(&place, from.kind == RONDO_END_GPU, route);
    else if (!gpus || group->node_of[from.rank] != group->node_of[to.rank])
        route_network(group, from, to, channel, route);
    else if (from.rank != to.rank)
        route_inside(&place, place_of(group, to.rank).gpu, route);

    for (guint i = 0; i < route->links->len && group->machine->slow->len > 0; i++) {
        RondoLink *link = &g_array_index(route->links, RondoLink, i);
        int near = gpus && link->host == rondo_group_host(group, to.rank) &&
                           link->host != rondo_group_host(group, rank)
                       ? to.rank
                       : rank;
        if (!apply_faults(group->machine, link, group->job_rank[near], error))
            return FALSE;
    }
    return TRUE;
}

char *rondo_link_name(const RondoMachine *machine, const RondoLink *link)
{
    static const char *const kinds[] = {
        "nvlink", "pcie", "c2c", "cpu-link", "nic", "root-complex"
    };
    const int ends[] = { id_from(link->id), id_to(link->id) };
    for (int i = 0; i < 2; i++) {
        const RondoDevice *device =
            ends[i] == NO_DEVICE ? NULL : rondo_node_at(machine->node, ends[i]);
        if (device != NULL && device->kind == RONDO_DEVICE_PORT)
            return g_strdup_printf("node%d/nic%d", link->host, device->number * device->fused);
        if (device != NULL && device->kind == RONDO_DEVICE_GPU)
            return g_strdup_printf("node%d/gpu%d/%s", link->host, device->number,
                                   kinds[link->kind]);
    }
    return g_strdup_printf("node%d/%s", link->host, kinds[link->kind]);
}
