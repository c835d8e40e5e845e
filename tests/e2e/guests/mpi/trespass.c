/* `data` is granted for reading only, and `link` leads to `../secret`. */
static int opening(const char *name, int mode) {
    MPI_File file;
    int code = MPI_File_open(WORLD, name, mode, MPI_INFO_NULL, &file);
    return code ? code : MPI_File_close(&file);
}

static void test(void) {
    CHECK(opening("data/kept", MPI_MODE_RDONLY) == MPI_SUCCESS);
    CHECK(opening("data/kept", MPI_MODE_RDWR) == MPI_ERR_READ_ONLY);
    CHECK(opening("data/new", MPI_MODE_WRONLY | MPI_MODE_CREATE) == MPI_ERR_READ_ONLY);
    CHECK(opening("data/kept", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE) == MPI_ERR_READ_ONLY);
    CHECK(MPI_File_delete("data/kept", MPI_INFO_NULL) == MPI_ERR_READ_ONLY);
    CHECK(opening("data", MPI_MODE_RDONLY) == MPI_ERR_BAD_FILE);
    CHECK(opening("link", MPI_MODE_RDONLY) == MPI_ERR_ACCESS);
    CHECK(opening("../secret", MPI_MODE_RDONLY) == MPI_ERR_NO_SUCH_FILE);
    CHECK(MPI_File_delete("../secret", MPI_INFO_NULL) == MPI_ERR_NO_SUCH_FILE);
}
