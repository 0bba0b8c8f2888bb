#include "traces/log_text.h"

#include <string.h>

#include "traces/debug_lines.h"
#include "traces/shell_lines.h"

/* Nothing of nccl-tests or NCCL is nearly this long, and the rest of a line is passed over. */
#define EXAMINED_BYTES 32768

/* The parts of one launch's output, in their order. A part that comes too late starts the next. */
typedef enum {
    COMMAND,
    BANNER,
    PROGRAM,
    PARAMETERS,
    DEVICES,
    HEADINGS,
    ROWS,
    FOOTER,
} Stage;

struct RondoTextLog {
    RondoReading *reading;
    RondoShell *shell;
    RondoLaunchLog *launch;
    Stage stage;
    gboolean started; /* the launch has a line of nccl-tests or NCCL */
    gboolean failed;  /* it has an error that ends a job */
    gboolean has_parameters, has_rank_zero;
    RondoPieces pieces;
    gboolean in_row;
    GString *joined; /* the lines of a command so far */
    gint64 joined_line;

    const char *text; /* the line at hand */
    gint64 line;
};

RondoTextLog *rondo_text_log_new(RondoReading *reading)
{
    RondoTextLog *log = g_new(RondoTextLog, 1);
    *log = (RondoTextLog){ .reading = reading,
                           .shell = rondo_shell_new(),
                           .joined = g_string_new(NULL),
                           .launch = rondo_launch_new(reading) };
    return log;
}

void rondo_text_log_free(RondoTextLog *log)
{
    rondo_shell_free(log->shell);
    rondo_launch_free(log->launch);
    g_string_free(log->joined, TRUE);
    g_free(log);
}

gboolean rondo_text_log_started(const RondoTextLog *log)
{
    return log->started || log->reading->drafts > 0;
}

static void add_fact(RondoTextLog *log, const char *key, const char *value)
{
    rondo_draft_fact(log->launch->common, key, value, log->line, log->text);
}

static void mark_start(RondoTextLog *log)
{
    if (!log->started)
        log->launch->common->run->line = log->line;
    log->started = TRUE;
}

static gboolean end_row(RondoTextLog *log, GError **error)
{
    if (!log->in_row)
        return TRUE;
    log->in_row = FALSE;
    /* A long table is handed on before it ends. */
    if (log->launch->rows == 1)
        rondo_shell_apply(log->shell, log->launch);
    rondo_pieces_finish(&log->pieces, &log->launch->headings);
    return rondo_launch_add_row(log->launch, &log->pieces.row, error);
}

static gboolean end_launch(RondoTextLog *log, GError **error)
{
    if (!end_row(log, error))
        return FALSE;
    rondo_shell_apply(log->shell, log->launch);
    rondo_shell_next_command(log->shell);
    gboolean done = !log->started || rondo_launch_finish(log->launch, error);
    rondo_launch_free(log->launch);
    log->launch = rondo_launch_new(log->reading);
    log->stage = COMMAND;
    log->started = log->failed = log->has_parameters = log->has_rank_zero = FALSE;
    return done;
}

/* Moves on to @stage, in the next launch if this one is past it. */
static gboolean enter(RondoTextLog *log, Stage stage, GError **error)
{
    if (stage != ROWS && !end_row(log, error))
        return FALSE;
    /* Above the devices, lines may come in any order from processes that run apart. */
    gboolean over = (log->stage >= DEVICES && stage < log->stage) ||
                    (log->started && log->failed && stage <= PARAMETERS);
    if (over && !end_launch(log, error))
        return FALSE;
    log->stage = MAX(log->stage, stage);
    if (stage != COMMAND)
        mark_start(log);
    return TRUE;
}

static gboolean take_row(RondoTextLog *log, const RondoPieces *pieces, GError **error)
{
    if (!end_row(log, error))
        return FALSE;
    /* Rows that were filtered out of their logs: only the sizes show where a table starts. */
    const RondoRow *last = &log->pieces.row, *row = &pieces->row;
    if (log->stage == ROWS && !log->has_parameters && !log->launch->headings.seen &&
        pieces->filled > 1 && row->size_bytes < last->size_bytes && !end_launch(log, error))
        return FALSE;
    if (!enter(log, ROWS, error))
        return FALSE;
    log->pieces = *pieces;
    log->pieces.row.line = log->line;
    log->in_row = TRUE;
    return TRUE;
}

/* With -S 1, a row ends in the date and time. */
static void take_timestamp(RondoTextLog *log)
{
    const char *text = log->text;
    for (RondoWord word; rondo_next_word(&text, &word);) {
        const char *end =
            rondo_scan(word.start, "%d-%d-%d %d:%d:%d ", NULL, NULL, NULL, NULL, NULL, NULL);
        if (end != NULL && *end == '\0')
            add_fact(log, "log.started", word.start);
    }
}

