/* Arithmetic on arrays of NCCL's types, at any alignment.
 *
 * Every instruction set gives the same bits. Integers wrap. Each floating operation is rounded to
 * the type, to nearest even. As in NCCL, the 8-bit floating types saturate (even an infinity gives
 * the greatest finite value), and minimum and maximum pass over a NaN and put -0 below +0. A NaN
 * result has every bit set but the sign. */
#pragma once

#include "base/names.h"

typedef enum { RONDO_PORTABLE, RONDO_AVX2, RONDO_AVX512, RONDO_ISAS } RondoIsa;
extern const char *const rondo_isa_names[];

/* The best that this processor has. It also has all before that. */
RondoIsa rondo_isa_best(void);

/* One element, in its first bytes. */
typedef struct {
    guint64 bits;
} RondoScalar;

/* out[i] = a[i] op b[i], for @count elements. @out may be @a or @b, but overlaps them no other way.
 */
typedef void (*RondoReducer)(void *out, const void *a, const void *b, gsize count);
/* out[i] = in[i] x factor; @out may be @in. */
typedef void (*RondoScaler)(void *out, const void *in, RondoScalar factor, gsize count);

/* Average and the pre-multiplied sum get the sum. */
RondoReducer rondo_reducer(RondoIsa isa, RondoType type, RondoOp op);
RondoScaler rondo_scaler(RondoIsa isa, RondoType type);

static inline gboolean rondo_type_is_floating(RondoType type)
{
    return type >= RONDO_HALF;
}

/* An average is NCCL's. Floating inputs are each multiplied by this 1 / @ranks before the sum, */
RondoScalar rondo_scalar_inverse(RondoType type, int ranks);
/* and integers are divided after it, toward zero. */
void rondo_divide(RondoType type, void *data, int ranks, gsize count);
