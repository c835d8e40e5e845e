#include <sys/stat.h>
#include <unistd.h>

/* Each node starts with its own copies of `edited` and `replaced`, which hold "old text". */
static int opens(MPI_Comm comm, const char *name, int mode, const char *written, char *read) {
    MPI_File file;
    if (MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file)) return 0;
    if (written) MPI_File_write_at(file, 0, written, strlen(written), MPI_CHAR, MPI_STATUS_IGNORE);
    if (read) MPI_File_read_at(file, 0, memset(read, 0, 16), 15, MPI_CHAR, MPI_STATUS_IGNORE);
    return !MPI_File_close(&file);
}

static void test(void) {
    const int new = MPI_MODE_CREATE | MPI_MODE_RDWR;
    char text[16], name[16];
    CHECK(opens(MPI_COMM_SELF, "edited", MPI_MODE_RDONLY, NULL, text) && !strcmp(text, "old text"));
    CHECK(!rank || !opens(MPI_COMM_SELF, "sought", MPI_MODE_RDWR, NULL, NULL));
    MPI_Barrier(WORLD);
    if (rank == 0) {
        FILE *plain = fopen("edited", "w");
        CHECK(fputs("new", plain) >= 0 && !fclose(plain) && !unlink("replaced") && !mkdir("out", 0777));
    }
    MPI_Barrier(WORLD);
    CHECK(opens(MPI_COMM_SELF, "edited", MPI_MODE_RDONLY, NULL, text) && !strcmp(text, "new"));
    CHECK(opens(WORLD, "replaced", new, "new", text) && !strcmp(text, "new"));
    CHECK(opens(WORLD, "sought", new, "found", NULL) && (rank || !access("sought", F_OK)));
    sprintf(name, "out/%d", rank);
    CHECK(opens(MPI_COMM_SELF, name, new, name, NULL));
}
