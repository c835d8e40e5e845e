// Passes checked messages and rewrites a file until its input ends.
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { COUNT = 20000 };
static int values[COUNT];

int main(void) {
    int rank, size, done = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = 0; !done; round++) {
        for (int i = 0; i < COUNT; i++) values[i] = round + i;
        MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        for (int i = 0; i < COUNT; i++)
            if (values[i] != size * (round + i)) abort();
        if (rank == 0) {
            FILE *file = fopen("checkpoint", "w");
            if (!file || fwrite(values, sizeof values, 1, file) != 1 || fclose(file)) abort();
            if (round == 0) puts("working");
            done = poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 50);
        }
        MPI_Bcast(&done, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    if (rank == 0) puts("all correct");
    MPI_Finalize();
}
