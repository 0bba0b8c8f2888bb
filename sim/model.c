/* A call takes the longest path through its first loop, plus its later loops at the pace of
 * whatever limits them: a link, a block, a proxy, a window of slots, or a lane that has to wait for
 * its own data to come round. On that path a whole message is one edge, and it shares each link
 * with its crowd (flow.h). Nothing is queued and no clock runs. */
#include "sim/model.h"

#include <string.h>

#include "base/numbers.h"
#include "sim/flow.h"

enum { CALLS = 3 };

/* A proxy serves its crowd in turn, so a message waits for half of the others on average. */
#define PROXY_CROWD 0.5

/* Where all lanes repeat one exchange very often, two shorter versions give the time of a repeat.
 */
struct RondoModel {
    RondoFlow *flows[2]; /* the second is NULL if nothing is cut short */
    double extension;    /* the whole is the second, plus this times the difference */
};

/* Returns: how often the long steps repeat, if they can be cut short by multiples of @period. */
static int long_repeats(const RondoWiring *wiring, int *period)
{
    const RondoPart *part = &wiring->parts[0];
    int node_ranks = rondo_group_first(part->group, 1);
    *period = (int)rondo_round_up(8, node_ranks);
    int repeats = 0;
    for (int i = 0; i < wiring->part_count; i++) {
        const RondoSchedule *schedule = wiring->parts[i].schedule;
        if (schedule->programs->len != 1)
            return 0;
        for (const RondoStep *step = schedule->code.steps;
             step < schedule->code.steps + schedule->steps->len; step++) {
            if (step->repeat == 1)
                continue;
            if (!rondo_step_is_steady(step) || step->recv.count != step->send.count ||
                (repeats != 0 && repeats != step->repeat))
                return 0;
            repeats = step->repeat;
        }
    }
    return repeats > 4 * *period ? repeats : 0;
}

RondoModel *rondo_model_new(const RondoWiring *wiring)
{
    RondoModel *model = g_new0(RondoModel, 1);
    int period = 0;
    int repeats = long_repeats(wiring, &period);
    int shorter = repeats == 0 ? G_MAXINT : period + repeats % period;
    model->flows[0] = rondo_flow_new(wiring, shorter);
    if (repeats != 0) {
        model->flows[1] = rondo_flow_new(wiring, shorter + period);
        model->extension = (double)(repeats - shorter - period) / period;
    }
    return model;
}

void rondo_model_free(RondoModel *model)
{
    g_clear_pointer(&model->flows[0], rondo_flow_free);
    g_clear_pointer(&model->flows[1], rondo_flow_free);
    g_free(model);
}

double rondo_model_moves(const RondoWiring *wiring)
{
    int period = 0;
    int most = long_repeats(wiring, &period) > 0 ? 10 * period : G_MAXINT;
    double moves = 0;
    for (int lane = 0; lane < wiring->lanes; lane++)
        moves += MIN(most, wiring->parts[wiring->lane[lane].part]
                               .schedule->code.programs[rondo_wiring_lane(wiring, lane)->program]
                               .moves);
    return moves;
}

/* ---- The edges: what each move and message of one loop takes */

typedef struct {
    double overhead; /* before its first bytes go */
    double first;    /* until its first slice is sealed */
    double last;     /* that its last slice takes */
    double whole;
    double slices, first_share, wire_bytes;
    int proto;
} MoveCost;

typedef struct {
    double first, whole; /* on the wire, among its crowd */
    double own_last;     /* its last slice, alone */
    double flight;
    gboolean cuts_through;
} MessageCost;

typedef struct {
    double head;      /* when the receiver may start */
    double last_head; /* when it may start on the last slice */
    double last_byte;
} Arrival;

typedef struct {
    const RondoJob *job;
    const RondoFlow *flow;
    MoveCost *moves;
    MessageCost *messages;
    double *crowd_us;
    double *move_end;
    Arrival *arrivals;
    double *lane_start, *lane_end;
} Path;

static const RondoMove *move_at(const Path *p, guint index)
{
    return &g_array_index(p->flow->moves, RondoMove, index);
}

static const RondoWiredConnection *connection_of(const Path *p, int message, const int **crowds)
{
    const RondoMessage *named = &g_array_index(p->flow->messages, RondoMessage, message);
    *crowds = &g_array_index(p->flow->crowds, int, named->first_crowd);
    return &p->job->wiring->connection[named->connection];
}

