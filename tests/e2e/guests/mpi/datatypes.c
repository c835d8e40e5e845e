enum { SIDE = 300 };
static double matrix[SIDE][SIDE], transposed[SIDE][SIDE];

static MPI_Datatype committed(MPI_Datatype type) {
    MPI_Type_commit(&type);
    return type;
}

static MPI_Status pass_on(void *out, int out_count, MPI_Datatype out_type, void *in, int in_count, MPI_Datatype in_type) {
    MPI_Status status;
    MPI_Sendrecv(out, out_count, out_type, next, 0, in, in_count, in_type, previous, 0, WORLD, &status);
    return status;
}

static void columns_become_rows(void) {
    MPI_Datatype column, narrow, row;
    MPI_Aint lower, extent;
    for (int i = 0; i < SIDE * SIDE; i++) matrix[i / SIDE][i % SIDE] = rank + i;
    MPI_Type_vector(SIDE, 1, SIDE, MPI_DOUBLE, &column);
    MPI_Type_create_resized(column, 0, sizeof(double), &narrow);
    MPI_Type_free(&column);
    MPI_Type_contiguous(SIDE, MPI_DOUBLE, &row);
    MPI_Type_get_extent(narrow, &lower, &extent);
    CHECK(column == MPI_DATATYPE_NULL && lower == 0 && extent == 8);
    MPI_Type_get_true_extent(narrow, &lower, &extent);
    CHECK(extent == 8 * (SIDE * (SIDE - 1) + 1));
    pass_on(matrix, SIDE, committed(narrow), transposed, SIDE, committed(row));
    for (int i = 0; i < SIDE * SIDE; i++) CHECK(transposed[i % SIDE][i / SIDE] == previous + i);
}

static void structs_keep_their_padding(void) {
    typedef struct { double x[2]; char skipped; int id; char kind; } Particle;
    Particle out[3], in[4];
    int lens[3] = {2, 1, 1}, bytes, count;
    MPI_Aint offsets[3] = {offsetof(Particle, x), offsetof(Particle, id), offsetof(Particle, kind)}, lower, extent;
    MPI_Datatype fields[3] = {MPI_DOUBLE, MPI_INT, MPI_CHAR}, type, copy;
    MPI_Status status;
    MPI_Type_create_struct(3, lens, offsets, fields, &type);
    MPI_Type_dup(type = committed(type), &copy);
    MPI_Type_size(copy, &bytes);
    MPI_Type_get_extent(copy, &lower, &extent);
    CHECK(bytes == 21 && extent == sizeof(Particle));
    for (int i = 0; i < 3; i++) out[i] = (Particle){{i, rank}, 'o', 10 * i, 'k'}, in[i].skipped = 'i';
    status = pass_on(out, 3, type, in, 4, copy);
    for (int i = 0; i < 3; i++) CHECK(in[i].x[1] == previous && in[i].id == 10 * i && in[i].kind == 'k' && in[i].skipped == 'i');
    MPI_Get_count(&status, type, &count);
    CHECK(count == 3);
    status = pass_on(out[0].x, 1, MPI_DOUBLE, in, 1, type);
    MPI_Get_count(&status, type, &count);
    CHECK(count == MPI_UNDEFINED);
    MPI_Get_elements(&status, type, &count);
    CHECK(count == 1);
}

static void expect_picks(void *origin, MPI_Datatype type, int a, int b, int c, int d) {
    int picked[4];
    pass_on(origin, 1, committed(type), picked, 4, MPI_INT);
    CHECK(picked[0] == a && picked[1] == b && picked[2] == c && picked[3] == d);
}

static void picking(void) {
    static int digits[10] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    int lens[2] = {3, 1}, places[2] = {6, 2};
    MPI_Aint addresses[2];
    MPI_Datatype type;
    MPI_Type_indexed(2, lens, places, MPI_INT, &type);
    expect_picks(digits, type, 6, 7, 8, 2);
    MPI_Type_create_indexed_block(2, 2, places, MPI_INT, &type);
    expect_picks(digits, type, 6, 7, 2, 3);
    MPI_Type_create_hvector(4, 1, -8, MPI_INT, &type);
    expect_picks(&digits[9], type, 9, 7, 5, 3);
    MPI_Get_address(&digits[4], &addresses[0]);
    MPI_Get_address(&digits[1], &addresses[1]);
    MPI_Type_create_hindexed(2, lens, addresses, MPI_INT, &type);
    expect_picks(MPI_BOTTOM, type, 4, 5, 6, 1);
}

static void test(void) {
    columns_become_rows();
    structs_keep_their_padding();
    picking();
}
