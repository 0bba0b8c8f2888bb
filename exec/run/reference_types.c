#include "exec/run/reference_types.h"

#include <math.h>
#include <string.h>

const RondoFormat *rondo_format_of(RondoType type)
{
    static const RondoFormat formats[] = {
        [RONDO_INT8] = { 1, TRUE, 0, 0, G_MAXINT8 },
        [RONDO_UINT8] = { 1, FALSE, 0, 0, G_MAXUINT8 },
        [RONDO_INT32] = { 4, TRUE, 0, 0, G_MAXINT32 },
        [RONDO_UINT32] = { 4, FALSE, 0, 0, G_MAXUINT32 },
        [RONDO_INT64] = { 8, TRUE, 0, 0, G_MAXINT64 },
        [RONDO_UINT64] = { 8, FALSE, 0, 0, G_MAXUINT64 },
        [RONDO_HALF] = { 2, TRUE, 11, 15, 0x7bff },
        [RONDO_FLOAT] = { 4, TRUE, 24, 127, 0x7f7fffff },
        [RONDO_DOUBLE] = { 8, TRUE, 53, 1023, 0x7fefffffffffffff },
        [RONDO_BFLOAT16] = { 2, TRUE, 8, 127, 0x7f7f },
        [RONDO_F8E4M3] = { 1, TRUE, 4, 7, 0x7e },
        [RONDO_F8E5M2] = { 1, TRUE, 3, 15, 0x7b },
    };
    return &formats[type];
}

static int low_bytes_at(const RondoFormat *format)
{
    return G_BYTE_ORDER == G_LITTLE_ENDIAN ? 0 : 8 - format->bytes;
}

guint64 rondo_format_load(const RondoFormat *format, const void *from)
{
    guint64 bits = 0;
    memcpy((char *)&bits + low_bytes_at(format), from, format->bytes);
    return bits;
}

void rondo_format_store(const RondoFormat *format, void *to, guint64 bits)
{
    memcpy(to, (char *)&bits + low_bytes_at(format), format->bytes);
}

typedef union {
    guint64 bits;
    double value;
} Double;

/* Several times as fast as ldexp(). */
static double power_of_two(int exponent)
{
    return (Double){ .bits = (guint64)(exponent + 1023) << 52 }.value;
}

double rondo_format_value(const RondoFormat *format, guint64 bits)
{
    guint64 sign = rondo_format_sign(format), size = bits & ~sign;
    if (size > format->greatest)
        return NAN;
    if (format->bytes == sizeof(double))
        return (Double){ .bits = bits }.value;
    int fraction = format->digits - 1;
    int binade = MAX((int)(size >> fraction), 1);
    gint64 units = (gint64)size - ((gint64)(binade - 1) << fraction);
    double value = (double)units * power_of_two(binade - format->bias - fraction);
    return bits & sign ? -value : value;
}

guint64 rondo_format_bits(const RondoFormat *format, double value)
{
    Double wide = { .value = value };
    if (format->bytes == sizeof(double))
        return wide.bits;
    int fraction = format->digits - 1;
    int binade = MAX((int)(wide.bits >> 52 & 0x7ff) - 1023 + format->bias, 1);
    gint64 units = (gint64)rint(fabs(value) * power_of_two(format->bias + fraction - binade));
    guint64 size = ((guint64)(binade - 1) << fraction) + units;
    return MIN(size, format->greatest) | (signbit(value) ? rondo_format_sign(format) : 0);
}