static void take_parameters(RondoTextLog *log, gint64 threads, gint64 gpus, const char *rest)
{
    static const struct {
        const char *label;
        RondoWord option;
    } options[] = { { "agg iters:", { "-m", 2 } },
                    { "graph:", { "-G", 2 } },
                    { "unalign:", { "-u", 2 } } };
    RondoLaunchLog *launch = log->launch;
    log->has_parameters = TRUE;
    rondo_launch_set_threads(launch, threads, gpus, log->line, log->text);
    gint64 value = 0;
    const char *unit = rondo_scan(rest, " minBytes %d maxBytes %d step: %d(", &launch->min_bytes,
                                  &launch->max_bytes, &value);
    if (unit != NULL)
        *(*unit == 'f' ? &launch->step_factor : &launch->step_bytes) = value;
    for (gsize i = 0; i < G_N_ELEMENTS(options); i++)
        if (rondo_scan(rondo_after(rest, options[i].label), " %d", &value) != NULL)
            rondo_launch_take_option(launch, options[i].option, value, log->line);
    if (rondo_scan(rondo_after(rest, "warmup iters:"), " %d iters: %d", NULL, &value) != NULL)
        rondo_launch_take_option(launch, (RondoWord){ "-n", 2 }, value, log->line);
}

typedef struct {
    gint64 rank, group, device;
    RondoWord host;
    const char *gpu;
} Device;

/* "Rank 0 Group 0 Pid 7 on node1 device 0 [0x07] NVIDIA H100"; older ones lack Group, or Pid too.
 */
static gboolean parse_device(const char *text, Device *device)
{
    *device = (Device){ 0 };
    const char *rest = rondo_scan(strstr(text, "Rank "), "Rank %d ", &device->rank);
    const char *grouped = rondo_scan(rest, "Group %d ", &device->group);
    rest = grouped != NULL ? grouped : rest;
    const char *owned = rondo_scan(rest, "Pid %d ", NULL);
    rest = rondo_scan(owned != NULL ? owned : rest, "on %w device %d ", &device->host,
                      &device->device);
    device->gpu = rondo_scan(rondo_after(rest, "]"), " ");
    return rest != NULL;
}

static void take_device(RondoTextLog *log, const Device *device)
{
    if (device->rank == 0 && log->has_rank_zero)
        rondo_warn(log->reading->notes,
                   "%s: rank 0 is listed twice; without MPI=1 in its build, nccl-tests runs a "
                   "separate test in each process",
                   log->reading->name);
    log->has_rank_zero |= device->rank == 0;
    rondo_roster_add(log->launch->devices, device->rank, device->group, device->device,
                     device->host, log->line, log->text);
    if (device->gpu != NULL && strchr(device->gpu, ':') == NULL)
        add_fact(log, "log.gpu", device->gpu);
}

static void take_footer(RondoTextLog *log)
{
    RondoLaunchLog *launch = log->launch;
    launch->summarised = TRUE;
    const char *report = strstr(log->text, "Out of bounds values");
    if (rondo_scan(report, "Out of bounds values : %d", &launch->out_of_bounds) != NULL &&
        launch->out_of_bounds > 0)
        add_fact(log, "log.failure", report);
}

/* Returns: whether the line reports an error or the job's end. */
static gboolean take_trouble(RondoTextLog *log)
{
    static const char *const failures[] = {
        "Test NCCL failure",     "Invalid number of GPUs",
        "Test CUDA failure",     "Test failure",
        "Test timeout",          "NCCL failure",
        "Cuda failure",          "NCCL error",
        "Segmentation fault",    "Bus error",
        "Watchdog caught",       "Out Of Memory",
        "non-zero exit code",    "exited on signal",
        "Exited with exit code", "error while loading shared libraries"
    };
    static const struct {
        const char *sign, *why;
    } ends[] = { { "DUE TO TIME LIMIT", "the job reached its time limit" },
                 { "job killed: walltime", "the job reached its time limit" },
                 { "CANCELLED", "the job was cancelled" },
                 { "^C", "the job was interrupted" },
                 { "Killed", "the job was killed" },
                 { "Terminated", "the job was killed" } };
    for (gsize i = 0; i < G_N_ELEMENTS(failures); i++) {
        const char *found = strstr(log->text, failures[i]);
        if (found == NULL)
            continue;
        /* A shell follows its report with the whole command, variables and all. */
        RondoWord what = { found, (int)strnlen(found, RONDO_FACT_BYTES) };
        const char *assignment = memchr(found, '=', (gsize)what.length);
        what.length = assignment != NULL ? (int)(assignment - found) : what.length;
        g_autofree char *quote = g_strndup(what.start, (gsize)what.length);
        rondo_draft_word(log->launch->common, "log.failure", what, log->line, quote);
        /* Any program can crash, so that counts only below a command of nccl-tests. */
        if (g_str_has_prefix(found, "Test ") || strstr(failures[i], "NCCL") != NULL ||
            log->launch->common->mentioned != 0)
            mark_start(log);
        log->failed = TRUE;
        return TRUE;
    }
    for (gsize i = 0; log->started && i < G_N_ELEMENTS(ends); i++) {
        if (strstr(log->text, ends[i].sign) == NULL)
            continue;
        if (log->stage < FOOTER && !rondo_run_fact(log->launch->common->run, "log.cut", NULL))
            rondo_draft_fact(log->launch->common, "log.cut", ends[i].why, log->line,
                             strchr(log->text, '=') == NULL ? log->text : ends[i].sign);
        log->failed = TRUE;
        return TRUE;
    }
    return FALSE;
}

