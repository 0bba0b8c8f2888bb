#include "studies/probed_files.h"

#include "topo_models/calibration.h"

/* Acknowledgements take a few percent of a link that is busy both ways, and never this much. */
#define LEAST_RING_SHARE 0.8

gboolean rondo_probed_is_processor_bound(const RondoProbed *probed)
{
    return probed->nodes > 1 && probed->ring_share < LEAST_RING_SHARE;
}

static void write_real(GString *text, const char *key, double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(text, "%s = %s\n", key,
                           g_ascii_formatd(number, sizeof number, "%.4g", value));
}

static void write_links(GString *text, const RondoProbed *probed)
{
    double best_gbs = 0;
    for (int node = 0; node < probed->nodes; node++)
        best_gbs =
            MAX(best_gbs, MAX(probed->links[node].send_gbs, probed->links[node].receive_gbs));
    g_string_append(text, "\n[nic]\nkind = ideal\ncount = 1\nattach = cpu\n");
    write_real(text, "gbps", 8 * best_gbs);
    g_string_append(text, "\n[fabric]\nlatency_us = 0\n\n[slow]\n");
    for (int node = 0; node < probed->nodes; node++) {
        g_string_append_printf(text, "node%d/nic0/", node);
        write_real(text, "send", probed->links[node].send_gbs / best_gbs);
        g_string_append_printf(text, "node%d/nic0/", node);
        write_real(text, "receive", probed->links[node].receive_gbs / best_gbs);
    }
}

static void write_sizes(GString *text, const RondoProbed *probed)
{
    int chunk_bytes = MAX(probed->p2p_chunk_bytes, 4096); /* a smaller slot bounds it anyway */
    g_string_append_printf(text,
                           "\n[nccl]\nversion = 2.28\nNCCL_BUFFSIZE = %d\nNCCL_LL_BUFFSIZE = %d\n"
                           "NCCL_LL128_BUFFSIZE = %d\nNCCL_P2P_%s_CHUNKSIZE = %d\n"
                           "NCCL_MAX_P2P_NCHANNELS = %d\n",
                           probed->buffer_bytes[RONDO_SIMPLE], probed->buffer_bytes[RONDO_LL],
                           probed->buffer_bytes[RONDO_LL128], probed->nodes > 1 ? "NET" : "NVL",
                           chunk_bytes, probed->p2p_channels_per_peer);
}

char *rondo_probed_topology(const RondoProbed *probed)
{
    GString *text = g_string_new("# The machine of a run, as `rondo run --compare` probed it.\n");
    g_string_append_printf(text,
                           "\n[node]\ngpu = cpu-core\ngpus = %d\ninterconnect = nvswitch\n"
                           "cpu = intel\npcie = 5x16\n\n[job]\nranks = %d\n",
                           probed->node_ranks, probed->ranks);
    if (probed->nodes > 1)
        write_links(text, probed);
    else
        g_string_append(text, "\n[nic]\ncount = 0\nattach = cpu\n");
    write_sizes(text, probed);
    return g_string_free(text, FALSE);
}

/* ---- The calibration. Costs add up as nanoseconds a byte, the inverse of GB/s. */

static void put_rate(RondoCalibration *calibration, const char *section, const char *key,
                     double ns_per_byte)
{
    rondo_calibration_put(calibration, section, key, CLAMP(1 / ns_per_byte, 1e-4, 1e6));
}

static void put_time(RondoCalibration *calibration, const char *section, const char *key, double us)
{
    rondo_calibration_put(calibration, section, key, CLAMP(us, 0, 1e6));
}

/* What reducing adds to each byte that a rank receives, where it replaces work of @saved_ns. */
static double reducing_ns(const RondoProbed *probed, double saved_ns)
{
    return probed->reducing_share > 0
               ? probed->reducing_share * MAX(1 / probed->reduce_gbs - saved_ns, 0)
               : 0;
}

/* What a message costs its two ends. A further message also repeats some of a call's own work, so
 * the first, which has all of it, is a bound. */
static double ends_us(const RondoProbed *probed, const RondoProbedRing *ring)
{
    return MAX(MIN(ring->message_us, ring->hop_us - probed->call_us), 0);
}

static void put_rank(RondoCalibration *calibration, const RondoProbed *probed)
{
    static const char *const steps[] = { "ll_step_us", "ll128_step_us", "simple_step_us" };
    static const char *const copies[] = { "ll_copy_gbs", "ll128_copy_gbs", "simple_copy_gbs" };
    double copy_ns = 1 / probed->copy_gbs;
    put_time(calibration, "gpu ideal", "kernel_us", probed->call_us);
    for (int proto = 0; proto < RONDO_PROTOS; proto++) {
        put_time(calibration, "gpu ideal", steps[proto], ends_us(probed, &probed->memory) / 2);
        put_rate(calibration, "gpu ideal", copies[proto], copy_ns + reducing_ns(probed, copy_ns));
    }
    put_rate(calibration, "gpu ideal", "drain_gbs", copy_ns);
    rondo_calibration_put(calibration, "gpu ideal", "block_lanes", 1);
    /* In the ring, a rank's thread both sends and receives each byte. */
    put_rate(calibration, "gpu ideal", "transfer_copy_gbs",
             probed->node_ranks > 1 ? 0.5 / probed->memory.gbs : copy_ns);
}

/* That thread also serves all the rank's channels and peers, just as a link does. */
static void put_memory(RondoCalibration *calibration, const RondoProbed *probed)
{
    const RondoProbedRing *ring = &probed->memory;
    put_rate(calibration, "gpu ideal", "nvlink_gbs",
             1 / ring->gbs + reducing_ns(probed, 1 / probed->copy_gbs));
    put_time(calibration, "gpu ideal", "nvlink_latency_us",
             ring->hop_us - probed->call_us - ends_us(probed, ring));
}

static void put_network(RondoCalibration *calibration, const RondoProbed *probed)
{
    const RondoProbedRing *ring = &probed->network;
    double steps_us = ends_us(probed, &probed->memory);
    double message_us = MAX(ends_us(probed, ring) - steps_us, 0) / 2;
    put_time(calibration, "nic ideal", "message_us", message_us);
    put_time(calibration, "nic ideal", "latency_us",
             ring->hop_us - probed->call_us - steps_us - message_us);
    if (rondo_probed_is_processor_bound(probed))
        put_rate(calibration, "nic ideal", "socket_gbs",
                 (1 / ring->gbs + reducing_ns(probed, 0)) / 2);
    else
        rondo_calibration_put(calibration, "nic ideal", "line_share", MIN(probed->ring_share, 1));
}

char *rondo_probed_calibration(const RondoProbed *probed)
{
    g_autoptr(RondoCalibration) calibration = rondo_calibration_new();
    put_rank(calibration, probed);
    if (probed->node_ranks > 1)
        put_memory(calibration, probed);
    if (probed->nodes > 1)
        put_network(calibration, probed);
    return rondo_calibration_format(
        calibration, "What the probes of `rondo run --compare` measured; nothing here is fitted.\n"
                     "The rates hold for that run's collective, data type and operator.");
}
