/* Predictions for tests, from the words of a command line. Each function fails the test on error.
 */
#pragma once

#include "studies/sweep.h"

/* @keys are as --set takes them, with blanks between. Returns: (transfer full) */
RondoCluster *cluster_from(const char *keys);

/* @options are a question's, with blanks between, and perhaps no-shortcuts: "algo=ring
 * engine=events". */
RondoRow ask_row(RondoCluster *cluster, RondoCollective collective, gint64 bytes,
                 const char *options);
/* The same on a cluster of its own. */
RondoPrediction ask(const char *keys, RondoCollective collective, gint64 bytes,
                    const char *options);

#define KIB (1LL << 10)
#define MIB (1LL << 20)
#define GIB (1LL << 30)
