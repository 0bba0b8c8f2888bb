/* The shipped constants against the healthy public runs. */
#include "studies/errors.h"
#include "tests/support/support.h"

/* A change to the engines or the planner that calls for scripts/refit fails here. */
static void test_the_error_is_within_its_targets(void **state G_GNUC_UNUSED)
{
    static const double median_pct[] = { 7, 9, 3.5, 5.5 }; /* by band, and in all */
    g_autoptr(RondoCalibration) corpus = healthy_runs("");
    g_autoptr(RondoSettings) settings = rondo_settings_new();
    g_autoptr(RondoNotes) notes = rondo_notes_new();
    g_autoptr(RondoErrors) errors = rondo_errors_new();
    for (guint i = 0; i < corpus->observations->len; i++) {
        if (!in_sample(i, 8))
            continue;
        g_autoptr(GError) error = NULL;
        RondoFitRun *run =
            rondo_fit_run_new(corpus->observations->pdata[i], "", settings, notes, &error);
        assert_no_error(error, "run %u", i);
        g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
        for (guint p = 0; p < run->points->len; p++)
            g_array_append_val(times, rondo_fit_run_point(run, p)->predicted_us);
        rondo_errors_add(errors, "all", run, times);
        rondo_fit_run_free(run);
    }
    /* The median of a sample strays from that of the whole. */
    double slack = sampled_run() ? 2 : 1;
    for (RondoBand band = 0; band <= RONDO_ALL_BANDS; band++)
        if (!(rondo_errors_pct(errors, "all", band, 0.5) <= slack * median_pct[band]))
            fail_msg("band %d: %.2f%%", band, rondo_errors_pct(errors, "all", band, 0.5));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_the_error_is_within_its_targets) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
