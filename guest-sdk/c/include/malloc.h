/* Adds what glibc's header has and WASI's leaves out. */
#include_next <malloc.h>
#ifndef GANGWAY_MALLOC_H
#define GANGWAY_MALLOC_H
#include <features.h>
__BEGIN_DECLS

#define M_MXFAST 1
#define M_TRIM_THRESHOLD -1
#define M_TOP_PAD -2
#define M_MMAP_THRESHOLD -3
#define M_MMAP_MAX -4
#define M_ARENA_MAX -8

int mallopt(int, int);
int malloc_trim(size_t);
void *memalign(size_t, size_t);

__END_DECLS
#endif
