static int compared(MPI_Comm a, MPI_Comm b) {
    int result;
    MPI_Comm_compare(a, b, &result);
    return result;
}

static int size_of(MPI_Group group) {
    int members;
    MPI_Group_size(group, &members);
    return members;
}

static void a_duplicate_has_its_own_messages(void) {
    int one = 1, two = 2, got, inter;
    MPI_Comm copy;
    MPI_Request requests[2];
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_test_inter(copy, &inter);
    CHECK(compared(WORLD, WORLD) == MPI_IDENT && compared(WORLD, copy) == MPI_CONGRUENT && !inter);
    MPI_Isend(&one, 1, MPI_INT, next, 0, WORLD, &requests[0]);
    MPI_Isend(&two, 1, MPI_INT, next, 0, copy, &requests[1]);
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, MPI_STATUS_IGNORE);
    CHECK(got == 2);
    MPI_Recv(&got, 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&copy);
    CHECK(got == 1 && copy == MPI_COMM_NULL);
}

static void splits(void) {
    char name[MPI_MAX_PROCESSOR_NAME] = "", names[MAX_RANKS][MPI_MAX_PROCESSOR_NAME];
    int place, len, neighbours = 0;
    MPI_Comm part;
    MPI_Comm_split(WORLD, 0, -rank, &part);
    MPI_Comm_rank(part, &place);
    CHECK(place == size - 1 - rank && compared(part, WORLD) == (size > 1 ? MPI_SIMILAR : MPI_CONGRUENT));
    MPI_Comm_split(WORLD, rank == 0 ? MPI_UNDEFINED : rank, 0, &part);
    CHECK(rank == 0 ? part == MPI_COMM_NULL : compared(part, MPI_COMM_SELF) == MPI_CONGRUENT);

    MPI_Get_processor_name(name, &len);
    CHECK(len > 0 && len == (int)strlen(name));
    MPI_Allgather(name, sizeof name, MPI_CHAR, names, sizeof name, MPI_CHAR, WORLD);
    for (int r = 0; r < size; r++) neighbours += strcmp(names[r], name) == 0;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part);
    MPI_Comm_size(part, &place);
    CHECK(place == neighbours);
}

static void groups(void) {
    int range[1][3] = {{0, size - 1, 2}}, from[2] = {0, MPI_PROC_NULL}, to[2], last = size - 1, result, sum;
    MPI_Group everyone, evens, odds, made;
    MPI_Comm comm;
    MPI_Comm_group(WORLD, &everyone);
    MPI_Group_range_incl(everyone, 1, range, &evens);
    MPI_Group_range_excl(everyone, 1, range, &odds);
    MPI_Group_rank(evens, &result);
    CHECK(size_of(odds) == size / 2 && result == (rank % 2 ? MPI_UNDEFINED : rank / 2));
    MPI_Group_union(odds, evens, &made);
    MPI_Group_compare(made, everyone, &result);
    CHECK(result == (size > 1 ? MPI_SIMILAR : MPI_IDENT));
    MPI_Group_intersection(odds, evens, &made);
    CHECK(made == MPI_GROUP_EMPTY);
    MPI_Group_difference(everyone, odds, &made);
    MPI_Group_compare(made, evens, &result);
    CHECK(result == MPI_IDENT);
    MPI_Group_excl(everyone, 1, &last, &made);
    CHECK(size_of(made) == last);
    MPI_Group_incl(everyone, 1, &last, &made);
    MPI_Group_translate_ranks(made, 2, from, everyone, to);
    CHECK(to[0] == last && to[1] == MPI_PROC_NULL);

    MPI_Comm_create(WORLD, evens, &comm);
    CHECK((comm == MPI_COMM_NULL) == rank % 2);
    if (rank % 2) MPI_Comm_create_group(WORLD, odds, 4, &comm);
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK(sum == size_of(rank % 2 ? odds : evens));
    MPI_Group_free(&evens);
    CHECK(evens == MPI_GROUP_NULL);
}

static void environment(void) {
    int *upper_bound, flag, major, minor;
    double *memory, before = MPI_Wtime();
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &upper_bound, &flag);
    CHECK(flag && *upper_bound >= 32767);
    MPI_Alloc_mem(800, MPI_INFO_NULL, &memory);
    MPI_Sendrecv(&before, 1, MPI_DOUBLE, 0, *upper_bound, &memory[99], 1, MPI_DOUBLE, 0, *upper_bound, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    CHECK(memory[99] == before && MPI_Wtime() > before && MPI_Wtick() > 0);
    MPI_Free_mem(memory);
    MPI_Get_version(&major, &minor);
    CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
}

static void test(void) {
    a_duplicate_has_its_own_messages();
    splits();
    groups();
    environment();
}
