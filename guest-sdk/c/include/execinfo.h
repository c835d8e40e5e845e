/* A program cannot read its own stack in Wasm, so a backtrace is empty. */
#include <features.h>
__BEGIN_DECLS

int backtrace(void **, int);
char **backtrace_symbols(void *const *, int);
void backtrace_symbols_fd(void *const *, int, int);

__END_DECLS
