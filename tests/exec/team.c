#include "tests/exec/team.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

enum { MOST_RANKS = 40, GUARD_BYTES = 64, POISON = 0xa5 };

typedef struct {
    _Atomic gboolean called;
    RondoJobId id;
    Outcome outcomes[MOST_RANKS];
} Board;

typedef struct {
    const Team *team;
    RankMain run;
    const void *data;
    Board *board;
    int rank;
    pthread_t thread;
    pid_t pid;
} Rank;

RondoConfig team_config(const Team *team, int rank)
{
    RondoConfig config = rondo_config_default();
    if (team->transport != NULL)
        g_assert(rondo_config_set_transport(&config, team->transport, NULL));
    if (team->per_host > 0)
        g_snprintf(config.host, sizeof config.host, "host%d", rank / team->per_host);
    config.timeout_s = team->timeout_s > 0 ? team->timeout_s : 60;
    config.buffer_bytes = team->buffer_bytes;
    config.first_slice = team->first_slice;
    return config;
}

static void *be_rank(void *data)
{
    const Rank *rank = data;
    while (!rank->board->called)
        g_usleep(100);
    if (rank->rank > 0 && rank->rank == rank->team->absent)
        return NULL;
    gint64 began = g_get_monotonic_time();
    const RondoConfig config = team_config(rank->team, rank->rank);
    g_autoptr(GError) error = NULL;
    g_autoptr(RondoComm) comm =
        rondo_comm_join(&rank->board->id, rank->rank, rank->team->ranks, &config, &error);
    Outcome *outcome = &rank->board->outcomes[rank->rank];
    if (comm == NULL || !rank->run(comm, rank->data, &error)) {
        outcome->code = error->code;
        g_strlcpy(outcome->text, error->message, sizeof outcome->text);
        if (comm != NULL)
            rondo_comm_cancel(comm, error->message);
    }
    outcome->seconds = 1e-6 * (double)(g_get_monotonic_time() - began);
    outcome->returned = TRUE;
    return NULL;
}

