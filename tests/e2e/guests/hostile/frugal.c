// Reduces, in place and in each way, a vector that fills most of the job's memory.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { RANKS = 3, PART = 7000001, COUNT = RANKS * PART };
static int rank, values[COUNT];

static void fill(void) {
    for (int i = 0; i < COUNT; i++) values[i] = i + rank;
}

/* The values from `first` on, summed over the first `ranks` ranks. */
static void check(int count, int first, int ranks) {
    for (int i = 0; i < count; i++)
        if (values[i] != ranks * (first + i) + ranks * (ranks - 1) / 2) abort();
    fill();
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fill();
    MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    check(COUNT, 0, RANKS);
    MPI_Reduce(rank == 1 ? MPI_IN_PLACE : values, values, COUNT, MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD);
    check(rank == 1 ? COUNT : 0, 0, RANKS);
    MPI_Scan(MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    check(COUNT, 0, rank + 1);
    MPI_Reduce_scatter_block(MPI_IN_PLACE, values, PART, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    check(PART, rank * PART, RANKS);
    if (rank == 0) puts("all correct");
    MPI_Finalize();
}
