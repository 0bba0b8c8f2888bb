/* Every instruction set against arithmetic done here, one element at a time. */
#include "base/call.h"
#include "exec/host/reduce.h"
#include "exec/run/reference_types.h"
#include "tests/support/support.h"

#include <math.h>

enum { TYPES = RONDO_F8E5M2 + 1, PAIRS = 1 << 16 };

static gint64 signed_value(const RondoFormat *format, guint64 bits)
{
    return (gint64)(bits & rondo_format_sign(format) ? bits | ~rondo_format_mask(format) : bits);
}

static guint64 integer_result(const RondoFormat *format, RondoOp op, guint64 a, guint64 b)
{
    gboolean less = format->is_signed ? signed_value(format, a) < signed_value(format, b) : a < b;
    if (op == RONDO_MIN || op == RONDO_MAX)
        return less == (op == RONDO_MIN) ? a : b;
    return (op == RONDO_PROD ? a * b : a + b) & rondo_format_mask(format);
}

static double real_value(RondoType type, guint64 bits)
{
    const RondoFormat *format = rondo_format_of(type);
    guint64 sign = rondo_format_sign(format);
    if (type != RONDO_F8E4M3 && (bits & ~sign) == format->greatest + 1)
        return bits & sign ? -INFINITY : INFINITY;
    return rondo_format_value(format, bits);
}

static guint64 real_bits(const RondoFormat *format, double value)
{
    guint64 sign = rondo_format_sign(format);
    if (isnan(value))
        return sign - 1;
    double greatest = rondo_format_value(format, format->greatest);
    double step = greatest - rondo_format_value(format, format->greatest - 1);
    if (fabs(value) < greatest + step / 2)
        return rondo_format_bits(format, value);
    return (format->greatest + (format->bytes > 1)) | (value < 0 ? sign : 0);
}

static guint64 result_of(RondoType type, RondoOp op, guint64 a, guint64 b)
{
    const RondoFormat *format = rondo_format_of(type);
    if (format->digits == 0)
        return integer_result(format, op, a, b);
    double x = real_value(type, a), y = real_value(type, b);
    if (op != RONDO_MIN && op != RONDO_MAX)
        return real_bits(format, op == RONDO_PROD ? x * y : x + y);
    gboolean less = x == y ? signbit(x) != 0 : x < y;
    return real_bits(format, isnan(x) ? y : isnan(y) ? x : less == (op == RONDO_MIN) ? x : y);
}

static guint64 element(RondoType type, const char *array, gsize i)
{
    return rondo_format_load(rondo_format_of(type), array + i * rondo_type_bytes(type));
}

static guint64 random_bits(GRand *random)
{
    guint64 high = g_rand_int(random);
    return high << 32 | g_rand_int(random);
}

/* Zeros, subnormals, ones, extremes, infinities and NaNs, each with both signs. */
enum { SPECIALS = 32 };
static guint64 special(const RondoFormat *format, int i)
{
    guint64 binade = G_GUINT64_CONSTANT(1) << (format->digits > 0 ? format->digits - 1 : 4);
    guint64 one = format->bias * binade, top = format->greatest;
    guint64 sizes[SPECIALS / 2] = {
        0,
        1,
        3,
        binade - 1,
        binade,
        one - binade,
        one - 1,
        one + 1,
        one,
        top - 1,
        top + 1,
        top - format->digits * binade + 1,
        top,
        top + 2,
        top + 1 + binade / 2,
        rondo_format_sign(format) - 1,
    };
    return sizes[i / 2] ^ (i % 2 ? rondo_format_sign(format) : 0);
}

/* Every pair of 8-bit values, and every 16-bit value. Near neighbours round, tie and cancel. */
static void fill_pairs(RondoType type, char *a, char *b)
{
    const RondoFormat *format = rondo_format_of(type);
    g_autoptr(GRand) random = g_rand_new_with_seed(type);
    for (int i = 0; i < PAIRS; i++) {
        guint64 x = format->bytes <= 2 ? (guint64)i : random_bits(random), y = random_bits(random);
        if (format->bytes == 1) {
            y = i >> 8;
        } else if (i % 3 > 0) {
            y = x ^
                (y & (rondo_format_sign(format) | ((G_GUINT64_CONSTANT(8) << format->digits) - 1)));
        }
        rondo_format_store(format, a + i * format->bytes, x);
        rondo_format_store(format, b + i * format->bytes, y);
    }
}

