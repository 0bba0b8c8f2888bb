#include "tests/exec/cover.h"

#include <string.h>

enum { SCHEME, PROTO, RANKS, SETUP, TYPE, OP, COUNT, SHIFT, PLACE, CHANNELS, DATA, FACTORS };
enum { NONE, ONE, PRIME, LOOPS };
enum { MOST_VALUES = 40, CANDIDATES = 40, SIMPLE_BUFFER_BYTES = 16 << 10 };

static const Team setups[] = {
    { .transport = "shm" },
    { .transport = "shm", .processes = TRUE },
    { .transport = "tcp", .processes = TRUE },
    { .transport = "shm+tcp", .per_host = 2 },
};

typedef struct {
    int of[FACTORS];
} Point;

typedef struct {
    GRand *rand;
    int sizes[FACTORS];
    RondoAlgo algos[MOST_VALUES];
    RondoCollective collectives[MOST_VALUES];
    guint8 met[FACTORS][FACTORS][MOST_VALUES][MOST_VALUES];
} Cover;

static gboolean has_heads(RondoAlgo algo)
{
    return algo == RONDO_NVLS || algo == RONDO_COLLNET_DIRECT;
}

static gboolean is_possible(const Cover *cover, const Point *p)
{
    RondoAlgo algo = cover->algos[p->of[SCHEME]];
    gboolean uneven =
        setups[p->of[SETUP]].per_host > 0 && p->of[RANKS] % 2 == 0 && p->of[RANKS] > 0;
    return rondo_algo_has_proto(algo, (RondoProto)p->of[PROTO]) &&
           !(uneven && has_heads(algo) && cover->collectives[p->of[SCHEME]] != RONDO_ALLREDUCE);
}

/* An operator is not tried by a broadcast, nor much of anything by no elements or by one rank. */
static gboolean tries(const Cover *cover, const Point *p, int a, int b)
{
    gboolean reduces = rondo_collective_reduces(cover->collectives[p->of[SCHEME]]);
    gboolean arithmetic =
        a == OP || b == OP || a == DATA || b == DATA || (a != SCHEME && (a == TYPE || b == TYPE));
    return (reduces || !arithmetic) && (p->of[COUNT] != NONE || a == COUNT || b == COUNT) &&
           (p->of[RANKS] > 0 || a == RANKS || b == RANKS);
}

static int count_new(Cover *cover, const Point *p, gboolean mark)
{
    int fresh = 0;
    for (int a = 0; a < FACTORS; a++) {
        for (int b = a + 1; b < FACTORS; b++) {
            guint8 *met = &cover->met[a][b][p->of[a]][p->of[b]];
            if (*met || !tries(cover, p, a, b))
                continue;
            fresh++;
            *met = (guint8)mark;
        }
    }
    return fresh;
}

/* Adds the best of some points in which factors @a and @b have these values, if there is any. */
static void add_point(Cover *cover, GArray *points, int a, int a_value, int b, int b_value)
{
    Point best = { { 0 } };
    int most = 0;
    for (int found = 0, drawn = 0; found < CANDIDATES && drawn < 25 * CANDIDATES; drawn++) {
        Point p;
        for (int f = 0; f < FACTORS; f++)
            p.of[f] = g_rand_int_range(cover->rand, 0, cover->sizes[f]);
        p.of[a] = a_value;
        p.of[b] = b_value;
        if (!is_possible(cover, &p) || !tries(cover, &p, a, b))
            continue;
        found++;
        int fresh = count_new(cover, &p, FALSE);
        best = fresh > most ? p : best;
        most = MAX(most, fresh);
    }
    if (most > 0 && count_new(cover, &best, TRUE) > 0)
        g_array_append_val(points, best);
}

static GArray *points_of(Cover *cover)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(Point));
    for (int a = 0; a < FACTORS; a++)
        for (int b = a + 1; b < FACTORS; b++)
            for (int i = 0; i < cover->sizes[a]; i++)
                for (int k = 0; k < cover->sizes[b]; k++)
                    if (!cover->met[a][b][i][k])
                        add_point(cover, points, a, i, b, k);
    return points;
}

/* Enough for each channel to go round its loop three times and more, and past the FIFO's end. */
static gint64 count_of_loops(const Case *c, int ranks)
{
    static const int slot_bytes[RONDO_PROTOS] = { 8 << 10, 30 << 10, SIMPLE_BUFFER_BYTES / 2 };
    int chunks = c->call.collective == RONDO_ALLREDUCE ? MAX(3 * ranks, 9) : 9;
    if (rondo_message_parts(c->call.collective, ranks) > 3)
        chunks = 3;
    return (gint64)slot_bytes[c->method.forced.proto] * chunks * c->method.forced.channels /
               rondo_type_bytes(c->call.type) +
           13;
}

static Case case_at(const Cover *cover, const Point *p)
{
    static const int primes[] = { 2, 7, 61, 1009, 10007 };
    int ranks = p->of[RANKS] + 1;
    Case c = { { cover->collectives[p->of[SCHEME]], (RondoType)p->of[TYPE], (RondoOp)p->of[OP],
                 g_rand_int_range(cover->rand, 0, ranks), 1, p->of[COUNT] },
               { { cover->algos[p->of[SCHEME]], (RondoProto)p->of[PROTO], 1 + p->of[CHANNELS] },
                 NULL },
               (const int[]){ 0, 1, 8 }[p->of[SHIFT]],
               p->of[PLACE],
               (RondoData)p->of[DATA],
               g_rand_int(cover->rand) };
    if (p->of[COUNT] == PRIME)
        c.call.count = primes[g_rand_int_range(cover->rand, 0, G_N_ELEMENTS(primes))];
    if (p->of[COUNT] == LOOPS)
        c.call.count = count_of_loops(&c, ranks);
    return c;
}

int run_cover(guint32 seed, gboolean processes, int stride)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    g_autofree Cover *cover = g_new0(Cover, 1);
    const int sizes[FACTORS] = {
        0, RONDO_PROTOS, 9, G_N_ELEMENTS(setups), RONDO_F8E5M2 + 1, RONDO_MULSUM + 1, 4, 3, 2, 3, 2
    };
    memcpy(cover->sizes, sizes, sizeof sizes);
    cover->rand = rand;
    for (RondoAlgo algo = 0; algo < RONDO_ALGOS; algo++) {
        for (RondoCollective collective = 0; collective < RONDO_CUSTOM; collective++) {
            cover->algos[cover->sizes[SCHEME]] = algo;
            cover->collectives[cover->sizes[SCHEME]] = collective;
            cover->sizes[SCHEME] += rondo_algo_serves(algo, collective);
        }
    }
    g_autoptr(GArray) points = points_of(cover);
    int run = 0;
    for (int at = 0; at < sizes[RANKS] * sizes[SETUP]; at += stride) {
        Team team = setups[at % sizes[SETUP]];
        team.ranks = 1 + at / sizes[SETUP];
        team.processes &= processes;
        team.buffer_bytes = SIMPLE_BUFFER_BYTES;
        g_autoptr(GArray) cases = g_array_new(FALSE, FALSE, sizeof(Case));
        for (guint i = 0; i < points->len; i++) {
            const Point *p = &g_array_index(points, Point, i);
            if (p->of[RANKS] + 1 == team.ranks && p->of[SETUP] == at % sizes[SETUP])
                g_array_append_vals(cases, (Case[]){ case_at(cover, p) }, 1);
        }
        team_run(&team, run_cases, cases);
        run += (int)cases->len;
    }
    return run;
}
