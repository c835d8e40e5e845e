/* gfortran's routines for the system. Weak, since the names are free. */
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

static void assign(char *to, size_t length, const char *from) {
    memset(to, ' ', length);
    memcpy(to, from, strnlen(from, length));
}

/* An optional STATUS comes before the string's length. Variables lie above the first page. */
static int *optional_status(uintptr_t second, size_t *length) {
    if (second > UINT16_MAX)
        return (int *)second;
    *length = second;
    return NULL;
}

static int report(int result, int *status) {
    int code = result ? errno : 0;
    if (status)
        *status = code;
    return code;
}

WEAK int hostnm_(char *name, uintptr_t second, size_t length) {
    int *status = optional_status(second, &length);
    char node[257] = "";
    int result = gethostname(node, sizeof node - 1);
    assign(name, length, node);
    return report(result, status);
}

WEAK int unlink_(const char *name, uintptr_t second, size_t length) {
    int *status = optional_status(second, &length);
    char path[PATH_MAX];
    while (length > 0 && name[length - 1] == ' ')
        length--;
    errno = ENAMETOOLONG;
    int fits = snprintf(path, sizeof path, "%.*s", (int)length, name) < PATH_MAX;
    return report(fits ? unlink(path) : -1, status);
}

WEAK int fdate_(char *date, size_t length) {
    char text[32];
    time_t now = time(NULL);
    strftime(text, sizeof text, "%a %b %e %T %Y", localtime(&now));
    return assign(date, length, text), 0;
}

WEAK int getpid_(void) { return getpid(); }
