/* rondo schedule show */
#include "base/error.h"
#include "base/units.h"
#include "cli/options.h"

enum { MOST_TEXT_ROWS = 200, MOST_ROWS = 100000, MOST_PEERS = 64 };

static const RondoColumn columns[] = { { "rank", "rank", NULL, 0 },
                                       { "channel", "channel", NULL, 0 },
                                       { "lane", "lane", NULL, 0 },
                                       { "step", "step", NULL, 0 },
                                       { "primitive", "primitive", NULL, 0 },
                                       { "chunk", "chunk", NULL, 0 },
                                       { "pieces", "pieces", NULL, 0 },
                                       { "bytes", "bytes", NULL, 0 },
                                       { "slices", "slices", NULL, 0 },
                                       { "from", "from", NULL, 0 },
                                       { "to", "to", NULL, 0 } };

typedef struct {
    const RondoSchedule *schedule;
    const RondoCut *cut;
    RondoTable *table;
    int step; /* the only one wanted, or -1 */
    int rows, most_rows;
    gboolean any_switch;
} Listing;

static void add_peers(Listing *listing, const RondoCursor *at, const RondoPeers *peers)
{
    int ranks[MOST_PEERS];
    for (int i = 0; i < MIN(peers->count, MOST_PEERS); i++) {
        ranks[i] = rondo_term_value(&peers->who, at->code, at->lane, at->repeat, i);
        listing->any_switch |= ranks[i] >= listing->schedule->ranks;
    }
    rondo_table_list(listing->table, ranks, MIN(peers->count, MOST_PEERS));
}

/* Moves @at to the first slice of its next move. Returns: FALSE at the end of the first loop. */
static gboolean next_move(RondoCursor *at)
{
    at->last = TRUE;
    return rondo_cursor_next(at) && at->loops == 0;
}

static void add_lane(Listing *listing, const RondoLane *lane, int number)
{
    RondoCursor at;
    for (gboolean more = rondo_cursor_start(&at, &listing->schedule->code, listing->cut, lane);
         more && listing->rows <= listing->most_rows; more = next_move(&at)) {
        if ((listing->step >= 0 && at.move != listing->step) ||
            listing->rows++ == listing->most_rows)
            continue;
        const int place[] = { lane->participant, lane->channel, number, at.move };
        for (gsize i = 0; i < G_N_ELEMENTS(place); i++)
            rondo_table_int(listing->table, place[i]);
        rondo_table_text(listing->table, rondo_step_name(at.step));
        rondo_table_int(listing->table,
                        rondo_term_value(&at.step->chunk, at.code, lane, at.repeat, 0));
        rondo_table_int(listing->table, at.step->pieces);
        rondo_table_int(listing->table, at.message * at.cut->element_bytes);
        rondo_table_int(listing->table, rondo_message_slices(at.wire, at.message));
        add_peers(listing, &at, &at.step->recv);
        add_peers(listing, &at, &at.step->send);
    }
}

/* Counts what rank 0 receives in one loop of its first channel: to reduce, and to copy. */
static void count_transfers(const RondoSchedule *schedule, gint64 counts[2])
{
    for (int i = 0;
         i < rondo_schedule_lanes(schedule) && rondo_schedule_lane(schedule, i)->participant == 0;
         i++) {
        const RondoLane *lane = rondo_schedule_lane(schedule, i);
        const RondoProgram *program = &schedule->code.programs[lane->program];
        for (int s = 0;
             s < program->steps && lane->channel == rondo_schedule_lane(schedule, 0)->channel;
             s++) {
            const RondoStep *step = &schedule->code.steps[program->first_step + s];
            counts[step->recv.count == 1 && step->source[0].buffer == RONDO_NO_BUFFER] +=
                (gint64)step->repeat * step->recv.count;
        }
    }
}

static void add_facts(RondoReport *report, const char *algo, const RondoCall *call,
                      const RondoSchedule *schedule, const RondoCutting *cutting)
{
    static const RondoColumn facts[] = {
        { "collective", NULL, NULL, 0 },  { "algo", NULL, NULL, 0 },
        { "proto", NULL, NULL, 0 },       { "ranks", NULL, NULL, 0 },
        { "size_bytes", NULL, NULL, 0 },  { "channels", NULL, NULL, 0 },
        { "loops", NULL, NULL, 0 },       { "chunk_bytes", NULL, NULL, 0 },
        { "slice_bytes", NULL, NULL, 0 }, { "slots_per_slice", NULL, NULL, 0 }
    };
    const RondoCut *cut = &cutting->cut;
    const RondoWire *wire = &cut->wire[1];
    gint64 chunk = rondo_loop_at(cut, cut->shares, 0).chunk;
    const gint64 values[] = { schedule->ranks,
                              rondo_call_bytes(call, schedule->ranks),
                              cutting->channels,
                              rondo_share_loops(cut, cut->shares),
                              chunk * cut->element_bytes,
                              rondo_first_slice(wire, chunk) * cut->element_bytes,
                              wire->slots_per_slice };
    RondoTable *table = rondo_report_add(report, NULL, facts);
    rondo_table_text(table, rondo_collective_names[call->collective]);
    rondo_table_text(table, algo);
    rondo_table_text(table, rondo_proto_names[wire->proto]);
    for (gsize i = 0; i < G_N_ELEMENTS(values); i++)
        rondo_table_int(table, values[i]);

    gint64 transfers[2] = { 0, 0 };
    count_transfers(schedule, transfers);
    rondo_report_line(report, "%s of %s on %d ranks: %s, %s",
                      rondo_collective_names[call->collective], rondo_format_size(values[1]).text,
                      schedule->ranks, algo, rondo_proto_names[wire->proto]);
    rondo_report_line(report,
                      "channels: %d; loops in each: %lld; chunks of %s; slices of %s, in %d of a "
                      "connection's %d slots",
                      cutting->channels, (long long)values[3], rondo_format_size(values[4]).text,
                      rondo_format_size(values[5]).text, wire->slots_per_slice, RONDO_SLOTS);
    rondo_report_line(
        report,
        "in one loop of a channel, rank 0 receives %lld + %lld transfers: to reduce, and to copy",
        (long long)transfers[0], (long long)transfers[1]);
}

