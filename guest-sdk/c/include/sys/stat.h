/* Adds what WASI's header leaves out. */
#include_next <sys/stat.h>
#ifndef GANGWAY_SYS_STAT_H
#define GANGWAY_SYS_STAT_H
#ifdef __cplusplus
extern "C" {
#endif

mode_t umask(mode_t);
int mkfifo(const char *, mode_t);

#ifdef __cplusplus
}
#endif
#endif
