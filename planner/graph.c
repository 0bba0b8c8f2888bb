/* Which attempts NCCL's search makes: it relaxes one demand after another and steps down a ladder
 * of speeds until channels fit, then climbs the ladder again with that many channels. */
#include "planner/graph.h"

#include <string.h>

#include "base/numbers.h"

enum { SAME_ORDER_STEPS = 256, FREE_STEPS = 16384, ALL_STEPS = 524288, MOST_SPEEDS = 24 };

typedef struct {
    const RondoDomain *domain;
    const RondoNcclEnv *env;
    gboolean networked;
    RondoSearch *search;
    RondoGraph *best;
    double speeds[MOST_SPEEDS];
    int speed_count;
    double widest_gbs, total_gbs; /* of any path; of all links of any GPU */
    RondoPathType intra_range[2], inter_range[2];
    int cross_nic;
    int steps_left; /* of the last attempt */
    gint64 budget;
} Ladder;

static void list_speeds(Ladder *l)
{
    /* A speed, and the minor version that brought it; 0 ends a list. */
    static const struct {
        double gbs;
        int since;
    } ladders[3][2][MOST_SPEEDS] = {
        /* clang-format off */
        { { { 40, 0 }, { 30, 0 }, { 20, 0 }, { 18, 0 }, { 15, 0 }, { 12, 0 }, { 10, 0 }, { 9, 0 },
            { 7, 0 }, { 6, 0 }, { 5, 0 }, { 4, 0 }, { 3, 0 } },
          { { 48, 0 }, { 30, 0 }, { 28, 0 }, { 24, 0 }, { 20, 0 }, { 18, 0 }, { 15, 0 }, { 12, 0 },
            { 10, 0 }, { 9, 0 }, { 7, 0 }, { 6, 0 }, { 5, 0 }, { 4, 0 }, { 3, 0 }, { 2.4, 0 },
            { 1.2, 0 }, { 0.24, 0 }, { 0.12, 0 } } },
        { { { 60, 0 }, { 50, 19 }, { 40, 0 }, { 30, 0 }, { 24, 0 }, { 20, 0 }, { 15, 0 }, { 12, 0 },
            { 11, 21 }, { 6, 0 }, { 3, 0 } },
          { { 48, 0 }, { 45, 0 }, { 42, 0 }, { 40, 0 }, { 30, 0 }, { 24, 0 }, { 22, 19 }, { 20, 0 },
            { 17.5, 0 }, { 15, 0 }, { 12, 0 }, { 6, 0 }, { 3, 0 }, { 2.4, 0 }, { 1.2, 0 },
            { 0.24, 0 }, { 0.12, 0 } } },
        { { { 90, 0 }, { 80, 0 }, { 70, 0 }, { 60, 0 }, { 50, 0 }, { 45, 29 }, { 40, 0 }, { 30, 0 },
            { 24, 0 }, { 20, 0 }, { 19, 0 }, { 18, 27 } },
          { { 96, 0 }, { 86, 30 }, { 80, 29 }, { 48, 0 }, { 45.1, 0 }, { 42, 0 }, { 40, 0 },
            { 30, 0 }, { 24, 0 }, { 22, 0 }, { 20, 0 }, { 17.5, 0 }, { 15, 0 }, { 12, 0 }, { 6, 0 },
            { 3, 0 }, { 2.4, 0 }, { 1.2, 0 }, { 0.24, 0 }, { 0.12, 0 } } },
        /* clang-format on */
    };
    int sm = l->domain->least_sm;
    int generation = (sm >= 90) + (sm >= 100 && rondo_nccl_since(l->env, l->networked ? 27 : 25));
    for (int i = 0; ladders[generation][l->networked][i].gbs > 0; i++)
        if (rondo_nccl_since(l->env, ladders[generation][l->networked][i].since))
            l->speeds[l->speed_count++] = ladders[generation][l->networked][i].gbs;
}

/* Finds the best and worst type of the paths from any GPU to @count ends. Returns: the widest. */
static double survey(const RondoDomain *domain, int first, int count, RondoPathType range[2])
{
    double widest = 0;
    range[0] = RONDO_PATH_SYS;
    range[1] = RONDO_PATH_LOC;
    for (int gpu = 0; gpu < domain->gpus; gpu++) {
        for (int end = first; end < first + count; end++) {
            const RondoPath *path = rondo_domain_path(domain, gpu, end);
            if (path->hops == 0)
                continue;
            widest = MAX(widest, path->gbs);
            range[0] = MIN(range[0], path->type);
            range[1] = MAX(range[1], MIN(path->type, RONDO_PATH_SYS));
        }
    }
    range[0] = MIN(range[0], range[1]);
    return widest;
}

