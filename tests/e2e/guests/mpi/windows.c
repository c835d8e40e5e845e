#include <sched.h>

#define LONG 50000

static int *cells, local[LONG];

static void fences(MPI_Win win) {
    MPI_Datatype every_other;
    MPI_Type_vector(LONG / 2, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    for (int at = 0; at < LONG; at++) cells[at] = -1, local[at] = at + rank;
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    MPI_Put(local, LONG / 2, MPI_INT, next, 1, 1, every_other, win);
    MPI_Win_fence(0, win);
    for (int at = 0; at < LONG; at++) CHECK(cells[at] == (at % 2 ? at / 2 + previous : -1));
    MPI_Get(local, LONG, MPI_INT, next, 0, LONG, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK(local[LONG - 1] == LONG / 2 - 1 + rank && local[LONG - 2] == -1);
}

static void post_and_start(MPI_Win win) {
    MPI_Group world, before, after;
    MPI_Win_get_group(win, &world);
    MPI_Group_incl(world, 1, &previous, &before);
    MPI_Group_incl(world, 1, &next, &after);
    cells[0] = 1000;
    MPI_Win_post(before, 0, win);
    MPI_Win_start(after, 0, win);
    MPI_Accumulate(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    CHECK(cells[0] == 1000 + previous);
}

/* Rank 0 makes no MPI call while the others count in its memory, each in three ways. */
static void passive_target(MPI_Win win) {
    const int rounds = 20, one = 1;
    int seen, expected, wanted;
    MPI_Request request;
    cells[0] = cells[1] = cells[2] = cells[3] = 0;
    MPI_Barrier(WORLD);
    for (int round = 0; rank && round < rounds; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Rget(&seen, 1, MPI_INT, 0, 0, 1, MPI_INT, win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        seen++;
        MPI_Put(&seen, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        MPI_Win_unlock(0, win);

        MPI_Win_lock_all(0, win);
        MPI_Fetch_and_op(&one, &seen, MPI_INT, 0, 1, MPI_SUM, win);
        MPI_Win_flush(0, win);
        do {
            expected = seen, wanted = seen + 1;
            MPI_Compare_and_swap(&wanted, &expected, &seen, MPI_INT, 0, 2, win);
            MPI_Win_flush_local(0, win);
        } while (seen != expected);
        MPI_Accumulate(&one, 1, MPI_INT, 0, 3, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_unlock_all(win);
    }
    if (rank == 0) {
        while (((volatile int *)cells)[3] < rounds * (size - 1)) sched_yield();
        CHECK(cells[0] == cells[3] && cells[1] == cells[3] && cells[2] == cells[3]);
    }
    MPI_Barrier(WORLD);
}

static void mistakes(MPI_Win win) {
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK(MPI_Put(local, 1, MPI_INT, next, 0, 1, MPI_INT, win) == MPI_ERR_RMA_SYNC);
    CHECK(MPI_Win_unlock(next, win) == MPI_ERR_RMA_SYNC);
    CHECK(MPI_Win_attach(win, local, 4) == MPI_ERR_RMA_FLAVOR);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    CHECK(MPI_Put(local, 2, MPI_INT, next, LONG - 1, 2, MPI_INT, win) == MPI_ERR_RMA_RANGE);
    CHECK(MPI_Get(local, 1, MPI_INT, next, -1, 1, MPI_INT, win) == MPI_ERR_RMA_RANGE);
    CHECK(MPI_Get(local, 1, MPI_INT, next, 0, 2, MPI_INT, win) == MPI_ERR_TRUNCATE);
    CHECK(MPI_Accumulate(local, 1, MPI_FLOAT, next, 0, 1, MPI_FLOAT, MPI_BAND, win) == MPI_ERR_OP);
    MPI_Win_unlock(next, win);
}

/* On another node, an access outside what is attached fails only once it is completed. */
static void dynamic(void) {
    int pair[2] = {-1, -1}, got = 0, code;
    MPI_Aint mine, theirs;
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_attach(win, pair, sizeof(int));
    CHECK(MPI_Win_attach(win, pair, sizeof pair) == MPI_ERR_RMA_ATTACH);
    MPI_Get_address(pair, &mine);
    MPI_Sendrecv(&mine, 1, MPI_AINT, previous, 0, &theirs, 1, MPI_AINT, next, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    MPI_Get_accumulate(&rank, 1, MPI_INT, &got, 1, MPI_INT, next, theirs, 1, MPI_INT, MPI_REPLACE, win);
    code = MPI_Put(&rank, 1, MPI_INT, next, MPI_Aint_add(theirs, 4), 1, MPI_INT, win);
    CHECK((code | MPI_Win_flush(next, win)) == MPI_ERR_RMA_RANGE);
    code = MPI_Get(local, 1, MPI_INT, next, MPI_Aint_add(theirs, 4), 1, MPI_INT, win);
    CHECK((code | MPI_Win_unlock_all(win)) == MPI_ERR_RMA_RANGE);
    CHECK(MPI_Win_free(&win) == MPI_SUCCESS && got == -1 && pair[0] == previous && pair[1] == -1);
}

/* One access may cover several attachments, whether they touch or its datatype skips the gap. */
static void several_attachments(void) {
    int row[4] = {0}, three[3] = {1, 2, 3};
    MPI_Aint mine, theirs;
    MPI_Datatype gapped;
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    for (int at = 0; at < 4; at++)
        if (at != 2) MPI_Win_attach(win, &row[at], sizeof(int));
    MPI_Type_create_indexed_block(3, 1, (int[]){0, 1, 3}, MPI_INT, &gapped);
    MPI_Type_commit(&gapped);
    MPI_Get_address(row, &mine);
    MPI_Sendrecv(&mine, 1, MPI_AINT, previous, 0, &theirs, 1, MPI_AINT, next, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Win_fence(0, win);
    MPI_Put(three, 3, MPI_INT, next, theirs, 1, gapped, win);
    MPI_Win_fence(0, win);
    CHECK(!memcmp(row, (int[]){1, 2, 0, 3}, sizeof row));
    MPI_Win_free(&win);
}

static void test(void) {
    int flag;
    MPI_Aint *bytes;
    MPI_Win win;
    MPI_Win_allocate(sizeof local, sizeof(int), MPI_INFO_NULL, WORLD, &cells, &win);
    MPI_Win_get_attr(win, MPI_WIN_SIZE, &bytes, &flag);
    CHECK(flag && *bytes == sizeof local);
    fences(win);
    post_and_start(win);
    passive_target(win);
    mistakes(win);
    CHECK(MPI_Win_free(&win) == MPI_SUCCESS && win == MPI_WIN_NULL);
    dynamic();
    several_attachments();
}
