/* NCCL's choice for one call: the cheapest algorithm and protocol that are enabled, and then as
 * many channels as the size can keep busy. */
#include "base/error.h"
#include "planner/planner.h"

gboolean rondo_nccl_has(RondoAlgo algo, RondoCollective collective)
{
    return rondo_algo_serves(algo, collective) &&
           (collective < RONDO_TUNED_COLLECTIVES ? algo < RONDO_TUNED_ALGOS : algo == RONDO_DIRECT);
}

static gboolean nvswitch_reduces(const RondoCall *call)
{
    if (!rondo_collective_reduces(call->collective))
        return TRUE;
    if (rondo_type_bytes(call->type) == 1)
        return FALSE;
    gboolean compares = call->type != RONDO_FLOAT && call->type != RONDO_DOUBLE;
    return call->op == RONDO_SUM || (compares && (call->op == RONDO_MIN || call->op == RONDO_MAX));
}

static gboolean network_reduces(const RondoCall *call)
{
    return !rondo_collective_reduces(call->collective) ||
           (call->op != RONDO_PROD && call->type < RONDO_F8E4M3);
}

static const char *collnet_objection(const RondoPlanner *planner, const RondoCall *call)
{
    if (!planner->collnet_on)
        return "NCCL_COLLNET_ENABLE=1";
    if (!network_reduces(call))
        return "a data type and operator that the network's switch can reduce";
    return call->collective == RONDO_ALLREDUCE || rondo_nccl_since(planner->env, 20)
               ? NULL
               : "nccl.version 2.20";
}

static const char *nvls_objection(const RondoPlanner *planner, const RondoCall *call,
                                  gboolean over_collnet)
{
    if (!planner->nvls_on)
        return "NCCL_NVLS_ENABLE left on";
    /* Read off public runs on two NVLink domains of 64 GPUs, which take the time of a ring. */
    if (planner->plan->nodes > 1 && rondo_plan_node_size(planner->plan, 0) > 32)
        return "at most 32 GPUs in an NVLink domain, where there are several";
    if (!nvswitch_reduces(call))
        return "a data type and operator that the NVSwitch can reduce";
    if (call->collective != RONDO_ALLREDUCE &&
        !rondo_nccl_since(planner->env, over_collnet ? 27 : 19))
        return over_collnet ? "nccl.version 2.27" : "nccl.version 2.19";
    return over_collnet ? collnet_objection(planner, call) : NULL;
}

static const char *pat_objection(const RondoPlanner *planner, const RondoCall *call)
{
    int enable = rondo_or(planner->env->pat_enable, 2);
    if (!rondo_nccl_since(planner->env, 23) || planner->sm < 60)
        return "nccl.version 2.23 and a GPU of sm 60 or later";
    if (call->collective != RONDO_ALLGATHER && call->op >= RONDO_AVG)
        return "another operator than avg or mulsum";
    if (enable == 0)
        return "NCCL_PAT_ENABLE left on";
    return enable == 2 && planner->plan->ranks > planner->plan->nodes ? "one rank on each node"
                                                                      : NULL;
}

const char *rondo_planner_objection(const RondoPlanner *planner, const RondoCall *call,
                                    RondoAlgo algo)
{
    if (!rondo_nccl_has(algo, call->collective))
        return "another collective";
    const char *obstacle = rondo_algo_obstacle(algo, planner->plan, call->collective);
    if (obstacle != NULL)
        return obstacle;
    if (algo == RONDO_COLLNET_DIRECT || algo == RONDO_COLLNET_CHAIN)
        return collnet_objection(planner, call);
    if (algo == RONDO_NVLS || algo == RONDO_NVLS_TREE)
        return nvls_objection(planner, call, algo == RONDO_NVLS && planner->plan->nodes > 1);
    return algo == RONDO_PAT ? pat_objection(planner, call) : NULL;
}

gboolean rondo_planner_offers(const RondoPlanner *planner, const RondoCall *call, RondoAlgo algo)
{
    return rondo_planner_objection(planner, call, algo) == NULL;
}

