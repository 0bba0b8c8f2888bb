#include "cli/options.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

typedef enum {
    TOPO,
    SET,
    NODES,
    RANKS,
    RUN_RANKS,
    BACKEND,
    LAUNCH,
    TRANSPORT,
    NETNS,
    TIMEOUT,
    RUN_SET,
    SIZE,
    FIRST,
    LAST,
    FACTOR,
    ALGO,
    PROTO,
    CHANNELS,
    DTYPE,
    OP,
    ROOT,
    GROUPED,
    CALLS,
    WARM_UPS,
    CHECKS,
    ENGINE,
    CALIBRATION,
    SCHEDULE,
    PLOT,
    STEP,
    COLLECTIVE,
    DB,
    TOLERANCE,
    OUT,
    RUN_OUT,
    FORMAT,
    FLAGS
} Flag;

/* Long names of nccl-tests' flags are nccl-tests' own. */
static const struct {
    const char *name;
    char letter;
    RondoTakes needs;
    const char *option; /* of a question */
    const char *value, *help;
} flags[FLAGS] = {
    { "topo", 0, RONDO_TAKES_MACHINE, NULL, "MACHINE",
      "A preset, topology file, NCCL XML or saved `nvidia-smi topo -m` (dgx-h100)" },
    { "set", 0, RONDO_TAKES_MACHINE, NULL, "KEY=VALUE",
      "Override a key or NCCL variable; may be repeated" },
    { "nodes", 0, RONDO_TAKES_MACHINE, NULL, "N", "How many nodes" },
    { "ranks", 0, RONDO_TAKES_MACHINE, NULL, "N", "How many ranks, on as many nodes as they need" },
    { "ranks", 0, RONDO_TAKES_RUN, NULL, "N",
      "How many ranks to start; not needed under mpirun or srun" },
    { "backend", 0, RONDO_TAKES_RUN, NULL, "B", "host or cuda (host)" },
    { "launch", 0, RONDO_TAKES_RUN, NULL, "L",
      "A process for each rank, a thread for each, or a single thread (process)" },
    { "transport", 0, RONDO_TAKES_RUN, NULL, "T",
      "shm, tcp, verbs, shm+tcp or shm+verbs (shm inside a host, tcp between)" },
    { "netns", 0, RONDO_TAKES_RUN, NULL, "A,B...",
      "Deal the ranks to these network namespaces, each of which is a host" },
    { "timeout", 'T', RONDO_TAKES_RUN, NULL, "SECONDS",
      "How long to wait for a rank that does not come or move (30)" },
    { "set", 0, RONDO_TAKES_RUN, NULL, "KEY=VALUE",
      "Set job.launch or an NCCL variable of the executor; may be repeated" },
    { "size", 0, RONDO_TAKES_CALL, NULL, "S,S...",
      "Sizes as nccl-tests prints them, such as 8,64K,1G" },
    { "minbytes", 'b', RONDO_TAKES_SWEEP, NULL, "S", "The first size of a sweep (8)" },
    { "maxbytes", 'e', RONDO_TAKES_SWEEP, NULL, "S", "The greatest size (8G; 64M for run)" },
    { "stepfactor", 'f', RONDO_TAKES_SWEEP, NULL, "N", "The factor between sizes (2)" },
    { "algo", 0, RONDO_TAKES_CALL, "algo", "A,A...",
      "auto, best, ring, tree, nvls, nvls-tree, collnet-direct, collnet-chain, pat, direct, "
      "pairwise, hierarchical, central" },
    { "proto", 0, RONDO_TAKES_CALL, "proto", "P", "Force simple, ll or ll128" },
    { "channels", 0, RONDO_TAKES_CALL, "channels", "N", "Force the number of channels" },
    { "datatype", 'd', RONDO_TAKES_CALL, "dtype", "TYPE",
      "float, half, bfloat16, int32... (float)" },
    { "op", 'o', RONDO_TAKES_CALL, "op", "OP", "sum, prod, max, min, avg or mulsum (sum)" },
    { "root", 'r', RONDO_TAKES_CALL, "root", "RANK", "The root (0)" },
    { "agg_iters", 'm', RONDO_TAKES_CALL, "grouped", "N", "Calls grouped in one launch (1)" },
    { "iters", 'n', RONDO_TAKES_RUN, NULL, "N", "Timed launches of each size (20)" },
    { "warmup_iters", 'w', RONDO_TAKES_RUN, NULL, "N", "Warm-up launches of each size (1)" },
    { "check", 'c', RONDO_TAKES_RUN, NULL, "N", "Checked calls of each size (1)" },
    { "engine", 0, RONDO_TAKES_ENGINE, "engine", "E", "events, model or auto (auto)" },
    { "calibration", 0, RONDO_TAKES_ENGINE | RONDO_TAKES_CALIBRATION, NULL, "FILE",
      "Constants from `rondo calibrate`" },
    { "schedule", 0, RONDO_TAKES_SWEEP, NULL, "FILE",
      "Your own algorithm, as MSCCL XML; may be repeated" },
    { "plot", 0, RONDO_TAKES_PLOT, NULL, "FILE",
      "Draw into a .svg, .png or .pdf, or with - in the terminal" },
    { "step", 0, RONDO_TAKES_STEP, NULL, "N", "Show only this step of each lane" },
    { "collective", 0, RONDO_TAKES_LOGS, NULL, "NAME",
      "The collective of a log that does not name it" },
    { "db", 0, RONDO_TAKES_DB, NULL, "FILE", "The store ($XDG_DATA_HOME/rondo/runs.db)" },
    { "tolerance", 0, RONDO_TAKES_TOLERANCE, NULL, "PCT",
      "How many percent of difference to allow" },
    { "out", 0, RONDO_TAKES_OUT, NULL, "FILE", "The file to write" },
    { "out", 0, RONDO_TAKES_RUN, NULL, "PREFIX",
      "Keep what --compare probed, as PREFIX.topo.ini and PREFIX.calibration.ini" },
    { "format", 0, 0, NULL, "F", "table, json or csv (table)" },
};