static gboolean show(RondoOptions *options, const RondoMethod *method, const RondoCall *call,
                     GError **error)
{
    g_autoptr(RondoCuts) cuts = rondo_cuts_new(options->cluster, call, method, error);
    const RondoLaid *laid =
        cuts != NULL ? rondo_laid_for(options->cluster, cuts, FALSE, error) : NULL;
    if (laid == NULL)
        return FALSE;
    const RondoSchedule *schedule = laid->schedules->pdata[0];
    const RondoCutting *cutting = cuts->cuttings->pdata[0];
    if (cutting->channels == 0)
        return rondo_refuse(error, NULL,
                            "nothing runs: the size is less than one element for each rank");
    RondoAlgo algo = g_array_index(cuts->requests, RondoRequest, 0).algo;
    g_autoptr(RondoReport) report = rondo_report_new();
    add_facts(report, method->user != NULL ? method->user->name : rondo_algo_names[algo], call,
              schedule, cutting);

    /* Where channels split the message between them, one stands for all. */
    gboolean one_channel = cutting->cut.shares[0].count < cutting->cut.part_count;
    rondo_report_line(report, "the first loop%s:", one_channel ? " of the first channel" : "");
    Listing listing = { schedule,
                        &cutting->cut,
                        rondo_report_add(report, "steps", columns),
                        options->step,
                        0,
                        options->format == RONDO_FORMAT_TABLE ? MOST_TEXT_ROWS : MOST_ROWS,
                        FALSE };
    for (int i = 0, first = 0; i < rondo_schedule_lanes(schedule); i++) {
        const RondoLane *lane = rondo_schedule_lane(schedule, i);
        first = lane->participant == rondo_schedule_lane(schedule, first)->participant ? first : i;
        if (!one_channel || lane->channel == 0)
            add_lane(&listing, lane, i - first);
    }
    if (listing.rows == 0 && options->step >= 0)
        return rondo_refuse(error, "--step", "no lane has a step %d", options->step);
    if (listing.any_switch)
        rondo_report_line(
            report,
            "from %d on are reducing switches: an NVSwitch for each node, then %d in the network",
            schedule->ranks, rondo_schedule_fabric(schedule));
    if (listing.rows > listing.most_rows)
        rondo_warn(options->notes,
                   "only the first %d steps are shown; --step picks one of each lane, and JSON and "
                   "CSV hold up to %d",
                   listing.most_rows, MOST_ROWS);
    return rondo_options_print(options, report, error);
}

static gboolean run(RondoOptions *options, GError **error)
{
    const RondoQuestion *question = &options->question;
    if (!rondo_options_take_subject(options, TRUE, error) ||
        !rondo_options_open_cluster(options, error) ||
        !rondo_question_fits(question, options->cluster, error))
        return FALSE;
    g_autoptr(GArray) methods = rondo_question_methods(question);
    const RondoMethod *method = &g_array_index(methods, RondoMethod, 0);
    if (methods->len > 1 || method->forced.algo == RONDO_ALGO_BEST ||
        (options->sizes != NULL && options->sizes->len > 1) ||
        question->call.root == RONDO_EVERY_ROOT)
        return rondo_refuse(error, NULL,
                            "schedule show takes one algorithm by name, one size and one root");
    gint64 bytes = options->sizes != NULL ? g_array_index(options->sizes, gint64, 0) : 1 << 20;
    RondoCall call =
        rondo_question_call(question, method, rondo_cluster_ranks(options->cluster), bytes, FALSE);
    return show(options, method, &call, error);
}

const RondoCommand rondo_schedule_show_command = {
    "schedule show",
    "COLLECTIVE|FILE",
    "What is in this schedule: its cut, and each rank's steps?",
    "The size is 1M unless --size gives another.\n\n"
    "Examples:\n"
    "  rondo schedule show allreduce --ranks 3 --algo ring\n"
    "  rondo schedule show allgather --ranks 8 --algo pat --size 1K --step 2\n",
    RONDO_TAKES_MACHINE | RONDO_TAKES_CALL | RONDO_TAKES_STEP,
    run,
};
