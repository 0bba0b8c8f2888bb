/* What probes found, as an ordinary topology and calibration. docs/validation.md has the rules. */
#pragma once

#include "traces/probed.h"

/* Whether the nodes hold each other up when all send and receive at once, so that something other
 * than their links is the limit. */
gboolean rondo_probed_is_processor_bound(const RondoProbed *probed);

/* Both need nodes that are alike. Returns: (transfer full): the text of the file. */
char *rondo_probed_topology(const RondoProbed *probed);
char *rondo_probed_calibration(const RondoProbed *probed);
