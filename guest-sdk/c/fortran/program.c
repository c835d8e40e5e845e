/* How a Fortran program starts and stops. The translator writes a main that calls the first. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libf2c's GETARG and IARGC read these. */
int xargc;
char **xargv;

void f_init(void);
void f_exit(void);

void gangway_start_fortran(int argc, char **argv) {
    xargc = argc;
    xargv = argv;
    f_init();
    atexit(f_exit);
}

/* As under gfortran, `STOP 3` exits with 3. libf2c's would exit with 0. */
int s_stop(const char *text, int length) {
    int code = 0, digits = 0;
    while (digits < length && digits < 5 && text[digits] >= '0' && text[digits] <= '9')
        code = 10 * code + text[digits++] - '0';
    if (length > 0)
        fprintf(stderr, "STOP %.*s\n", length, text);
    exit(digits == length ? code : 0);
}

/* For -fbounds-check. f2c's line counts those of included files, so the backtrace gives it instead. */
int s_rnge(const char *array, int offset, const char *procedure, int line) {
    fprintf(stderr, "subscript out of range: element %d of %s, in %s\n", offset + 1, array, procedure);
    abort();
}
