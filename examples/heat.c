/*
 * Heat spreading through a square plate whose top edge is held at 100 degrees and the others at 0.
 *
 *     gangway cc -O2 -o heat.wasm examples/heat.c
 *     gangway run -N 2 -n 4 heat.wasm [SIDE [STEPS]]
 *
 * The ranks form a grid, and each holds one tile of the plate with a halo of its neighbours' edge
 * cells. What is printed does not depend on the number of ranks, to the last bit.
 */
#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HOT 100.0
#define MAX_SIDE 16384

typedef struct {
    int rows, columns;            /* of cells that this rank owns */
    int stride;                   /* columns, and the halo on both sides */
    int north, south, west, east; /* neighbouring ranks, or MPI_PROC_NULL at the plate's edge */
    MPI_Datatype column;
    double *now, *next;
} Tile;

static void fail(const char *why) {
    fprintf(stderr, "heat: %s\n", why);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* How many of `total` cells go to part `index` of `parts`. */
static int share(int total, int parts, int index) {
    return total / parts + (index < total % parts);
}

static Tile make_tile(int side, int rank, int size) {
    int across = (int)sqrt(size);
    while (size % across)
        across--;
    int down = size / across, y = rank / across, x = rank % across;
    if (down > side)
        fail("the plate is too small for this many ranks");

    Tile tile = {
        .rows = share(side, down, y),
        .columns = share(side, across, x),
        .north = y > 0 ? rank - across : MPI_PROC_NULL,
        .south = y < down - 1 ? rank + across : MPI_PROC_NULL,
        .west = x > 0 ? rank - 1 : MPI_PROC_NULL,
        .east = x < across - 1 ? rank + 1 : MPI_PROC_NULL,
    };
    tile.stride = tile.columns + 2;
    MPI_Type_vector(tile.rows, 1, tile.stride, MPI_DOUBLE, &tile.column);
    MPI_Type_commit(&tile.column);

    size_t cells = (size_t)(tile.rows + 2) * tile.stride;
    tile.now = calloc(cells, sizeof(double));
    tile.next = calloc(cells, sizeof(double));
    if (!tile.now || !tile.next)
        fail("out of memory");
    if (tile.north == MPI_PROC_NULL)
        for (int j = 0; j < tile.stride; j++)
            tile.now[j] = tile.next[j] = HOT;
    return tile;
}

static void exchange_halo(const Tile *tile) {
    double *first = tile->now + tile->stride + 1;
    double *last_row = first + (tile->rows - 1) * tile->stride;
    double *last_column = first + tile->columns - 1;
    const struct {
        int neighbour, count;
        MPI_Datatype type;
        double *edge, *halo;
    } sides[4] = {
        {tile->north, tile->columns, MPI_DOUBLE, first, first - tile->stride},
        {tile->south, tile->columns, MPI_DOUBLE, last_row, last_row + tile->stride},
        {tile->west, 1, tile->column, first, first - 1},
        {tile->east, 1, tile->column, last_column, last_column + 1},
    };

    MPI_Request requests[8];
    for (int i = 0; i < 4; i++) {
        MPI_Irecv(sides[i].halo, sides[i].count, sides[i].type, sides[i].neighbour, 0,
                  MPI_COMM_WORLD, &requests[i]);
        MPI_Isend(sides[i].edge, sides[i].count, sides[i].type, sides[i].neighbour, 0,
                  MPI_COMM_WORLD, &requests[4 + i]);
    }
    MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
}

/* Each cell becomes the mean of its four neighbours. */
static void step(Tile *tile) {
    const int stride = tile->stride;
    for (int i = 1; i <= tile->rows; i++) {
        const double *restrict now = tile->now + i * stride;
        double *restrict next = tile->next + i * stride;
        for (int j = 1; j <= tile->columns; j++)
            next[j] = 0.25 * (now[j - stride] + now[j + stride] + now[j - 1] + now[j + 1]);
    }
    double *old = tile->now;
    tile->now = tile->next;
    tile->next = old;
}

/* The sums are of integers, since the order of a floating-point sum would change its last bits. */
static void report(const Tile *tile, int side, int steps, int rank) {
    enum { MICRODEGREES, CHECKSUM };
    uint64_t mine[2] = {0}, all[2];
    for (int i = 1; i <= tile->rows; i++) {
        for (int j = 1; j <= tile->columns; j++) {
            double cell = tile->now[i * tile->stride + j];
            uint64_t bits;
            memcpy(&bits, &cell, sizeof bits);
            mine[MICRODEGREES] += (uint64_t)(cell * 1e6);
            mine[CHECKSUM] += bits;
        }
    }
    MPI_Reduce(mine, all, 2, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d x %d cells after %d steps: mean %.4f degrees, checksum %016" PRIx64 "\n", side,
               side, steps, all[MICRODEGREES] / 1e6 / side / side, all[CHECKSUM]);
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int side = argc > 1 ? atoi(argv[1]) : 256;
    int steps = argc > 2 ? atoi(argv[2]) : 1000;
    if (side < 1 || side > MAX_SIDE || steps < 0)
        fail("usage: heat [SIDE [STEPS]], with SIDE from 1 to 16384");

    Tile tile = make_tile(side, rank, size);
    for (int i = 0; i < steps; i++) {
        exchange_halo(&tile);
        step(&tile);
    }
    report(&tile, side, steps, rank);

    MPI_Type_free(&tile.column);
    free(tile.now);
    free(tile.next);
    MPI_Finalize();
    return 0;
}
