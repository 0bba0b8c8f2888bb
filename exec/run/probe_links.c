/* One transfer shows only the slower of two links. So each node sends to several others at once,
 * and receives from several: that shows its own rates, or else all that the others can offer.
 *
 * Each flow of such a fan gets bytes in proportion to the rate of its pair, lest a slow peer should
 * pass for a slow node. A node's first rank speaks for it. */
#include "exec/run/probe_links.h"

enum { MOST_PEERS = 3, MOST_PASSES = 4, RING_PASSES = 6 };
#define PAIR_US 30e3
#define AGREEMENT 0.97
/* Acknowledgements take the rest. */
#define FULL_RING 0.96
/* A pair that is further below its links is timed again. */
#define DOUBTFUL 0.8

typedef struct {
    double best, second;
} Rates;

typedef struct {
    RondoProber *prober;
    const RondoPlan *plan;
    int peers;
    double (*pair_gbs)[MOST_PEERS]; /* from a node to each of the next ones */
    Rates (*fans)[2];               /* by node: sending, receiving */
} Survey;

/* Other work can only slow a link down, so its best time counts, once another bears it out. */
static void add_rate(Rates *rates, double rate)
{
    rates->second = MAX(rates->second, MIN(rates->best, rate));
    rates->best = MAX(rates->best, rate);
}

static gboolean is_settled(const Rates *rates)
{
    return rates->second > 0 && rates->second >= AGREEMENT * rates->best;
}

/* The time of 2 MB, beside which the tens of KiB that a shaper lets through at once are little. */
static double long_enough_us(double gbs)
{
    return CLAMP(2e3 / gbs, 25e3, 400e3);
}

static int ahead(const Survey *s, int node, int steps)
{
    return (node + steps + s->plan->nodes) % s->plan->nodes;
}

static RondoFlow flow_between(const Survey *s, int from, int to, double gbs)
{
    return (RondoFlow){ s->plan->node_first[from], s->plan->node_first[to], gbs };
}

static double promised_gbs(const Survey *s, int from, int to)
{
    return MIN(s->fans[from][0].best, s->fans[to][1].best);
}

static gboolean time_pair(const Survey *s, int from, int peer, GError **error)
{
    RondoFlow flow = flow_between(s, from, ahead(s, from, peer + 1), 1);
    double gbs = 0;
    if (!rondo_round_find_pace(s->prober, &(RondoRound){ &flow, .count = 1 }, PAIR_US, &gbs, error))
        return FALSE;
    s->pair_gbs[from][peer] = MAX(s->pair_gbs[from][peer], gbs);
    return TRUE;
}

static gboolean time_fan(const Survey *s, int node, gboolean inward, GError **error)
{
    RondoFlow flows[MOST_PEERS];
    double sum_gbs = 0;
    double most_gbs = 0;
    for (int peer = 0; peer < s->peers; peer++) {
        int from = inward ? ahead(s, node, -peer - 1) : node;
        int to = ahead(s, from, peer + 1);
        double promised = promised_gbs(s, from, to); /* once known, it is the finer figure */
        flows[peer] = flow_between(s, from, to, promised > 0 ? promised : s->pair_gbs[from][peer]);
        sum_gbs += flows[peer].gbs;
        most_gbs = MAX(most_gbs, flows[peer].gbs);
    }
    Rates *rates = &s->fans[node][inward];
    double gbs = rates->best > 0 ? rates->best : most_gbs;
    double pace = 0;
    if (!rondo_round_pace(s->prober, &(RondoRound){ flows, .count = s->peers },
                          long_enough_us(most_gbs) * gbs / sum_gbs, &pace, error))
        return FALSE;
    add_rate(rates, pace * sum_gbs);
    return TRUE;
}

static gboolean time_fans(const Survey *s, GError **error)
{
    for (int pass = 0; pass < MOST_PASSES; pass++)
        for (int node = 0; node < s->plan->nodes; node++)
            for (int inward = 0; inward < 2; inward++)
                if (!is_settled(&s->fans[node][inward]) && !time_fan(s, node, inward, error))
                    return FALSE;
    return TRUE;
}

static gboolean find_worst_pair(const Survey *s, RondoProbed *probed, GError **error)
{
    probed->worst_pair.share = G_MAXDOUBLE;
    for (int from = 0; from < s->plan->nodes; from++) {
        for (int peer = 0; peer < s->peers; peer++) {
            int to = ahead(s, from, peer + 1);
            double promised = promised_gbs(s, from, to);
            if (s->pair_gbs[from][peer] < DOUBTFUL * promised && !time_pair(s, from, peer, error))
                return FALSE;
            if (s->pair_gbs[from][peer] / promised >= probed->worst_pair.share)
                continue;
            probed->worst_pair.from = from;
            probed->worst_pair.to = to;
            probed->worst_pair.share = s->pair_gbs[from][peer] / promised;
        }
    }
    return TRUE;
}

/* All send as much, so the slowest link sets the pace. */
static gboolean time_ring(const Survey *s, RondoProbed *probed, GError **error)
{
    int nodes = s->plan->nodes;
    g_autofree RondoFlow *flows = g_new(RondoFlow, (guint)nodes);
    double gbs = G_MAXDOUBLE;
    for (int node = 0; node < nodes; node++)
        gbs = MIN(gbs, promised_gbs(s, node, ahead(s, node, 1)));
    for (int node = 0; node < nodes; node++)
        flows[node] = flow_between(s, node, ahead(s, node, 1), gbs);
    RondoRound round = { flows, .count = nodes };
    double pace = 0;
    if (!rondo_round_find_pace(s->prober, &round, PAIR_US, &pace, error))
        return FALSE;
    double planned_us = 3 * long_enough_us(gbs) * MIN(pace, 1);
    /* Two passes that agree prove little here: TCP can stay in a bad rhythm for a while. */
    for (int pass = 0; pass < RING_PASSES && probed->ring_share < FULL_RING; pass++) {
        if (!rondo_round_pace(s->prober, &round, planned_us, &pace, error))
            return FALSE;
        probed->ring_share = MAX(probed->ring_share, pace);
    }
    probed->network.gbs = probed->ring_share * gbs;
    return TRUE;
}

gboolean rondo_probe_links(RondoProber *prober, const RondoPlan *plan, RondoProbed *probed,
                           GError **error)
{
    g_autofree void *pairs = g_new0(double, (gsize)plan->nodes *MOST_PEERS);
    g_autofree void *fans = g_new0(Rates, 2 * (gsize)plan->nodes);
    Survey s = { prober, plan, MIN(plan->nodes - 1, MOST_PEERS), pairs, fans };
    for (int from = 0; from < plan->nodes; from++)
        for (int peer = 0; peer < s.peers; peer++)
            if (!time_pair(&s, from, peer, error))
                return FALSE;
    if (!time_fans(&s, error))
        return FALSE;
    for (int node = 0; node < plan->nodes; node++)
        probed->links[node] = (RondoProbedLink){ s.fans[node][0].best, s.fans[node][1].best };
    return find_worst_pair(&s, probed, error) && time_ring(&s, probed, error);
}
