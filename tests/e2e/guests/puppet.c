// Does as the file `cue` says, which a test puts in rank 0's working directory.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file)) MPI_Abort(MPI_COMM_WORLD, 9);
}

static void await_cue(char word[64]) {
    FILE *cue;
    while (!(cue = fopen("cue", "r"))) usleep(20000);
    fgets(word, 64, cue);
    fclose(cue);
}

int main(int argc, char **argv) {
    int rank;
    char host[64], marker[64], result[64], word[64];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    gethostname(host, sizeof host);
    snprintf(marker, sizeof marker, "%s.listening", argv[1]);
    snprintf(result, sizeof result, "word.%d", rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        write_file(marker, "");
        printf("began on %s\n", host);
        fflush(stdout);
    }
    for (;;) {
        if (rank == 0) await_cue(word);
        MPI_Bcast(word, sizeof word, MPI_CHAR, 0, MPI_COMM_WORLD);
        if (!strcmp(word, "end")) break;
        for (int line = 0; line < LINES; line++) printf("%d: %s %d\n", rank, word, line);
        fflush(stdout);
        write_file(result, word);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) unlink("cue");
    }
    if (rank == 0) unlink("cue"), unlink(marker);
    return MPI_Finalize();
}
