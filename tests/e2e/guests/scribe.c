// Obeys its arguments in turn: read:PATH prints a file, write:PATH:TEXT makes one, sign:PATH writes
// the rank's number, say:TEXT and warn:TEXT print a line, and hang never returns. Others are ignored.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *open_or_fail(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file) exit(3);
    return file;
}

static void write_file(char *path, const char *text) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0777);
        *slash = '/';
    }
    FILE *file = open_or_fail(path, "w");
    fputs(text, file);
    fclose(file);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 1; i < argc; i++) {
        char *verb = strtok(argv[i], ":"), *object = strtok(NULL, ":"), *text = strtok(NULL, "");
        if (!strcmp(verb, "read")) {
            FILE *file = open_or_fail(object, "r");
            for (int byte; (byte = getc(file)) != EOF;) putchar(byte);
            putchar('\n');
            fclose(file);
        }
        if (!strcmp(verb, "write")) write_file(object, text);
        if (!strcmp(verb, "sign")) write_file(object, (char[]){'0' + rank, 0});
        if (!strcmp(verb, "say")) puts(object);
        if (!strcmp(verb, "warn")) fprintf(stderr, "%s\n", object);
        if (!strcmp(verb, "hang")) sleep(100000);
        fflush(stdout);
    }
    MPI_Finalize();
}
