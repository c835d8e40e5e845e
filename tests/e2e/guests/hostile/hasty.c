// Rank 0 sends far more than its job's memory could hold, in each way, to a rank that starts late.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGE = 12000, TINY = 40000 };
static int message[4000];

int main(void) {
    int rank;
    MPI_Request request;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) usleep(300000);
    for (int i = 0; i < LARGE; i++) {
        message[0] = rank == 0 ? i : -1;
        if (rank == 0) MPI_Send(message, 4000, MPI_INT, 1, 0, MPI_COMM_WORLD);
        else MPI_Recv(message, 4000, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (message[0] != i) abort();
    }
    // No receive is posted until the first 20,000 of these have been sent.
    if (rank == 1) MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (int i = 0; i < TINY; i++) {
        if (rank == 1) {
            MPI_Recv(message, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            continue;
        }
        if (i == TINY / 2) {
            // Each beyond 16,384 is held for 0.2 ms.
            if (MPI_Wtime() - began < (i - 16384) * 2e-4) abort();
            MPI_Barrier(MPI_COMM_WORLD);
        }
        MPI_Issend(message, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) puts("all arrived");
    MPI_Finalize();
}
