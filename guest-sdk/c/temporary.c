/* Temporary files. A rank has no /tmp, so its working directory stands in. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WEAK __attribute__((weak))
#define PLACEHOLDER "XXXXXX"

enum { RANDOM = sizeof PLACEHOLDER - 1, MAX_TRIES = 100 };

static int create_file(const char *path) { return open(path, O_RDWR | O_CREAT | O_EXCL, 0600); }
static int create_directory(const char *path) { return mkdir(path, 0700); }

static int check_unused(const char *path) {
    if (access(path, F_OK) == 0)
        errno = EEXIST;
    return errno == ENOENT ? 0 : -1;
}

/* Fills in the template until `create` finds the name unused, and gives what that gave. */
static int with_new_name(char *template, size_t suffix, int (*create)(const char *)) {
    size_t length = strlen(template);
    char *letters = template + length - suffix - RANDOM;
    if (length < RANDOM || length - RANDOM < suffix || memcmp(letters, PLACEHOLDER, RANDOM)) {
        errno = EINVAL;
        return -1;
    }
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        if (getentropy(letters, RANDOM))
            return -1;
        for (int i = 0; i < RANDOM; i++)
            letters[i] = "0123456789abcdefghijklmnopqrstuv"[letters[i] & 31];
        int result = create(template);
        if (result >= 0 || errno != EEXIST)
            return result;
    }
    return -1;
}

WEAK int mkstemps(char *template, int suffix) { return with_new_name(template, suffix, create_file); }
WEAK int mkstemp(char *template) { return with_new_name(template, 0, create_file); }

WEAK char *mkdtemp(char *template) {
    return with_new_name(template, 0, create_directory) ? NULL : template;
}

WEAK char *mktemp(char *template) {
    if (with_new_name(template, 0, check_unused))
        *template = '\0';
    return template;
}

WEAK char *tmpnam(char *name) {
    static char own[L_tmpnam];
    name = strcpy(name ? name : own, "tmp." PLACEHOLDER);
    return with_new_name(name, 0, check_unused) ? NULL : name;
}

WEAK FILE *tmpfile(void) {
    char name[] = "tmp." PLACEHOLDER;
    int descriptor = mkstemp(name);
    if (descriptor < 0)
        return NULL;
    unlink(name);
    FILE *file = fdopen(descriptor, "w+");
    if (!file)
        close(descriptor);
    return file;
}