static void check_results(RondoType type, RondoOp op, const char *a, const char *b, gsize count)
{
    const RondoFormat *format = rondo_format_of(type);
    g_autofree char *want = g_malloc(count * format->bytes), *got = g_malloc(count * format->bytes);
    for (gsize i = 0; i < count; i++)
        rondo_format_store(format, want + i * format->bytes,
                           result_of(type, op, element(type, a, i), element(type, b, i)));
    for (RondoIsa isa = 0; isa <= rondo_isa_best(); isa++) {
        memset(got, 0x55, count * format->bytes);
        rondo_reducer(isa, type, op)(got, a, b, count);
        if (memcmp(got, want, count * format->bytes) == 0)
            continue;
        gsize i = 0;
        while (element(type, got, i) == element(type, want, i))
            i++;
        fail_msg("%s, %s: %jx %s %jx is %jx, not %jx", rondo_isa_names[isa], rondo_type_names[type],
                 (uintmax_t)element(type, a, i), rondo_op_names[op], (uintmax_t)element(type, b, i),
                 (uintmax_t)element(type, got, i), (uintmax_t)element(type, want, i));
    }
}

static void test_pairs(void **state G_GNUC_UNUSED)
{
    print_message("up to %s\n", rondo_isa_names[rondo_isa_best()]);
    g_autofree char *a = g_malloc(8 * PAIRS), *b = g_malloc(8 * PAIRS);
    for (int type = 0; type < TYPES; type++) {
        const RondoFormat *format = rondo_format_of(type);
        fill_pairs(type, a, b);
        for (RondoOp op = 0; op <= RONDO_MIN; op++)
            check_results(type, op, a, b, PAIRS);
        for (int i = 0; i < SPECIALS * SPECIALS; i++) {
            rondo_format_store(format, a + i * format->bytes, special(format, i / SPECIALS));
            rondo_format_store(format, b + i * format->bytes, special(format, i % SPECIALS));
        }
        for (RondoOp op = 0; op <= RONDO_MULSUM; op++)
            check_results(type, op, a, b, SPECIALS * SPECIALS);
    }
}

/* Worked by hand from the formats' definitions, as a check on the arithmetic above too. */
static void test_known_results(void **state G_GNUC_UNUSED)
{
    static const struct {
        RondoType type;
        RondoOp op;
        guint64 a, b, want;
    } cases[] = {
        { RONDO_HALF, RONDO_SUM, 0x6800, 0x3c00, 0x6800 },      /* 2048 + 1 ties down */
        { RONDO_HALF, RONDO_SUM, 0x6801, 0x3c00, 0x6802 },      /* 2050 + 1 ties up */
        { RONDO_HALF, RONDO_SUM, 0x7bff, 0x4c00, 0x7c00 },      /* 65504 + 16 overflows */
        { RONDO_BFLOAT16, RONDO_PROD, 0x4040, 0x4040, 0x4110 }, /* 3 x 3 */
        { RONDO_F8E4M3, RONDO_SUM, 0x38, 0x40, 0x44 },          /* 1 + 2 */
        { RONDO_F8E4M3, RONDO_SUM, 0x7e, 0x7e, 0x7e },          /* 448 + 448 saturates */
        { RONDO_F8E5M2, RONDO_PROD, 0x42, 0x42, 0x48 },         /* 3 x 3 ties down to 8 */
        { RONDO_F8E5M2, RONDO_SUM, 0xfc, 0x3c, 0xfb },          /* even -infinity saturates */
        { RONDO_FLOAT, RONDO_MAX, 0xffc00000, 0xbf800000, 0xbf800000 },
        { RONDO_FLOAT, RONDO_MIN, 0, 0x80000000, 0x80000000 },
        { RONDO_FLOAT, RONDO_SUM, 0x7f800000, 0xff800000, 0x7fffffff },
        { RONDO_INT8, RONDO_MAX, 0x80, 0x7f, 0x7f },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        const RondoFormat *format = rondo_format_of(cases[i].type);
        char a[8], b[8];
        rondo_format_store(format, a, cases[i].a);
        rondo_format_store(format, b, cases[i].b);
        assert_int_equal(result_of(cases[i].type, cases[i].op, cases[i].a, cases[i].b),
                         cases[i].want);
        check_results(cases[i].type, cases[i].op, a, b, 1);
    }
}