static void measure(Ladder *l)
{
    const RondoDomain *domain = l->domain;
    l->widest_gbs = survey(domain, 0, domain->gpus, l->intra_range);
    l->inter_range[0] = l->inter_range[1] = RONDO_PATH_PIX;
    if (l->networked)
        l->widest_gbs = survey(domain, domain->gpus, domain->ports, l->inter_range);
    double totals[RONDO_MAX_DOMAIN_GPUS] = { 0 };
    for (int i = 0; i < (int)domain->edges->len; i++) {
        const RondoEdge *edge = rondo_domain_edge(domain, i);
        if (edge->from < domain->gpus && edge->kind == RONDO_LINK_NVLINK) {
            totals[edge->from] += edge->plan_gbs;
            l->total_gbs = MAX(l->total_gbs, totals[edge->from]);
        }
        if (edge->from < domain->gpus && edge->kind == RONDO_LINK_PCIE)
            l->total_gbs = MAX(l->total_gbs, edge->plan_gbs);
    }
    if (domain->gpus == 1 && !l->networked)
        l->widest_gbs = l->total_gbs = 5000;
}

/* Returns: whether nothing better can exist. */
static gboolean attempt(Ladder *l, const RondoShape *shape)
{
    int steps = shape->same_order ? SAME_ORDER_STEPS : FREE_STEPS;
    l->budget -= steps;
    l->steps_left = rondo_search_run(l->search, shape, steps, l->best);
    return l->steps_left == RONDO_SEARCH_COMPLETE ||
           l->best->shape.channels * l->best->shape.inter_gbs >= l->total_gbs;
}

/* Moves @shape on to the next weaker demand, at the same speed. Returns: FALSE after the last. */
static gboolean relax(const Ladder *l, RondoShape *shape)
{
    const RondoShape *best = &l->best->shape;
    gboolean found = best->channels > 0;
    if (l->domain->least_sm >= 90 && shape->pattern == RONDO_PATTERN_BALANCED_TREE) {
        shape->pattern = RONDO_PATTERN_TREE;
        return TRUE;
    }
    shape->pattern = best->pattern;
    if (shape->intra_type < (l->networked ? shape->inter_type : l->intra_range[1]) &&
        (!found || shape->intra_type < best->intra_type)) {
        shape->intra_type++;
        return TRUE;
    }
    shape->intra_type = l->intra_range[0];
    if (shape->inter_type < l->inter_range[1] &&
        (!found || shape->inter_type < best->inter_type || shape->inter_type < RONDO_PATH_PXN)) {
        shape->inter_type++;
        return TRUE;
    }
    shape->inter_type = l->inter_range[0];
    gboolean may_cross =
        l->cross_nic == 2 && shape->cross_nic == 0 && best->pattern != RONDO_PATTERN_TREE;
    shape->cross_nic = may_cross ? 2 : l->cross_nic == 1;
    return may_cross;
}

static void descend(Ladder *l, RondoShape shape)
{
    const RondoShape *best = &l->best->shape;
    int gpus = l->domain->gpus;
    double total =
        l->total_gbs *
        (gpus > 1 && shape.pattern != RONDO_PATTERN_RING ? (double)gpus / (gpus - 1) : 1);
    int speed = 0;
    while (speed + 1 < l->speed_count &&
           (l->speeds[speed] > l->widest_gbs || l->speeds[speed] * shape.least_channels > total))
        speed++;
    for (;;) {
        shape.intra_gbs = shape.inter_gbs = l->speeds[speed];
        gboolean across_amd =
            l->domain->machine->node->cpu_vendor == RONDO_AMD && shape.intra_type == RONDO_PATH_SYS;
        shape.same_order = shape.pattern != RONDO_PATTERN_NVLS;
        if (attempt(l, &shape))
            return;
        if (shape.same_order && !across_amd) {
            shape.same_order = FALSE;
            if (attempt(l, &shape))
                return;
        }
        l->budget += l->steps_left;
        if (l->budget < 0 && best->channels > 0)
            return;
        if (!relax(l, &shape) &&
            (++speed == l->speed_count || l->speeds[speed] <= 0.49 * best->inter_gbs))
            return;
    }
}

/* One block cannot drive a fast channel, so it becomes two. */
static void split_channels(const Ladder *l, RondoGraph *graph)
{
    RondoShape *shape = &graph->shape;
    if (shape->pattern == RONDO_PATTERN_NVLS || shape->intra_gbs < 25 ||
        (l->domain->least_sm > 80 && shape->intra_gbs < 50 && shape->channels > 4))
        return;
    int channels = MIN(2 * shape->channels, shape->most_channels);
    for (int c = shape->channels; c < channels; c++) {
        memcpy(graph->orders.order[c], graph->orders.order[c - shape->channels],
               sizeof graph->orders.order[0]);
        memcpy(graph->orders.port[c], graph->orders.port[c - shape->channels],
               sizeof graph->orders.port[0]);
    }
    shape->intra_gbs /= (double)rondo_div_up(channels, shape->channels);
    shape->inter_gbs /= (double)rondo_div_up(channels, shape->channels);
    shape->channels = channels;
}

