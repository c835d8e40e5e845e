/*
 * The one benchmark source, built for Gangway and for each peer: messages [KIND:BYTES]...
 *
 * For each argument it prints the argument and the seconds that one operation takes; for
 * ping-pong, that is half a round trip. Every operation carries new stamps, which the receiver checks:
 * in each cache line for a collective, and at both ends for ping-pong, whose bytes are sent back.
 * The whole payload is checked after each batch.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define MIN_BATCH_SECONDS 0.01
enum { BATCHES = 5 };

static int rank, size;
static int words;        /* in one payload */
static int stride;       /* words from one stamp to the next */
static double *out, *in; /* one payload for each rank */

static void require(int condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "messages: rank %d: %s\n", rank, what);
        MPI_Abort(WORLD, 1);
    }
}

/* Between its stamps, word i of a payload is i. */
static void stamp(double *payload, double value) {
    for (int i = 0; i < words; i += stride)
        payload[i] = value;
    payload[words - 1] = value;
}

static void check(const double *payload, double value, double scale, int whole) {
    int wrong = payload[words - 1] != value;
    for (int i = 0; i < words; i += stride)
        wrong |= payload[i] != value;
    require(!wrong, "wrong stamp");
    for (int i = 1; whole && i < words - 1; i++)
        require(i % stride == 0 || payload[i] == scale * i, "wrong payload");
}

/* Rank 1 returns the bytes that it got, so that they really cross between the caches. */
static void ping_pong(double serial, int whole) {
    if (rank == 0) {
        stamp(out, serial);
        MPI_Send(out, words, MPI_DOUBLE, 1, 0, WORLD);
        MPI_Recv(in, words, MPI_DOUBLE, 1, 0, WORLD, MPI_STATUS_IGNORE);
        check(in, serial, 1, whole);
    } else if (rank == 1) {
        MPI_Recv(in, words, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(in, words, MPI_DOUBLE, 0, 0, WORLD);
    }
}

static void allreduce(double serial, int whole) {
    stamp(out, serial);
    MPI_Allreduce(out, in, words, MPI_DOUBLE, MPI_SUM, WORLD);
    check(in, serial * size, size, whole);
}

/* The root moves on each time, so that no rank can run ahead of the others. */
static void broadcast(double serial, int whole) {
    int root = (int64_t)serial % size;
    double *payload = rank == root ? out : in;
    if (rank == root)
        stamp(out, serial);
    MPI_Bcast(payload, words, MPI_DOUBLE, root, WORLD);
    check(payload, serial, 1, whole);
}

static void all_to_all(double serial, int whole) {
    for (int to = 0; to < size; to++)
        stamp(out + to * words, (serial * size + rank) * size + to);
    MPI_Alltoall(out, words, MPI_DOUBLE, in, words, MPI_DOUBLE, WORLD);
    for (int from = 0; from < size; from++)
        check(in + from * words, (serial * size + from) * size + rank, 1, whole);
}

typedef void Operation(double serial, int whole);

/* The slowest rank's seconds for `repeats` operations. */
static double time_batch(Operation *operation, int repeats) {
    static double serial;
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < repeats; i++)
        operation(++serial, 0);
    double seconds = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, WORLD);

    memset(in, 0, sizeof(double) * words * size);
    operation(++serial, 1);
    return seconds;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_seconds(Operation *operation) {
    /* The first batch pays for page faults and connections, so it must not set the length. */
    int repeats = 2;
    time_batch(operation, repeats);
    while (time_batch(operation, repeats) < MIN_BATCH_SECONDS)
        repeats *= 2;

    double seconds[BATCHES];
    for (int i = 0; i < BATCHES; i++)
        seconds[i] = time_batch(operation, repeats) / repeats;
    qsort(seconds, BATCHES, sizeof *seconds, ascending);
    return seconds[BATCHES / 2];
}

static double measure(const char *argument) {
    char kind[16];
    int bytes;
    require(sscanf(argument, "%15[^:]:%d", kind, &bytes) == 2 && bytes >= 8, "bad KIND:BYTES");
    Operation *operation = !strcmp(kind, "ping-pong") && size > 1 ? ping_pong
                           : !strcmp(kind, "allreduce")           ? allreduce
                           : !strcmp(kind, "broadcast")           ? broadcast
                           : !strcmp(kind, "all-to-all")          ? all_to_all
                                                                  : NULL;
    require(operation != NULL, "unknown kind, or too few ranks for it");

    words = bytes / sizeof(double);
    stride = operation == ping_pong ? words : 64 / sizeof(double);
    size_t total = (size_t)words * size, whole_pages = (total * sizeof(double) + 4095) / 4096 * 4096;
    out = aligned_alloc(4096, whole_pages);
    in = aligned_alloc(4096, whole_pages);
    require(out && in, "out of memory");
    for (size_t i = 0; i < total; i++)
        out[i] = i % words;

    double seconds = median_seconds(operation);
    free(out);
    free(in);
    return operation == ping_pong ? seconds / 2 : seconds;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (int i = 1; i < argc; i++) {
        double seconds = measure(argv[i]);
        if (rank == 0)
            printf("%s %.6e\n", argv[i], seconds);
    }
    MPI_Finalize();
    return 0;
}
