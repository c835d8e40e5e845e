/* Adds what WASI's header leaves out. */
#include_next <unistd.h>
#ifndef GANGWAY_UNISTD_H
#define GANGWAY_UNISTD_H
__BEGIN_DECLS

pid_t fork(void);
pid_t vfork(void);
int execl(const char *, const char *, ...);
int execle(const char *, const char *, ...);
int execlp(const char *, const char *, ...);
int execv(const char *, char *const[]);
int execve(const char *, char *const[], char *const[]);
int execvp(const char *, char *const[]);
pid_t getppid(void);
pid_t getpgrp(void);
pid_t setsid(void);
unsigned alarm(unsigned);
int pause(void);
int pipe(int[2]);
int dup(int);
int dup2(int, int);
int chown(const char *, uid_t, gid_t);
int fchown(int, uid_t, gid_t);
char *ttyname(int);
uid_t getuid(void);
uid_t geteuid(void);
gid_t getgid(void);
gid_t getegid(void);
#if defined(_BSD_SOURCE) || defined(_GNU_SOURCE)
int daemon(int, int);
int lockf(int, int, off_t);
int nice(int);
void sync(void);
#endif

__END_DECLS
#endif