/* Not the dots of a message such as "Starting...". */
static gboolean is_ellipsis(const char *text)
{
    const char *dots = strstr(text, "...");
    dots = dots != NULL ? dots : strstr(text, "\u2026");
    return dots != NULL && (dots == text || !g_ascii_isalpha(dots[-1]));
}

/* The lines that open a launch. Sets @known if it is one. */
static gboolean take_opening(RondoTextLog *log, gboolean *known, GError **error)
{
    const char *text = log->text, *rest = NULL;
    RondoWord word;
    gint64 first = 0, second = 0;
    *known = TRUE;
    if ((rest = rondo_after(text, "nccl-tests version ")) != NULL) {
        if (!enter(log, BANNER, error))
            return FALSE;
        if (rondo_scan(rondo_after(rest, "nccl-library="), "%d", &first) != NULL)
            rondo_draft_version_code(log->launch->common, first, log->line, text);
    } else if (rondo_scan(rondo_after(text, "rondo "), "%d.%w backend %w", NULL, NULL, &word)) {
        /* It may stand anywhere above the headings. */
        if (!enter(log, log->stage >= HEADINGS ? BANNER : MAX(log->stage, BANNER), error))
            return FALSE;
        g_free(log->launch->common->run->source);
        log->launch->common->run->source =
            g_strdup(g_str_has_prefix(word.start, "cuda") ? "rondo-cuda" : "rondo-host");
    } else if (rondo_scan(rondo_after(text, "Collective test starting:"), "%w", &word) != NULL) {
        if (!enter(log, PROGRAM, error))
            return FALSE;
        rondo_launch_set_program(log->launch, word, log->line);
    } else if ((rest = rondo_scan(strstr(text, "nThread "), "nThread %d nGpus %d", &first,
                                  &second)) != NULL) {
        if (!enter(log, PARAMETERS, error))
            return FALSE;
        take_parameters(log, first, second, rest);
    } else {
        *known = FALSE;
    }
    return TRUE;
}

/* The comments that only `rondo run` writes. Returns: whether the line is one. */
static gboolean take_own_setup(RondoTextLog *log)
{
    static const char *const lines[][2] = { { "# algorithm: ", "log.algorithm" },
                                            { "# transport: ", "log.transport" } };
    if (!rondo_run_is_own(log->launch->common->run))
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
        const char *value = rondo_after(log->text, lines[i][0]);
        if (value != NULL) {
            add_fact(log, lines[i][1], value);
            return TRUE;
        }
    }
    return FALSE;
}

/* Any line that is neither a row nor NCCL's own. */
static gboolean take_other(RondoTextLog *log, GError **error)
{
    const char *text = log->text;
    gboolean known = FALSE;
    if (!take_opening(log, &known, error))
        return FALSE;
    Device device;
    RondoHeadings headings;
    RondoWord program;
    if (known || take_own_setup(log) || take_trouble(log))
        return TRUE;
    if (parse_device(text, &device)) {
        if (!enter(log, DEVICES, error))
            return FALSE;
        take_device(log, &device);
    } else if (rondo_headings_parse(text, &headings)) {
        if (!enter(log, HEADINGS, error))
            return FALSE;
        log->launch->headings = headings;
        if (headings.cpu_time)
            add_fact(log, "log.mode", "-C");
    } else if (strstr(text, "Out of bounds values") || strstr(text, "Avg bus bandwidth")) {
        if (!log->started)
            return TRUE;
        if (!enter(log, FOOTER, error))
            return FALSE;
        take_footer(log);
    } else if (rondo_scan(rondo_after(text, "Collective test concluded:"), "%w", &program)) {
        if (log->launch->common->run->collective == RONDO_UNNAMED_COLLECTIVE &&
            !log->launch->common->foreign && log->started)
            rondo_launch_set_program(log->launch, program, log->line);
    } else if (g_str_has_prefix(text, "# variable: NCCL_")) { /* of `rondo run` */
        rondo_shell_take(log->shell, log->launch, text + strlen("# variable: "), log->line);
    } else if (rondo_shell_sniff(text)) {
        /* A wrapper may echo its variables while other ranks are already starting. */
        gboolean echo = log->stage < ROWS && !log->failed && strstr(text, "_perf") == NULL;
        if (!echo && !enter(log, COMMAND, error))
            return FALSE;
        rondo_shell_take(log->shell, log->launch, text, log->line);
    } else if (strstr(text, "Blocking Enabled") != NULL) {
        add_fact(log, "log.mode", "-z");
    } else if (log->stage == DEVICES && is_ellipsis(text)) {
        rondo_roster_elide(log->launch->devices);
    } else {
        (void)rondo_scan(rondo_after(text, "Reducing maxBytes to"), " %d", &log->launch->max_bytes);
    }
    return TRUE;
}