/* Returns: (transfer full): random bytes that end where their block does, for ASan to guard. */
static char *random_block(GRand *random, gsize bytes)
{
    char *block = g_malloc(bytes);
    for (gsize i = 0; i < bytes; i++)
        block[i] = (char)g_rand_int(random);
    return block;
}

/* @op past the last one stands for scaling. */
static void check_placed(RondoIsa isa, RondoType type, int op, gsize count, GRand *random)
{
    const RondoFormat *format = rondo_format_of(type);
    gsize bytes = count * format->bytes, spare = 16;
    gsize a_at = g_rand_int_range(random, 1, 9), b_at = g_rand_int_range(random, 1, 9);
    g_autofree char *a = random_block(random, a_at + bytes),
                    *b = random_block(random, b_at + bytes);
    g_autofree char *out = random_block(random, spare + bytes);
    g_autofree char *want = g_memdup2(out, spare + bytes);
    RondoScalar factor = { random_bits(random) };
    gsize out_at = g_rand_int_range(random, 0, 9);
    for (gsize i = 0; i < count; i++) {
        guint64 y =
            op > RONDO_MIN ? rondo_format_load(format, &factor) : element(type, b + b_at, i);
        guint64 bits =
            result_of(type, op > RONDO_MIN ? RONDO_PROD : op, element(type, a + a_at, i), y);
        rondo_format_store(format, want + out_at + i * format->bytes, bits);
    }
    const char *operands[] = { a + a_at, b + b_at };
    int in_place = g_rand_int_range(random, -1, 2);
    if (in_place >= 0)
        operands[in_place] = memcpy(out + out_at, operands[in_place], bytes);
    if (op > RONDO_MIN)
        rondo_scaler(isa, type)(out + out_at, operands[0], factor, count);
    else
        rondo_reducer(isa, type, op)(out + out_at, operands[0], operands[1], count);
    if (memcmp(out, want, spare + bytes) != 0)
        fail_msg("%s, %s, operator %d, %zu elements, in place of %d", rondo_isa_names[isa],
                 rondo_type_names[type], op, count, in_place);
}

static void test_tails_alignments_and_in_place(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (RondoIsa isa = 0; isa <= rondo_isa_best(); isa++)
        for (int type = 0; type < TYPES; type++)
            for (int op = 0; op <= RONDO_MIN + 1; op++)
                for (gsize count = 0; count <= (type <= RONDO_UINT8 ? 130 : 34); count++)
                    check_placed(isa, type, op, count, random);
}

static void test_inverses(void **state G_GNUC_UNUSED)
{
    for (int type = RONDO_HALF; type < TYPES; type++) {
        const RondoFormat *format = rondo_format_of(type);
        for (int ranks = 1; ranks <= 1024; ranks++) {
            RondoScalar inverse = rondo_scalar_inverse(type, ranks);
            assert_int_equal(rondo_format_load(format, &inverse), real_bits(format, 1.0 / ranks));
        }
    }
}

static void test_division_is_toward_zero(void **state G_GNUC_UNUSED)
{
    enum { COUNT = 259 };
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int type = 0; type < RONDO_HALF; type++) {
        const RondoFormat *format = rondo_format_of(type);
        for (int ranks = 1; ranks <= 1024; ranks += 1 + ranks / 32) {
            g_autofree char *before = random_block(random, 1 + COUNT * format->bytes);
            for (int i = 0; i < (format->bytes == 1 ? 256 : SPECIALS); i++)
                rondo_format_store(format, before + 1 + i * format->bytes,
                                   format->bytes == 1 ? (guint64)i : special(format, i));
            g_autofree char *after = g_memdup2(before, 1 + COUNT * format->bytes);
            rondo_divide(type, after + 1, ranks, COUNT);
            for (int i = 0; i < COUNT; i++) {
                guint64 bits = element(type, before + 1, i);
                bits = format->is_signed ? (guint64)(signed_value(format, bits) / ranks)
                                         : bits / ranks;
                assert_int_equal(element(type, after + 1, i), bits & rondo_format_mask(format));
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_pairs),
        cmocka_unit_test(test_known_results),
        cmocka_unit_test(test_tails_alignments_and_in_place),
        cmocka_unit_test(test_inverses),
        cmocka_unit_test(test_division_is_toward_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
