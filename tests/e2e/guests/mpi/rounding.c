#define LONG 10000

static double mine[LONG], sums[LONG];

static void print_digest(const char *name, int count) {
    unsigned long long digest = 0, bits;
    for (int at = 0; at < count; at++) digest = digest * 31 + (memcpy(&bits, &sums[at], 8), bits);
    printf("%d %s %d %llx\n", rank, name, count, digest);
}

/* Sums whose last bits depend on their grouping, by the short and the long algorithms. */
static void test(void) {
    for (int at = 0; at < LONG; at++) mine[at] = (rank % 2 ? -1e9 : 1e9) / (at + 3 * rank + 7);
    for (int count = 100; count <= LONG; count *= 100) {
        MPI_Allreduce(mine, sums, count, MPI_DOUBLE, MPI_SUM, WORLD);
        print_digest("allreduce", count);
        MPI_Reduce(mine, sums, count, MPI_DOUBLE, MPI_SUM, 1, WORLD);
        print_digest("reduce", count);
        MPI_Scan(mine, sums, count, MPI_DOUBLE, MPI_SUM, WORLD);
        print_digest("scan", count);
        MPI_Reduce_scatter_block(mine, sums, count / size, MPI_DOUBLE, MPI_SUM, WORLD);
        print_digest("reduce_scatter", count);
    }
}
