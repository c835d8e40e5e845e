static void nothing(void *in, void *in_out, int *len, MPI_Datatype *type) {}

static void trap(void *in, void *in_out, int *len, MPI_Datatype *type) { __builtin_trap(); }

static void errors_are_returned(void) {
    int two[2] = {1, 2}, got[2] = {0, 0}, len;
    char text[MPI_MAX_ERROR_STRING];
    void *wild = (void *)0xfffffff0;
    MPI_Comm inheritor;
    MPI_Datatype raw, far;
    MPI_Errhandler handler;
    MPI_Op op;
    MPI_Request requests[2], stale;
    MPI_Status statuses[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_dup(WORLD, &inheritor);
    MPI_Comm_get_errhandler(inheritor, &handler);
    CHECK(handler == MPI_ERRORS_RETURN);

    CHECK(MPI_Send(two, 1, MPI_INT, size, 0, inheritor) == MPI_ERR_RANK);
    CHECK(MPI_Send(two, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD) == MPI_ERR_TAG);
    CHECK(MPI_Send(two, -1, MPI_INT, 0, 0, WORLD) == MPI_ERR_COUNT);
    CHECK(MPI_Send(two, 1, MPI_DATATYPE_NULL, 0, 0, WORLD) == MPI_ERR_TYPE);
    CHECK(MPI_Send(two, 1, MPI_INT, 0, 0, MPI_COMM_NULL) == MPI_ERR_COMM);
    CHECK(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD) == MPI_ERR_BUFFER);
    CHECK(MPI_Send(wild, 1, MPI_INT, 0, 0, WORLD) == MPI_ERR_BUFFER);
    CHECK(MPI_Recv(two, 0x7fffffff, MPI_DOUBLE, 0, 0, WORLD, statuses) == MPI_ERR_BUFFER);
    CHECK(MPI_Comm_rank(WORLD, wild) == MPI_ERR_ARG && MPI_Comm_size(WORLD, NULL) == MPI_ERR_ARG);
    CHECK(MPI_Waitall(0x7fffffff, requests, statuses) == MPI_ERR_ARG);
    CHECK(MPI_Bcast(two, 1, MPI_INT, -1, WORLD) == MPI_ERR_ROOT);
    CHECK(MPI_Allreduce(two, got, 1, MPI_FLOAT, MPI_BAND, WORLD) == MPI_ERR_OP);

    MPI_Type_create_hvector(2, 1, -0x7fffffff, MPI_INT, &far);
    CHECK(MPI_Send(two, 1, raw = far, 0, 0, WORLD) == MPI_ERR_TYPE);
    MPI_Type_commit(&far);
    CHECK(MPI_Send(two, 1, far, 0, 0, WORLD) == MPI_ERR_BUFFER);
    MPI_Type_free(&far);
    CHECK(MPI_Type_size(raw, &len) == MPI_ERR_TYPE);
    MPI_Op_create(nothing, 1, &op);
    CHECK(MPI_Barrier((MPI_Comm)op) == MPI_ERR_COMM);

    MPI_Irecv(got, 1, MPI_INT, previous, 0, WORLD, &requests[0]);
    MPI_Isend(two, 2, MPI_INT, next, 0, WORLD, &requests[1]);
    stale = requests[0];
    CHECK(MPI_Waitall(2, requests, statuses) == MPI_ERR_IN_STATUS);
    CHECK(statuses[0].MPI_ERROR == MPI_ERR_TRUNCATE && statuses[1].MPI_ERROR == MPI_SUCCESS);
    CHECK(got[0] == 1 && got[1] == 0);
    CHECK(MPI_Wait(&stale, statuses) == MPI_ERR_REQUEST);
    MPI_Error_string(MPI_ERR_TRUNCATE, text, &len);
    CHECK(strstr(text, "MPI_ERR_TRUNCATE") == text && len == (int)strlen(text));
}

static void what_is_left_out_gives_an_error(void) {
    char port[MPI_MAX_PORT_NAME];
    int provided;
    void *base;
    MPI_Comm comm;
    MPI_Win win;
    CHECK(MPI_Open_port(MPI_INFO_NULL, port) == MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK(MPI_Comm_spawn("x", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &comm, NULL) == MPI_ERR_SPAWN);
    CHECK(MPI_Comm_get_parent(&comm) == MPI_SUCCESS && comm == MPI_COMM_NULL);
    CHECK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) == MPI_T_ERR_CANNOT_INIT);
    CHECK(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, WORLD, &base, &win) ==
          (size == 1 ? MPI_SUCCESS : MPI_ERR_RMA_SHARED));
}

/* With an argument, the last rank makes that mistake while the others wait for it. */
static void test(void) {
    int two[2] = {0, 0};
    MPI_Op op;
    MPI_Comm comm;
    if (!*argument) return errors_are_returned(), what_is_left_out_gives_an_error();
    if (rank == 0) MPI_Send(two, 2, MPI_INT, size - 1, 0, WORLD);
    if (rank < size - 1) MPI_Recv(two, 1, MPI_INT, size - 1, 0, WORLD, MPI_STATUS_IGNORE);
    if (!strcmp(argument, "truncate")) MPI_Recv(two, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    if (!strcmp(argument, "abort")) MPI_Abort(WORLD, 256);
    if (!strcmp(argument, "init")) MPI_Init(NULL, NULL);
    if (!strcmp(argument, "spawn"))
        MPI_Comm_spawn("x", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &comm, NULL);
    MPI_Op_create(trap, 1, &op);
    MPI_Reduce_local(two, two + 1, 1, MPI_INT, op);
}
