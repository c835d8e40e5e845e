/* In a file of its own, so that a program with COMMON /SECOND/ never links it. */
#include <time.h>

__attribute__((weak)) float second_(void) { return (double)clock() / CLOCKS_PER_SEC; }
