/* Time and bus bandwidth against size, with each switch of algorithm or protocol marked. */
#pragma once

#include <glib.h>

typedef struct {
    const char *curve; /* points with equal names are one curve */
    const char *algo, *proto;
    gint64 size_bytes;
    double time_us, busbw_gbs;
} RondoPlotPoint;

/* Returns: (transfer full): a gnuplot script, or NULL if no point has a size and a time. */
char *rondo_sweep_plot(const char *title, const RondoPlotPoint *points, guint count,
                       gboolean as_text, GError **error);
