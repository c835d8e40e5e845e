// Tries the way out that its first argument names, towards the path in its second.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wasi/api.h>

static int attempt(const char *how, const char *path) {
#define ON(name) if (!strcmp(how, name))
    ON("read") return open(path, O_RDONLY);
    ON("write") return open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    ON("list") return opendir(path) ? 0 : -1;
    ON("stat") return stat(path, &(struct stat){0});
    ON("touch") return utimensat(AT_FDCWD, path, NULL, 0);
    ON("mkdir") return mkdir(path, 0777);
    ON("unlink") return unlink(path);
    ON("steal") return rename(path, "stolen");
    ON("link") return link(path, "hard");
    ON("symlink") return symlink(path, "soft");
    // The C library would make the path relative first.
    ON("raw") {
        __wasi_fd_t opened;
        errno = __wasi_path_open(3, 1, path, 0, __WASI_RIGHTS_FD_READ, 0, 0, &opened);
        return -errno;
    }
    ON("socket") {
        errno = __wasi_sock_shutdown(1, __WASI_SDFLAGS_WR);
        return -errno;
    }
    MPI_File file;
    MPI_Init(NULL, NULL);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    ON("mpi-open") MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    ON("mpi-delete") MPI_File_delete(path, MPI_INFO_NULL);
    return MPI_Finalize();
}

int main(int argc, char **argv) {
    // With a prefix, `run` does not take it for a file to stage.
    if (attempt(argv[1], argv[2] + strlen("to:")) >= 0) return 0;
    perror(argv[1]);
    return 3;
}
