/* A seeded set of cases in which every two values of different factors meet, where they can: the
 * algorithm with its collective, the protocol, 1 to 9 ranks, the transport, the type, the operator,
 * the count, the alignment, the placement, the channels and the kind of data. */
#pragma once

#include "tests/exec/team.h"

/* Without @processes, all ranks are threads. It runs one team in @stride. Returns: the cases run.
 */
int run_cover(guint32 seed, gboolean processes, int stride);
