/* Finds pi as the area under 4 / (1 + x^2). Each rank sums its share of the strips. */
#include <mpi.h>
#include <stdio.h>

enum { STRIPS = 10000000 };

int main(int argc, char **argv) {
    int rank, size;
    double share = 0, pi;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    for (int strip = rank; strip < STRIPS; strip += size) {
        double x = (strip + 0.5) / STRIPS;
        share += 4 / (1 + x * x) / STRIPS;
    }
    MPI_Allreduce(&share, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("pi is %.9f, from a gang of %d\n", pi, size);

    MPI_Finalize();
    return 0;
}
