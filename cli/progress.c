#include <stdio.h>
#include <unistd.h>

#include "cli/options.h"

static void show(double done, void *data)
{
    RondoOptions *options = data;
    gint64 now = g_get_monotonic_time();
    if (now - options->started < G_USEC_PER_SEC || now - options->shown < G_USEC_PER_SEC / 5)
        return;
    options->shown = now;
    (void)fprintf(stderr, "\rrondo: %3d%%", (int)(100 * done));
}

static void announce(const char *text, void *data G_GNUC_UNUSED)
{
    rondo_tell("", text);
}

void rondo_progress_start(RondoOptions *options)
{
    options->started = g_get_monotonic_time();
    options->question.progress = isatty(STDERR_FILENO) ? show : NULL;
    options->question.announce = announce;
    options->question.callback_data = options;
}

void rondo_progress_clear(RondoOptions *options)
{
    if (options->shown != 0)
        (void)fputs("\r\033[K", stderr);
    options->shown = 0;
}