gboolean rondo_planner_trusts_ll128(const RondoPlanner *planner, RondoAlgo algo)
{
    const RondoNcclEnv *env = planner->env;
    const RondoShape *shape = rondo_planner_shape(planner, algo);
    int sm = planner->sm;
    gboolean known =
        sm == 70 || sm == 80 || sm == 90 || ((sm == 100 || sm == 120) && rondo_nccl_since(env, 25));
    gboolean alike = sm == rondo_group_domain(planner->group, 0)->most_sm ||
                     (sm >= 90 && rondo_nccl_since(env, 30));
    return alike && (rondo_nccl_since(env, 27) ? sm >= 70 : known) &&
           shape->intra_type <= RONDO_PATH_NVB &&
           shape->inter_type <= (sm >= 90 && env->ll128_c2c != 0 ? RONDO_PATH_PXN : RONDO_PATH_PXB);
}

gboolean rondo_planner_allows(const RondoPlanner *planner, RondoCollective collective,
                              RondoAlgo algo, RondoProto proto)
{
    int listed =
        planner->env->protos[collective < RONDO_TUNED_COLLECTIVES ? collective : RONDO_ALLREDUCE];
    if (!rondo_algo_has_proto(algo, proto))
        return FALSE;
    if (listed != RONDO_UNSET)
        return (listed >> proto & 1) != 0;
    /* Read off public runs; the cause is not established. */
    gboolean skips_ll128 = planner->sm >= 100 && planner->plan->nodes == 1 &&
                           planner->env->version >= 22900 && planner->env->version <= 22903;
    return proto != RONDO_LL128 || (!skips_ll128 && rondo_planner_trusts_ll128(planner, algo));
}

static gboolean is_candidate(const RondoPlanner *planner, const RondoCall *call, RondoForced forced,
                             RondoAlgo algo, RondoProto proto)
{
    gboolean listed = (planner->env->algos[call->collective] >> algo & 1) != 0 ||
                      (algo == RONDO_RING && call->collective != RONDO_ALLREDUCE &&
                       !rondo_nccl_since(planner->env, 19));
    if (forced.algo == RONDO_ALGO_AUTO ? !listed || !rondo_planner_offers(planner, call, algo)
                                       : algo != forced.algo)
        return FALSE;
    return forced.proto == RONDO_PROTO_AUTO
               ? rondo_planner_allows(planner, call->collective, algo, proto)
               : proto == forced.proto;
}

static gboolean pick_cheapest(const RondoPlanner *planner, RondoForced forced,
                              RondoRequest *request, GError **error)
{
    float cheapest = -1;
    for (RondoAlgo algo = 0; algo < RONDO_TUNED_ALGOS; algo++) {
        for (RondoProto proto = 0; proto < RONDO_PROTOS; proto++) {
            float cost = rondo_planner_estimate(planner, &request->call, algo, proto);
            if (cost >= 0 && (cheapest < 0 || cost < cheapest) &&
                is_candidate(planner, &request->call, forced, algo, proto)) {
                cheapest = cost;
                request->algo = algo;
                request->proto = proto;
            }
        }
    }
    /* Where nothing is left, old versions fall back to the ring that the request starts with. */
    if (cheapest >= 0 || forced.algo != RONDO_ALGO_AUTO || !rondo_nccl_since(planner->env, 24))
        return TRUE;
    const char *name = rondo_collective_names[request->call.collective];
    g_autoptr(GString) causes = g_string_new(NULL);
    for (RondoAlgo algo = 0; algo < RONDO_TUNED_ALGOS; algo++) {
        const char *objection = rondo_planner_objection(planner, &request->call, algo);
        int listed = planner->env->algos[request->call.collective];
        if (listed != RONDO_UNSET && (listed >> algo & 1))
            g_string_append_printf(causes, "%s needs %s. ", rondo_nccl_algo_names[algo],
                                   objection ? objection : "another protocol");
    }
    return rondo_refuse(error, NULL,
                        "NCCL_ALGO and NCCL_PROTO leave no algorithm for %s here, so NCCL would "
                        "fail with ncclInvalidUsage. %sAllow one, as in NCCL_ALGO='%s:Ring'",
                        name, causes->str, name);
}