/* Flags without a value. */
static const struct {
    const char *name;
    RondoTakes needs;
    gsize offset; /* of a gboolean in the options */
    const char *help;
} switches[] = {
    { "check", RONDO_TAKES_CHECK, offsetof(RondoOptions, check),
      "Exit with 1 unless every verdict is ok or fast" },
    { "no-shortcuts", RONDO_TAKES_ENGINE, offsetof(RondoOptions, question.no_shortcuts),
      "Simulate every slice of every rank and call" },
    { "store", RONDO_TAKES_RUN, offsetof(RondoOptions, run.store), "Keep the run in the store" },
    { "compare", RONDO_TAKES_RUN, offsetof(RondoOptions, run.compare),
      "Probe the links first, and show the predicted time beside the measured" },
};

#define ONE_RANK_EACH "--ranks says how many ranks there are, and --launch where they run"
#define NO_SUCH_MODE "`rondo run` has no such mode"

/* Flags of nccl-tests that `rondo run` lacks. Each is taken at its default, which changes nothing,
 * so that a command line can be carried over. */
static const struct {
    const char *name;
    char letter;
    const char *harmless; /* NULL if no value is */
    const char *advice;
} lacking[] = {
    { "ngpus", 'g', "1", ONE_RANK_EACH },
    { "nthreads", 't', "1", ONE_RANK_EACH },
    { "blocking", 'z', "0", NO_SUCH_MODE },
    { "average", 'a', "1", "the time is always the mean over the ranks" },
    { "parallel_init", 'p', "0", NO_SUCH_MODE },
    { "cudagraph", 'G', "0", NO_SUCH_MODE },
    { "stepbytes", 'i', NULL, "give a factor with -f, or list the sizes with --size" },
};

/* Every value of each flag, in order. */
typedef struct {
    GStrv values[FLAGS];
    GStrv lacking[G_N_ELEMENTS(lacking)];
} Given;