static void start(Rank *rank)
{
    if (!rank->team->processes) {
        assert_int_equal(pthread_create(&rank->thread, NULL, be_rank, rank), 0);
        return;
    }
    rank->pid = fork();
    assert_true(rank->pid >= 0);
    if (rank->pid > 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const int crashes[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE }; /* cmocka would carry on here */
    for (gsize i = 0; i < G_N_ELEMENTS(crashes); i++)
        (void)signal(crashes[i], SIG_DFL);
    be_rank(rank);
    _exit(0);
}

Outcome *team_try(const Team *team, RankMain run, const void *data)
{
    assert_true(team->ranks <= MOST_RANKS);
    Board *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Rank ranks[MOST_RANKS];
    for (int i = 0; i < team->ranks; i++) {
        ranks[i] = (Rank){ team, run, data, board, .rank = i };
        start(&ranks[i]);
    }
    const RondoConfig config = team_config(team, 0);
    g_autoptr(GError) error = NULL;
    (void)rondo_job_id_new(&config, &board->id, &error);
    assert_no_error(error, "making the id");
    board->called = TRUE;
    for (int i = 0; i < team->ranks; i++) {
        int status = 0;
        if (team->processes)
            waitpid(ranks[i].pid, &status, WUNTRACED);
        else
            pthread_join(ranks[i].thread, NULL);
        ranks[i].pid = WIFSTOPPED(status) ? ranks[i].pid : 0;
    }
    for (int i = 0; i < team->ranks; i++)
        if (ranks[i].pid > 0 && kill(ranks[i].pid, SIGKILL) == 0)
            waitpid(ranks[i].pid, NULL, 0);
    Outcome *outcomes = g_memdup2(board->outcomes, sizeof board->outcomes);
    munmap(board, sizeof *board);
    return outcomes;
}

void team_run(const Team *team, RankMain run, const void *data)
{
    g_autofree Outcome *outcomes = team_try(team, run, data);
    for (int rank = 0; rank < team->ranks; rank++)
        if (!outcomes[rank].returned || outcomes[rank].code != 0)
            fail_msg("rank %d of %d %s over %s, %d to a host: %s", rank, team->ranks,
                     team->processes ? "processes" : "threads",
                     team->transport != NULL ? team->transport : "shm", team->per_host,
                     outcomes[rank].returned ? outcomes[rank].text : "it crashed");
}

Case case_of(RondoCollective collective, RondoAlgo algo, RondoProto proto, gint64 count)
{
    return (Case){ { collective, RONDO_FLOAT, RONDO_SUM, 0, 1, count },
                   { { algo, proto, 0 }, NULL },
                   .seed = (guint64)count };
}

static char *guarded_new(gsize bytes, int shift)
{
    gsize size = bytes + 2 * GUARD_BYTES + (gsize)shift;
    return memset(g_malloc(size), POISON, size);
}

static gboolean guards_hold(const char *block, gsize bytes, int shift)
{
    for (gsize i = 0; i < GUARD_BYTES; i++)
        if ((guint8)block[(gsize)shift + i] != POISON ||
            (guint8)block[(gsize)shift + GUARD_BYTES + bytes + i] != POISON)
            return FALSE;
    return TRUE;
}

static gboolean all_agree(RondoComm *comm, guint64 digest, GError **error)
{
    guint64 all[MOST_RANKS];
    const RondoWork gather = {
        { RONDO_ALLGATHER, RONDO_UINT64, .count = 1 }, RONDO_METHOD_AUTO, &digest, .output = all
    };
    if (!rondo_comm_run(comm, &gather, error))
        return FALSE;
    for (int rank = 0; rank < rondo_comm_ranks(comm); rank++)
        if (all[rank] != digest)
            return rondo_fail(error, RONDO_ERROR_FAILED, "rank %d got other bits", rank);
    return TRUE;
}

static gboolean try_case(RondoComm *comm, const Case *c, GError **error)
{
    int rank = rondo_comm_rank(comm);
    int ranks = rondo_comm_ranks(comm);
    RondoCollective collective = c->call.collective;
    gsize block = (gsize)(c->call.count * rondo_type_bytes(c->call.type));
    gsize in_bytes = block * (gsize)rondo_input_parts(collective, ranks);
    gsize out_bytes = block * (gsize)rondo_output_parts(collective, ranks);
    gsize bytes = c->in_place ? MAX(in_bytes, out_bytes) : out_bytes;
    g_autofree char *out_block = guarded_new(bytes, c->shift);
    g_autofree char *in_block = guarded_new(c->in_place ? 0 : in_bytes, 3 * c->shift);
    char *output = out_block + GUARD_BYTES + c->shift;
    char *input = in_block + GUARD_BYTES + 3 * c->shift;
    if (c->in_place) {
        input = output + (in_bytes < bytes ? (gsize)rank * block : 0);
        output += out_bytes < bytes ? (gsize)rank * block : 0;
    }
    const RondoReference reference = { c->call, ranks, c->data, c->seed };
    rondo_reference_fill(&reference, rank, input);
    g_autofree char *before = c->in_place ? NULL : g_memdup2(input, in_bytes);
    const RondoWork work = { c->call, c->method, input, output,
                             rondo_reference_factor(&reference, rank) };
    if (!rondo_comm_run(comm, &work, error))
        return FALSE;

    RondoChecked checked = rondo_reference_check(&reference, rank, output);
    if (checked.wrong > 0)
        return rondo_fail(error, RONDO_ERROR_FAILED, "%lld elements are wrong, from %lld on",
                          (long long)checked.wrong, (long long)checked.first_wrong);
    if (!guards_hold(out_block, bytes, c->shift) ||
        (before != NULL && memcmp(before, input, in_bytes) != 0))
        return rondo_fail(error, RONDO_ERROR_FAILED, "memory outside the output has changed");
    return collective != RONDO_ALLREDUCE || c->method.user != NULL ||
           all_agree(comm, checked.digest, error);
}

gboolean run_case(RondoComm *comm, const Case *c, GError **error)
{
    if (try_case(comm, c, error))
        return TRUE;
    const RondoForced *forced = &c->method.forced;
    g_prefix_error(error, "%s of %lld %s (%s, root %d; %s, %s, %d channels; shift %d, %s): ",
                   rondo_collective_names[c->call.collective], (long long)c->call.count,
                   rondo_type_names[c->call.type], rondo_op_names[c->call.op], c->call.root,
                   c->method.user != NULL ? c->method.user->file : rondo_algo_names[forced->algo],
                   rondo_proto_names[forced->proto], forced->channels, c->shift,
                   c->in_place ? "in place" : "out of place");
    return FALSE;
}

gboolean run_cases(RondoComm *comm, const void *cases, GError **error)
{
    const GArray *list = cases;
    for (guint i = 0; i < list->len; i++)
        if (!run_case(comm, &g_array_index(list, Case, i), error))
            return FALSE;
    return TRUE;
}
