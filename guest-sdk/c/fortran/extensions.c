/* Routines that Unix Fortrans have and libf2c lacks or mistimes. Weak, since the names are free. */
#include <time.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

WEAK float etime_(float times[2]) {
    times[1] = 0;
    return times[0] = (double)clock() / CLOCKS_PER_SEC;
}

WEAK float dtime_(float times[2]) {
    static clock_t last;
    clock_t before = last;
    times[1] = 0;
    return times[0] = (double)((last = clock()) - before) / CLOCKS_PER_SEC;
}

WEAK int sleep_(const int *seconds) { return sleep(*seconds), 0; }

WEAK int len_trim_(const char *text, int length) {
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

WEAK int lnblnk_(const char *text, int length) { return len_trim_(text, length); }