static void given_clear(Given *given)
{
    for (int flag = 0; flag < FLAGS; flag++)
        g_strfreev(given->values[flag]);
    for (gsize i = 0; i < G_N_ELEMENTS(lacking); i++)
        g_strfreev(given->lacking[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Given, given_clear)

static const char *last_of(const Given *given, Flag flag, const char *otherwise)
{
    return given->values[flag] != NULL ? given->values[flag][g_strv_length(given->values[flag]) - 1]
                                       : otherwise;
}

static gboolean blame(Flag flag, GError **error)
{
    if (flags[flag].letter != 0)
        g_prefix_error(error, "-%c: ", flags[flag].letter);
    else
        g_prefix_error(error, "--%s: ", flags[flag].name);
    return FALSE;
}

static gboolean read_flags(const RondoCommand *command, char **argv, Given *given,
                           RondoOptions *options, GError **error)
{
    g_autofree char *program = g_strconcat("rondo ", command->name, NULL);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, command->examples);
    GOptionEntry entries[FLAGS + G_N_ELEMENTS(switches) + G_N_ELEMENTS(lacking) + 2] = { { NULL } };
    GOptionEntry *entry = entries;
    for (int flag = 0; flag < FLAGS;
         flag++) /* as file names, values keep their bytes in any locale */
        if (flags[flag].needs == 0 || (command->takes & flags[flag].needs) != 0)
            *entry++ = (GOptionEntry){ flags[flag].name,
                                       flags[flag].letter,
                                       0,
                                       G_OPTION_ARG_FILENAME_ARRAY,
                                       &given->values[flag],
                                       flags[flag].help,
                                       flags[flag].value };
    for (gsize i = 0; i < G_N_ELEMENTS(switches); i++)
        if (command->takes & switches[i].needs)
            *entry++ = (GOptionEntry){
                switches[i].name, 0,   0, G_OPTION_ARG_NONE, (char *)options + switches[i].offset,
                switches[i].help, NULL
            };
    for (gsize i = 0; i < G_N_ELEMENTS(lacking) && (command->takes & RONDO_TAKES_RUN); i++)
        *entry++ = (GOptionEntry){ lacking[i].name,
                                   lacking[i].letter,
                                   G_OPTION_FLAG_HIDDEN,
                                   G_OPTION_ARG_FILENAME_ARRAY,
                                   &given->lacking[i],
                                   NULL,
                                   NULL };
    *entry = (GOptionEntry){ G_OPTION_REMAINING, 0,    0,   G_OPTION_ARG_FILENAME_ARRAY,
                             &options->words,    NULL, NULL };
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(GError) failure = NULL;
    return g_option_context_parse_strv(context, &arguments, &failure) ||
           rondo_refuse(error, NULL, "%s; see `%s --help`", failure->message, program);
}

static gboolean read_machine(const Given *given, RondoSettings *settings, GError **error)
{
    if (given->values[TOPO] != NULL &&
        !rondo_settings_load(settings, last_of(given, TOPO, NULL), error))
        return FALSE;
    for (char **assignment = given->values[SET]; assignment != NULL && *assignment != NULL;
         assignment++)
        if (!rondo_settings_assign(settings, *assignment, error))
            return FALSE;
    return (given->values[NODES] == NULL ||
            rondo_settings_put(settings, "fabric.nodes", last_of(given, NODES, NULL), "--nodes",
                               RONDO_FROM_SET, error)) &&
           (given->values[RANKS] == NULL ||
            rondo_settings_put(settings, "job.ranks", last_of(given, RANKS, NULL), "--ranks",
                               RONDO_FROM_SET, error));
}

static gboolean read_calibration(const Given *given, RondoOptions *options, GError **error)
{
    const char *path = last_of(given, CALIBRATION, NULL);
    if (path == NULL)
        return TRUE;
    g_ptr_array_add(options->settings->files, g_strdup(path));
    options->settings->calibration = rondo_calibration_load(path, error);
    return options->settings->calibration != NULL;
}

static gboolean read_size_list(const Given *given, GArray *sizes, GError **error)
{
    g_autofree char *list = g_strjoinv(",", given->values[SIZE]);
    g_auto(GStrv) words = rondo_text_words(list, ",");
    if (given->values[FIRST] != NULL || given->values[LAST] != NULL ||
        given->values[FACTOR] != NULL)
        return rondo_refuse(error, NULL, "give either --size or a sweep (-b, -e, -f), not both");
    if (words[0] == NULL || g_strv_length(words) > RONDO_MAX_SIZES)
        return rondo_refuse(error, "--size", "give from 1 to %d sizes", RONDO_MAX_SIZES);
    for (char **word = words; *word != NULL; word++) {
        gint64 bytes = 0;
        if (!rondo_parse_size(g_strstrip(*word), &bytes, error))
            return blame(SIZE, error);
        g_array_append_val(sizes, bytes);
    }
    return TRUE;
}

static gboolean read_sweep(const Given *given, const char *usual_last, GArray *sizes,
                           GError **error)
{
    gint64 first = 0;
    gint64 last = 0;
    gint64 factor = 0;
    if (!rondo_parse_size(last_of(given, FIRST, "8"), &first, error))
        return blame(FIRST, error);
    if (!rondo_parse_size(last_of(given, LAST, usual_last), &last, error))
        return blame(LAST, error);
    if (given->values[LAST] == NULL)
        last = MAX(first, last);
    if (!rondo_parse_int(last_of(given, FACTOR, "2"), first == last ? 1 : 2, 1 << 20, &factor,
                         error))
        return blame(FACTOR, error);
    if (first > last || first == 0)
        return rondo_refuse(error, "-b", "a sweep starts above 0 and at most at -e (%s)",
                            rondo_format_size(last).text);
    for (gint64 bytes = first; bytes <= last; bytes *= MAX(factor, 2))
        g_array_append_val(sizes, bytes);
    return TRUE;
}

static gboolean read_question(const RondoCommand *command, const Given *given,
                              RondoOptions *options, GError **error)
{
    for (int flag = 0; flag < FLAGS; flag++) {
        if (flags[flag].option == NULL || given->values[flag] == NULL)
            continue;
        g_autofree char *value = flag == ALGO ? g_strjoinv(",", given->values[flag])
                                              : g_strdup(last_of(given, (Flag)flag, NULL));
        if ((command->takes & RONDO_TAKES_RUN) && (flag == DTYPE || flag == OP) &&
            g_ascii_strcasecmp(value, "all") == 0)
            *(flag == DTYPE ? &options->run.every_type : &options->run.every_op) = TRUE;
        else if (!rondo_question_set(&options->question, flags[flag].option, value, error))
            return blame((Flag)flag, error);
    }
    for (char **path = given->values[SCHEDULE]; path != NULL && *path != NULL; path++)
        if (!rondo_options_add_schedule(options, *path, error))
            return FALSE;
    if (given->values[SIZE] == NULL && (command->takes & RONDO_TAKES_SWEEP) == 0)
        return TRUE;
    options->sizes = g_array_new(FALSE, FALSE, sizeof(gint64));
    options->as_nccl_tests = given->values[SIZE] == NULL;
    if (!options->as_nccl_tests)
        return read_size_list(given, options->sizes, error);
    return read_sweep(given, command->takes & RONDO_TAKES_RUN ? "64M" : "8G", options->sizes,
                      error);
}

static gboolean read_output(const Given *given, RondoOptions *options, GError **error)
{
    static const char *const formats[] = { "table", "json", "csv", NULL };
    int format = rondo_name_parse(formats, "format", last_of(given, FORMAT, "table"), error);
    if (format < 0)
        return blame(FORMAT, error);
    gint64 step = -1;
    if (given->values[STEP] != NULL &&
        !rondo_parse_int(last_of(given, STEP, NULL), 0, G_MAXINT, &step, error))
        return blame(STEP, error);
    options->format = (RondoFormat)format;
    options->format_given = given->values[FORMAT] != NULL;
    options->step = (int)step;
    options->plot = g_strdup(last_of(given, PLOT, NULL));
    options->out = g_strdup(last_of(given, OUT, last_of(given, RUN_OUT, NULL)));
    return TRUE;
}

static gboolean read_log_flags(const Given *given, RondoOptions *options, GError **error)
{
    options->db = g_strdup(last_of(given, DB, NULL));
    options->tolerance_pct = -1;
    const char *named = last_of(given, COLLECTIVE, NULL);
    options->collective = named != NULL ? (RondoCollective)rondo_collective_parse(named, error)
                                        : RONDO_UNNAMED_COLLECTIVE;
    if (named != NULL && options->collective == RONDO_UNNAMED_COLLECTIVE)
        return blame(COLLECTIVE, error);
    g_autofree char *percent = g_strdup(last_of(given, TOLERANCE, NULL));
    if (percent != NULL && g_str_has_suffix(percent, "%"))
        percent[strlen(percent) - 1] = '\0';
    return percent == NULL || rondo_parse_real(percent, 0, 1e4, &options->tolerance_pct, error) ||
           blame(TOLERANCE, error);
}

static gboolean read_count(const Given *given, Flag flag, const char *usual, int least, int *count,
                           GError **error)
{
    gint64 value = 0;
    if (!rondo_parse_int(last_of(given, flag, usual), least, 1000000000, &value, error))
        return blame(flag, error);
    *count = (int)value;
    return TRUE;
}

static gboolean check_lacking(const Given *given, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(lacking); i++)
        for (char **value = given->lacking[i]; value != NULL && *value != NULL; value++)
            if (g_strcmp0(*value, lacking[i].harmless) != 0)
                return rondo_refuse(error, NULL, "-%c %.20s (--%s) is not supported; %s",
                                    lacking[i].letter, *value, lacking[i].name, lacking[i].advice);
    return TRUE;
}

