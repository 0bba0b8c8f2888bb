/* The reference's numbers. A column is one element of every rank, and what they reduce to. */
#pragma once

#include "exec/run/reference.h"
#include "exec/run/reference_types.h"

/* Exact results are steered into 3 classes, by column and seed. No power of two is a multiple of
 * 3, so an element that moved by one differs from the right element, even in 8 bits. */
#define RONDO_COLUMN_CLASSES 3

typedef enum {
    RONDO_COLUMNS_COPIED,
    RONDO_COLUMNS_WRAPPING, /* integer sums and products */
    RONDO_COLUMNS_ORDERED,  /* minima and maxima */
    RONDO_COLUMNS_COUNTED,  /* floating sums and all averages: too few units to round or wrap */
    RONDO_COLUMNS_SCALED,   /* floating products: one number, and powers of two */
    RONDO_COLUMNS_ROUNDED,
} RondoColumnsKind;

typedef struct {
    RondoColumnsKind kind;
    const RondoFormat *format;
    RondoOp op;
    int ranks;
    guint64 seed, key;
    int active;         /* in each column, this many ranks draw a number; the rest give 0 or +-1 */
    guint64 lead_units; /* counted: the most that the column's first rank gives, */
    guint64 rest_units; /* and each other */
    double unit;
    double inverse; /* 1 / ranks, in the type */
} RondoColumns;

typedef struct {
    guint64 low, high; /* the bits of a right result lie between these */
    long double exact; /* before any rounding; 0 unless floating numbers are reduced */
} RondoOutcome;

guint64 rondo_columns_mix(guint64 key, guint64 index);
RondoColumns rondo_columns_for(const RondoReference *reference);
guint64 rondo_columns_factor(const RondoColumns *columns, int rank);
guint64 rondo_columns_input(const RondoColumns *columns, int column, int rank);
/* Not for copied columns. */
RondoOutcome rondo_columns_outcome(const RondoColumns *columns, int column);
