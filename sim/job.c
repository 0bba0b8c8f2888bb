#include "sim/job.h"

/* Sends and receives that the busiest rank queues. */
static int transfers_of(const RondoSchedule *schedule)
{
    if (schedule->collective < RONDO_TUNED_COLLECTIVES)
        return 0;
    return schedule->collective == RONDO_SENDRECV
               ? 2
               : schedule->ranks * (schedule->collective == RONDO_ALLTOALL ? 2 : 1);
}

static double issue_us(const RondoMachine *machine, const RondoSchedule *schedule,
                       const RondoCutting *cutting)
{
    const RondoHostConstants *host = &machine->constants.host;
    int gpus = MIN(machine->ranks_per_host, machine->ranks);
    double each = cutting->channels * host->channel_us +
                  (cutting->calls * MAX(transfers_of(schedule), 1) - 1) * host->transfer_us;
    if (machine->launch == RONDO_LAUNCH_SINGLE && gpus > 1)
        return host->group_us + gpus * (host->group_gpu_us + each);
    return host->issue_us + each +
           (machine->launch == RONDO_LAUNCH_THREAD ? (gpus - 1) * host->thread_us : 0);
}

static void find_late_ranks(RondoJob *job)
{
    const RondoWiring *wiring = job->wiring;
    const GArray *late = wiring->machine->late;
    if (late->len == 0)
        return;
    g_autofree double *by_job_rank = g_new0(double, wiring->machine->ranks);
    for (guint i = 0; i < late->len; i++)
        by_job_rank[g_array_index(late, RondoLateRank, i).rank] =
            g_array_index(late, RondoLateRank, i).us;
    for (const RondoPart *part = wiring->parts; part < wiring->parts + wiring->part_count; part++)
        for (int rank = 0; rank < part->ranks; rank++)
            job->late_us[part->first_rank + rank] = by_job_rank[part->group->job_rank[rank]];
}

RondoJob *rondo_job_new(const RondoWiring *wiring, const RondoCutting *const *cuttings)
{
    const RondoMachine *machine = wiring->machine;
    const RondoSchedule *schedule = wiring->parts[0].schedule;
    RondoJob *job = g_new(RondoJob, 1);
    *job = (RondoJob){ wiring,
                       g_new(RondoCut, wiring->part_count),
                       cuttings[0]->calls,
                       rondo_prices(&machine->constants),
                       issue_us(machine, schedule, cuttings[0]),
                       0,
                       g_new0(double, wiring->ranks) };
    for (int i = 0; i < wiring->part_count; i++) {
        job->cuts[i] = cuttings[i]->cut;
        /* A folded rank stands for ranks with other chunks, and the longest chunk sets the pace. */
        job->cuts[i].even = wiring->parts[i].schedule->period > 0;
    }
    if (cuttings[0]->channels > 0) /* an empty call launches nothing */
        job->kernel_us =
            machine->constants.gpu.kernel_us +
            (schedule->ranks > 1 ? machine->constants.gpu.setup_us[cuttings[0]->cut.wire[1].proto]
                                 : 0);
    find_late_ranks(job);
    return job;
}

void rondo_job_free(RondoJob *job)
{
    g_free(job->cuts);
    g_free(job->late_us);
    g_free(job);
}

/* Each thread times its own GPUs, and one that drives several waits for the slowest. */
static double mean_of_threads(const RondoJob *job, const double *finish_us)
{
    const RondoWiring *wiring = job->wiring;
    gboolean by_host = wiring->machine->launch == RONDO_LAUNCH_SINGLE;
    double total = 0;
    int threads = 0;
    for (const RondoPart *part = wiring->parts; part < wiring->parts + wiring->part_count; part++) {
        double slowest = 0;
        for (int rank = 0; rank < part->ranks; rank++) {
            slowest = MAX(slowest, finish_us[part->first_rank + rank]);
            if (by_host && rank + 1 < part->ranks &&
                rondo_group_host(part->group, rank + 1) == rondo_group_host(part->group, rank))
                continue;
            total += slowest;
            threads++;
            slowest = 0;
        }
    }
    return total / MAX(threads, 1);
}

double rondo_job_mean_us(const RondoJob *job, const double *before_us, const double *last_us,
                         int calls, double least_period_us)
{
    double last = mean_of_threads(job, last_us);
    double period = last - mean_of_threads(job, before_us);
    period = MAX(period, MAX(least_period_us, job->issue_us));
    double mean = (last + (RONDO_TIMED_CALLS - calls) * period) / RONDO_TIMED_CALLS;
    return MAX(mean, least_period_us) / job->grouped;
}
