/* Adds what WASI's header leaves out. */
#include_next <sched.h>
#ifndef GANGWAY_SCHED_H
#define GANGWAY_SCHED_H
__BEGIN_DECLS

#ifdef _GNU_SOURCE
typedef struct cpu_set_t {
    unsigned char __members[1024];
} cpu_set_t;

#define CPU_SETSIZE 1024
#define CPU_ZERO(set) __builtin_memset(set, 0, sizeof(cpu_set_t))
#define CPU_SET(cpu, set) ((set)->__members[(cpu) % 1024u] = 1)
#define CPU_CLR(cpu, set) ((set)->__members[(cpu) % 1024u] = 0)
#define CPU_ISSET(cpu, set) ((set)->__members[(cpu) % 1024u])
#define CPU_COUNT(set) __cpu_count(set)

static __inline int __cpu_count(const cpu_set_t *__set) {
    int __cpu, __count = 0;
    for (__cpu = 0; __cpu < CPU_SETSIZE; __cpu++)
        __count += CPU_ISSET(__cpu, __set);
    return __count;
}

int sched_getcpu(void);
int sched_getaffinity(pid_t, size_t, cpu_set_t *);
int sched_setaffinity(pid_t, size_t, const cpu_set_t *);
#endif

__END_DECLS
#endif
