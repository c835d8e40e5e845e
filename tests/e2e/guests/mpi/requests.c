#define LONG 100000

static int out[LONG], in[LONG];

/* Every rank sends before it receives, which only a buffered send of this length survives. */
static void buffered(void) {
    int room = sizeof out + MPI_BSEND_OVERHEAD, detached_size;
    void *buffer = malloc(room), *detached;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK(MPI_Bsend(out, 1, MPI_INT, 0, 0, MPI_COMM_SELF) == MPI_ERR_BUFFER);
    MPI_Buffer_attach(buffer, room);
    out[LONG - 1] = rank;
    MPI_Bsend(out, LONG, MPI_INT, next, 1, WORLD);
    out[LONG - 1] = -1;
    MPI_Recv(in, LONG, MPI_INT, previous, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&detached, &detached_size);
    CHECK(in[LONG - 1] == previous && detached == buffer && detached_size == room);
}

static void persistent(void) {
    int index;
    MPI_Request requests[2];
    MPI_Status status;
    MPI_Recv_init(in, 1, MPI_INT, previous, 2, WORLD, &requests[0]);
    MPI_Ssend_init(out, 1, MPI_INT, next, 2, WORLD, &requests[1]);
    for (int round = 0; round < 3; round++) {
        out[0] = 10 * rank + round;
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(in[0] == 10 * previous + round && requests[0] != MPI_REQUEST_NULL);
    }
    MPI_Waitany(2, requests, &index, &status);
    CHECK(index == MPI_UNDEFINED && status.MPI_SOURCE == MPI_ANY_SOURCE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static int is_cancelled(MPI_Request *request) {
    int flag;
    MPI_Status status;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &flag);
    return flag;
}

static void cancelled(void) {
    int flag;
    MPI_Request request;
    MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 33, WORLD, &request);
    CHECK(is_cancelled(&request));
    MPI_Issend(out, 1, MPI_INT, next, 3, WORLD, &request);
    CHECK(is_cancelled(&request));
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, 3, WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Irecv(in, 1, MPI_INT, previous, 4, WORLD, &request);
    MPI_Send(&rank, 1, MPI_INT, next, 4, WORLD);
    while (MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE), !flag) {}
    CHECK(!is_cancelled(&request) && in[0] == previous);
}

static void claimed(void) {
    int count, second = 7;
    MPI_Message message;
    MPI_Request sends[2];
    MPI_Status status;
    out[LONG - 1] = rank;
    MPI_Isend(out, LONG, MPI_INT, next, 5, WORLD, &sends[0]);
    MPI_Isend(&second, 1, MPI_INT, next, 5, WORLD, &sends[1]);
    MPI_Mprobe(previous, 5, WORLD, &message, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    MPI_Recv(in, 1, MPI_INT, previous, 5, WORLD, MPI_STATUS_IGNORE);
    CHECK(count == LONG && in[0] == 7);
    MPI_Mrecv(in, LONG, MPI_INT, &message, &status);
    CHECK(in[LONG - 1] == previous && message == MPI_MESSAGE_NULL);
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 5, WORLD, &message, &status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Recv(NULL, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 5, WORLD, &status);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL);
}

static int on_query(void *calls, MPI_Status *status) {
    strcat(calls, "q");
    status->MPI_TAG = 9;
    return MPI_Status_set_elements(status, MPI_DOUBLE, 3);
}
static int on_free(void *calls) { return strcat(calls, "f"), MPI_SUCCESS; }
static int on_cancel(void *calls, int done) { return strcat(calls, done ? "C" : "c"), MPI_SUCCESS; }

static void generalized(void) {
    char calls[8] = "";
    int flag, count;
    MPI_Request request, copy;
    MPI_Status status;
    MPI_Grequest_start(on_query, on_free, on_cancel, calls, &request);
    MPI_Test(&request, &flag, &status);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    CHECK(!flag && count == 3 && status.MPI_TAG == 9 && !strcmp(calls, "cqf"));
    MPI_Grequest_start(on_query, on_free, on_cancel, calls, &request);
    copy = request;
    MPI_Request_free(&request);
    CHECK(!strcmp(calls, "cqf"));
    MPI_Grequest_complete(copy);
    CHECK(!strcmp(calls, "cqff"));
}

/* They are all under way at once, and are waited for together. */
static void nonblocking_collectives(void) {
    int all[MAX_RANKS], dealt[MAX_RANKS], mine[MAX_RANKS], sum = 0, before = 0, share = 0;
    MPI_Comm copy;
    MPI_Request requests[6];
    for (int peer = 0; peer < size; peer++) mine[peer] = 100 * rank + peer;
    MPI_Iallgather(&rank, 1, MPI_INT, all, 1, MPI_INT, WORLD, &requests[0]);
    MPI_Comm_idup(WORLD, &copy, &requests[1]);
    MPI_Ireduce(&rank, &sum, 1, MPI_INT, MPI_SUM, size - 1, WORLD, &requests[2]);
    MPI_Ialltoall(mine, 1, MPI_INT, dealt, 1, MPI_INT, WORLD, &requests[3]);
    MPI_Iscan(&rank, &before, 1, MPI_INT, MPI_SUM, WORLD, &requests[4]);
    MPI_Ireduce_scatter_block(mine, &share, 1, MPI_INT, MPI_MAX, WORLD, &requests[5]);
    MPI_Waitall(6, requests, MPI_STATUSES_IGNORE);
    CHECK(all[next] == next && dealt[next] == 100 * next + rank);
    CHECK(before == rank * (rank + 1) / 2 && share == 100 * (size - 1) + rank);
    MPI_Bcast(&sum, 1, MPI_INT, size - 1, copy);
    CHECK(sum == size * (size - 1) / 2);
}

static void add_whole_items(void *in, void *in_out, int *len, MPI_Datatype *type) {
    int bytes;
    MPI_Type_size(*type, &bytes);
    for (int at = 0; at < *len * bytes / 4; at++) ((int *)in_out)[at] += ((int *)in)[at];
}

static void type_freed_under_a_reduction(void) {
    int pair[2] = {1, 2};
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request request;
    MPI_Op_create(add_whole_items, 1, &op);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Iallreduce(MPI_IN_PLACE, pair, 1, type, op, WORLD, &request);
    MPI_Type_free(&type);
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(pair[1] == 2 * size);
}

static void test(void) {
    type_freed_under_a_reduction();
    buffered();
    persistent();
    cancelled();
    claimed();
    generalized();
    nonblocking_collectives();
}
