/* getrusage with the fields that Linux has. A rank's processor time is its elapsed time. */
#include <sys/resource.h>
#include <time.h>

enum { KIB_PER_PAGE = 64 };

__attribute__((weak)) int getrusage(int who, struct rusage *usage) {
    *usage = (struct rusage){0};
    if (who == RUSAGE_SELF) {
        long long microseconds = clock() / (CLOCKS_PER_SEC / 1000000);
        usage->ru_utime = (struct timeval){microseconds / 1000000, microseconds % 1000000};
        usage->ru_maxrss = __builtin_wasm_memory_size(0) * KIB_PER_PAGE;
    }
    return 0;
}
