#include "exec/net/door.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#define PATIENCE_US (10 * G_USEC_PER_SEC)
#define GREETING_US (G_USEC_PER_SEC / 2)

gboolean rondo_door_open(RondoDoor *door, const guint8 *token, RondoReach reach,
                         const char *interfaces, RondoAddress *address, GError **error)
{
    memcpy(door->token, token, sizeof door->token);
    door->listeners[1] = -1;
    door->listeners[0] = rondo_listen_local(SOCK_STREAM, &address->name, error);
    if (door->listeners[0] < 0 || reach == RONDO_DOOR_LOCAL)
        return door->listeners[0] >= 0;
    door->listeners[1] = rondo_listen_tcp(interfaces, reach == RONDO_DOOR_WIDE, address, error);
    return door->listeners[1] >= 0;
}

static void dismiss(RondoDoor *door, int index)
{
    rondo_close(&door->visitors[index].fd);
    door->waiting--;
    memmove(&door->visitors[index], &door->visitors[index + 1],
            (gsize)(door->waiting - index) * sizeof(RondoVisitor));
}

void rondo_door_close(RondoDoor *door)
{
    while (door->waiting > 0)
        dismiss(door, door->waiting - 1);
    rondo_close(&door->listeners[0]);
    rondo_close(&door->listeners[1]);
}

int rondo_door_polls(const RondoDoor *door, struct pollfd *polls)
{
    int count = 0;
    for (int i = 0; i < 2; i++)
        if (door->listeners[i] >= 0)
            polls[count++] = (struct pollfd){ door->listeners[i], POLLIN, 0 };
    for (int i = 0; i < door->waiting; i++)
        polls[count++] = (struct pollfd){ door->visitors[i].fd, POLLIN, 0 };
    return count;
}

/* Takes the same time wherever the first wrong byte is. */
static gboolean holds_token(const RondoDoor *door, const RondoHello *hello)
{
    guint8 differs = 0;
    for (gsize i = 0; i < RONDO_TOKEN_BYTES; i++)
        differs |= door->token[i] ^ hello->token[i];
    return differs == 0;
}

static void hear(RondoDoor *door, int index, RondoAdmit admit, void *data)
{
    RondoVisitor *visitor = &door->visitors[index];
    RondoRead state = rondo_receive_some(visitor->fd, &visitor->hello, sizeof visitor->hello,
                                         &visitor->have, NULL);
    if (state == RONDO_READ_MORE && g_get_monotonic_time() - visitor->since < PATIENCE_US)
        return;
    if (state == RONDO_READ_WHOLE && holds_token(door, &visitor->hello)) {
        admit(visitor->fd, &visitor->hello, data);
        visitor->fd = -1;
    }
    dismiss(door, index);
}

/* Without a free descriptor, accept() fails even when nobody is there. */
static gboolean has_caller(int listener)
{
    struct pollfd wanted = { listener, POLLIN, 0 };
    return listener >= 0 && poll(&wanted, 1, 0) > 0;
}

gboolean rondo_door_serve(RondoDoor *door, RondoAdmit admit, void *data, GError **error)
{
    for (int i = door->waiting - 1; i >= 0; i--)
        hear(door, i, admit, data);
    for (int i = 0; i < 2; i++) {
        for (int taken = 0; taken < 64 && has_caller(door->listeners[i]); taken++) {
            int fd = accept4(door->listeners[i], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
            gboolean starved = fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM ||
                                          errno == ENOBUFS);
            if (starved && door->waiting == 0)
                return rondo_fail_system(error, "cannot accept a connection");
            /* A rank that has only just connected is as silent as a stranger. */
            if (starved && g_get_monotonic_time() - door->visitors[0].since < GREETING_US) {
                g_usleep(1000);
                return TRUE;
            }
            if (starved || door->waiting == RONDO_DOOR_VISITORS)
                dismiss(door, 0);
            if (fd < 0)
                continue;
            door->visitors[door->waiting++] =
                (RondoVisitor){ .fd = fd, .since = g_get_monotonic_time() };
            hear(door, door->waiting - 1, admit, data);
        }
    }
    return TRUE;
}