static gboolean read_run_flags(const Given *given, RondoRunFlags *run, GError **error)
{
    run->ranks = g_strdup(last_of(given, RUN_RANKS, NULL));
    run->backend = g_strdup(last_of(given, BACKEND, NULL));
    run->launch = g_strdup(last_of(given, LAUNCH, NULL));
    run->transport = g_strdup(last_of(given, TRANSPORT, NULL));
    run->netns = given->values[NETNS] != NULL ? g_strjoinv(",", given->values[NETNS]) : NULL;
    run->timeout = g_strdup(last_of(given, TIMEOUT, NULL));
    run->set = g_strdupv(given->values[RUN_SET]);
    return read_count(given, CALLS, "20", 1, &run->calls, error) &&
           read_count(given, WARM_UPS, "1", 0, &run->warm_ups, error) &&
           read_count(given, CHECKS, "1", 0, &run->checks, error);
}

static void clear_run_flags(RondoRunFlags *run)
{
    g_free(run->ranks);
    g_free(run->backend);
    g_free(run->launch);
    g_free(run->transport);
    g_free(run->netns);
    g_free(run->timeout);
    g_strfreev(run->set);
}

RondoOptions *rondo_options_parse(const RondoCommand *command, char **argv, GError **error)
{
    g_autoptr(RondoOptions) options = g_new0(RondoOptions, 1);
    options->notes = rondo_notes_new();
    options->settings = rondo_settings_new();
    options->question = rondo_question_default();
    options->question.schedules = g_ptr_array_new_with_free_func((GDestroyNotify)rondo_msccl_free);
    rondo_progress_start(options);
    g_auto(Given) given = { { NULL }, { NULL } };
    if (!read_flags(command, argv, &given, options, error) || !check_lacking(&given, error) ||
        !read_output(&given, options, error) || !read_log_flags(&given, options, error) ||
        !read_question(command, &given, options, error) ||
        !read_run_flags(&given, &options->run, error) ||
        !read_machine(&given, options->settings, error) ||
        !read_calibration(&given, options, error))
        return NULL;
    return g_steal_pointer(&options);
}

void rondo_options_free(RondoOptions *options)
{
    rondo_progress_clear(options);
    g_clear_pointer(&options->cluster, rondo_cluster_free);
    g_clear_pointer(&options->sizes, g_array_unref);
    g_ptr_array_unref(options->question.schedules);
    rondo_settings_free(options->settings);
    rondo_notes_free(options->notes);
    g_strfreev(options->words);
    g_free(options->plot);
    g_free(options->db);
    g_free(options->out);
    clear_run_flags(&options->run);
    g_free(options);
}

gboolean rondo_options_print(RondoOptions *options, const RondoReport *report, GError **error)
{
    rondo_progress_clear(options);
    return rondo_report_print(report, options->format,
                              options->cluster ? options->cluster->machine->settings : NULL,
                              options->notes, error);
}
