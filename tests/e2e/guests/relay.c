// Each rank adds its number and one to every byte of `input`, and passes that to the next rank,
// which writes it to `output.RANK`.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static unsigned char mine[1 << 20], theirs[1 << 20];

int main(int argc, char **argv) {
    int rank, ranks;
    char host[64], path[64];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    snprintf(path, sizeof path, "output.%d", rank);
    FILE *input = fopen("input", "r"), *output = fopen(path, "w");
    if (!input || !output) return 3;
    for (size_t size; (size = fread(mine, 1, sizeof mine, input));) {
        for (size_t at = 0; at < size; at++) mine[at] += rank + 1;
        MPI_Sendrecv(mine, size, MPI_BYTE, (rank + 1) % ranks, 0, theirs, size, MPI_BYTE,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (fwrite(theirs, 1, size, output) != size) return 4;
    }
    if (fclose(output)) return 5;
    gethostname(host, sizeof host);
    printf("rank %d on %s\n", rank, host);
    return MPI_Finalize();
}
