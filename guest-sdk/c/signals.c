/* POSIX's signal calls over libc's emulation, in which only `raise` sends a signal. */
#include <errno.h>
#include <signal.h>

#define WEAK __attribute__((weak))

WEAK int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    /* The emulation calls a handler with one argument, and Wasm checks that. */
    if (action && action->sa_flags & SA_SIGINFO) {
        errno = ENOSYS;
        return -1;
    }
    void (*previous)(int) = signal(number, action ? action->sa_handler : SIG_DFL);
    if (previous == SIG_ERR)
        return -1;
    if (!action)
        signal(number, previous);
    if (old)
        *old = (struct sigaction){.sa_handler = previous};
    return 0;
}

/* Nothing can be blocked, so sets hold nothing. */
WEAK int sigemptyset(sigset_t *set) { return *set = 0; }
WEAK int sigfillset(sigset_t *set) { return *set = 0; }
WEAK int sigaddset(sigset_t *set, int number) { return 0; }
WEAK int sigdelset(sigset_t *set, int number) { return 0; }

WEAK int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    errno = ENOSYS;
    return -1;
}
