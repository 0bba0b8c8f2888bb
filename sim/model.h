/* The model engine. Its cost does not depend on the size of a message. */
#pragma once

#include "sim/load.h"

/* @load is the job's, over all loops. */
RondoTiming rondo_model_time(const RondoJob *job, const RondoLoad *load);
