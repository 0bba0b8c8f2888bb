/* The reference must pass a collective done plainly, in any order, and catch each planted slip. */
#include "exec/run/reference.h"
#include "exec/run/reference_types.h"
#include "tests/support/support.h"

#include <math.h>

enum { TYPES = RONDO_F8E5M2 + 1, OPS = RONDO_MULSUM + 1, NOBODY = -1 };

typedef enum { IN_A_ROW, BACKWARDS, IN_PAIRS, ORDERS } Order;

static const char *named(const RondoReference *reference)
{
    static char name[100];
    const RondoCall *call = &reference->call;
    g_snprintf(name, sizeof name, "%s of %s, %s, %d ranks",
               rondo_collective_names[call->collective], rondo_type_names[call->type],
               rondo_op_names[call->op], reference->ranks);
    return name;
}

static RondoReference allreduce(int pair, int ranks, gint64 count, RondoData data)
{
    RondoCall call = { RONDO_ALLREDUCE, pair / OPS, pair % OPS, 0, 1, count };
    return (RondoReference){ call, ranks, data, 1000 * pair + ranks };
}

static gint64 input_count(const RondoReference *reference)
{
    return reference->call.count * rondo_input_parts(reference->call.collective, reference->ranks);
}

static gsize input_bytes(const RondoReference *reference)
{
    return input_count(reference) * rondo_type_bytes(reference->call.type);
}

/* Returns: (transfer full): each rank's input in turn, times any factor. */
static char *terms_of(const RondoReference *reference)
{
    const RondoCall *call = &reference->call;
    char *terms = g_malloc(input_bytes(reference) * reference->ranks + 1);
    RondoScaler scale = rondo_scaler(rondo_isa_best(), call->type);
    for (int rank = 0; rank < reference->ranks; rank++) {
        char *term = terms + rank * input_bytes(reference);
        rondo_reference_fill(reference, rank, term);
        if (call->op == RONDO_MULSUM)
            scale(term, term, rondo_reference_factor(reference, rank), input_count(reference));
        if (call->op == RONDO_AVG && rondo_type_is_floating(call->type))
            scale(term, term, rondo_scalar_inverse(call->type, reference->ranks),
                  input_count(reference));
    }
    return terms;
}

/* Returns: (transfer full) */
static char *reduced(const RondoReference *reference, const char *terms, Order order, int lost,
                     int doubled)
{
    const RondoCall *call = &reference->call;
    gsize bytes = input_bytes(reference);
    char *work = g_malloc(bytes * (reference->ranks + 1) + 1);
    int held = 0;
    for (int i = 0; i < reference->ranks; i++) {
        int rank = order == BACKWARDS ? reference->ranks - 1 - i : i;
        for (int copies = (rank != lost) + (rank == doubled); copies > 0; copies--)
            memcpy(work + held++ * bytes, terms + rank * bytes, bytes);
    }
    RondoReducer reduce = rondo_reducer(rondo_isa_best(), call->type, call->op);
    for (; held > 1; held--) {
        /* In pairs, the work is a heap whose leaves fold into their parents. */
        char *into = work + (order == IN_PAIRS ? held / 2 - 1 : 0) * bytes;
        reduce(into, into, work + (held - 1) * bytes, input_count(reference));
    }
    if (call->op == RONDO_AVG && !rondo_type_is_floating(call->type))
        rondo_divide(call->type, work, reference->ranks, input_count(reference));
    return work;
}

static char *right_result(const RondoReference *reference)
{
    g_autofree char *terms = terms_of(reference);
    return reduced(reference, terms, IN_A_ROW, NOBODY, NOBODY);
}

static RondoChecked check_reduced(const RondoReference *reference, const char *terms, Order order,
                                  int lost, int doubled)
{
    g_autofree char *output = reduced(reference, terms, order, lost, doubled);
    return rondo_reference_check(reference, 0, output);
}

static void check_every_order(const RondoReference *reference)
{
    g_autofree char *terms = terms_of(reference);
    for (Order order = 0; order < ORDERS; order++) {
        RondoChecked checked = check_reduced(reference, terms, order, NOBODY, NOBODY);
        if (checked.wrong != 0 || checked.first_wrong != -1 ||
            (reference->data == RONDO_EXACT_DATA && checked.error != 0))
            fail_msg("%s, order %d, data %d: element %d is wrong", named(reference), order,
                     reference->data, (int)checked.first_wrong);
    }
}

