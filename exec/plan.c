#include "exec/plan.h"

#include <pthread.h>

#include "base/error.h"

/* A processor's slots are smaller than a GPU's, so that they stay in its caches. Over a network,
 * each slice also costs system calls. */
enum {
    LL_BUFFER_BYTES = 128 << 10,
    LL128_BUFFER_BYTES = 256 << 10,
    MEMORY_BUFFER_BYTES = 512 << 10,
    NETWORK_BUFFER_BYTES = 1 << 20,
};

/* Up to these sizes, latency counts for more than bandwidth. */
enum { LL_BYTES = 24, FEW_HOPS_BYTES = 16 << 10, ONE_SHOT_BYTES = 1 << 20, CENTRAL_RANKS = 16 };

static RondoLayout in_rank_order;

static void lay_in_rank_order(void)
{
    RondoOrders orders = { .channels = RONDO_MAX_GRAPH_CHANNELS };
    for (int channel = 0; channel < RONDO_MAX_GRAPH_CHANNELS; channel++) {
        orders.order[channel][0] = (guint8)channel; /* as heads */
        orders.port[channel][0] = orders.port[channel][1] = -1;
    }
    in_rank_order.nvls = in_rank_order.collnet_direct = orders;
    orders.channels = 1;
    for (int place = 0; place < RONDO_MAX_DOMAIN_GPUS; place++)
        orders.order[0][place] = (guint8)place;
    in_rank_order.ring = in_rank_order.tree = in_rank_order.collnet_chain = orders;
}

RondoPlan *rondo_host_plan_new(const int *hosts, int ranks, int buffer_bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, lay_in_rank_order);
    g_autofree int *first = g_new0(int, ranks + 1);
    int nodes = 1;
    gboolean networked = FALSE;
    for (int rank = 1; rank < ranks; rank++) {
        networked |= hosts[rank] != hosts[0];
        if (hosts[rank] != hosts[rank - 1] || rank - first[nodes - 1] == RONDO_MAX_DOMAIN_GPUS)
            first[nodes++] = rank;
    }
    first[nodes] = ranks;

    RondoPlan *plan = rondo_plan_new(first, nodes);
    int heads = RONDO_MAX_GRAPH_CHANNELS;
    for (int node = 0; node < nodes; node++) {
        plan->layouts[node] = &in_rank_order;
        heads = MIN(heads, rondo_plan_node_size(plan, node));
    }
    plan->graph_channels = plan->p2p_channels = plan->p2p_channels_per_peer = 1;
    plan->channels = plan->nvls_channels = 2;
    for (int channel = 0; channel < RONDO_MAX_CHANNELS; channel++)
        plan->channel_of[channel] = channel % 2;
    plan->nvls_heads = plan->collnet_heads = heads;
    plan->collnet_chain = plan->p2p_net_ll = TRUE;

    if (buffer_bytes == 0)
        buffer_bytes = networked ? NETWORK_BUFFER_BYTES : MEMORY_BUFFER_BYTES;
    plan->buffer_bytes[RONDO_LL] = LL_BUFFER_BYTES;
    plan->buffer_bytes[RONDO_LL128] = LL128_BUFFER_BYTES;
    plan->buffer_bytes[RONDO_SIMPLE] = buffer_bytes;
    plan->p2p_chunk_bytes = plan->nvls_chunk_bytes = plan->nvls_first_chunk_bytes =
        plan->nvls_tree_chunk_bytes = buffer_bytes / RONDO_SLOTS;
    return plan;
}

int rondo_host_plan_player(const RondoPlan *plan, int participant)
{
    return participant < plan->ranks ? participant
                                     : plan->node_first[(participant - plan->ranks) % plan->nodes];
}

static RondoAlgo usual_algo(const RondoPlan *plan, RondoCollective collective, gint64 bytes,
                            RondoProto proto)
{
    if (collective >= RONDO_TUNED_COLLECTIVES)
        return collective == RONDO_ALLTOALL && proto == RONDO_LL128 ? RONDO_PAIRWISE : RONDO_DIRECT;
    if (collective == RONDO_ALLREDUCE && plan->ranks == 2 && bytes <= ONE_SHOT_BYTES &&
        proto != RONDO_LL128)
        return RONDO_DIRECT;
    if (bytes > FEW_HOPS_BYTES || plan->ranks <= 2 || rondo_collective_has_root(collective))
        return RONDO_RING;
    if (collective != RONDO_ALLREDUCE)
        return RONDO_PAIRWISE;
    if (plan->nodes == 1)
        return plan->ranks <= CENTRAL_RANKS ? RONDO_CENTRAL : RONDO_PAIRWISE;
    return RONDO_TREE;
}