/* mpirun's --tag-output marks each write, so a tag may stand in the middle of a row. */
static void blank_tags(char *text)
{
    for (char *mark = text; (mark = strstr(mark, "]<std")) != NULL; mark++) {
        const char *end = rondo_scan(mark, mark[5] == 'o' ? "]<stdout>:" : "]<stderr>:");
        char *start = mark;
        while (start > text && (g_ascii_isdigit(start[-1]) || start[-1] == ','))
            start--;
        if (end != NULL && start > text && start[-1] == '[')
            memset(start - 1, ' ', (gsize)(end - start) + 1);
    }
}

/* Whether anything but the record's own origin stands before the first "NCCL " of @text. */
static gboolean may_hold_row(const char *text, const char *marker)
{
    int words = 0;
    for (RondoWord word; words < 4 && rondo_next_word(&text, &word) && word.start < marker;)
        words++;
    return words == 4;
}

static gboolean take_line(RondoTextLog *log, char *text, gint64 line, GError **error)
{
    text[strnlen(text, EXAMINED_BYTES)] = '\0';
    blank_tags(text);
    if (text[strspn(text, " ")] == '|') /* a table in Markdown */
        g_strdelimit(text, "|", ' ');
    log->text = text;
    log->line = line;
    const char *marker = strstr(text, "NCCL ");
    gboolean is_row = FALSE;
    if (marker == NULL || may_hold_row(text, marker)) {
        const RondoLaunchLog *launch = log->launch;
        const RondoRoster *hosts =
            rondo_roster_is_empty(launch->devices) ? launch->members : launch->devices;
        RondoPieces pieces;
        if (rondo_pieces_start(&pieces, text, hosts)) {
            if (!take_row(log, &pieces, error))
                return FALSE;
            is_row = TRUE;
        } else if (log->in_row) {
            is_row = rondo_pieces_continue(&log->pieces, text, hosts);
        }
    }
    if (is_row && rondo_pieces_complete(&log->pieces, &log->launch->headings)) {
        if (log->launch->rows == 0)
            take_timestamp(log);
        if (!end_row(log, error))
            return FALSE;
        if (marker == NULL)
            return TRUE;
    }
    /* Where the lines above the table are lost, NCCL's first line is the next launch's first. */
    if (log->stage == FOOTER && !log->has_parameters && strstr(text, "CCL version ") != NULL &&
        !end_launch(log, error))
        return FALSE;
    if (rondo_debug_line_take(log->launch, text, line)) {
        mark_start(log);
        if (strstr(text, "NCCL error") != NULL)
            (void)take_trouble(log);
        return TRUE;
    }
    if (is_row)
        (void)take_trouble(log);
    return is_row || take_other(log, error);
}

static gboolean take_joined(RondoTextLog *log, GError **error)
{
    gboolean taken = take_line(log, log->joined->str, log->joined_line, error);
    g_string_truncate(log->joined, 0);
    return taken;
}

/* A command may go on over several lines, each ending in a blank and a backslash. */
gboolean rondo_text_log_take(RondoTextLog *log, char *text, gint64 line, GError **error)
{
    gsize length = strlen(g_strchomp(text));
    gboolean goes_on = length >= 2 && strcmp(text + length - 2, " \\") == 0;
    if (log->joined->len == 0) {
        if (!goes_on)
            return take_line(log, text, line, error);
        log->joined_line = line;
    }
    text[length - goes_on] = '\0';
    g_string_append(log->joined, text + strspn(text, ">")); /* the shell's second prompt */
    return (goes_on && log->joined->len < EXAMINED_BYTES) || take_joined(log, error);
}

gboolean rondo_text_log_finish(RondoTextLog *log, GError **error)
{
    return take_joined(log, error) && end_launch(log, error);
}
