static int numbers[64];

/* Whether one item of `type` over 0, 1, 2 ... picks these, and has this extent in ints. */
static int picks(MPI_Datatype type, int ints, int count, const int *expected) {
    int picked[64], position = 0;
    MPI_Aint extent;
    MPI_Type_commit(&type);
    MPI_Pack(numbers, 1, type, picked, sizeof picked, &position, WORLD);
    MPI_Type_extent(type, &extent);
    return extent == 4 * ints && position == 4 * count && !memcmp(picked, expected, position);
}

static void arrays(void) {
    int lens[2] = {4, 5}, part[2] = {2, 2}, starts[2] = {1, 3}, grid[2] = {2, 2};
    int ways[2] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    int widths[2] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
    int integers[8], counts[3], combiner;
    MPI_Datatype type, old;
    MPI_Type_create_subarray(2, lens, part, starts, MPI_ORDER_C, MPI_INT, &type);
    CHECK(picks(type, 20, 4, (int[]){8, 9, 13, 14}));
    MPI_Type_create_subarray(2, lens, part, starts, MPI_ORDER_FORTRAN, MPI_INT, &type);
    CHECK(picks(type, 20, 4, (int[]){13, 14, 17, 18}));
    MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    MPI_Type_get_contents(type, 8, 0, 1, integers, NULL, &old);
    CHECK(combiner == MPI_COMBINER_SUBARRAY && counts[0] == 8 && old == MPI_INT);
    CHECK(!memcmp(integers, (int[]){2, 4, 5, 2, 2, 1, 3, MPI_ORDER_FORTRAN}, sizeof integers));

    MPI_Type_create_darray(4, 2, 2, lens, ways, widths, grid, MPI_ORDER_C, MPI_INT, &type);
    CHECK(picks(type, 20, 6, (int[]){10, 11, 14, 15, 16, 19}));
    MPI_Type_create_darray(4, 1, 2, lens, ways, widths, grid, MPI_ORDER_FORTRAN, MPI_INT, &type);
    CHECK(picks(type, 20, 4, (int[]){8, 9, 12, 13}));
}

static void markers(void) {
    MPI_Aint lower, upper;
    MPI_Datatype marked, two;
    MPI_Type_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){-4, 4, 8},
                    (MPI_Datatype[]){MPI_LB, MPI_INT, MPI_UB}, &marked);
    MPI_Type_lb(marked, &lower);
    MPI_Type_ub(marked, &upper);
    MPI_Type_contiguous(2, marked, &two);
    CHECK(lower == -4 && upper == 8 && picks(two, 6, 2, (int[]){1, 4}));
}

static void external32(void) {
    struct record {
        short small;
        double real;
        MPI_Aint address;
    } in = {0x0102, -2.0, -3}, out = {0};
    unsigned char packed[18];
    MPI_Aint position = 0, len;
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){0, 8, 16},
                           (MPI_Datatype[]){MPI_SHORT, MPI_DOUBLE, MPI_AINT}, &type);
    MPI_Type_commit(&type);
    MPI_Pack_external_size("external32", 1, type, &len);
    MPI_Pack_external("external32", &in, 1, type, packed, sizeof packed, &position);
    CHECK(len == 18 && !memcmp(packed, "\1\2\300\0\0\0\0\0\0\0\377\377\377\377\377\377\377\375", 18));
    position = 0;
    MPI_Unpack_external("external32", packed, sizeof packed, &position, &out, 1, type);
    CHECK(out.small == in.small && out.real == in.real && out.address == in.address);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(MPI_Pack_external("external32", &in, 1, type, packed, 18, &position) == MPI_ERR_TRUNCATE);
}

static void fortran_types(void) {
    double mine[2] = {rank % 2, rank}, best[2];
    int bytes;
    MPI_Datatype type, again;
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &type);
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &again);
    MPI_Type_size(type, &bytes);
    CHECK(type == again && bytes == 8);
    MPI_Allreduce(mine, best, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, WORLD);
    CHECK(best[0] == (size > 1) && best[1] == (size > 1));
}

static void test(void) {
    MPI_Datatype deep = MPI_INT;
    int depth = 0;
    for (int at = 0; at < 64; at++) numbers[at] = at;
    arrays();
    markers();
    fortran_types();
    external32();
    while (depth < 1000 && MPI_Type_dup(deep, &deep) == MPI_SUCCESS) depth++;
    CHECK(depth == 256);
}
