/* In a file of its own, so that a program with COMMON /TIME/ never links it. */
#include <time.h>

__attribute__((weak)) int time_(void) { return time(NULL); }
