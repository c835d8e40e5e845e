/* Adds glibc's calls for traps, which WebAssembly's arithmetic never takes. */
#include_next <fenv.h>
#if defined(_GNU_SOURCE) && !defined(GANGWAY_FENV_H)
#define GANGWAY_FENV_H
#include <features.h>
__BEGIN_DECLS

/* There are no flags either, so FE_ALL_EXCEPT is 0 too. */
#define FE_INVALID 0
#define FE_DIVBYZERO 0
#define FE_OVERFLOW 0
#define FE_UNDERFLOW 0
#define FE_INEXACT 0

int feenableexcept(int);
int fedisableexcept(int);

__END_DECLS
#endif
