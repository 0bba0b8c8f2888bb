/* Arithmetic on one vector, written once for every width. The including file defines
 * VECTOR_BYTES, and TARGET as the attribute that allows its instructions.
 *
 * Floating types narrower than a float are widened, worked on and rounded back. A float has over
 * twice their digits, so the two roundings give what one would. */
#pragma once

#include "exec/host/reduce_isa.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline, unused)) TARGET

typedef gint8 I8 __attribute__((vector_size(VECTOR_BYTES)));
typedef guint8 U8 __attribute__((vector_size(VECTOR_BYTES)));
typedef gint32 I32 __attribute__((vector_size(VECTOR_BYTES)));
typedef guint32 U32 __attribute__((vector_size(VECTOR_BYTES)));
typedef gint64 I64 __attribute__((vector_size(VECTOR_BYTES)));
typedef guint64 U64 __attribute__((vector_size(VECTOR_BYTES)));
typedef float F32 __attribute__((vector_size(VECTOR_BYTES)));
typedef double F64 __attribute__((vector_size(VECTOR_BYTES)));

/* Lanes of @yes where @mask is all ones, else of @no. */
#define PICK(Bits, mask, yes, no) (((Bits)(mask) & (yes)) | (~(Bits)(mask) & (no)))

/* The arguments of these macros are types, which take no parentheses.
 * NOLINTBEGIN(bugprone-macro-parentheses, misc-redundant-expression) */
#define DEFINE_INTEGER(Vector, Unsigned)                                                           \
    INLINE Vector combine_##Vector(RondoOp op, Vector a, Vector b)                                 \
    {                                                                                              \
        if (op == RONDO_SUM)                                                                       \
            return (Vector)((Unsigned)a + (Unsigned)b);                                            \
        if (op == RONDO_PROD)                                                                      \
            return (Vector)((Unsigned)a * (Unsigned)b);                                            \
        return op == RONDO_MAX ? PICK(Vector, a > b, a, b) : PICK(Vector, a < b, a, b);            \
    }

/* Equal values differ at most in the sign of a zero, which AND and OR settle. Which operand's NaN
 * survives is up to the processor and the compiler, so every NaN is replaced. */
#define DEFINE_FLOATING(Vector, Bits, nan)                                                         \
    INLINE Vector combine_##Vector(RondoOp op, Vector a, Vector b)                                 \
    {                                                                                              \
        Bits x = (Bits)a, y = (Bits)b;                                                             \
        if (op == RONDO_SUM)                                                                       \
            return a + b;                                                                          \
        if (op == RONDO_PROD)                                                                      \
            return a * b;                                                                          \
        Bits number = PICK(Bits, b != b, x, y);                                                    \
        if (op == RONDO_MAX)                                                                       \
            return (Vector)PICK(Bits, a == b, x & y, PICK(Bits, a > b, x, number));                \
        return (Vector)PICK(Bits, a == b, x | y, PICK(Bits, a < b, x, number));                    \
    }                                                                                              \
    INLINE Bits bits_of_##Vector(Vector value)                                                     \
    {                                                                                              \
        return PICK(Bits, value != value, nan, (Bits)value);                                       \
    }

DEFINE_INTEGER(I8, U8)
DEFINE_INTEGER(U8, U8)
DEFINE_INTEGER(I32, U32)
DEFINE_INTEGER(U32, U32)
DEFINE_INTEGER(I64, U64)
DEFINE_INTEGER(U64, U64)
DEFINE_FLOATING(F32, U32, G_MAXINT32)
DEFINE_FLOATING(F64, U64, G_MAXINT64)
/* NOLINTEND(bugprone-macro-parentheses, misc-redundant-expression) */

enum { FLOAT_FRACTION_BITS = 23, FLOAT_BIAS = 127, FLOAT_INFINITY = 0x7f800000 };

/* A format whose whole range is normal in a float. Codes are without the sign. */
typedef struct {
    int sign_bit, fraction_bits, bias;
    int greatest_code; /* finite */
    int infinite_code; /* -1 if it has none */
    int overflow_code;
} SmallFloat;

#define HALF_FORMAT ((SmallFloat){ 15, 10, 15, 0x7bff, 0x7c00, 0x7c00 })
#define E4M3_FORMAT ((SmallFloat){ 7, 3, 7, 0x7e, -1, 0x7e })
#define E5M2_FORMAT ((SmallFloat){ 7, 2, 15, 0x7b, 0x7c, 0x7b })

/* The float whose last digit is worth the format's least subnormal. */
INLINE I32 subnormal_anchor(SmallFloat format)
{
    int exponent = 1 - format.bias - format.fraction_bits + FLOAT_FRACTION_BITS;
    return (I32){ 0 } + ((FLOAT_BIAS + exponent) << FLOAT_FRACTION_BITS);
}

INLINE F32 widen(SmallFloat format, U32 bits)
{
    I32 code = (I32)bits & ((1 << format.sign_bit) - 1);
    I32 anchor = subnormal_anchor(format);
    I32 subnormal = (I32)((F32)(anchor + code) - (F32)anchor);
    I32 normal = (code << (FLOAT_FRACTION_BITS - format.fraction_bits)) +
                 ((FLOAT_BIAS - format.bias) << FLOAT_FRACTION_BITS);
    I32 value = PICK(I32, code < (1 << format.fraction_bits), subnormal, normal);
    value = PICK(I32, code > format.greatest_code, G_MAXINT32, value);
    if (format.infinite_code >= 0)
        value = PICK(I32, code == format.infinite_code, FLOAT_INFINITY, value);
    return (F32)((U32)value | bits >> format.sign_bit << 31);
}

/* To nearest even. */
INLINE U32 drop_digits(U32 bits, int digits)
{
    return (bits + ((1U << (digits - 1)) - 1) + (bits >> digits & 1)) >> digits;
}

INLINE U32 narrow(SmallFloat format, F32 value)
{
    I32 size = (I32)value & G_MAXINT32;
    I32 anchor = subnormal_anchor(format);
    I32 subnormal = (I32)((F32)size + (F32)anchor) - anchor;
    I32 normal = (I32)drop_digits((U32)size, FLOAT_FRACTION_BITS - format.fraction_bits) -
                 ((FLOAT_BIAS - format.bias) << format.fraction_bits);
    I32 code = PICK(I32, normal < (1 << format.fraction_bits), subnormal, normal);
    code = PICK(I32, code > format.overflow_code, format.overflow_code, code);
    U32 bits = (U32)code | (U32)value >> 31 << format.sign_bit;
    return PICK(U32, size > FLOAT_INFINITY, (1U << format.sign_bit) - 1, bits);
}

INLINE F32 widen_bfloat16(U32 bits)
{
    return (F32)(bits << 16);
}

INLINE U32 narrow_bfloat16(F32 value)
{
    return PICK(U32, ((I32)value & G_MAXINT32) > FLOAT_INFINITY, 0x7fff,
                drop_digits((U32)value, 16));
}
