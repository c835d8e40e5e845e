#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <execinfo.h>
#include <fenv.h>
#include <malloc.h>
#include <pwd.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/cdefs.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REFUSED(failure) (errno = 0, assert((failure) && errno == ENOSYS))

_Static_assert(sizeof(__int64_t) == 8 && __WORDSIZE == 32, "glibc's inner names");

static jmp_buf plain;
static sigjmp_buf with_mask;
static int signalled;

static void descend(int depth) {
    if (depth == 0)
        longjmp(plain, 7);
    descend(depth - 1);
    abort();
}

static void on_signal(int number) {
    signalled = number;
    siglongjmp(with_mask, 1);
}

static void jumps(void) {
    volatile int landings = 0;
    if (setjmp(plain) == 7)
        landings++;
    if (landings < 50000)
        descend(5);
    struct sigaction action = {.sa_handler = on_signal};
    sigemptyset(&action.sa_mask);
    assert(sigaction(SIGUSR1, &action, NULL) == 0);
    if (!sigsetjmp(with_mask, 1))
        raise(SIGUSR1);
    assert(signalled == SIGUSR1);
}

static void refusals(void) {
    int ends[2];
    struct rlimit limit;
    REFUSED(system("true") == -1);
    REFUSED(popen("true", "r") == NULL);
    REFUSED(fork() == -1);
    REFUSED(execlp("true", "true", NULL) == -1);
    REFUSED(alarm(1) == 0);
    REFUSED(pipe(ends) == -1);
    REFUSED(kill(getpid(), 0) == -1);
    REFUSED(socket(AF_INET, SOCK_STREAM, 0) == -1);
    REFUSED(getpwuid(getuid()) == NULL);
    REFUSED(getrlimit(RLIMIT_STACK, &limit) == -1);
    REFUSED(sched_getcpu() == -1);
    REFUSED(backtrace(NULL, 0) == 0);
    assert(system(NULL) == 0 && wait(NULL) == -1 && errno == ECHILD);
}

static void temporary_files(void) {
    char first[] = "keptXXXXXX", second[] = "keptXXXXXX", folder[] = "dirXXXXXX", bad[] = "noX";
    assert(write(mkstemp(first), "text", 4) == 4 && mkstemp(second) >= 0);
    assert(strcmp(first, second) && unlink(second) == 0);
    assert(mkstemp(bad) == -1 && errno == EINVAL);
    assert(mkdtemp(folder) && rmdir(folder) == 0);
    FILE *file = tmpfile();
    int number = 0;
    fputs("42", file);
    rewind(file);
    assert(fscanf(file, "%d", &number) == 1 && number == 42);
}

int main(void) {
    jumps();
    refusals();
    tzset();
    sync();
    REFUSED(mlockall(MCL_CURRENT) == -1);
    REFUSED(getpgrp() == -1);
    REFUSED(feenableexcept(FE_INVALID | FE_DIVBYZERO) == -1);
    REFUSED(!mallopt(M_MMAP_MAX, 0) && !malloc_trim(0));
    temporary_files();
    struct rusage usage;
    struct timespec time;
    assert(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss >= 8192);
    assert(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time) == 0);
}
