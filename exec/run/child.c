/* A child of the launcher: one rank, a thread for each, or one thread for all. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/error.h"
#include "exec/run/children.h"

#define PRINT_WAIT_US 20000

typedef struct {
    const RondoCast *cast;
    int rank;
    RondoPin pin;
    RondoComm *comm;
    pthread_t thread;
} Player;

static gboolean write_all(int fd, const void *bytes, gsize length, GError **error)
{
    for (gsize done = 0; done < length;) {
        ssize_t written = write(fd, (const char *)bytes + done, length - done);
        if (written < 0 && errno != EINTR)
            return rondo_fail(error, RONDO_ERROR_FAILED, "the launcher cannot be reached: %s",
                              g_strerror(errno));
        done += (gsize)MAX(written, 0);
    }
    return TRUE;
}

static gboolean tell(int kind, const void *bytes, gsize length, void *data, GError **error)
{
    const RondoCast *cast = data;
    RondoEnvelope envelope = { kind, (guint32)length };
    unsigned heard = cast->board->heard;
    if (!write_all(cast->pipe, &envelope, sizeof envelope, error) ||
        !write_all(cast->pipe, bytes, length, error))
        return FALSE;
    /* While it prints, the launcher may take a rank's core: let that not fall into timed calls. A
     * reader that is slow must not hold the job up, though. */
    gint64 until = g_get_monotonic_time() + PRINT_WAIT_US;
    while (cast->board->heard == heard && g_get_monotonic_time() < until)
        g_usleep(50);
    return TRUE;
}

/* Any other threads would wait for this rank until the timeout, so they end with it. */
G_GNUC_NORETURN static void fail_to_start(const RondoCast *cast, int rank, const GError *failure)
{
    rondo_board_fail(cast->board, rank, failure, FALSE);
    _exit(failure->code);
}

static gboolean join(Player *player)
{
    const RondoCast *cast = player->cast;
    const RondoLaunchPlan *launch = cast->launch;
    g_autoptr(GError) failure = NULL;
    if (!rondo_namespaces_enter(cast->namespaces, player->rank, launch->ranks, &failure) ||
        !rondo_board_share_id(cast->board, player->rank, &launch->config, &failure))
        fail_to_start(cast, player->rank, failure);
    if (launch->strategy != RONDO_LAUNCH_SINGLE)
        player->pin = rondo_cores_bind(cast->cores, player->rank);
    player->comm =
        rondo_comm_join(&cast->board->id, player->rank, launch->ranks, &launch->config, &failure);
    if (player->comm == NULL && failure->code != RONDO_ERROR_FAILED)
        fail_to_start(cast, player->rank, failure);
    if (player->comm == NULL)
        rondo_board_fail(cast->board, player->rank, failure, FALSE);
    cast->board->fates[player->rank].joined = player->comm != NULL;
    return player->comm != NULL;
}

static void drive(const Player *players, int count)
{
    const RondoCast *cast = players->cast;
    g_autofree RondoComm **comms = g_new(RondoComm *, count);
    for (int i = 0; i < count; i++)
        comms[i] = players[i].comm;
    RondoCrew crew = { comms, count, players->pin, FALSE, tell, (void *)cast };
    g_autoptr(GError) failure = NULL;
    gboolean own = FALSE;
    if (!rondo_crew_drive(&crew, cast->mission, &own, &failure))
        rondo_board_fail(cast->board, players->rank, failure, own);
}

static void *play(void *data)
{
    Player *player = data;
    if (join(player) && player->cast->launch->strategy != RONDO_LAUNCH_SINGLE) {
        drive(player, 1);
        g_clear_pointer(&player->comm, rondo_comm_free);
    }
    return NULL;
}

static void play_in_threads(Player *players, int count)
{
    for (int i = 0; i < count; i++) {
        int cause = pthread_create(&players[i].thread, NULL, play, &players[i]);
        if (cause != 0)
            fail_to_start(players->cast, i,
                          g_error_new(RONDO_ERROR, RONDO_ERROR_UNAVAILABLE,
                                      "the thread of rank %d cannot be started: %s; raise the "
                                      "limits on processes and memory, or use fewer ranks",
                                      i, g_strerror(cause)));
    }
    for (int i = 0; i < count; i++)
        pthread_join(players[i].thread, NULL);
}

static gboolean none_failed(const Player *players, int count)
{
    for (int i = 0; i < count; i++)
        if (players->cast->board->fates[players[i].rank].code != 0)
            return FALSE;
    return TRUE;
}

gboolean rondo_child_play(const RondoCast *cast, int index)
{
    RondoLaunch strategy = cast->launch->strategy;
    int count = strategy == RONDO_LAUNCH_PROCESS ? 1 : cast->launch->ranks;
    g_assert(count > 0);
    g_autofree Player *players = g_new(Player, count);
    for (int i = 0; i < count; i++)
        players[i] = (Player){ .cast = cast, .rank = index + i };
    if (strategy == RONDO_LAUNCH_PROCESS)
        play(players);
    else
        play_in_threads(players, count);
    if (strategy == RONDO_LAUNCH_SINGLE && none_failed(players, count)) {
        players->pin = rondo_cores_bind(cast->cores, 0);
        drive(players, count);
    }
    for (int i = 0; i < count; i++)
        g_clear_pointer(&players[i].comm, rondo_comm_free);
    return none_failed(players, count);
}