static void join_crowds(Path *p, int message, const MoveCost *cost)
{
    const RondoWiring *wiring = p->job->wiring;
    const int *crowds = NULL;
    const RondoWiredConnection *connection = connection_of(p, message, &crowds);
    for (int i = 0; i < connection->shared_links; i++)
        p->crowd_us[*crowds++] +=
            cost->wire_bytes * connection->weight * 1e-3 /
            rondo_wiring_link(wiring, rondo_wiring_use(wiring, connection, i))->link.usable_gbs;
    for (int side = 0; side < 2; side++)
        if (connection->proxy[side] >= 0)
            p->crowd_us[*crowds++] +=
                rondo_proxy_us(&p->job->prices, cost->proto, side, cost->slices, cost->wire_bytes);
}

static void price_move(Path *p, guint index, const RondoLoop *loops)
{
    const RondoMove *move = move_at(p, index);
    const RondoPrices *prices = &p->job->prices;
    const RondoWiredLane *wired = &p->job->wiring->lane[move->lane];
    const RondoLane *lane = rondo_wiring_lane(p->job->wiring, move->lane);
    const RondoCode *code = &p->job->wiring->parts[wired->part].schedule->code;
    const RondoCut *cut = &p->job->cuts[wired->part];
    const RondoStep *step = move->step;
    const RondoWire *wire = rondo_step_wire(code, cut, lane, step, move->repeat);
    gint64 count = rondo_message_count(code, cut, lane,
                                       &loops[wired->part * RONDO_MAX_CHANNELS + lane->channel],
                                       step, move->repeat);
    gint64 bytes = count * cut->element_bytes;
    gint64 first = rondo_first_slice(wire, count) * cut->element_bytes;

    MoveCost *cost = &p->moves[index];
    *cost = (MoveCost){ .slices = (double)rondo_message_slices(wire, count),
                        .proto = wire->proto,
                        .first_share = bytes > 0 ? (double)first / (double)bytes : 1,
                        .wire_bytes = (double)rondo_wire_bytes(wire->proto, bytes) };
    if (wired->rank >= 0) {
        cost->overhead = rondo_step_us(prices, step, move->repeat, wire->proto, first);
        cost->first = cost->overhead + rondo_copy_us(prices, step, wire->proto, first);
        cost->whole = cost->first + rondo_copy_us(prices, step, wire->proto, bytes - first) +
                      (cost->slices - 1) *
                          rondo_step_us(prices, step, move->repeat, wire->proto, bytes - first);
        cost->last =
            cost->slices > 1 ? (cost->whole - cost->first) / (cost->slices - 1) : cost->whole;
    }
    if (move->block_crowd >= 0)
        p->crowd_us[move->block_crowd] += (double)bytes * prices->block_us_per_byte[wire->proto];
    for (int i = 0; i < step->send.count; i++)
        join_crowds(p, move->first_message + i, cost);
}

static void price_message(Path *p, int message, const MoveCost *move)
{
    const int *crowds = NULL;
    const RondoWiredConnection *connection = connection_of(p, message, &crowds);
    double alone = move->wire_bytes * connection->us_per_byte;
    double links = alone;
    double proxies = 0;
    for (int i = 0; i < connection->shared_links; i++, crowds++)
        links = MAX(links, p->crowd_us[*crowds]);
    for (int side = 0; side < 2; side++) {
        if (connection->proxy[side] < 0)
            continue;
        double own =
            rondo_proxy_us(&p->job->prices, move->proto, side, move->slices, move->wire_bytes);
        proxies = MAX(proxies, own + PROXY_CROWD * (p->crowd_us[*crowds] - own));
        crowds++;
    }
    double last_share = move->slices > 1 ? (1 - move->first_share) / (move->slices - 1) : 1;
    MessageCost *cost = &p->messages[message];
    cost->first =
        MAX(links * move->first_share, proxies / move->slices + alone * move->first_share);
    cost->own_last = proxies / move->slices + alone * last_share;
    cost->whole = MAX(MAX(links, proxies / move->slices + alone), proxies + alone * last_share);
    if (move->slices > RONDO_SLOTS) {
        double window =
            rondo_window_us(p->job, connection,
                            (RondoConnectionLoad){ move->wire_bytes, move->slices, move->proto });
        cost->whole = MAX(cost->whole, window);
    }
    cost->flight = rondo_flight_us(&p->job->prices, connection, move->proto);
    cost->cuts_through = rondo_cuts_through(connection, move->proto);
}

