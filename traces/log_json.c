#include "traces/log_json.h"

#include <math.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/limits.h"
#include "base/text.h"
#include "traces/shell_lines.h"

#define PATH_BYTES 256
#define HOST_BYTES 128
#define ARGUMENT_BYTES 65536

typedef struct {
    gint64 group, device;
    const char *host;
} Process;

typedef struct {
    RondoReading *reading;
    GError **error;
    gint64 line;

    /* Where the parser is, such as "/results//in_place/time": an array's items have no name. */
    GString *path;
    gsize starts[RONDO_MAX_NESTING + 1];
    int depth;

    RondoLaunchLog *launch;
    gboolean recognised;
    GString *arguments;
    RondoRow row;
    Process process;
    GArray *processes;
    GStringChunk *hosts;
} Parser;

gboolean rondo_json_log_sniff(const char *text)
{
    const char *rest = rondo_scan(text, " { ");
    return rest != NULL && (*rest == '"' || *rest == '\0');
}

static gboolean is_at(const Parser *parser, const char *path)
{
    return strcmp(parser->path->str, path) == 0;
}

static gint64 whole(const char *text)
{
    gint64 value = 0;
    (void)rondo_scan(text, " %d", &value);
    return value;
}

/* The quote is built anew, since the file's own line may hold the whole environment. */
static void add_fact(const Parser *parser, const char *key, const char *value)
{
    g_autofree char *quote = g_strdup_printf("%s: %s", strrchr(parser->path->str, '/') + 1, value);
    rondo_draft_fact(parser->launch->common, key, value, parser->line, quote);
}

static void take_variable(const Parser *parser, const char *text)
{
    gsize length = strspn(text, G_CSET_A_2_Z G_CSET_DIGITS "_");
    if (!g_str_has_prefix(text, "NCCL_") || text[length] != '=' || length > 100)
        return;
    g_autofree char *name = g_strndup(text, length);
    rondo_draft_fact(parser->launch->common, name, text + length + 1, parser->line, text);
}

static void take_argument(Parser *parser, const char *text)
{
    if (parser->arguments->len == 0)
        rondo_launch_set_program(parser->launch, (RondoWord){ text, (int)strlen(text) },
                                 parser->line);
    if (parser->arguments->len < ARGUMENT_BYTES)
        g_string_append_printf(parser->arguments, "%s ", text);
}

static void take_config(Parser *parser, const char *key, const char *text)
{
    RondoLaunchLog *launch = parser->launch;
    const struct {
        const char *key;
        gint64 *value;
    } counts[] = {
        { "minimum_bytes", &launch->min_bytes },      { "maximum_bytes", &launch->max_bytes },
        { "step_factor", &launch->step_factor },      { "step_bytes", &launch->step_bytes },
        { "devices//group", &parser->process.group }, { "devices//device", &parser->process.device }
    };
    static const char *const options[][2] = { { "aggregated_iterations", "-m" },
                                              { "iterations", "-n" },
                                              { "graph", "-G" },
                                              { "blocking_collectives", "-z" } };
    for (gsize i = 0; i < G_N_ELEMENTS(counts); i++)
        if (strcmp(key, counts[i].key) == 0)
            *counts[i].value = whole(text);
    for (gsize i = 0; i < G_N_ELEMENTS(options); i++)
        if (strcmp(key, options[i][0]) == 0)
            rondo_launch_take_option(launch, (RondoWord){ options[i][1], 2 },
                                     strcmp(text, "true") == 0 ? 1 : whole(text), parser->line);
    gboolean threads = strcmp(key, "nthreads") == 0;
    if (threads || strcmp(key, "ngpus") == 0) {
        g_autofree char *quote = g_strdup_printf("%s: %s", key, text);
        rondo_launch_set_threads(launch, threads ? whole(text) : launch->threads,
                                 threads ? launch->gpus : whole(text), parser->line, quote);
        parser->recognised = TRUE;
    } else if (strcmp(key, "devices//hostname") == 0) {
        if (strlen(text) < HOST_BYTES && parser->processes->len < RONDO_MAX_RANKS)
            parser->process.host = g_string_chunk_insert_const(parser->hosts, text);
    } else if (strcmp(key, "devices//device_info") == 0) {
        add_fact(parser, "log.gpu", text);
    }
}

static void take_timing(Parser *parser, RondoBlock *block, const char *key, const char *text)
{
    const double six_decimals = 0.5e-6;
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    value = end > text && isfinite(value) ? value : NAN;
    if (strcmp(key, "cpu_time") == 0)
        rondo_launch_take_option(parser->launch, (RondoWord){ "-C", 2 }, 1, parser->line);
    if (strcmp(key, "time") == 0 || strcmp(key, "cpu_time") == 0)
        block->time_us = value;
    else if (strcmp(key, "alg_bw") == 0 || strcmp(key, "bus_bw") == 0) {
        /* A tool that rewrites the file may round further. */
        const char *point = strchr(text, '.');
        double rounding =
            0.5 * pow(10, point != NULL ? -(double)strspn(point + 1, G_CSET_DIGITS) : 0);
        *(*key == 'a' ? &block->algbw : &block->busbw) =
            (RondoCell){ value, MAX(rounding, six_decimals), FALSE };
    } else if (strcmp(key, "nwrong") == 0)
        block->wrong = value;
}

