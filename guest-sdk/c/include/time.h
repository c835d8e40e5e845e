/* Linux's other clocks. A rank's processor time is its elapsed time. */
#include_next <time.h>
#define CLOCK_MONOTONIC_RAW CLOCK_MONOTONIC
#define CLOCK_PROCESS_CPUTIME_ID CLOCK_MONOTONIC
#define CLOCK_THREAD_CPUTIME_ID CLOCK_MONOTONIC

#ifdef __cplusplus
extern "C"
#endif
void tzset(void);
