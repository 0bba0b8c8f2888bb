/* What the ranks can do alone and through shared memory is timed on all of them at once, as they
 * will share cores and memory in a collective too. */
#include "exec/run/probe.h"

#include <string.h>
#include <time.h>

#include "exec/run/probe_links.h"

enum { MANY_MESSAGES = 9 };

static int even_node_ranks(const RondoPlan *plan)
{
    int ranks = rondo_plan_node_size(plan, 0);
    for (int node = 1; node < plan->nodes; node++) {
        int size = rondo_plan_node_size(plan, node);
        if (size > ranks || (size < ranks && node + 1 < plan->nodes))
            return 0;
    }
    return ranks;
}

RondoProbed *rondo_probed_new(const RondoPlan *plan, RondoCollective collective)
{
    RondoProbed *probed = g_malloc0(rondo_probed_bytes(plan->nodes));
    probed->ranks = plan->ranks;
    probed->nodes = plan->nodes;
    probed->node_ranks = even_node_ranks(plan);
    memcpy(probed->buffer_bytes, plan->buffer_bytes, sizeof probed->buffer_bytes);
    probed->p2p_chunk_bytes = plan->p2p_chunk_bytes;
    probed->p2p_channels_per_peer = plan->p2p_channels_per_peer;
    if (rondo_collective_reduces(collective))
        probed->reducing_share = collective == RONDO_ALLREDUCE ? 0.5 : 1;
    return probed;
}

static double thread_us(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
}

static gboolean probe_alone(RondoProber *prober, const RondoCall *call, RondoProbed *probed,
                            GError **error)
{
    g_autofree RondoFlow *flows = g_new(RondoFlow, probed->ranks);
    for (int rank = 0; rank < probed->ranks; rank++)
        flows[rank] = (RondoFlow){ rank, rank, 1 };
    RondoRound copies = { flows, .count = probed->ranks };
    RondoRound reductions = { flows, probed->ranks,
                              rondo_reducer(rondo_isa_best(), call->type, call->op),
                              rondo_type_bytes(call->type) };
    gint64 start_us = g_get_monotonic_time();
    double used_us = thread_us();
    gboolean done = rondo_round_call_us(prober, &copies, 1, &probed->call_us, error) &&
                    rondo_round_usual_pace(prober, &copies, &probed->copy_gbs, error) &&
                    (probed->reducing_share == 0 ||
                     rondo_round_usual_pace(prober, &reductions, &probed->reduce_gbs, error));
    probed->idle_share = 1 - (thread_us() - used_us) / (double)(g_get_monotonic_time() - start_us);
    return done;
}

static gboolean probe_short_messages(RondoProber *prober, const RondoRound *round,
                                     RondoProbedRing *ring, GError **error)
{
    double many_us = 0;
    if (!rondo_round_call_us(prober, round, 1, &ring->hop_us, error) ||
        !rondo_round_call_us(prober, round, MANY_MESSAGES, &many_us, error))
        return FALSE;
    ring->message_us = MAX(many_us - ring->hop_us, 0) / (MANY_MESSAGES - 1);
    return TRUE;
}

static gboolean probe_memory(RondoProber *prober, const RondoPlan *plan, RondoProbedRing *ring,
                             GError **error)
{
    g_autofree RondoFlow *flows = g_new(RondoFlow, plan->ranks);
    RondoRound round = { flows, .count = 0 };
    for (int rank = 0; rank < plan->ranks; rank++) {
        const int *first = &plan->node_first[plan->node_of[rank]];
        int next = rank + 1 < first[1] ? rank + 1 : first[0];
        if (next != rank)
            flows[round.count++] = (RondoFlow){ rank, next, 1 };
    }
    return round.count == 0 || (probe_short_messages(prober, &round, ring, error) &&
                                rondo_round_usual_pace(prober, &round, &ring->gbs, error));
}

static gboolean probe_network(RondoProber *prober, const RondoPlan *plan, RondoProbed *probed,
                              GError **error)
{
    g_autofree RondoFlow *flows = g_new(RondoFlow, plan->nodes);
    for (int node = 0; node < plan->nodes; node++)
        flows[node] =
            (RondoFlow){ plan->node_first[node], plan->node_first[(node + 1) % plan->nodes], 1 };
    return plan->nodes == 1 ||
           (probe_short_messages(prober, &(RondoRound){ flows, .count = plan->nodes },
                                 &probed->network, error) &&
            rondo_probe_links(prober, plan, probed, error));
}

gboolean rondo_probe(RondoComm *const *comms, int count, const RondoCall *call, GBytes **probed,
                     GError **error)
{
    *probed = NULL;
    gint64 start_us = g_get_monotonic_time();
    const RondoPlan *plan = rondo_comm_plan(comms[0]);
    g_autofree RondoProbed *found = rondo_probed_new(plan, call->collective);
    found->crowded = rondo_comm_is_crowded(comms[0]);
    g_autoptr(RondoProber) prober = rondo_prober_new(comms, count, error);
    if (prober == NULL || !probe_alone(prober, call, found, error) ||
        !probe_memory(prober, plan, &found->memory, error) ||
        !probe_network(prober, plan, found, error))
        return FALSE;
    found->seconds = (double)(g_get_monotonic_time() - start_us) / 1e6;
    for (int i = 0; i < count; i++)
        if (rondo_comm_rank(comms[i]) == 0)
            *probed = g_bytes_new(found, rondo_probed_bytes(plan->nodes));
    return TRUE;
}
