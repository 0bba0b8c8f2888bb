/* The tables that NCCL 2.28.9's own planner printed, and the machines that they name. */
#pragma once

#include "tests/planner/comm.h"

typedef struct {
    Tsv *rows, *machines;
    int row;
    int machine; /* the row's, in machines */
    gboolean written;
    Comm *comm; /* the row's machine, at its node count */
} Reference;

/* Skips the test if @table is absent. Returns: (transfer full): a place before its first row. */
Reference *reference_open(const char *table);
gboolean reference_next(Reference *reference);
void reference_free(Reference *reference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reference, reference_free)

const char *reference_text(const Reference *reference, const char *column);
gint64 reference_int(const Reference *reference, const char *column);
double reference_real(const Reference *reference, const char *column);
/* Returns: the index in @names of what the row has in @column. */
int reference_name(const Reference *reference, const char *column, const char *const *names);

typedef struct {
    const char *what;
    int matches, total;
} Tally;

/* With RONDO_SHOW_MISSES set, a miss prints the row and what Rondo has instead. */
void tally_add(Tally *tally, const Reference *reference, gboolean match, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* Prints every tally, and then fails unless each reaches its share in @least. */
void assert_tallies(const Tally *tallies, const double *least, int count);