static void test_every_order_is_right(void **state G_GNUC_UNUSED)
{
    static const int ranks[] = { 1, 2, 3, 5, 7, 8, 9, 31, 100, 129, 683, 1023, 1024 };
    for (int pair = 0; pair < TYPES * OPS; pair++) {
        for (int i = 0; i < (full_run() ? 1024 : (int)G_N_ELEMENTS(ranks)); i++) {
            int n = full_run() ? i + 1 : ranks[i];
            for (RondoData data = 0; data <= RONDO_ROUNDED_DATA; data++) {
                RondoReference reference = allreduce(pair, n, 8 + 2100 / (n * n), data);
                if (in_sample(pair * 1024 + i, 4))
                    check_every_order(&reference);
            }
        }
    }
}

/* See the head of reference.h. */
static gboolean has_few_results(const RondoReference *reference)
{
    RondoType type = reference->call.type;
    return reference->call.op == RONDO_AVG &&
           (type <= RONDO_UINT8 ? reference->ranks > 31
                                : type == RONDO_F8E4M3 && reference->ranks == 1024);
}

static void check_slips_of(const RondoReference *reference, const char *terms, int rank)
{
    const RondoCall *call = &reference->call;
    gboolean ordered = call->op == RONDO_MIN || call->op == RONDO_MAX;
    gboolean roomy = rondo_type_bytes(call->type) >= 4 || call->op == RONDO_PROD ||
                     (call->type <= RONDO_UINT8 && call->op != RONDO_AVG);
    gint64 least = roomy && !ordered ? call->count : 1;
    gint64 lost = check_reduced(reference, terms, IN_A_ROW, rank, NOBODY).wrong;
    gint64 doubled = check_reduced(reference, terms, IN_A_ROW, NOBODY, rank).wrong;
    /* A minimum or maximum with one input twice is still right. */
    if (lost < least || (ordered ? doubled != 0 : doubled < least))
        fail_msg("%s: rank %d lost shows in %d, doubled in %d", named(reference), rank, (int)lost,
                 (int)doubled);
}

static void test_lost_and_doubled_ranks_show(void **state G_GNUC_UNUSED)
{
    static const int ranks[] = { 2, 3, 9, 31, 1023 };
    for (int pair = 0; pair < TYPES * OPS; pair++) {
        for (gsize i = 0; i < G_N_ELEMENTS(ranks); i++) {
            int n = ranks[i];
            RondoReference reference = allreduce(pair, n, 2 * n, RONDO_EXACT_DATA);
            gboolean slow = n > 31 && !full_run();
            if (has_few_results(&reference) ||
                (slow && (sampled_run() || pair != RONDO_F8E4M3 * OPS + RONDO_SUM)))
                continue;
            g_autofree char *terms = terms_of(&reference);
            for (int rank = n - 1; rank >= 0; rank -= n > 31 ? n : 1 + n / 10)
                check_slips_of(&reference, terms, rank);
        }
    }
}

static void check_moved_and_stale(RondoReference reference)
{
    gint64 count = reference.call.count;
    gsize size = rondo_type_bytes(reference.call.type);
    g_autofree char *right = right_result(&reference);
    for (gint64 by = 1; by < count; by *= 2) {
        for (gint64 i = 0; i + by < count; i++) {
            if (memcmp(right + i * size, right + (i + by) * size, size) == 0)
                fail_msg("%s: %d is as %d", named(&reference), (int)i, (int)(i + by));
        }
    }
    g_autofree char *unwritten = g_malloc0(count * size);
    gint64 zeros = rondo_reference_check(&reference, 0, unwritten).wrong;
    reference.seed++;
    gint64 stale = rondo_reference_check(&reference, 0, right).wrong;
    /* Three seeds on, the classes are the same again and only chance is left. */
    reference.seed += 2;
    gint64 older = rondo_reference_check(&reference, 0, right).wrong;
    if (zeros != count || stale != count || older < (size == 1 ? 1 : count / 2))
        fail_msg("%s: %d zeros, %d stale and %d older elements show", named(&reference), (int)zeros,
                 (int)stale, (int)older);
}

static void test_moved_and_stale_elements_show(void **state G_GNUC_UNUSED)
{
    static const int ranks[] = { 1, 3, 7, 31, 600 };
    for (int pair = 0; pair < TYPES * OPS; pair++) {
        for (int i = 0; i < (full_run() ? 1024 : (int)G_N_ELEMENTS(ranks)); i++) {
            int n = full_run() ? i + 1 : ranks[i];
            RondoReference reference = allreduce(pair, n, 24 + 3000 / n, RONDO_EXACT_DATA);
            if (!has_few_results(&reference) && in_sample(pair * 1024 + i, 4))
                check_moved_and_stale(reference);
        }
    }
}