static gboolean check_call(const RondoPlan *plan, const RondoCall *call, GError **error)
{
    if (call->collective == RONDO_CUSTOM)
        return rondo_refuse(error, NULL,
                            "a custom collective states no buffers or result, so it cannot be run");
    if (rondo_collective_has_root(call->collective) &&
        (call->root < 0 || call->root >= plan->ranks))
        return rondo_refuse(error, NULL, "the root is %d, but ranks go from 0 to %d", call->root,
                            plan->ranks - 1);
    if (call->count < 0 || call->count > RONDO_MAX_MESSAGE_BYTES ||
        rondo_call_bytes(call, plan->ranks) > RONDO_MAX_MESSAGE_BYTES)
        return rondo_refuse(error, NULL, "a message may have at most 1 TiB");
    return TRUE;
}

static gboolean check_user(const RondoPlan *plan, const RondoCall *call, const RondoMsccl *user,
                           GError **error)
{
    const RondoSchedule *schedule = user->schedule;
    if (schedule->ranks != plan->ranks || schedule->collective != call->collective)
        return rondo_refuse(error, user->file, "the schedule is for %s on %d ranks",
                            rondo_collective_names[schedule->collective], schedule->ranks);
    if (rondo_collective_has_root(call->collective) && schedule->root != call->root)
        return rondo_refuse(error, user->file, "the schedule's root is rank %d", schedule->root);
    return TRUE;
}

static gboolean check_algo(const RondoRequest *request, GError **error)
{
    const char *name = rondo_algo_names[request->algo];
    RondoCollective collective = request->call.collective;
    if (!rondo_algo_require(request->algo, collective, error))
        return FALSE;
    if (!rondo_algo_has_proto(request->algo, request->proto))
        return rondo_refuse(error, NULL, "%s %s has no protocol %s", name,
                            rondo_collective_names[collective], rondo_proto_names[request->proto]);
    /* On one host, the tree between hosts is only its root. */
    if (request->algo != RONDO_NVLS_TREE &&
        rondo_algo_obstacle(request->algo, request->plan, collective) != NULL)
        return rondo_refuse(error, NULL, "%s %s needs equally many ranks on each host, at most %d",
                            name, rondo_collective_names[collective], RONDO_MAX_GRAPH_CHANNELS);
    return TRUE;
}

gboolean rondo_host_plan_choose(const RondoPlan *plan, const RondoCall *call,
                                const RondoMethod *method, RondoRequest *request, GError **error)
{
    const RondoForced *forced = &method->forced;
    if (!check_call(plan, call, error))
        return FALSE;
    *request = (RondoRequest){ plan, *call, forced->algo, forced->proto, forced->channels, 0 };
    request->call.grouped = 1;
    if (!rondo_collective_has_root(call->collective))
        request->call.root = 0;
    if (method->user != NULL) {
        request->algo = RONDO_ALGO_AUTO;
        request->proto = forced->proto == RONDO_PROTO_AUTO ? method->user->proto : forced->proto;
        request->channels = request->most_channels = method->user->channels;
        return check_user(plan, call, method->user, error);
    }
    gint64 bytes = rondo_call_bytes(call, plan->ranks);
    if (forced->algo >= RONDO_ALGOS)
        request->algo = usual_algo(plan, call->collective, bytes, forced->proto);
    if (forced->proto == RONDO_PROTO_AUTO)
        request->proto = bytes <= LL_BYTES && rondo_algo_has_proto(request->algo, RONDO_LL)
                             ? RONDO_LL
                             : RONDO_SIMPLE;
    /* One thread runs all of a rank's channels, so a second pays only where it is a second tree. */
    if (forced->channels == 0)
        request->channels = 1 + (plan->nodes > 1 &&
                                 (request->algo == RONDO_TREE || request->algo == RONDO_NVLS_TREE));
    request->most_channels = request->channels;
    return check_algo(request, error);
}
