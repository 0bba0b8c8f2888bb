#include "tests/cli/run.h"

#include <sys/wait.h>

Run run_in(const char *environment, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *arguments = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *line =
        g_strdup_printf("%s exec '%s' %s", environment, RONDO_PROGRAM, arguments);
    char *argv[] = { "/bin/sh", "-c", line, NULL };
    Run run = { 0 };
    assert_true(g_spawn_sync(temp_path("."), argv, NULL, 0, NULL, NULL, &run.out, &run.err,
                             &run.status, NULL));
    run.status = WIFEXITED(run.status) ? WEXITSTATUS(run.status) : 128 + WTERMSIG(run.status);
    run.json = run.out[0] == '{' ? yajl_tree_parse(run.out, NULL, 0) : NULL;
    return run;
}

void run_clear(Run *run)
{
    g_free(run->out);
    g_free(run->err);
    yajl_tree_free(run->json);
}

void check_status(const char *file, int line, const Run *run, int want)
{
    if (run->status != want) {
        print_error("ERROR: exit status %d, not %d: %s\n", run->status, want, run->err);
        _fail(file, line);
    }
}

yajl_val json_at(const Run *run, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    yajl_val at = run->json;
    for (char **step = steps; *step != NULL && at != NULL; step++) {
        gsize index = g_ascii_strtoull(*step, NULL, 10);
        if (YAJL_IS_ARRAY(at))
            at = index < at->u.array.len ? at->u.array.values[index] : NULL;
        else
            at = yajl_tree_get(at, (const char *[]){ *step, NULL }, yajl_t_any);
    }
    return at;
}

static const struct yajl_val_s *json_of_type(const Run *run, const char *path, yajl_type type)
{
    static const struct yajl_val_s nothing;
    yajl_val value = json_at(run, path);
    if (value != NULL && value->type == type)
        return value;
    fail_msg("%s is missing or of another type in %.300s%s", path, run->out, run->err);
    return &nothing;
}

double json_number(const Run *run, const char *path)
{
    return json_of_type(run, path, yajl_t_number)->u.number.d;
}

const char *json_text(const Run *run, const char *path)
{
    return json_of_type(run, path, yajl_t_string)->u.string;
}

int json_length(const Run *run, const char *path)
{
    return (int)json_of_type(run, path, yajl_t_array)->u.array.len;
}
