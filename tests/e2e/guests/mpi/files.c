#include <sys/stat.h>
#include <unistd.h>

#define EACH 1000
#define NEW (MPI_MODE_CREATE | MPI_MODE_RDWR)

static int values[EACH * MAX_RANKS];

static MPI_File opened(MPI_Comm comm, const char *name, int mode) {
    MPI_File file;
    CHECK(MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

/* Each rank writes every size-th number of one file, and then reads all of them. */
static void woven(void) {
    int count;
    MPI_Datatype strand;
    MPI_File file = opened(WORLD, "woven", NEW);
    MPI_Offset offset;
    MPI_Request request;
    MPI_Status status;
    MPI_Type_create_resized(MPI_INT, 0, 4 * size, &strand);
    MPI_Type_commit(&strand);
    MPI_File_set_view(file, 4 * rank, MPI_INT, strand, "native", MPI_INFO_NULL);
    for (int at = 0; at < EACH; at++) values[at] = at * size + rank;
    MPI_File_write_all(file, values, EACH / 2, MPI_INT, &status);
    MPI_File_iwrite(file, values + EACH / 2, EACH / 2, MPI_INT, &request);
    MPI_Wait(&request, &status);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_seek(file, -1, MPI_SEEK_END);
    MPI_File_get_position(file, &offset);
    CHECK(offset == EACH - 1);
    MPI_File_get_byte_offset(file, offset, &offset);
    CHECK(offset == 4 * ((EACH - 1) * size + rank));
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    MPI_Type_create_indexed_block(2, 1, (int[]){1, 0}, MPI_INT, &strand);
    MPI_Type_commit(&strand);
    CHECK(MPI_File_set_view(file, 0, MPI_INT, strand, "native", MPI_INFO_NULL) == MPI_ERR_IO);
    MPI_File_close(&file);

    file = opened(MPI_COMM_SELF, "ufs:./woven", MPI_MODE_RDONLY);
    MPI_File_read_at(file, 0, values, EACH * MAX_RANKS, MPI_INT, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(count == EACH * size);
    for (int at = 0; at < count; at++) CHECK(values[at] == at);
    MPI_File_close(&file);
}

static void shared_pointer(void) {
    int seen = 0;
    MPI_File file = opened(WORLD, "log", NEW | MPI_MODE_DELETE_ON_CLOSE);
    MPI_Offset offset;
    MPI_File_set_view(file, 8, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
    MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_seek_shared(file, -size, MPI_SEEK_CUR);
    MPI_File_get_position_shared(file, &offset);
    MPI_File_read_at_all_begin(file, 0, values, 2 * size, MPI_INT);
    MPI_File_read_at_all_end(file, values, MPI_STATUS_IGNORE);
    for (int at = 0; at < size; at++) seen += values[at] == at && values[size + at] == rank;
    CHECK(offset == size && seen == 1);
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    MPI_File_read_at(file, 8 + 4 * rank, values, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(values[0] == rank << 24);
    MPI_File_set_size(file, 3);
    MPI_File_preallocate(file, 2);
    MPI_File_get_size(file, &offset);
    CHECK(offset == 3);
    MPI_File_close(&file);
    CHECK(MPI_File_open(WORLD, "log", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) == MPI_ERR_NO_SUCH_FILE);
}

/* The accesses are longer than the pieces that others go in. */
static void atomic(void) {
    const int len = 3 << 19;
    char *bytes = memset(malloc(len), rank, len);
    MPI_File file = opened(WORLD, "contested", NEW | MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_set_atomicity(file, 1);
    MPI_File_write_at(file, 0, bytes, len, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, bytes, len, MPI_BYTE, MPI_STATUS_IGNORE);
    CHECK(!memcmp(bytes, bytes + 1, len - 1));
    MPI_File_set_atomicity(file, 0);
    memset(bytes, rank + 1, len);
    MPI_File_write_at(file, (MPI_Offset)len * rank, bytes, len, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_File_read_at(file, (MPI_Offset)len * next, bytes, len, MPI_BYTE, MPI_STATUS_IGNORE);
    CHECK(bytes[0] == next + 1 && !memcmp(bytes, bytes + 1, len - 1));
    MPI_File_close(&file);
}

/* The last rank alone has the file, if the nodes share nothing. */
static void written_by_libc(void) {
    char text[6] = "";
    MPI_File file;
    mkdir("inner", 0777);
    CHECK(!chdir("inner"));
    if (rank == size - 1) {
        FILE *plain = fopen("note", "w");
        CHECK(fputs("hello", plain) >= 0 && !fclose(plain));
    }
    file = opened(WORLD, "note", MPI_MODE_RDONLY);
    MPI_File_read_all(file, text, 5, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK(!strcmp(text, "hello"));
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    CHECK(MPI_File_write(file, text, 1, MPI_CHAR, MPI_STATUS_IGNORE) == MPI_ERR_READ_ONLY);
    CHECK(MPI_File_read_at(file, -1, text, 1, MPI_CHAR, MPI_STATUS_IGNORE) == MPI_ERR_ARG);
    CHECK(MPI_File_read_at(file, INT64_MAX, text, 2, MPI_CHAR, MPI_STATUS_IGNORE) == MPI_ERR_IO);
    MPI_File_close(&file);
    CHECK(MPI_File_open(WORLD, "note", NEW | MPI_MODE_EXCL, MPI_INFO_NULL, &file) == MPI_ERR_FILE_EXISTS);
    CHECK(rank || MPI_File_delete("../inner/note", MPI_INFO_NULL) == MPI_SUCCESS);
    MPI_Barrier(WORLD);
    CHECK(access("note", F_OK) != 0);
}

/* Stores each int as a short. */
static int narrow(void *memory, MPI_Datatype type, int count, void *stored, MPI_Offset at, void *state) {
    while (count--) ((short *)stored)[count] = ((int *)memory)[at + count];
    return MPI_SUCCESS;
}
static int widen(void *memory, MPI_Datatype type, int count, void *stored, MPI_Offset at, void *state) {
    while (count--) ((int *)memory)[at + count] = ((short *)stored)[count];
    return MPI_SUCCESS;
}
static int two_bytes(MPI_Datatype type, MPI_Aint *extent, void *state) { return *extent = 2, MPI_SUCCESS; }

static void own_representation(void) {
    int pair[2] = {rank, -rank};
    MPI_File file = opened(WORLD, "../narrow", NEW | MPI_MODE_DELETE_ON_CLOSE);
    MPI_Offset bytes;
    MPI_Register_datarep("narrow", widen, narrow, two_bytes, NULL);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "narrow", MPI_INFO_NULL);
    MPI_File_write_at(file, 2 * rank, pair, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_File_read_at(file, 2 * next, pair, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_get_size(file, &bytes);
    CHECK(bytes == 4 * size && pair[0] == next && pair[1] == -next);
    MPI_File_close(&file);
}

static void test(void) {
    woven();
    shared_pointer();
    atomic();
    written_by_libc();
    own_representation();
}