static void price_loop(Path *p, const RondoLoop *loops)
{
    memset(p->crowd_us, 0, sizeof(double) * (gsize)p->flow->crowd_count);
    for (guint i = 0; i < p->flow->moves->len; i++)
        price_move(p, i, loops);
    for (guint i = 0; i < p->flow->moves->len; i++)
        for (int sent = 0; sent < move_at(p, i)->step->send.count; sent++)
            price_message(p, move_at(p, i)->first_message + sent, &p->moves[i]);
}

/* ---- The longest path */

static void send_message(Path *p, int message, const MoveCost *move, double start, double end)
{
    const int *crowds = NULL;
    const RondoWiredConnection *connection = connection_of(p, message, &crowds);
    const MessageCost *cost = &p->messages[message];
    double sealed = move->slices > 1 ? start + move->first : end;
    double launch = connection->staged ? sealed : start + move->overhead;
    double first = MAX(launch + cost->first, sealed);
    double last = MAX(launch + cost->whole, connection->staged ? end + cost->own_last : end);
    Arrival *arrival = &p->arrivals[message];
    *arrival = (Arrival){ first + cost->flight, last + cost->flight, last + cost->flight };
    if (cost->cuts_through)
        arrival->head = arrival->last_head = launch + cost->flight;
}

/* Lanes start at lane_end, which becomes when they end. */
static void follow(Path *p)
{
    for (guint index = 0; index < p->flow->moves->len; index++) {
        const RondoMove *move = move_at(p, index);
        const MoveCost *cost = &p->moves[index];
        const RondoStep *step = move->step;
        const int *inputs = &g_array_index(p->flow->inputs, int, move->first_input);
        double start = p->lane_end[move->lane];
        double end = 0;
        for (int i = 0; i < step->recv.count; i++) {
            const Arrival *arrival = &p->arrivals[inputs[i]];
            start = MAX(start, arrival->head);
            end = MAX(end, MAX(arrival->last_head + cost->last, arrival->last_byte));
        }
        for (int i = step->recv.count; i < step->recv.count + step->after.lanes; i++)
            if (inputs[i] >= 0)
                start = MAX(start, p->move_end[inputs[i]]);
        end = MAX(end, start + cost->whole);
        if (move->block_crowd >= 0 && cost->wire_bytes > 0)
            end = MAX(end, start + cost->overhead + p->crowd_us[move->block_crowd]);
        for (int i = 0; i < step->send.count; i++)
            send_message(p, move->first_message + i, cost, start, end);
        p->lane_start[move->lane] = MIN(p->lane_start[move->lane], start);
        p->move_end[index] = p->lane_end[move->lane] = end;
    }
}

static void start_lanes(Path *p, const double *rank_start)
{
    const RondoWiring *wiring = p->job->wiring;
    for (int lane = 0; lane < wiring->lanes; lane++) {
        p->lane_start[lane] = G_MAXDOUBLE;
        p->lane_end[lane] = rank_start != NULL && wiring->lane[lane].rank >= 0
                                ? rank_start[wiring->lane[lane].rank]
                                : 0;
    }
}

/* By part and channel: the first loop, one of the mean length of the others, and how many those
 * are. */
typedef struct {
    RondoLoop *first, *later;
    double *later_count;
    gboolean any_later;
} Loops;

static void measure_loops(const RondoJob *job, Loops *loops)
{
    for (int i = 0; i < job->wiring->part_count * RONDO_MAX_CHANNELS; i++) {
        const RondoCut *cut = &job->cuts[i / RONDO_MAX_CHANNELS];
        int shares = cut->channel_shares[i % RONDO_MAX_CHANNELS].count;
        if (shares == 0)
            continue;
        const RondoShare *share = cut->shares + cut->channel_shares[i % RONDO_MAX_CHANNELS].first;
        loops->first[i] = rondo_loop_at(cut, share, 0);
        gint64 later = -1;
        gint64 rest = -loops->first[i].count;
        for (int s = 0; s < shares; s++) {
            later += rondo_share_loops(cut, &share[s]);
            rest += share[s].count;
        }
        loops->later_count[i] = (double)later;
        loops->later[i] = rondo_loop_at(
            cut, &(RondoShare){ .count = rest / MAX(later, 1), .chunk = share->chunk }, 0);
        loops->any_later |= later > 0;
    }
}

