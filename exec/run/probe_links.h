/* Each node's link to the network, one way at a time and then all at once. */
#pragma once

#include "exec/run/probe_round.h"
#include "traces/probed.h"

/* Fills in @probed's links, ring_share, worst_pair and network.gbs. @plan has several nodes. */
gboolean rondo_probe_links(RondoProber *prober, const RondoPlan *plan, RondoProbed *probed,
                           GError **error);
