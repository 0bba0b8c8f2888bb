#include <string.h>

#include "exec/host/lines.h"
#include "schedule/ir.h"
#include "tests/exec/team.h"

enum { SLOT_BYTES = 4096 + RONDO_LINES_EXTRA_BYTES, TAG = 77 };

typedef struct {
    _Alignas(16) char bytes[SLOT_BYTES];
} Slot;

static RondoUnpacked unpack(const RondoLines *lines, const Slot *slot, char *data)
{
    gsize done = 0;
    return rondo_lines_unpack(lines, slot->bytes, data, &done);
}

static void test_every_length_comes_back_once_its_flags_are_there(void **state G_GNUC_UNUSED)
{
    char data[2048];
    char back[SLOT_BYTES];
    for (gsize i = 0; i < sizeof data; i++)
        data[i] = (char)(i * 7 + 1);
    for (RondoProto proto = RONDO_LL; proto <= RONDO_LL128; proto++) {
        for (gsize bytes = 0; bytes <= sizeof data; bytes += bytes < 300 ? 1 : 437) {
            const RondoLines lines = { proto, 5, TAG, bytes };
            Slot whole = { { 0 } };
            rondo_lines_pack(&lines, whole.bytes, SLOT_BYTES, data);
            /* It arrives 8 bytes at a time, and nothing beyond its stated length counts. */
            Slot growing = { { 0 } };
            gsize done = 0;
            gsize at = 0;
            while (rondo_lines_unpack(&lines, growing.bytes, back, &done) == RONDO_LINES_PARTIAL) {
                assert_true(at < rondo_lines_wire_bytes(&lines));
                memcpy(growing.bytes + at, whole.bytes + at, 8);
                at += 8;
            }
            assert_memory_equal(growing.bytes, whole.bytes, SLOT_BYTES);
            assert_true(memcmp(back, data, bytes) == 0);
            assert_int_equal(unpack(&(RondoLines){ proto, 13, TAG, bytes }, &whole, back),
                             RONDO_LINES_PARTIAL);
            assert_int_equal(unpack(&(RondoLines){ proto, 5, TAG + 1, bytes }, &whole, back),
                             RONDO_LINES_FOREIGN);
            assert_int_equal(unpack(&(RondoLines){ proto, 5, TAG, bytes + 1 }, &whole, back),
                             RONDO_LINES_FOREIGN);
        }
    }
}

/* A long slice, then only short ones until its flag comes round again: its stale lines must not
 * pass for those of a second long one. The slot takes every eighth slice. */
static void test_stale_ll_lines_do_not_survive_the_wrap(void **state G_GNUC_UNUSED)
{
    static const char data[2048] = { 1 };
    char back[SLOT_BYTES];
    const guint64 period = 1ULL << 31;
    for (guint64 first = 0; first < RONDO_SLOTS; first++) {
        Slot slot = { { 0 } };
        const RondoLines later = { RONDO_LL, first + period, TAG, sizeof data };
        rondo_lines_pack(&(RondoLines){ RONDO_LL, first, TAG, sizeof data }, slot.bytes, SLOT_BYTES,
                         data);
        assert_int_equal(unpack(&later, &slot, back), RONDO_LINES_WHOLE); /* the danger is real */
        for (guint64 slice = later.slice - 32; slice < later.slice; slice += RONDO_SLOTS)
            rondo_lines_pack(&(RondoLines){ RONDO_LL, slice, TAG, 4 }, slot.bytes, SLOT_BYTES,
                             data);
        Slot fresh = { { 0 } };
        rondo_lines_pack(&later, fresh.bytes, SLOT_BYTES, data);
        memcpy(slot.bytes, fresh.bytes, 64);
        assert_int_equal(unpack(&later, &slot, back), RONDO_LINES_PARTIAL);
    }
}

static void test_collectives_run_across_the_wrap(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) cases = g_array_new(FALSE, FALSE, sizeof(Case));
    for (int i = 0; i < 60; i++) {
        Case c = case_of(RONDO_ALLREDUCE, RONDO_RING, (RondoProto)(i % 3), i % 5 ? 3 + i : 20011);
        g_array_append_val(cases, c);
    }
    for (int bits = 31; bits <= 32; bits++)
        team_run(&(Team){ 3, bits == 31 ? "tcp" : "shm", .processes = TRUE,
                          .first_slice = (1ULL << bits) - 43 },
                 run_cases, cases);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_length_comes_back_once_its_flags_are_there),
        cmocka_unit_test(test_stale_ll_lines_do_not_survive_the_wrap),
        cmocka_unit_test(test_collectives_run_across_the_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
