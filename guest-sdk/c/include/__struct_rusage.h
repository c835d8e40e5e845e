/* Takes the place of WASI's, which has only the first two fields. */
#ifndef GANGWAY_STRUCT_RUSAGE_H
#define GANGWAY_STRUCT_RUSAGE_H
#include <__struct_timeval.h>

struct rusage {
    struct timeval ru_utime, ru_stime;
    long ru_maxrss, ru_ixrss, ru_idrss, ru_isrss, ru_minflt, ru_majflt, ru_nswap;
    long ru_inblock, ru_oublock, ru_msgsnd, ru_msgrcv, ru_nsignals, ru_nvcsw, ru_nivcsw;
};

#endif
