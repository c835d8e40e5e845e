// Each rank says where it is, and copies the file that is named first to `copy.RANK`.
// Rank 1 exits with the second argument, if there is one.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, sum, length;
    char node[MPI_MAX_PROCESSOR_NAME], text[64] = "", name[64];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Get_processor_name(node, &length);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    FILE *file = fopen(argv[1], "r");
    if (!file || !fgets(text, sizeof text, file)) return 9;
    snprintf(name, sizeof name, "copy.%d", rank);
    file = fopen(name, "w");
    if (!file || fputs(text, file) < 0 || fclose(file)) return 9;
    printf("%d on %s: sum %d, %s\n", rank, node, sum, text);
    fflush(stdout);
    MPI_Finalize();
    return rank == 1 && argc > 2 ? atoi(argv[2]) : 0;
}
