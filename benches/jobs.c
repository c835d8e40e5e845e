// The job that does nothing. With an argument, it prints when it started, in seconds since 1970.

#include <stdio.h>
#include <time.h>

int main(int argc, char **argv) {
    struct timespec now;
    (void)argv;
    if (argc > 1 && clock_gettime(CLOCK_REALTIME, &now) == 0)
        printf("%lld.%09ld\n", (long long)now.tv_sec, now.tv_nsec);
    return 0;
}
