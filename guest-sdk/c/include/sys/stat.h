/* Adds what WASI's header leaves out. */
#include_next <sys/stat.h>
#ifndef GANGWAY_SYS_STAT_H
#define GANGWAY_SYS_STAT_H
__BEGIN_DECLS

mode_t umask(mode_t);
int mkfifo(const char *, mode_t);

__END_DECLS
#endif
