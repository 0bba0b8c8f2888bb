/* A job's own listeners, found through its processes while a stopped rank keeps them open. */
#include <arpa/inet.h>
#include <signal.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/exec_run/job.h"

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in ip;
        struct sockaddr_un local;
    };
    socklen_t length;
} Listener;

/* Returns: (transfer full): the set of the ranks' sockets, by their inodes as text. */
static GHashTable *sockets_of(int launcher)
{
    GHashTable *inodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) ranks = children_of(launcher);
    for (guint i = 0; i < ranks->len; i++) {
        g_autofree char *folder = g_strdup_printf("/proc/%d/fd", g_array_index(ranks, int, i));
        g_autoptr(GDir) fds = g_dir_open(folder, 0, NULL);
        for (const char *name; fds != NULL && (name = g_dir_read_name(fds)) != NULL;) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            g_autofree char *link = g_file_read_link(path, NULL);
            if (link != NULL && g_str_has_prefix(link, "socket:["))
                g_hash_table_add(inodes, g_strndup(link + 8, strlen(link) - 9));
        }
    }
    return inodes;
}

/* Returns: (transfer full): of GStrv, the rows of a table under /proc/net that are the job's and
 * have
 * @state in column 3. */
static GPtrArray *own_rows(GHashTable *inodes, const char *path, guint inode_column,
                           const char *state)
{
    g_autofree char *text = NULL;
    GPtrArray *rows = table_rows(g_file_get_contents(path, &text, NULL, NULL) ? text : "");
    for (guint i = rows->len; i-- > 0;) {
        GStrv row = rows->pdata[i];
        if (g_strv_length(row) <= inode_column || strcmp(row[3], state) != 0 ||
            !g_hash_table_contains(inodes, row[inode_column]))
            g_ptr_array_remove_index_fast(rows, i);
    }
    return rows;
}

/* Fails unless each is local: an abstract name, or on loopback. */
static GArray *listeners_of(int launcher)
{
    g_autoptr(GHashTable) inodes = sockets_of(launcher);
    g_autoptr(GPtrArray) tcp = own_rows(inodes, "/proc/net/tcp", 9, "0A");
    g_autoptr(GPtrArray) tcp6 = own_rows(inodes, "/proc/net/tcp6", 9, "0A");
    g_autoptr(GPtrArray) local = own_rows(inodes, "/proc/net/unix", 6, "00010000");
    assert_int_equal(tcp6->len, 0);
    GArray *listeners = g_array_new(FALSE, FALSE, sizeof(Listener));
    for (guint i = 0; i < tcp->len; i++) {
        char *port = NULL;
        Listener one = { .ip.sin_family = AF_INET, .length = sizeof one.ip };
        one.ip.sin_addr.s_addr = (guint32)g_ascii_strtoull(((GStrv)tcp->pdata[i])[1], &port, 16);
        one.ip.sin_port = htons((guint16)g_ascii_strtoull(port + 1, NULL, 16));
        assert_int_equal(ntohl(one.ip.sin_addr.s_addr), INADDR_LOOPBACK);
        g_array_append_val(listeners, one);
    }
    for (guint i = 0; i < local->len; i++) {
        const char *name = ((GStrv)local->pdata[i])[7];
        assert_int_equal(name[0], '@');
        Listener one = { .local.sun_family = AF_UNIX,
                         .length =
                             (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name)) };
        g_strlcpy(one.local.sun_path + 1, name + 1, sizeof one.local.sun_path - 1);
        g_array_append_val(listeners, one);
    }
    return listeners;
}

static GArray *await_listeners(int launcher, int family)
{
    for (int tries = 0; tries < 5000; tries++, g_usleep(5000)) {
        g_autoptr(GArray) listeners = listeners_of(launcher);
        for (guint i = 0; i < listeners->len; i++)
            if (g_array_index(listeners, Listener, i).any.sa_family == family)
                return g_steal_pointer(&listeners);
    }
    fail_msg("the job has no listener of family %d", family);
    return g_array_new(FALSE, FALSE, sizeof(Listener));
}

/* Each length of garbage comes twice: from a stranger who hangs up, and from one who stays. */
static void visit(const Listener *listener, GRand *random, GArray *staying)
{
    static const gsize lengths[] = { 0, 1, 31, 4096 };
    for (gsize i = 0; i < 2 * G_N_ELEMENTS(lengths); i++) {
        guint32 garbage[1024];
        for (gsize word = 0; word < G_N_ELEMENTS(garbage); word++)
            garbage[word] = g_rand_int(random);
        int fd = socket(listener->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        assert_int_equal(connect(fd, &listener->any, listener->length), 0);
        assert_int_equal(send(fd, garbage, lengths[i / 2], MSG_NOSIGNAL), lengths[i / 2]);
        if (i % 2 == 0)
            close(fd);
        else
            g_array_append_val(staying, fd);
    }
}

static void test_strangers_change_nothing(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *fault, *transport;
        int family;
    } cases[] = { { "start", "shm", AF_UNIX },
                  { "start", "tcp", AF_INET },
                  { "buffers", "tcp", AF_INET } };
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        Job job = job_start("exec env $FAULTS FAULT=%s FAULT_RANK=2 $RONDO run alltoall --ranks 3 "
                            "--transport %s --format json " BRIEFLY,
                            cases[i].fault, cases[i].transport);
        int held = await_stopped(job.pid, 1);
        g_autoptr(GArray) listeners = await_listeners(job.pid, cases[i].family);
        g_autoptr(GArray) staying = g_array_new(FALSE, FALSE, sizeof(int));
        for (guint each = 0; each < listeners->len; each++)
            visit(&g_array_index(listeners, Listener, each), random, staying);
        kill(held, SIGCONT);
        g_auto(Run) ran = job_finish(&job);
        for (guint each = 0; each < staying->len; each++) {
            char answer = 0;
            assert_true(recv(g_array_index(staying, int, each), &answer, 1, MSG_DONTWAIT) <= 0);
            close(g_array_index(staying, int, each));
        }
        assert_all_right(&ran, 2);
        assert_string_equal(ran.err, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_strangers_change_nothing) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
