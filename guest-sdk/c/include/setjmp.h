/* Clang lowers only setjmp and longjmp, and a rank has no signal mask to save. */
#include_next <setjmp.h>
#define _setjmp setjmp
#define _longjmp longjmp
#define sigsetjmp(buffer, saves_mask) setjmp(buffer)
#define siglongjmp longjmp
