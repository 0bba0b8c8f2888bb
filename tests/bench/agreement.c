#include <math.h>
#include <stdio.h>

#include "tests/bench/bench.h"
#include "tests/studies/sample.h"

static void print_errors(const char *name, GArray *errors)
{
    printf("%-16s %6u %9.2f %9.2f %9.2f\n", name, errors->len, 100 * quantile(errors, 0.5),
           100 * quantile(errors, 0.9), 100 * quantile(errors, 1));
}

gboolean bench_agreement(int points, gboolean shortcuts)
{
    enum { ALL = RONDO_ALGOS, SINGLE, ROWS };
    GArray *errors[ROWS];
    for (int i = 0; i < ROWS; i++)
        errors[i] = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < points; i++) {
        g_auto(Sample) sample = sample_draw(random, "", shortcuts, shortcuts ? 0.6 : 4);
        RondoTiming exact = sample_predict(&sample, RONDO_ENGINE_EVENTS, shortcuts).timing;
        RondoTiming quick =
            sample_predict(&sample, shortcuts ? RONDO_ENGINE_EVENTS : RONDO_ENGINE_MODEL, FALSE)
                .timing;
        double error = exact.time_us > 0 ? fabs(quick.time_us / exact.time_us - 1) : quick.time_us;
        double single = exact.time_us > 0 ? fabs(quick.single_call_us / exact.single_call_us - 1)
                                          : quick.single_call_us;
        g_array_append_val(errors[sample.method.forced.algo], error);
        g_array_append_val(errors[ALL], error);
        g_array_append_val(errors[SINGLE], single);
        if (error > (shortcuts ? 0.01 : 0.1))
            printf("%+6.1f%%  rondo predict %s\n", 100 * (quick.time_us / exact.time_us - 1),
                   sample.name);
    }
    printf("%-16s %6s %9s %9s %9s\n", "difference, %", "points", "median", "90th", "worst");
    for (int i = 0; i < ROWS; i++)
        print_errors(i < ALL    ? rondo_algo_names[i]
                     : i == ALL ? "all"
                                : "single_call_us",
                     errors[i]);
    gboolean met = shortcuts
                       ? quantile(errors[ALL], 1) <= 0.01
                       : quantile(errors[ALL], 0.5) <= 0.03 && quantile(errors[ALL], 0.9) <= 0.1;
    for (int i = 0; i < ROWS; i++)
        g_array_unref(errors[i]);
    return met;
}
