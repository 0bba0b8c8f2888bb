/* The sweep runner: a question, answered for each size and each algorithm on one engine. */
#pragma once

#include "studies/predict.h"

typedef struct {
    RondoPrediction prediction;
    const char *asked; /* auto, best, or the name of an algorithm or schedule */
    /* Where the best was asked for: what NCCL would pick instead. */
    gboolean best;
    RondoPrediction nccl;
} RondoRow;

/* @sizes is of gint64. Returns: (transfer full): of RondoRow, by size and then by method. */
GArray *rondo_sweep(RondoCluster *cluster, const RondoQuestion *question, const GArray *sizes,
                    gboolean as_nccl_tests, RondoNotes *notes, GError **error);

/* Returns: (transfer full): the variables that make NCCL run @row's best, or "" if it does anyway.
 */
char *rondo_row_setting(const RondoRow *row, const RondoCluster *cluster);
