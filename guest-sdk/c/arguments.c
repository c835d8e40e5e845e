/*
 * Starts a main that takes arguments; `int main(void)` defines this symbol itself. libc's version
 * refers to main weakly, so a program with no main would link, and then trap.
 */
#include <stdlib.h>
#include <sysexits.h>
#include <wasi/api.h>

/* Clang's name for `int main(int, char **)`. */
int __main_argc_argv(int argc, char **argv);

int __main_void(void) {
    size_t count, bytes;
    if (__wasi_args_sizes_get(&count, &bytes))
        _Exit(EX_OSERR);
    char **argv = calloc(count + 1, sizeof *argv);
    char *text = malloc(bytes + 1);
    if (!argv || !text || __wasi_args_get((uint8_t **)argv, (uint8_t *)text))
        _Exit(EX_OSERR);
    return __main_argc_argv(count, argv);
}