/* NCCL wants each thread to have some bytes before it takes another channel. */
static int channels_by_size(const RondoPlanner *planner, const RondoRequest *request, gint64 bytes)
{
    const RondoNcclEnv *env = planner->env;
    const RondoShape *ring = &planner->shapes[RONDO_GRAPH_RING];
    gboolean tree = request->algo == RONDO_TREE;
    gint64 threads = rondo_or(env->threads, 512);
    gint64 per_thread = request->proto == RONDO_SIMPLE ? 64 : 8;
    if (request->proto == RONDO_LL128)
        threads = rondo_or(env->ll128_threads, 640);
    else if (request->proto == RONDO_LL && request->algo == RONDO_RING)
        per_thread *= planner->plan->ranks;
    else if (request->proto == RONDO_SIMPLE && !tree && ring->channels * ring->intra_gbs <= 12)
        threads = rondo_or(env->threads, 256);
    per_thread = rondo_or(env->thread_thresholds[!tree][request->proto], (int)per_thread);
    return (int)CLAMP(bytes / MAX(1, threads * per_thread), 1, planner->plan->channels);
}

static int collnet_direct_channels(const RondoPlan *plan, gint64 bytes)
{
    int channels = plan->channels;
    for (gint64 per_thread = 512;
         channels > 1 && bytes < per_thread * channels * 640 * plan->collnet_heads; channels--)
        if (channels == 24 || channels == 12 || channels == 6 || channels == 3)
            per_thread /= 2;
    return channels;
}

static void count_channels(const RondoPlanner *planner, RondoRequest *request)
{
    const RondoPlan *plan = planner->plan;
    gint64 bytes = rondo_call_bytes(&request->call, plan->ranks) * request->call.grouped;
    request->most_channels = plan->channels;
    switch (request->algo) {
    case RONDO_DIRECT:
        if (request->call.collective == RONDO_ALLREDUCE)
            request->channels = channels_by_size(planner, request, bytes);
        else
            request->channels = request->most_channels = plan->p2p_channels;
        break;
    case RONDO_PAT:
        request->channels = plan->channels;
        break;
    case RONDO_NVLS:
    case RONDO_NVLS_TREE:
        request->channels = request->most_channels = plan->nvls_channels;
        if (request->algo == RONDO_NVLS && plan->nodes > 1)
            request->channels = MIN(plan->nvls_channels, plan->channels);
        break;
    case RONDO_COLLNET_DIRECT:
        request->channels = collnet_direct_channels(plan, bytes);
        break;
    case RONDO_COLLNET_CHAIN:
        request->channels = (int)CLAMP(bytes / 640 / 512, 1, plan->channels);
        break;
    default:
        request->channels = channels_by_size(planner, request, bytes);
    }
}

static gboolean check_forced(const RondoPlanner *planner, RondoCollective collective,
                             RondoAlgo algo, RondoProto proto, GError **error)
{
    const char *name = rondo_algo_names[algo];
    if (!rondo_algo_require(algo, collective, error))
        return FALSE;
    const char *obstacle = rondo_algo_obstacle(algo, planner->plan, collective);
    if (obstacle != NULL)
        return rondo_refuse(error, NULL, "%s needs %s", name, obstacle);
    if (proto != RONDO_PROTO_AUTO && !rondo_algo_has_proto(algo, proto))
        return rondo_refuse(error, NULL, "%s does not run with the %s protocol; use simple", name,
                            rondo_proto_names[proto]);
    return TRUE;
}

gboolean rondo_planner_choose(const RondoPlanner *planner, const RondoCall *call,
                              RondoForced forced, RondoRequest *request, GError **error)
{
    gboolean tuned = call->collective < RONDO_TUNED_COLLECTIVES;
    RondoAlgo algo = forced.algo != RONDO_ALGO_AUTO ? forced.algo
                     : tuned                        ? RONDO_RING
                                                    : RONDO_DIRECT;
    if (!check_forced(planner, call->collective, algo, forced.proto, error))
        return FALSE;
    *request = (RondoRequest){ planner->plan, *call, algo, MIN(forced.proto, RONDO_SIMPLE), 0, 0 };
    /* The textbook's processor has no latency for LL to save. */
    if (algo == RONDO_DIRECT && !tuned && !planner->plan->whole_chunks)
        request->proto = forced.proto;
    if (tuned && algo < RONDO_TUNED_ALGOS && planner->plan->ranks > 1 &&
        !pick_cheapest(planner, forced, request, error))
        return FALSE;
    count_channels(planner, request);
    if (forced.channels > 0)
        request->channels = request->most_channels = forced.channels;
    return TRUE;
}