static gboolean take_result(Parser *parser, const char *key, const char *text)
{
    RondoRow *row = &parser->row;
    const char *field = NULL;
    if ((field = rondo_scan(key, "out_of_place/")) != NULL) {
        take_timing(parser, &row->blocks[0], field, text);
    } else if ((field = rondo_scan(key, "in_place/")) != NULL) {
        take_timing(parser, &row->blocks[1], field, text);
    } else if (strcmp(key, "size") == 0) {
        const char *rest = rondo_scan(text, "%d", &row->size_bytes);
        if (rest == NULL || (*rest != '\0' && strcmp(rest, ".0") != 0))
            return rondo_reading_refuse(parser->reading, parser->line, parser->error,
                                        "the size \"%.40s\" is not a whole number of bytes", text);
    } else if (strcmp(key, "count") == 0) {
        row->count = whole(text);
    } else if (strcmp(key, "redop") == 0) {
        row->op = rondo_name_find(rondo_op_names, text);
    } else if (strcmp(key, "root") == 0) {
        row->root = strchr(text, '-') != NULL ? -1 : (int)MIN(whole(text), RONDO_MAX_RANKS);
    } else if (strcmp(key, "type") == 0) {
        int type = rondo_type_parse(text, parser->error);
        if (type < 0) {
            rondo_reading_locate(parser->reading, parser->line, parser->error);
            return FALSE;
        }
        row->type = (RondoType)type;
    }
    return TRUE;
}

static int on_value(void *data, const char *bytes, size_t length)
{
    Parser *parser = data;
    if (parser->launch == NULL)
        return rondo_reading_refuse(parser->reading, parser->line, parser->error,
                                    "this is not the JSON of nccl-tests, which is one object");
    g_autofree char *raw = g_strndup(bytes, MIN(length, 2 * RONDO_FACT_BYTES));
    g_autofree char *text = rondo_text_printable(raw);
    const char *key = NULL;
    if ((key = rondo_scan(parser->path->str, "/results//")) != NULL)
        return take_result(parser, key, text);
    if ((key = rondo_scan(parser->path->str, "/config/")) != NULL) {
        take_config(parser, key, text);
    } else if (is_at(parser, "/env/")) {
        take_variable(parser, text);
    } else if (is_at(parser, "/args/")) {
        take_argument(parser, text);
    } else if (is_at(parser, "/nccl_version")) {
        g_autofree char *quote = g_strconcat("nccl_version: ", text, NULL);
        rondo_draft_version_code(parser->launch->common, whole(text), parser->line, quote);
        parser->recognised = TRUE;
    } else if (is_at(parser, "/isa") && !parser->recognised) {
        return rondo_reading_refuse(parser->reading, parser->line, parser->error,
                                    "this is the JSON of `rondo run`, which is not read back; "
                                    "`rondo run --compare` shows the prediction for such a run, "
                                    "and --store keeps it");
    } else if (is_at(parser, "/start_time")) {
        add_fact(parser, "log.started", text);
    } else if (is_at(parser, "/errors/")) {
        rondo_draft_fact(parser->launch->common, "log.failure", text, parser->line, text);
    } else if (is_at(parser, "/out_of_bounds/count")) {
        parser->launch->out_of_bounds = whole(text);
        parser->launch->summarised = TRUE;
    }
    return TRUE;
}

static int on_string(void *data, const unsigned char *bytes, size_t length)
{
    return on_value(data, (const char *)bytes, length);
}

static int on_boolean(void *data, int value)
{
    return on_value(data, value ? "1" : "0", 1);
}

static int on_key(void *data, const unsigned char *bytes, size_t length)
{
    Parser *parser = data;
    g_string_truncate(parser->path, parser->starts[parser->depth]);
    g_string_append_len(parser->path, (const char *)bytes, (gssize)MIN(length, PATH_BYTES));
    return TRUE;
}

static int on_open(void *data)
{
    Parser *parser = data;
    if (parser->depth == RONDO_MAX_NESTING)
        return rondo_reading_refuse(parser->reading, parser->line, parser->error,
                                    "the JSON is over the limit of %d levels of nesting",
                                    RONDO_MAX_NESTING);
    if (parser->depth == 0) {
        parser->launch = rondo_launch_new(parser->reading);
        parser->launch->common->run->line = parser->line;
        parser->recognised = FALSE;
        g_string_truncate(parser->arguments, 0);
    } else if (is_at(parser, "/results/")) {
        const RondoBlock empty = { NAN, NAN, { NAN, 0, FALSE }, { NAN, 0, FALSE } };
        parser->row = (RondoRow){ .line = parser->line,
                                  .size_bytes = -1,
                                  .type = RONDO_FLOAT,
                                  .op = -1,
                                  .root = -1,
                                  .has_root_column = TRUE,
                                  .blocks = { empty, empty } };
    }
    g_string_append_c(parser->path, '/');
    parser->starts[++parser->depth] = parser->path->len;
    return TRUE;
}

