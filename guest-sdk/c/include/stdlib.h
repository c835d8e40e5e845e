/* Adds what WASI's header leaves out. */
#include_next <stdlib.h>
#ifndef GANGWAY_STDLIB_H
#define GANGWAY_STDLIB_H
__BEGIN_DECLS

#if defined(_POSIX_C_SOURCE) || defined(_XOPEN_SOURCE) || defined(_BSD_SOURCE) || defined(_GNU_SOURCE)
int mkstemp(char *);
int mkstemps(char *, int);
char *mkdtemp(char *);
char *mktemp(char *);
void *valloc(size_t);
int getloadavg(double *, int);

#define WEXITSTATUS(s) (((s) & 0xff00) >> 8)
#define WTERMSIG(s) ((s) & 0x7f)
#define WIFEXITED(s) (!WTERMSIG(s))
#define WIFSIGNALED(s) (((s)&0xffff)-1U < 0xffu)
#endif

__END_DECLS
#endif
