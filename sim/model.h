/* The closed-form engine. Its cost does not depend on the size of a message. */
#pragma once

#include "sim/load.h"

typedef struct RondoModel RondoModel;

/* Borrows @wiring. Returns: (transfer full) */
RondoModel *rondo_model_new(const RondoWiring *wiring);
void rondo_model_free(RondoModel *model);
/* About how many moves it would hold. */
double rondo_model_moves(const RondoWiring *wiring);

/* @job is on the model's wiring, and @load is the job's over all loops. */
RondoTiming rondo_model_time(const RondoModel *model, const RondoJob *job, const RondoLoad *load);
