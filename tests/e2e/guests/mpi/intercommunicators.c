/* The even ranks face the odd ones, so with an odd number the two groups differ in size. */
static int side, place, ours, theirs;

static int world_rank(int of_side, int at) { return 2 * at + of_side; }

static int sum_of_theirs(void) { return theirs * (theirs - 1) + theirs * !side; }

static void collectives(MPI_Comm inter) {
    int all[MAX_RANKS], mine[MAX_RANKS * MAX_RANKS], counts[MAX_RANKS], value = rank, sum = -1;
    int root = side ? 0 : place == 0 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Request requests[2];
    MPI_Barrier(inter);
    MPI_Bcast(&value, 1, MPI_INT, root, inter);
    CHECK(value == (side ? 0 : rank));
    MPI_Ireduce(&rank, &sum, 1, MPI_INT, MPI_SUM, root, inter, &requests[0]);
    MPI_Igather(&rank, 1, MPI_INT, all, 1, MPI_INT, root, inter, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(rank || (sum == sum_of_theirs() && all[theirs - 1] == world_rank(1, theirs - 1)));
    MPI_Scatter(all, 1, MPI_INT, &value, 1, MPI_INT, root, inter);
    CHECK(value == rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, inter);
    MPI_Allgather(&rank, 1, MPI_INT, all, 1, MPI_INT, inter);
    CHECK(sum == sum_of_theirs() && all[theirs - 1] == world_rank(!side, theirs - 1));
    for (int at = 0; at < ours * theirs; at++) mine[at] = rank + 100 * at;
    MPI_Alltoall(mine, 1, MPI_INT, all, 1, MPI_INT, inter);
    CHECK(all[theirs - 1] == world_rank(!side, theirs - 1) + 100 * place);
    for (int at = 0; at < ours; at++) counts[at] = theirs;
    MPI_Reduce_scatter(mine, all, counts, MPI_INT, MPI_SUM, inter);
    CHECK(all[0] == sum_of_theirs() + 100 * place * theirs * theirs);
}

static void derived(MPI_Comm inter) {
    int result, at, remote;
    MPI_Comm copy, merged, pair;
    MPI_Comm_dup(inter, &copy);
    MPI_Comm_compare(inter, copy, &result);
    CHECK(result == MPI_CONGRUENT);
    collectives(copy);
    MPI_Intercomm_merge(inter, !side, &merged);
    MPI_Comm_rank(merged, &at);
    CHECK(at == (side ? place : theirs + place));
    MPI_Comm_split(inter, place, 0, &pair);
    CHECK((pair == MPI_COMM_NULL) == (place >= theirs));
    if (pair == MPI_COMM_NULL) return;
    MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &remote, 1, MPI_INT, 0, 0, pair, MPI_STATUS_IGNORE);
    CHECK(remote == (rank ^ 1));
}

static void test(void) {
    int flag;
    MPI_Comm half, inter;
    MPI_Comm_test_inter(WORLD, &flag);
    CHECK(!flag);
    if (size == 1) return;
    side = rank % 2;
    MPI_Comm_split(WORLD, side, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, !side, 7, &inter);
    MPI_Comm_test_inter(inter, &flag);
    MPI_Comm_rank(inter, &place);
    MPI_Comm_size(inter, &ours);
    MPI_Comm_remote_size(inter, &theirs);
    CHECK(flag && place == rank / 2 && theirs == (size + side) / 2 && ours + theirs == size);
    collectives(inter);
    derived(inter);
}
