/* The parts of `rondo run`. They are built only with the executor. */
#pragma once

#include "cli/options.h"
#include "exec/run/bench.h"
#include "studies/validation.h"
#include "traces/store.h"

/* One invocation. */
typedef struct {
    RondoOptions *options;
    RondoLaunchPlan launch;
    GStrv namespaces;
    RondoBench bench;
    GArray *methods; /* of RondoMethod: one table each */

    GPtrArray *tables; /* of GString: the text so far */
    RondoStore *store;

    /* With --compare, once the run is over. */
    RondoValidation *validation;
    double *predicted_us; /* by row; 0 where there is no prediction */
} RondoRunner;

/* ---- run_flags.c */

/* Fills in all but the tables and the store. The launch's settings join the options'. */
gboolean rondo_runner_read(RondoRunner *runner, GError **error);

/* ---- run_text.c */

/* What was asked for in @table: auto, best, or the name of an algorithm or schedule. */
const char *rondo_runner_asked(const RondoRunner *runner, int table);
/* The algorithm or schedule that @row used. */
const char *rondo_runner_used(const RondoRunner *runner, const RondoResult *row);
/* What the output must say of an algorithm with a reducing switch. */
#define RONDO_SOFT_SWITCH "the reducing switch is played in software, on the ranks' own cores"
/* The bandwidths of @row at @time_us. */
double rondo_algbw_gbs(const RondoResults *results, const RondoResult *row, double time_us);
double rondo_busbw_gbs(const RondoResults *results, const RondoResult *row, double time_us);

/* The pieces of nccl-tests' output. The last sums up the table of the last row. */
void rondo_write_heading(GString *out, const RondoRunner *runner, const RondoResults *results,
                         int table);
void rondo_write_row(GString *out, const RondoResults *results, const RondoResult *row);
void rondo_write_footer(GString *out, const RondoRunner *runner, const RondoResults *results);

/* ---- run_report.c */

/* Adds the warnings that the rows call for. */
void rondo_runner_warn(const RondoRunner *runner, const RondoResults *results);
/* Adds the members and rows of JSON and CSV. */
void rondo_runner_report(const RondoRunner *runner, const RondoResults *results,
                         RondoReport *report);
/* Returns: (transfer full): what tells @row's series from the others. */
char *rondo_runner_name_curve(const RondoRunner *runner, const RondoResult *row);
gboolean rondo_runner_plot(const RondoRunner *runner, const RondoResults *results, GError **error);
/* Stores what `rondo store import` would make of the tables. */
gboolean rondo_runner_store(const RondoRunner *runner, const RondoResults *results, GError **error);

/* ---- run_compare.c */

/* Fails if the files of --out cannot be written, or are among @inputs. */
gboolean rondo_runner_check_out(const RondoRunner *runner, const GPtrArray *inputs, GError **error);
/* Only once the ranks are through, from whom it would take a core. */
gboolean rondo_runner_predict(RondoRunner *runner, const RondoResults *results, GError **error);
/* Adds the cells predicted_us and difference_pct of @row. */
void rondo_runner_add_prediction(const RondoRunner *runner, const RondoResults *results,
                                 const RondoResult *row, RondoTable *table);
/* Adds what the probes found, and the comparison as text. */
void rondo_runner_report_probes(const RondoRunner *runner, const RondoResults *results,
                                RondoReport *report);
gboolean rondo_runner_write_out(const RondoRunner *runner, GError **error);
gboolean rondo_runner_plot_comparison(const RondoRunner *runner, const RondoResults *results,
                                      GError **error);
