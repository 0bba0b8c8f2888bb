/* The reference's own account of NCCL's types. An element's bits are the low ones of a guint64. */
#pragma once

#include "base/names.h"

typedef struct {
    int bytes;
    gboolean is_signed;
    int digits; /* binary, of a floating type's significand; 0 for an integer */
    int bias;
    guint64 greatest; /* the bits of the greatest finite value */
} RondoFormat;

const RondoFormat *rondo_format_of(RondoType type);

static inline guint64 rondo_format_mask(const RondoFormat *format)
{
    return G_MAXUINT64 >> (64 - 8 * format->bytes);
}

static inline guint64 rondo_format_sign(const RondoFormat *format)
{
    return G_GUINT64_CONSTANT(1) << (8 * format->bytes - 1);
}

guint64 rondo_format_load(const RondoFormat *format, const void *from);
void rondo_format_store(const RondoFormat *format, void *to, guint64 bits);

/* These two are for floating types. Returns: NaN for any bits that are not finite. */
double rondo_format_value(const RondoFormat *format, guint64 bits);
/* Rounds a finite @value to nearest even, and no further from 0 than the greatest. */
guint64 rondo_format_bits(const RondoFormat *format, double value);
