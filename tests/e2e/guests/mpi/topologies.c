static void grid(void) {
    int dims[2] = {0, 0}, periods[2] = {1, 0}, keep[2] = {0, 1}, at[2], around[4], found, kind;
    int out[4], in[4] = {-1, -1, -1, -1};
    MPI_Comm grid, row;
    MPI_Dims_create(size, 2, dims);
    CHECK(dims[0] * dims[1] == size && dims[0] >= dims[1]);
    MPI_Cart_create(WORLD, 2, dims, periods, 1, &grid);
    MPI_Cart_coords(grid, rank, 2, at);
    CHECK(at[0] == rank / dims[1] && at[1] == rank % dims[1]);
    at[0] -= dims[0];
    MPI_Cart_rank(grid, at, &found);
    CHECK(found == rank);
    MPI_Cart_shift(grid, 0, 1, &around[0], &around[1]);
    MPI_Cart_shift(grid, 1, 1, &around[2], &around[3]);
    CHECK(around[1] == (rank + dims[1]) % size);
    CHECK(around[2] == (at[1] ? rank - 1 : MPI_PROC_NULL));

    /* What goes one way arrives from the other, even where both neighbours are the same rank. */
    for (int way = 0; way < 4; way++) out[way] = 10 * rank + way;
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, grid);
    for (int way = 0; way < 4; way++)
        CHECK(in[way] == (around[way] == MPI_PROC_NULL ? -1 : 10 * around[way] + (way ^ 1)));

    MPI_Cart_sub(grid, keep, &row);
    MPI_Comm_dup(row, &row);
    MPI_Topo_test(row, &kind);
    MPI_Comm_rank(row, &found);
    CHECK(kind == MPI_CART && found == at[1]);
}

static void ring_as_a_graph(void) {
    int ends[MAX_RANKS], edges[2 * MAX_RANKS], in[2], count;
    MPI_Comm ring;
    MPI_Request request;
    for (int node = 0; node < size; node++) {
        ends[node] = 2 * node + 2;
        edges[2 * node] = (node + 1) % size;
        edges[2 * node + 1] = (node + size - 1) % size;
    }
    MPI_Graph_create(WORLD, size, ends, edges, 0, &ring);
    MPI_Graph_neighbors_count(ring, size - 1, &count);
    MPI_Ineighbor_allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(count == 2 && in[0] == next && in[1] == previous);
}

/* The last rank names every edge: one from each rank to the next, weighted by its source. */
static void distributed_graph(void) {
    int sources[MAX_RANKS], degrees[MAX_RANKS], targets[MAX_RANKS];
    int from, from_weight, to, to_weight, in_degree, out_degree, weighted, got;
    MPI_Comm chain;
    for (int node = 0; node < size; node++)
        sources[node] = node, degrees[node] = 1, targets[node] = (node + 1) % size;
    MPI_Dist_graph_create(WORLD, rank == size - 1 ? size : 0, sources, degrees, targets, sources,
                          MPI_INFO_NULL, 0, &chain);
    MPI_Dist_graph_neighbors_count(chain, &in_degree, &out_degree, &weighted);
    MPI_Dist_graph_neighbors(chain, 1, &from, &from_weight, 1, &to, &to_weight);
    CHECK(in_degree == 1 && out_degree == 1 && weighted);
    CHECK(from == previous && from_weight == previous && to == next && to_weight == rank);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &next, MPI_UNWEIGHTED, 1, &previous, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &chain);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, &got, 1, MPI_INT, chain);
    CHECK(got == next);
}

static void test(void) {
    int too_many = size + 1, fixed[2] = {4, 0};
    MPI_Comm none;
    grid();
    ring_as_a_graph();
    distributed_graph();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(MPI_Cart_create(WORLD, 1, &too_many, &too_many, 0, &none) == MPI_ERR_ARG);
    CHECK(MPI_Cartdim_get(WORLD, &too_many) == MPI_ERR_TOPOLOGY);
    CHECK(MPI_Dims_create(6, 2, fixed) == MPI_ERR_DIMS);
}