static void climb(Ladder *l)
{
    const RondoShape *best = &l->best->shape;
    RondoShape shape = *best;
    int speed = 0;
    while (speed + 1 < l->speed_count && l->speeds[speed] > shape.inter_gbs)
        speed++;
    shape.intra_gbs = shape.inter_gbs = l->speeds[speed];
    shape.least_channels = shape.channels;
    for (; l->steps_left != 0 && speed > 0; attempt(l, &shape)) {
        double faster = l->speeds[--speed];
        if (shape.pattern == RONDO_PATTERN_RING) {
            shape.intra_gbs = shape.inter_gbs = faster;
        } else if (shape.pattern == RONDO_PATTERN_NVLS && shape.inter_gbs == best->inter_gbs &&
                   shape.inter_gbs < 2 * shape.intra_gbs) {
            shape.most_channels = best->channels;
            shape.inter_gbs = faster;
        } else if (shape.intra_gbs == best->intra_gbs && shape.intra_gbs < 2 * shape.inter_gbs) {
            shape.intra_gbs = faster;
        } else {
            return;
        }
    }
}

static gboolean has_two_nvlink_islands(const RondoDomain *domain)
{
    int islands = 0;
    for (int gpu = 0; gpu < domain->gpus; gpu++) {
        gboolean first = TRUE;
        for (int earlier = 0; earlier < gpu; earlier++)
            first &= rondo_domain_path(domain, earlier, gpu)->type > RONDO_PATH_NVB;
        islands += first;
    }
    return islands == 2 && domain->gpus > 2;
}

static void fall_back(const RondoDomain *domain, RondoGraph *graph)
{
    graph->shape = (RondoShape){ .pattern = graph->shape.pattern,
                                 .channels = 1,
                                 .intra_gbs = 0.1,
                                 .inter_gbs = 0.1,
                                 .intra_type = RONDO_PATH_SYS,
                                 .inter_type = RONDO_PATH_SYS,
                                 .same_order = TRUE };
    for (int gpu = 0; gpu < domain->gpus; gpu++)
        graph->orders.order[0][gpu] = (guint8)gpu;
    graph->orders.port[0][0] = graph->orders.port[0][1] = -1;
}

/* Rondo's executor searches nothing: it has one ring and one chain, in the order of the ranks. */
static void take_rank_order(const RondoDomain *domain, RondoPattern pattern, RondoGraph *graph)
{
    memset(graph, 0, sizeof *graph);
    if (pattern == RONDO_PATTERN_NVLS || pattern == RONDO_PATTERN_COLLNET_DIRECT)
        return;
    graph->shape.pattern = pattern == RONDO_PATTERN_RING ? pattern : RONDO_PATTERN_TREE;
    fall_back(domain, graph);
    graph->shape.intra_type = graph->shape.inter_type = RONDO_PATH_NVL; /* LL128 is safe there */
    graph->orders.channels = 1;
}

void rondo_graph_find(const RondoDomain *domain, gboolean networked, RondoPattern pattern,
                      int least_channels, int most_channels, RondoGraph *graph)
{
    if (domain->machine->gpu->executor) {
        take_rank_order(domain, pattern, graph);
        return;
    }
    g_autoptr(RondoSearch) search = rondo_search_new(domain, networked);
    Ladder l = { domain, &domain->machine->nccl, networked, search, graph, .budget = ALL_STEPS };
    list_speeds(&l);
    measure(&l);
    gboolean heads = pattern == RONDO_PATTERN_NVLS || pattern == RONDO_PATTERN_COLLNET_DIRECT;
    if (domain->ports > 1 && networked && !heads && pattern != RONDO_PATTERN_TREE)
        l.cross_nic = rondo_or(l.env->cross_nic, 2);
    if (domain->gpus == 1 && pattern == RONDO_PATTERN_BALANCED_TREE)
        pattern = RONDO_PATTERN_TREE;
    if (pattern == RONDO_PATTERN_RING && has_two_nvlink_islands(domain))
        least_channels = MAX(least_channels, 2);

    memset(graph, 0, sizeof *graph);
    graph->shape = (RondoShape){ .pattern = pattern,
                                 .least_channels = least_channels,
                                 .most_channels = most_channels,
                                 .intra_type = l.intra_range[0],
                                 .inter_type = l.inter_range[0],
                                 .cross_nic = l.cross_nic == 1 };
    descend(&l, graph->shape);
    /* NCCL 2.28 stops at the worst path from a GPU to a port, and so misses trees whose way back is
     * worse. Earlier versions go on, and so does this. */
    if (graph->shape.channels == 0 && networked && !heads && l.inter_range[1] < RONDO_PATH_SYS) {
        l.inter_range[1] = RONDO_PATH_SYS;
        l.budget = ALL_STEPS;
        descend(&l, graph->shape);
    }
    if (graph->shape.channels > 0) {
        split_channels(&l, graph);
        climb(&l);
    } else if (!heads) {
        fall_back(domain, graph);
    }
    graph->orders.channels = graph->shape.channels;
    for (int channel = 0; channel < graph->shape.channels; channel++)
        for (int i = 0; i < (heads ? 1 : domain->gpus); i++)
            graph->orders.order[channel][i] =
                (guint8)domain->rank_of[graph->orders.order[channel][i]];
}
