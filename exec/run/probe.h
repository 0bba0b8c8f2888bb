/* Point-to-point probes of the machine that a job runs on. */
#pragma once

#include "exec/comm.h"
#include "traces/probed.h"

/* What is known before any probe. Returns: (transfer full) */
RondoProbed *rondo_probed_new(const RondoPlan *plan, RondoCollective collective);

/* Every thread of the job calls this at once, with the ranks that it drives. @call says which type
 * and operator to time. Where one of them is rank 0, @probed gets the bytes of a RondoProbed
 * (transfer full); elsewhere NULL. */
gboolean rondo_probe(RondoComm *const *comms, int count, const RondoCall *call, GBytes **probed,
                     GError **error);
