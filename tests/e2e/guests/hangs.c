// Makes the mistake that its argument names. The tests look for the lines that are marked.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IS(name) (strcmp(argv[1], name) == 0)

int main(int argc, char **argv) {
    int rank, size, in[2] = {0}, out[2] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, is_last = next == 0;
    MPI_Comm pair;
    MPI_Request requests[2];
    MPI_Comm_split(WORLD, rank % 2, rank, &pair);
    MPI_Comm_set_name(pair, "pair");

    if (IS("cycle")) {
        MPI_Recv(in, 1, MPI_INT, previous, 7, WORLD, MPI_STATUS_IGNORE); // cycle
        MPI_Send(out, 1, MPI_INT, next, 7, WORLD);
    } else if (IS("tag")) {
        if (rank == 0) MPI_Send(out, 1, MPI_INT, size - 1, 1, WORLD);
        if (is_last) MPI_Recv(in, 1, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE); // tag
    } else if (IS("barrier")) {
        if (rank != 1) MPI_Barrier(WORLD); // barrier
    } else if (IS("waitall")) {
        MPI_Isend(out, 1, MPI_INT, next, 3, WORLD, &requests[0]);
        MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 4, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); // waitall
    } else if (IS("kind")) {
        if (is_last) MPI_Bcast(in, 1, MPI_INT, 0, WORLD);
        else MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
    } else if (IS("root")) {
        MPI_Bcast(in, 1, MPI_INT, is_last, WORLD);
    } else if (IS("size")) {
        MPI_Allreduce(out, in, 1 + is_last, MPI_INT, MPI_SUM, WORLD);
    } else if (IS("operation")) {
        MPI_Allreduce(out, in, 1, MPI_INT, is_last ? MPI_MAX : MPI_SUM, WORLD);
    } else if (IS("short")) {
        MPI_Allgather(out, 2 - is_last, MPI_INT, calloc(size, 8), 2, MPI_INT, WORLD);
    } else if (IS("unrelated")) {
        if (rank == 1) MPI_Send(out, 1, MPI_INT, 0, 9, WORLD);
        if (rank == 0) MPI_Irecv(out, 1, MPI_INT, 1, 1, WORLD, &requests[0]);
        if (rank == 0) MPI_Recv(in, 1, MPI_INT, 2, 1, WORLD, MPI_STATUS_IGNORE); // unrelated
    } else if (IS("roots")) {
        for (int turn = 0; turn < 100; turn++) MPI_Bcast(in, 1, MPI_INT, rank / 2, pair);
        MPI_Comm_free(&pair);
    } else if (IS("alone")) {
        if (rank == 0) MPI_Bcast(in, 1, MPI_INT, 0, pair);
    } else if (IS("pair")) {
        if (is_last) MPI_Probe(0, MPI_ANY_TAG, pair, MPI_STATUS_IGNORE);
    } else if (IS("buffered")) {
        MPI_Send(out, 1, MPI_INT, next, 5, WORLD); // buffered
        MPI_Recv(in, 1, MPI_INT, previous, 5, WORLD, MPI_STATUS_IGNORE);
    } else if (IS("overtaking")) {
        if (is_last) MPI_Recv(in, 1, MPI_INT, 0, 6, WORLD, MPI_STATUS_IGNORE);
        MPI_Bcast(in, 1, MPI_INT, 0, WORLD);
        if (rank == 0) MPI_Send(out, 1, MPI_INT, size - 1, 6, WORLD);
    } else if (IS("types")) {
        MPI_Irecv(in, 1, is_last ? MPI_FLOAT : MPI_INT, previous, 8, WORLD, &requests[0]);
        MPI_Send(out, 1, MPI_INT, next, 8, WORLD);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    } else if (IS("broadcast-types")) {
        MPI_Bcast(in, 1, is_last ? MPI_FLOAT : MPI_INT, 0, WORLD);
    } else if (IS("sleep")) {
        if (is_last) usleep(1200000);
        MPI_Barrier(WORLD);
    } else if (IS("relay")) {
        // One message at a time, so that every rank sleeps while it travels.
        int bytes = atoi(argv[2]);
        char *baton = calloc(bytes, 1);
        for (int lap = atoi(argv[3]); lap > 0; lap--) {
            if (rank > 0) MPI_Recv(baton, bytes, MPI_BYTE, previous, 0, WORLD, MPI_STATUS_IGNORE);
            MPI_Send(baton, bytes, MPI_BYTE, next, 0, WORLD);
            if (rank == 0) MPI_Recv(baton, bytes, MPI_BYTE, previous, 0, WORLD, MPI_STATUS_IGNORE);
        }
    } else if (IS("input")) {
        // Rank 0 has more memory, and keeps the others waiting until its input ends.
        if (rank == 0) {
            char *volatile block = malloc(32 << 20);
            puts("reading");
            fflush(stdout);
            if (argc > 2) sleep(atoi(argv[2]));
            while (getchar() != EOF) {}
            for (int to = 1; to < size; to++) MPI_Send(block, 1 << 20, MPI_BYTE, to, 9, WORLD);
        } else {
            MPI_Recv(malloc(1 << 20), 1 << 20, MPI_BYTE, 0, 9, WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Finalize(); // finalize
    puts("done");
}