/* What the later loops take where a lane cannot start one before the last has come round. */
static double serial_loops_us(Path *p, const Loops *loops)
{
    const RondoWiring *wiring = p->job->wiring;
    gboolean any = FALSE;
    for (int lane = 0; lane < wiring->lanes; lane++)
        any |= p->flow->waits_on_itself[lane];
    if (!any || !loops->any_later)
        return 0;
    price_loop(p, loops->later);
    start_lanes(p, NULL);
    follow(p);
    double longest = 0;
    for (int lane = 0; lane < wiring->lanes; lane++) {
        double count = loops->later_count[wiring->lane[lane].part * RONDO_MAX_CHANNELS +
                                          rondo_wiring_lane(wiring, lane)->channel];
        if (p->flow->waits_on_itself[lane])
            longest = MAX(longest, count * (p->lane_end[lane] - p->lane_start[lane]));
    }
    return longest;
}

/* Fills @finish_us, by call and rank, as if there were no later loops. Returns: serial_loops_us().
 */
static double time_flow(const RondoJob *job, const RondoFlow *flow, const Loops *loops,
                        double *finish_us)
{
    const RondoWiring *wiring = job->wiring;
    g_autofree MoveCost *moves = g_new(MoveCost, flow->moves->len + 1);
    g_autofree MessageCost *messages = g_new(MessageCost, flow->messages->len + 1);
    g_autofree Arrival *arrivals = g_new(Arrival, flow->messages->len + 1);
    g_autofree double *crowd_us = g_new(double, flow->crowd_count + 1);
    g_autofree double *move_end = g_new(double, flow->moves->len + 1);
    g_autofree double *lane_times = g_new(double, 2 * (gsize)wiring->lanes + 1);
    Path path = { job,      flow,       moves,
                  messages, crowd_us,   move_end,
                  arrivals, lane_times, lane_times + wiring->lanes };
    double serial_us = serial_loops_us(&path, loops);

    price_loop(&path, loops->first);
    for (int call = 0; call < CALLS; call++) {
        double *finish = finish_us + (gsize)call * (gsize)wiring->ranks;
        for (int rank = 0; rank < wiring->ranks; rank++) {
            /* Later loops give the host time to queue the next call. */
            double issued = rondo_job_issued_us(job, rank, loops->any_later ? 0 : call);
            finish[rank] =
                MAX(call > 0 ? finish[rank - wiring->ranks] : 0, issued) + job->kernel_us;
        }
        start_lanes(&path, finish);
        follow(&path);
        for (int lane = 0; lane < wiring->lanes; lane++)
            if (wiring->lane[lane].rank >= 0)
                finish[wiring->lane[lane].rank] =
                    MAX(finish[wiring->lane[lane].rank], path.lane_end[lane]);
    }
    return serial_us;
}

RondoTiming rondo_model_time(const RondoModel *model, const RondoJob *job, const RondoLoad *load)
{
    gsize ranks = (gsize)job->wiring->ranks;
    gsize channels = (gsize)job->wiring->part_count * RONDO_MAX_CHANNELS;
    g_autofree RondoLoop *geometry = g_new0(RondoLoop, 2 * channels);
    g_autofree double *later_count = g_new0(double, channels);
    Loops loops = { geometry, geometry + channels, later_count, FALSE };
    measure_loops(job, &loops);

    g_autofree double *finish = g_new0(double, ranks *CALLS);
    double later_us = time_flow(job, model->flows[0], &loops, finish);
    if (model->flows[1] != NULL) {
        g_autofree double *longer = g_new0(double, ranks *CALLS);
        double longer_later_us = time_flow(job, model->flows[1], &loops, longer);
        later_us = longer_later_us + model->extension * (longer_later_us - later_us);
        for (gsize i = 0; i < CALLS * ranks; i++)
            finish[i] = longer[i] + model->extension * (longer[i] - finish[i]);
    }
    if (loops.any_later) {
        g_autoptr(RondoLoad) later = rondo_load_new(job, RONDO_LATER_LOOPS);
        double paced_us = rondo_load_bottleneck(job, later, 0).busy_us;
        later_us = MAX(later_us, paced_us);
    }

    /* No call is over before its busiest resource is. */
    double busy_us = rondo_load_bottleneck(job, load, 0).busy_us;
    RondoTiming timing = { .single_call_us = job->issue_us + job->kernel_us + busy_us };
    for (int call = 0; call < CALLS; call++) {
        for (gsize rank = 0; rank < ranks; rank++) {
            double *at = &finish[(gsize)call * ranks + rank];
            *at += (call + 1) * later_us;
            if (call == 0)
                timing.single_call_us = MAX(timing.single_call_us, *at);
        }
    }
    timing.time_us = rondo_job_mean_us(job, finish + (CALLS - 2) * ranks,
                                       finish + (CALLS - 1) * ranks, CALLS, busy_us);
    timing.time_us = MAX(timing.time_us, busy_us / job->grouped);
    return timing;
}