static void add_process(Parser *parser)
{
    if (parser->processes->len < RONDO_MAX_RANKS)
        g_array_append_val(parser->processes, parser->process);
    parser->process = (Process){ .host = "" };
}

/* The file lists each process once, by its first GPU. */
static void list_ranks(Parser *parser)
{
    RondoLaunchLog *launch = parser->launch;
    gint64 each = MAX(launch->threads * launch->gpus, 1);
    for (gint64 rank = 0; rank < MIN(parser->processes->len * each, RONDO_MAX_RANKS); rank++) {
        const Process *process = &g_array_index(parser->processes, Process, rank / each);
        char quote[HOST_BYTES + sizeof "hostname: "];
        g_snprintf(quote, sizeof quote, "hostname: %s", process->host);
        rondo_roster_add(launch->devices, rank, process->group, process->device + rank % each,
                         (RondoWord){ process->host, (int)strlen(process->host) }, parser->line,
                         quote);
    }
    g_array_set_size(parser->processes, 0);
    parser->process.host = "";
    g_string_chunk_clear(parser->hosts);
}

static gboolean end_launch(Parser *parser)
{
    g_autoptr(RondoLaunchLog) launch = g_steal_pointer(&parser->launch);
    if (!parser->recognised)
        return rondo_reading_refuse(parser->reading, launch->common->run->line, parser->error,
                                    "this is not the JSON of nccl-tests: it has no results");
    return rondo_launch_finish(launch, parser->error);
}

static int on_close(void *data)
{
    Parser *parser = data;
    g_string_truncate(parser->path, parser->starts[parser->depth--] - 1);
    if (parser->depth == 0)
        return end_launch(parser);
    if (is_at(parser, "/args"))
        rondo_shell_take_options(parser->launch, parser->arguments->str, parser->line);
    else if (is_at(parser, "/config/devices/"))
        add_process(parser);
    else if (is_at(parser, "/config"))
        list_ranks(parser);
    if (!is_at(parser, "/results/"))
        return TRUE;
    if (parser->row.size_bytes < 0)
        return rondo_reading_refuse(parser->reading, parser->row.line, parser->error,
                                    "this is not the JSON of nccl-tests: a result has no size");
    parser->recognised = TRUE;
    return rondo_launch_add_row(parser->launch, &parser->row, parser->error);
}

static gboolean feed(Parser *parser, yajl_handle handle, const char *text, gsize length)
{
    yajl_status status = yajl_parse(handle, (const unsigned char *)text, length);
    if (status != yajl_status_error)
        return status == yajl_status_ok;
    /* Not the verbose message, which quotes the text around the fault. */
    unsigned char *message = yajl_get_error(handle, FALSE, NULL, 0);
    (void)rondo_reading_refuse(parser->reading, parser->line, parser->error, "bad JSON: %s",
                               g_strchomp((char *)message));
    yajl_free_error(handle, message);
    return FALSE;
}

static gboolean parse(Parser *parser, yajl_handle handle, RondoLine line)
{
    do {
        parser->line = line.number;
        if (!g_str_has_prefix(line.text, RONDO_FENCE) &&
            !feed(parser, handle, line.text, line.length))
            return FALSE;
        /* A line end closes a number, but only where another line follows: the last may be cut. */
    } while (rondo_lines_next(parser->reading->lines, &line) && feed(parser, handle, "\n", 1));
    if (*parser->error != NULL || !rondo_lines_check(parser->reading->lines, parser->error))
        return FALSE;
    if (parser->launch == NULL)
        return TRUE;
    if (!parser->launch->summarised)
        rondo_draft_fact(parser->launch->common, "log.cut", "the JSON breaks off", 0, NULL);
    return end_launch(parser);
}

gboolean rondo_json_log_read(RondoReading *reading, const RondoLine *first, GError **error)
{
    static const yajl_callbacks callbacks = { .yajl_boolean = on_boolean,
                                              .yajl_number = on_value,
                                              .yajl_string = on_string,
                                              .yajl_start_map = on_open,
                                              .yajl_map_key = on_key,
                                              .yajl_end_map = on_close,
                                              .yajl_start_array = on_open,
                                              .yajl_end_array = on_close };
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GString) arguments = g_string_new(NULL);
    g_autoptr(GArray) processes = g_array_new(FALSE, FALSE, sizeof(Process));
    g_autoptr(GStringChunk) hosts = g_string_chunk_new(4096);
    GError *failure = NULL;
    Parser parser = { .reading = reading,
                      .error = &failure,
                      .path = path,
                      .arguments = arguments,
                      .process.host = "",
                      .processes = processes,
                      .hosts = hosts };
    yajl_handle handle = yajl_alloc(&callbacks, NULL, &parser);
    yajl_config(handle, yajl_allow_multiple_values, 1);
    yajl_config(handle, yajl_dont_validate_strings, 1);
    gboolean done = parse(&parser, handle, *first);
    yajl_free(handle);
    g_clear_pointer(&parser.launch, rondo_launch_free);
    if (failure != NULL)
        g_propagate_error(error, failure);
    return done;
}
