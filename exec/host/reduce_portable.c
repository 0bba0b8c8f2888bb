/* The compiler maps these vectors to whatever every processor of the target has. */
#define VECTOR_BYTES 16
#define TARGET
#define KERNELS rondo_portable_kernels
#include "exec/host/reduce_lanes.h"

INLINE U32 load_8(const char *from)
{
    const guint8 *bytes = (const guint8 *)from;
    return (U32){ bytes[0], bytes[1], bytes[2], bytes[3] };
}

INLINE void store_8(char *to, U32 bits)
{
    guint8 bytes[] = { bits[0], bits[1], bits[2], bits[3] };
    memcpy(to, bytes, sizeof bytes);
}

INLINE U32 load_16(const char *from)
{
    guint16 words[4];
    memcpy(words, from, sizeof words);
    return (U32){ words[0], words[1], words[2], words[3] };
}

INLINE void store_16(char *to, U32 bits)
{
    guint16 words[] = { bits[0], bits[1], bits[2], bits[3] };
    memcpy(to, words, sizeof words);
}

INLINE F32 load_half(const char *from)
{
    return widen(HALF_FORMAT, load_16(from));
}

INLINE void store_half(char *to, F32 value)
{
    store_16(to, narrow(HALF_FORMAT, value));
}

INLINE F32 settle_float(F32 value)
{
    return (F32)bits_of_F32(value);
}

#include "exec/host/reduce_loops.h"

RondoScalar rondo_scalar_from_float(RondoType type, float value)
{
    char lanes[VECTOR_BYTES] = { 0 };
    F32 vector = { value };
    if (type == RONDO_HALF)
        store_half(lanes, vector);
    else if (type == RONDO_BFLOAT16)
        store_bfloat16(lanes, vector);
    else if (type == RONDO_F8E4M3)
        store_e4m3(lanes, vector);
    else if (type == RONDO_F8E5M2)
        store_e5m2(lanes, vector);
    else
        store_float(lanes, vector);
    RondoScalar scalar;
    memcpy(&scalar, lanes, sizeof scalar);
    return scalar;
}
