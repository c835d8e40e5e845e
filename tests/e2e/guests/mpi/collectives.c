static int all[3 * MAX_RANKS], other[3 * MAX_RANKS], counts[MAX_RANKS], places[MAX_RANKS];

static void rooted(int root) {
    int mine[2] = {rank, -rank}, back[2] = {0, 0}, value = rank;
    MPI_Bcast(&value, 1, MPI_INT, root, WORLD);
    CHECK(value == root);
    MPI_Gather(mine, 2, MPI_INT, rank == root ? all : NULL, 2, MPI_INT, root, WORLD);
    for (int r = 0; rank == root && r < size; r++) CHECK(all[2 * r] == r && all[2 * r + 1] == -r);
    MPI_Scatter(all, 2, MPI_INT, rank == root ? MPI_IN_PLACE : back, 2, MPI_INT, root, WORLD);
    CHECK(rank == root || (back[0] == rank && back[1] == -rank));

    MPI_Gatherv(mine, counts[rank], MPI_INT, all, counts, places, MPI_INT, root, WORLD);
    for (int r = 0; rank == root && r < size; r++) CHECK(all[places[r]] == r);
    back[0] = back[1] = 99;
    MPI_Scatterv(all, counts, places, MPI_INT, back, counts[rank], MPI_INT, root, WORLD);
    CHECK(back[0] == rank && back[1] == (counts[rank] == 2 ? -rank : 99));
}

static void among_all(void) {
    int mine[2] = {rank + 50, rank}, bytes[MAX_RANKS], ones[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
    all[rank] = 3 * rank;
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, MPI_INT, WORLD);
    for (int r = 0; r < size; r++) CHECK(all[r] == 3 * r);
    MPI_Allgatherv(mine, counts[rank], MPI_INT, all, counts, places, MPI_INT, WORLD);
    for (int r = 0; r < size; r++) CHECK(all[places[r]] == r + 50);

    for (int r = 0; r < size; r++) all[r] = 100 * rank + r, ones[r] = 1, types[r] = MPI_INT, bytes[r] = 4 * places[r];
    MPI_Alltoall(all, 1, MPI_INT, other, 1, MPI_INT, WORLD);
    for (int r = 0; r < size; r++) CHECK(other[r] == 100 * r + rank);
    for (int r = 0; r < size; r++) all[places[r]] = 100 * rank + r;
    MPI_Alltoallv(all, ones, places, MPI_INT, other, ones, places, MPI_INT, WORLD);
    for (int r = 0; r < size; r++) CHECK(other[places[r]] == 100 * r + rank);
    MPI_Alltoallw(other, ones, bytes, types, all + 1, ones, bytes, types, WORLD);
    for (int r = 0; r < size; r++) CHECK(all[places[r] + 1] == 100 * rank + r);
}

static void built_in_reductions(void) {
    int triangle = size * (size - 1) / 2, value = rank, result = -1, part[2];
    struct { double value; int rank; } best[2] = {{rank % 2, rank}, {-rank, rank}};
    long double tiny = rank == 0 ? 1 : 0x1p-60L;
    unsigned char bits = 1 << rank % 8;
    MPI_Reduce(&value, rank == size - 1 ? &result : NULL, 1, MPI_INT, MPI_SUM, size - 1, WORLD);
    CHECK(result == (rank == size - 1 ? triangle : -1));
    MPI_Allreduce(MPI_IN_PLACE, best, 2, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
    CHECK(best[0].rank == (size > 1) && best[1].rank == 0 && best[1].value == 0);
    MPI_Allreduce(MPI_IN_PLACE, &tiny, 1, MPI_LONG_DOUBLE, MPI_SUM, WORLD);
    CHECK(tiny == 1 + (size - 1) * 0x1p-60L);
    MPI_Allreduce(MPI_IN_PLACE, &bits, 1, MPI_BYTE, MPI_BOR, WORLD);
    CHECK(bits == (size < 8 ? (1 << size) - 1 : 255));
    MPI_Scan(&value, &result, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK(result == rank * (rank + 1) / 2);
    MPI_Exscan(&value, &result, 1, MPI_INT, MPI_MAX, WORLD);
    CHECK(rank == 0 || result == rank - 1);
    for (int i = 0; i < 2 * size; i++) all[i] = rank + i;
    MPI_Reduce_scatter_block(all, part, 2, MPI_INT, MPI_SUM, WORLD);
    CHECK(part[1] == triangle + size * (2 * rank + 1));
    MPI_Reduce_scatter(MPI_IN_PLACE, all, counts, MPI_INT, MPI_MIN, WORLD);
    CHECK(all[0] == rank + rank / 2);
}

/* A run of ranks. Joining two is associative, and goes wrong unless they are adjacent and in order. */
typedef struct { char broken; double first; short last; } Run;

static void join(void *in, void *in_out, int *len, MPI_Datatype *type) {
    Run *left = in, *right = in_out;
    int bytes;
    MPI_Type_size(*type, &bytes);
    CHECK(bytes == 11 && (size_t)left % _Alignof(Run) == 0 && (size_t)right % _Alignof(Run) == 0);
    for (int i = 0; i < *len; i++) {
        right[i].broken |= left[i].broken || left[i].last + 1 != right[i].first;
        right[i].first = left[i].first;
    }
}

static void user_reductions(int len) {
    int ones[3] = {1, 1, 1}, commutes, token = rank;
    MPI_Aint offsets[3] = {offsetof(Run, broken), offsetof(Run, first), offsetof(Run, last)};
    MPI_Datatype fields[3] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT}, type;
    MPI_Op op;
    MPI_Request requests[3];
    Run *mine = calloc(len, sizeof(Run)), *joined = calloc(len, sizeof(Run));
    MPI_Type_create_struct(3, ones, offsets, fields, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(join, 0, &op);
    MPI_Op_commutative(op, &commutes);
    CHECK(!commutes);
    for (int i = 0; i < len; i++) mine[i] = (Run){0, rank + i % 100, rank + i % 100};

    MPI_Iallreduce(mine, joined, len, type, op, WORLD, &requests[0]);
    MPI_Ibcast(&token, 1, MPI_INT, size - 1, WORLD, &requests[1]);
    MPI_Ibarrier(WORLD, &requests[2]);
    /* A rank that is blocked elsewhere must still do its part. */
    if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    if (next > 0) MPI_Send(NULL, 0, MPI_INT, next, 0, WORLD);
    CHECK(token == size - 1);
    for (int i = 0; i < len; i++) CHECK(!joined[i].broken && joined[i].first == i % 100 && joined[i].last == size - 1 + i % 100);

    MPI_Reduce_local(&(Run){0, -5, -1}, joined, 1, type, op);
    CHECK(!joined[0].broken && joined[0].first == -5);
    MPI_Op_free(&op);
    CHECK(op == MPI_OP_NULL);
}

static void test(void) {
    /* One or two values each, in reverse order with gaps. */
    for (int r = 0; r < size; r++) counts[r] = 1 + r % 2, places[r] = 3 * (size - 1 - r);
    rooted(0);
    rooted(size / 2);
    among_all();
    built_in_reductions();
    user_reductions(3);
    user_reductions(40000);
}