static void test_one_rank_moved_or_stale_shows(void **state G_GNUC_UNUSED)
{
    enum { COUNT = 64, FAR = 1 << 14 };
    for (int pair = 0; pair < TYPES * OPS; pair++) {
        RondoReference reference = allreduce(pair, 4, COUNT, RONDO_EXACT_DATA);
        RondoReference longer = reference, later = reference;
        longer.call.count += FAR;
        later.seed++;
        g_autofree char *terms = terms_of(&reference), *far = terms_of(&longer);
        g_autofree char *stale = terms_of(&later);
        const char *slips[] = { far + FAR * rondo_type_bytes(reference.call.type), stale };
        for (gsize i = 0; i < G_N_ELEMENTS(slips); i++) {
            memcpy(terms, slips[i], input_bytes(&reference));
            if (check_reduced(&reference, terms, IN_A_ROW, NOBODY, NOBODY).wrong < COUNT / 8)
                fail_msg("%s: slip %d hardly shows", named(&reference), (int)i);
        }
    }
}

/* Returns: the part of @inputs, each rank's in turn, that is @part of @rank's output. */
static int part_from(const RondoReference *reference, int rank, int part)
{
    int ranks = reference->ranks, root = reference->call.root;
    switch (reference->call.collective) {
    case RONDO_BROADCAST:
        return root;
    case RONDO_REDUCESCATTER:
        return rank;
    case RONDO_ALLTOALL:
        return part * ranks + rank;
    case RONDO_SCATTER:
        return root * ranks + rank;
    case RONDO_SENDRECV:
        return rank == 0 ? ranks - 1 : rank - 1;
    default:
        return part;
    }
}

static void check_layout(const RondoReference *reference, const char *inputs, int rank)
{
    const RondoCall *call = &reference->call;
    if ((call->collective == RONDO_REDUCE || call->collective == RONDO_GATHER) &&
        rank != call->root) {
        RondoChecked unread = rondo_reference_check(reference, rank, NULL);
        assert_true(unread.wrong == 0 && unread.digest == 0);
        return;
    }
    int parts = rondo_output_parts(call->collective, reference->ranks);
    gsize bytes = call->count * rondo_type_bytes(call->type);
    g_autofree char *block = g_malloc(1 + parts * bytes);
    char *output = block + 1;
    for (int part = 0; part < parts; part++)
        memcpy(output + part * bytes, inputs + part_from(reference, rank, part) * bytes, bytes);
    RondoChecked right = rondo_reference_check(reference, rank, output);
    if (right.wrong != 0)
        fail_msg("%s: rank %d is wrong at %d", named(reference), rank, (int)right.first_wrong);
    if (bytes == 0)
        return;

    output[parts * bytes - 1] ^= 1;
    RondoChecked flipped = rondo_reference_check(reference, rank, output);
    assert_int_equal(flipped.wrong, 1);
    assert_int_equal(flipped.first_wrong, parts * call->count - 1);
    assert_int_not_equal(flipped.digest, right.digest);

    int others = rondo_collective_reduces(call->collective) ? 1 : reference->ranks;
    others *= rondo_input_parts(call->collective, reference->ranks);
    for (int other = 0; other < others && call->count > 100; other++) {
        memcpy(output + (parts - 1) * bytes, inputs + other * bytes, bytes);
        gboolean is_wrong = rondo_reference_check(reference, rank, output).wrong > 0;
        assert_int_equal(is_wrong, other != part_from(reference, rank, parts - 1));
    }
}

static void test_layouts(void **state G_GNUC_UNUSED)
{
    /* 2049 is the length of the reference's table. */
    static const int counts[] = { 0, 1, 101, 2049 };
    for (int i = 0; i < RONDO_CUSTOM * (int)G_N_ELEMENTS(counts) * 2; i++) {
        int ranks = i % 2 ? 3 : 1;
        RondoCall call = { i / 8, i * 5 % 11, RONDO_SUM, ranks / 2, 1, counts[i / 2 % 4] };
        RondoReference reference = { call, ranks, RONDO_EXACT_DATA, i };
        g_autofree char *inputs = rondo_collective_reduces(call.collective)
                                      ? right_result(&reference)
                                      : terms_of(&reference);
        for (int rank = 0; rank < ranks; rank++)
            check_layout(&reference, inputs, rank);
    }
}

