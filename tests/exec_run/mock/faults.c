/* Preloaded into `rondo run`. FAULT says what happens, and FAULT_RANK to which of its children:
 *
 *   start    it stops itself as soon as it is forked
 *   buffers  it stops itself when the ranks have met, as it maps a buffer for 64 KiB
 *   end      it stops itself after its last call
 *   flip     one bit changes in each long message that it receives over TCP
 *   input    each such message changes the first byte of its input
 *   overrun  or the byte past the end of its output
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MESSAGE_BYTES (64 << 10)
#define GUARD_BYTES 64

static int forks, rank = -1;
static char *input, *output;

static int strikes(const char *fault)
{
    if (rank < 0)
        return 0;
    const char *wanted = getenv("FAULT"), *victim = getenv("FAULT_RANK");
    return wanted != NULL && strcmp(wanted, fault) == 0 &&
           (victim == NULL || strtol(victim, NULL, 10) == rank);
}

static void stop_at(const char *fault)
{
    static int stopped;
    if (strikes(fault) && stopped++ == 0)
        (void)raise(SIGSTOP);
}

pid_t fork(void)
{
    pid_t (*next)(void) = NULL;
    *(void **)&next = dlsym(RTLD_NEXT, "fork");
    pid_t pid = next();
    if (pid == 0) {
        rank = forks;
        stop_at("start");
    }
    forks++;
    return pid;
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    char *mapped = (char *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
    if (len == MESSAGE_BYTES + GUARD_BYTES) {
        *(input == NULL ? &input : &output) = mapped;
        stop_at("buffers");
    }
    return mapped;
}

__attribute__((destructor)) static void at_end(void)
{
    stop_at("end");
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    ssize_t got = syscall(SYS_recvmsg, fd, message, flags);
    if (got > 4096 && strikes("input"))
        input[0]++;
    if (got > 4096 && strikes("overrun"))
        output[MESSAGE_BYTES]++;
    size_t before = 0;
    for (size_t i = 0; got > 0 && strikes("flip") && i < message->msg_iovlen; i++) {
        if (message->msg_iov[i].iov_len > 8192 && (size_t)got > before + 4096)
            ((char *)message->msg_iov[i].iov_base)[4095] ^= 0x40;
        before += message->msg_iov[i].iov_len;
    }
    return got;
}
