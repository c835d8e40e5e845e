/* Adds what WASI's header leaves out. */
#include_next <sys/time.h>
#ifndef GANGWAY_SYS_TIME_H
#define GANGWAY_SYS_TIME_H
__BEGIN_DECLS

#define ITIMER_REAL 0
#define ITIMER_VIRTUAL 1
#define ITIMER_PROF 2

struct itimerval {
    struct timeval it_interval, it_value;
};

int getitimer(int, struct itimerval *);
int setitimer(int, const struct itimerval *, struct itimerval *);

__END_DECLS
#endif
