/* Seeded draws from all presets, 1 to 16 nodes, algorithms, their collectives, and 8 B to 8 GiB. */
#pragma once

#include "tests/studies/ask.h"

typedef struct {
    RondoCluster *cluster;
    RondoCall call;
    RondoMethod method; /* with the protocol that a sweep would take */
    char *name;         /* the arguments of `rondo predict` for it */
} Sample;

/* Draws again while the event engine would need over @most_seconds. @more_keys may be "". */
Sample sample_draw(GRand *random, const char *more_keys, gboolean no_shortcuts,
                   double most_seconds);
void sample_clear(Sample *sample);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

RondoPrediction sample_predict(const Sample *sample, RondoEngine engine, gboolean no_shortcuts);

/* Sorts @values (of double). */
double quantile(GArray *values, double share);
