/*
 * Calls that a sandbox cannot serve. They link, and fail in the way that POSIX gives each.
 * Weak, so that a program may bring its own.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <fenv.h>
#include <grp.h>
#include <malloc.h>
#include <netdb.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#pragma clang diagnostic ignored "-Wc23-extensions"

#define GIVES(result, code, prototype) \
    __attribute__((weak)) prototype {  \
        errno = code;                  \
        return result;                 \
    }
#define FAILS(prototype) GIVES(-1, ENOSYS, prototype)

/* system(NULL) asks whether there is a shell. */
GIVES(command ? -1 : 0, ENOSYS, int system(const char *command))
GIVES(NULL, ENOSYS, FILE *popen(const char *, const char *))
GIVES(-1, ECHILD, int pclose(FILE *))
FAILS(pid_t fork(void))
FAILS(pid_t vfork(void))
FAILS(int daemon(int, int))
FAILS(int execl(const char *, const char *, ...))
FAILS(int execle(const char *, const char *, ...))
FAILS(int execlp(const char *, const char *, ...))
FAILS(int execv(const char *, char *const[]))
FAILS(int execve(const char *, char *const[], char *const[]))
FAILS(int execvp(const char *, char *const[]))
GIVES(ENOSYS, ENOSYS, int posix_spawn(pid_t *, const char *, const posix_spawn_file_actions_t *,
                                      const posix_spawnattr_t *, char *const[], char *const[]))
GIVES(ENOSYS, ENOSYS, int posix_spawnp(pid_t *, const char *, const posix_spawn_file_actions_t *,
                                       const posix_spawnattr_t *, char *const[], char *const[]))
GIVES(-1, ECHILD, pid_t wait(int *))
GIVES(-1, ECHILD, pid_t waitpid(pid_t, int *, int))
FAILS(pid_t getppid(void))
FAILS(pid_t getpgrp(void))
FAILS(pid_t setsid(void))
FAILS(int kill(pid_t, int))
FAILS(long syscall(long, ...))

/* No alarm was pending, and none will be. */
GIVES(0, ENOSYS, unsigned alarm(unsigned))
FAILS(int pause(void))
FAILS(int getitimer(int, struct itimerval *))
FAILS(int setitimer(int, const struct itimerval *, struct itimerval *))

FAILS(int pipe(int[2]))
FAILS(int mkfifo(const char *, mode_t))
FAILS(int dup(int))
FAILS(int dup2(int, int))
FAILS(int flock(int, int))
FAILS(int lockf(int, int, off_t))
FAILS(int chown(const char *, uid_t, gid_t))
FAILS(int fchown(int, uid_t, gid_t))
GIVES(0, ENOSYS, mode_t umask(mode_t))
GIVES(NULL, ENOTTY, char *ttyname(int))

FAILS(uid_t getuid(void))
FAILS(uid_t geteuid(void))
FAILS(gid_t getgid(void))
FAILS(gid_t getegid(void))
GIVES(NULL, ENOSYS, char *getlogin(void))
GIVES(ENOSYS, ENOSYS, int getlogin_r(char *, size_t))
GIVES(NULL, ENOSYS, struct passwd *getpwuid(uid_t))
GIVES(NULL, ENOSYS, struct passwd *getpwnam(const char *))
GIVES(NULL, ENOSYS, struct group *getgrgid(gid_t))

FAILS(int nice(int))
FAILS(int getrlimit(int, struct rlimit *))
FAILS(int setrlimit(int, const struct rlimit *))
FAILS(int getloadavg(double *, int))
FAILS(int sysinfo(struct sysinfo *))
FAILS(int sched_getcpu(void))
FAILS(int sched_getaffinity(pid_t, size_t, cpu_set_t *))
FAILS(int sched_setaffinity(pid_t, size_t, const cpu_set_t *))

GIVES(0, ENOSYS, int backtrace(void **, int))
GIVES(NULL, ENOSYS, char **backtrace_symbols(void *const *, int))
__attribute__((weak)) void backtrace_symbols_fd(void *const *, int, int) {}

/* The zone is always UTC, and sync promises nothing. */
__attribute__((weak)) void tzset(void) {}
__attribute__((weak)) void sync(void) {}

FAILS(int feenableexcept(int))
FAILS(int fedisableexcept(int))

GIVES(0, ENOSYS, int mallopt(int, int))
GIVES(0, ENOSYS, int malloc_trim(size_t))
FAILS(int madvise(void *, size_t, int))
FAILS(int mlock(const void *, size_t))
FAILS(int munlock(const void *, size_t))
FAILS(int mlockall(int))
FAILS(int munlockall(void))
FAILS(int shm_open(const char *, int, mode_t))
FAILS(int shm_unlink(const char *))
FAILS(int shmget(key_t, size_t, int))
GIVES((void *)-1, ENOSYS, void *shmat(int, const void *, int))
FAILS(int shmdt(const void *))
FAILS(int shmctl(int, int, struct shmid_ds *))

FAILS(int socket(int, int, int))
FAILS(int bind(int, const struct sockaddr *, socklen_t))
FAILS(int connect(int, const struct sockaddr *, socklen_t))
FAILS(int listen(int, int))
FAILS(int getsockname(int, struct sockaddr *, socklen_t *))
FAILS(int setsockopt(int, int, int, const void *, socklen_t))
GIVES(NULL, ENOSYS, struct hostent *gethostbyname(const char *))
GIVES(EAI_SYSTEM, ENOSYS,
      int getaddrinfo(const char *, const char *, const struct addrinfo *, struct addrinfo **))
__attribute__((weak)) void freeaddrinfo(struct addrinfo *) {}
__attribute__((weak)) const char *gai_strerror(int) { return "a rank has no network"; }
