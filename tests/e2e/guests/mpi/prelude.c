/* Goes before each of the programs here, which define test(). They are plain MPI, valid anywhere. */
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define MAX_RANKS 64
#define CHECK(condition)                                        \
    do {                                                        \
        if (!(condition)) {                                     \
            fprintf(stderr, "rank %d: %s\n", rank, #condition); \
            MPI_Abort(WORLD, 99);                               \
        }                                                       \
    } while (0)

static int rank, size, next, previous;
static const char *argument;
static void test(void);

int main(int argc, char **argv) {
    int flag;
    MPI_Initialized(&flag);
    CHECK(!flag);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    argument = argc > 1 ? argv[1] : "";
    test();
    MPI_Finalize();
    MPI_Finalized(&flag);
    CHECK(flag);
    puts("ok");
    return 0;
}
