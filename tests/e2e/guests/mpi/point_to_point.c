static int count_of(MPI_Status *status, MPI_Datatype type) {
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

static void round_the_ring(int len) {
    int *out = malloc(len * sizeof *out + 1), *in = malloc((len + 9) * sizeof *in);
    MPI_Request request;
    MPI_Status status;
    for (int i = 0; i < len; i++) out[i] = rank + i;
    MPI_Issend(out, len, MPI_INT, next, 5, WORLD, &request);
    MPI_Probe(previous, MPI_ANY_TAG, WORLD, &status);
    CHECK(status.MPI_TAG == 5 && count_of(&status, MPI_INT) == len);
    MPI_Recv(in, len + 9, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, &status);
    CHECK(status.MPI_SOURCE == previous && count_of(&status, MPI_INT) == len);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(request == MPI_REQUEST_NULL);
    for (int i = 0; i < len; i++) CHECK(in[i] == previous + i);
    MPI_Sendrecv_replace(in, len, MPI_INT, previous, 6, next, 6, WORLD, &status);
    CHECK(status.MPI_SOURCE == next && memcmp(in, out, len * sizeof *in) == 0);
    free(out);
    free(in);
}

static void synchronous_sends_wait_for_their_receive(void) {
    int value = rank, got, done;
    MPI_Request request;
    MPI_Issend(&value, 1, MPI_INT, next, 0, WORLD, &request);
    MPI_Barrier(WORLD);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done && request != MPI_REQUEST_NULL);
    MPI_Barrier(WORLD);
    do MPI_Iprobe(previous, 0, WORLD, &done, MPI_STATUS_IGNORE); while (!done);
    MPI_Recv(&got, 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    do MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE); while (!done);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(done && got == previous && request == MPI_REQUEST_NULL);
}

static void send_tag(int tag) { MPI_Send(&tag, 1, MPI_INT, next, tag, WORLD); }

static void any_some_and_all(void) {
    int got[5] = {0}, index, flag, count, indices[5];
    MPI_Request requests[5] = {MPI_REQUEST_NULL};
    MPI_Status statuses[5];
    for (int tag = 1; tag < 5; tag++) MPI_Irecv(&got[tag], 1, MPI_INT, previous, tag, WORLD, &requests[tag]);
    MPI_Testany(5, requests, &index, &flag, statuses);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Testsome(5, requests, &count, indices, statuses);
    CHECK(count == 0);
    MPI_Barrier(WORLD);
    send_tag(3);
    MPI_Waitany(5, requests, &index, statuses);
    CHECK(index == 3 && got[3] == 3 && statuses[0].MPI_TAG == 3 && requests[3] == MPI_REQUEST_NULL);
    MPI_Barrier(WORLD);
    send_tag(2);
    MPI_Waitsome(5, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 2 && statuses[0].MPI_TAG == 2);
    MPI_Barrier(WORLD);
    send_tag(4);
    do MPI_Request_get_status(requests[4], &flag, MPI_STATUS_IGNORE); while (!flag);
    MPI_Testall(5, requests, &flag, statuses);
    CHECK(!flag && requests[4] != MPI_REQUEST_NULL);
    MPI_Barrier(WORLD);
    send_tag(1);
    MPI_Waitall(5, requests, statuses);
    CHECK(got[1] == 1 && got[4] == 4 && statuses[4].MPI_TAG == 4 && statuses[1].MPI_SOURCE == previous);
    CHECK(statuses[0].MPI_SOURCE == MPI_ANY_SOURCE && statuses[0].MPI_TAG == MPI_ANY_TAG);
    MPI_Waitany(5, requests, &index, statuses);
    MPI_Waitsome(5, requests, &count, indices, statuses);
    CHECK(index == MPI_UNDEFINED && count == MPI_UNDEFINED);
}

static void nobody(void) {
    int value = 7;
    MPI_Status status;
    MPI_Sendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, &value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    CHECK(value == 7 && status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
    CHECK(count_of(&status, MPI_INT) == 0);
}

static void a_freed_send_still_arrives(void) {
    static char out[200000], in[200000];
    MPI_Request request;
    MPI_Status status;
    out[199998] = 42;
    MPI_Isend(out, 199999, MPI_CHAR, next, 8, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Recv(in, sizeof in, MPI_CHAR, previous, 8, WORLD, &status);
    CHECK(in[199998] == 42 && count_of(&status, MPI_INT) == MPI_UNDEFINED);
}

static void test(void) {
    for (int len = 0; len < 1000000; len = 7 * len + 1) round_the_ring(len);
    synchronous_sends_wait_for_their_receive();
    any_some_and_all();
    nobody();
    a_freed_send_still_arrives();
}