static void test_rounding_error_is_the_real_one(void **state G_GNUC_UNUSED)
{
    enum { RANKS = 6, COUNT = 5000 };
    for (int pair = RONDO_HALF * OPS; pair < TYPES * OPS; pair++) {
        RondoReference reference = allreduce(pair, RANKS, COUNT, RONDO_ROUNDED_DATA);
        RondoOp op = reference.call.op;
        if (op == RONDO_MIN || op == RONDO_MAX)
            continue;
        const RondoFormat *format = rondo_format_of(reference.call.type);
        g_autofree char *output = right_result(&reference), *input = g_malloc(COUNT * 8);
        g_autofree long double *exact = g_new0(long double, COUNT);
        for (int rank = 0; rank < RANKS; rank++) {
            RondoScalar scalar = rondo_reference_factor(&reference, rank);
            long double factor =
                op == RONDO_AVG ? 1.0L / RANKS
                                : rondo_format_value(format, rondo_format_load(format, &scalar));
            rondo_reference_fill(&reference, rank, input);
            for (int i = 0; i < COUNT; i++) {
                guint64 bits = rondo_format_load(format, input + i * format->bytes);
                long double term = factor * rondo_format_value(format, bits);
                exact[i] = op == RONDO_PROD && rank > 0 ? exact[i] * term : exact[i] + term;
            }
        }
        double worst = 0;
        for (int i = 0; i < COUNT; i++) {
            guint64 bits = rondo_format_load(format, output + i * format->bytes);
            worst = fmax(worst, (double)fabsl(rondo_format_value(format, bits) / exact[i] - 1));
        }
        assert_true(worst > ldexp(1, -format->digits));
        assert_close(rondo_reference_check(&reference, 0, output).error, worst, 0.01, "%s",
                     named(&reference));
    }
}

static void test_rounded_data_catches_what_rounding_cannot_explain(void **state G_GNUC_UNUSED)
{
    enum { COUNT = 300 };
    for (RondoType type = RONDO_HALF; type < (RondoType)TYPES; type++) {
        const RondoFormat *format = rondo_format_of(type);
        for (RondoOp op = RONDO_SUM; op <= RONDO_PROD; op++) {
            /* One rounding: its bound is at most one step wide. */
            RondoReference reference = allreduce(type * OPS + op, 2, COUNT, RONDO_ROUNDED_DATA);
            g_autofree char *output = right_result(&reference);
            for (int i = 0; i < COUNT; i++) {
                char *at = output + i * format->bytes;
                rondo_format_store(format, at, rondo_format_load(format, at) + (i % 2 ? 3 : -3));
            }
            assert_int_equal(rondo_reference_check(&reference, 0, output).wrong, COUNT);
            memset(output, 0xff, input_bytes(&reference));
            RondoChecked nans = rondo_reference_check(&reference, 0, output);
            assert_true(nans.wrong == COUNT && nans.error == 1);
        }
    }
}

/* Parts that start 2^31 and 2^32 elements into an input, which nobody has to hold. */
static void test_far_parts_differ(void **state G_GNUC_UNUSED)
{
    enum { RANKS = 1024, COUNT = 1 << 23 };
    RondoCall call = { RONDO_SCATTER, RONDO_UINT8, RONDO_SUM, 0, 1, COUNT };
    RondoReference scatter = { call, RANKS, RONDO_EXACT_DATA, 5 }, first = scatter;
    first.call.collective = RONDO_BROADCAST;
    g_autofree char *part = g_malloc(COUNT);
    rondo_reference_fill(&first, 0, part);
    assert_int_equal(rondo_reference_check(&scatter, 0, part).wrong, 0);
    for (int rank = 256; rank <= 512; rank *= 2)
        assert_int_equal(rondo_reference_check(&scatter, rank, part).wrong, COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_order_is_right),
        cmocka_unit_test(test_lost_and_doubled_ranks_show),
        cmocka_unit_test(test_moved_and_stale_elements_show),
        cmocka_unit_test(test_one_rank_moved_or_stale_shows),
        cmocka_unit_test(test_layouts),
        cmocka_unit_test(test_rounding_error_is_the_real_one),
        cmocka_unit_test(test_rounded_data_catches_what_rounding_cannot_explain),
        cmocka_unit_test(test_far_parts_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
