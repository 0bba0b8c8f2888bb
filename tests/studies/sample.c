#include "tests/studies/sample.h"

#include "tests/support/support.h"

static gboolean draw(GRand *random, const char *more_keys, RondoAlgo algo, Sample *sample)
{
    const char *preset = rondo_preset_names()[g_rand_int_range(
        random, 0, (int)g_strv_length((char **)rondo_preset_names()))];
    int nodes = g_rand_int_range(random, 1, 17);
    gboolean sharp = algo == RONDO_COLLNET_DIRECT || algo == RONDO_COLLNET_CHAIN ||
                     (algo == RONDO_NVLS && nodes > 1);
    RondoCollective collective = (RondoCollective)g_rand_int_range(random, 0, RONDO_CUSTOM);
    gint64 bytes = 8LL << g_rand_int_range(random, 0, 31);
    if (!rondo_algo_serves(algo, collective))
        return FALSE;
    g_autofree char *keys = g_strdup_printf("node.preset=%s fabric.nodes=%d fabric.sharp=%d %s",
                                            preset, nodes, sharp, more_keys);
    sample->cluster = cluster_from(keys);
    sample->call = (RondoCall){ collective, RONDO_FLOAT, RONDO_SUM, .grouped = 1 };
    rondo_call_set_bytes(&sample->call, rondo_cluster_ranks(sample->cluster), bytes, FALSE);
    if (sample->call.count == 0 ||
        rondo_algo_obstacle(algo, rondo_cluster_planner(sample->cluster)->plan, collective) != NULL)
        return FALSE;
    sample->method = (RondoMethod){ { algo, RONDO_PROTO_AUTO, 0 }, NULL };
    if (!rondo_nccl_has(algo, collective)) {
        g_autofree char *options = g_strdup_printf("engine=model algo=%s", rondo_algo_names[algo]);
        sample->method.forced.proto =
            ask_row(sample->cluster, collective, bytes, options).prediction.proto;
    }
    sample->name = g_strdup_printf("%s --algo %s --proto %s --topo %s --nodes %d%s --size %lld",
                                   rondo_collective_names[collective], rondo_algo_names[algo],
                                   rondo_proto_names[sample->method.forced.proto], preset, nodes,
                                   sharp ? " --set fabric.sharp=1" : "", (long long)bytes);
    return TRUE;
}

Sample sample_draw(GRand *random, const char *more_keys, gboolean no_shortcuts, double most_seconds)
{
    RondoAlgo algo = (RondoAlgo)g_rand_int_range(random, 0, RONDO_ALGOS);
    for (;;) {
        Sample sample = { 0 };
        double seconds = 0;
        if (draw(random, more_keys, algo, &sample) &&
            rondo_predict_cost(sample.cluster, &sample.call, &sample.method, no_shortcuts, &seconds,
                               NULL) &&
            seconds <= most_seconds)
            return sample;
        sample_clear(&sample);
    }
}

void sample_clear(Sample *sample)
{
    g_clear_pointer(&sample->cluster, rondo_cluster_free);
    g_clear_pointer(&sample->name, g_free);
}

RondoPrediction sample_predict(const Sample *sample, RondoEngine engine, gboolean no_shortcuts)
{
    g_autoptr(GError) error = NULL;
    RondoPrediction prediction = { .ranks = 0 };
    rondo_predict_call(sample->cluster, &sample->call, &sample->method, engine,
                       &(RondoEventsOptions){ .all_calls = no_shortcuts }, &prediction, &error);
    assert_no_error(error, "%s", sample->name);
    return prediction;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(GArray *values, double share)
{
    g_array_sort(values, by_value);
    return values->len > 0
               ? g_array_index(values, double, MIN(values->len - 1, (guint)(share * values->len)))
               : 0;
}
