/* Adds what WASI's header leaves out. */
/* It marks these two as missing, so it is made to declare other names. */
#define tmpfile __wasi_tmpfile
#define tmpnam __wasi_tmpnam
#include_next <stdio.h>
#undef tmpfile
#undef tmpnam
#ifndef GANGWAY_STDIO_H
#define GANGWAY_STDIO_H
__BEGIN_DECLS

#define L_tmpnam 20
#define TMP_MAX 10000
char *tmpnam(char *);
FILE *tmpfile(void);

#if defined(_POSIX_C_SOURCE) || defined(_XOPEN_SOURCE) || defined(_BSD_SOURCE) || defined(_GNU_SOURCE)
#define P_tmpdir "."
FILE *popen(const char *, const char *);
int pclose(FILE *);
#endif

__END_DECLS
#endif
