// Makes the bad call that its argument names. MPI's errors are fatal, and WASI's are printed.
#include <cblas.h>
#include <errno.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <wasi/api.h>

#define ON(name) if (!strcmp(how, name))
#define WILD ((void *)0xfffffff0)
#define WORLD MPI_COMM_WORLD

static int small[64];

static int wasi(const char *how) {
    __wasi_size_t done;
    __wasi_ciovec_t wraps = {(void *)small, 0xffffffff};
    ON("fd_write") return __wasi_fd_write(1, &wraps, 1, &done);
    ON("fd_read") return __wasi_fd_read(0, WILD, -1, &done);
    ON("fd_readdir") return __wasi_fd_readdir(3, (void *)small, -1, 0, &done);
    ON("fd_close") return __wasi_fd_close(INT_MAX);
    ON("path_filestat_get") return __wasi_path_filestat_get(3, 0, ".", WILD);
    ON("poll_oneoff") return __wasi_poll_oneoff(WILD, WILD, 100, &done);
    ON("random_get") return __wasi_random_get((void *)small, -1);
    ON("clock_time_get") return __wasi_clock_time_get(0, 0, WILD);
    ON("args_get") return __wasi_args_get(WILD, WILD);
    return 0;
}

static void messages(const char *how) {
    MPI_Request request = (MPI_Request)0x1400077;
    int many[] = {INT_MAX, INT_MAX}, far[] = {INT_MAX, INT_MIN}, position = INT_MAX;
    ON("send") MPI_Send(WILD, 100, MPI_INT, 0, 0, WORLD);
    ON("recv") MPI_Recv(small, INT_MAX, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    ON("negative") MPI_Send(small, -1, MPI_INT, 0, 0, WORLD);
    ON("peer") MPI_Send(small, 1, MPI_INT, INT_MAX, 0, WORLD);
    ON("wait") MPI_Wait(&request, MPI_STATUS_IGNORE);
    ON("waitall") MPI_Waitall(INT_MAX, &request, MPI_STATUSES_IGNORE);
    ON("attach") MPI_Buffer_attach(small, INT_MAX);
    ON("bcast") MPI_Bcast(small, INT_MAX, MPI_INT, 0, WORLD);
    ON("allreduce") MPI_Allreduce(small, WILD, 64, MPI_INT, MPI_SUM, WORLD);
    ON("alltoallv") MPI_Alltoallv(small, many, far, MPI_INT, small, many, far, MPI_INT, WORLD);
    ON("pack") MPI_Pack(small, 1, MPI_INT, small, INT_MAX, &position, WORLD);
}

static void objects(const char *how) {
    MPI_Datatype type = MPI_DOUBLE;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Info info;
    MPI_Win window;
    MPI_File file;
    ON("vector") for (;;) MPI_Type_vector(INT_MAX, INT_MAX, INT_MAX, type, &type);
    ON("nest") for (;;) MPI_Type_vector(1, 1, 1, type, &type);
    ON("struct") MPI_Type_create_struct(INT_MAX, small, WILD, WILD, &type);
    ON("group") {
        MPI_Comm_group(WORLD, &group);
        MPI_Group_range_incl(group, 1, (int[][3]){{0, INT_MAX, 1}}, &group);
    }
    ON("comm") MPI_Comm_dup((MPI_Comm)0x400123, &comm);
    ON("cart") MPI_Cart_create(WORLD, 2, (int[]){INT_MAX, INT_MAX}, small, 0, &comm);
    ON("info") {
        MPI_Info_create(&info);
        MPI_Info_set(info, WILD, WILD);
    }
    ON("window") MPI_Win_create(small, INT_MAX, 1, MPI_INFO_NULL, WORLD, &window);
    ON("put") {
        MPI_Win_create(small, sizeof small, 4, MPI_INFO_NULL, WORLD, &window);
        MPI_Win_fence(0, window);
        MPI_Put(small, 1, MPI_INT, 0, INT_MAX, 1, MPI_INT, window);
        MPI_Win_fence(0, window);
    }
    ON("file") {
        MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
        MPI_File_open(WORLD, "f", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
        MPI_File_write_at(file, 0, WILD, 100, MPI_INT, MPI_STATUS_IGNORE);
    }
    ON("callback") {
        MPI_Op op;
        MPI_Op_create((MPI_User_function *)0x7fffffff, 1, &op);
        MPI_Reduce_local(small, small + 1, 1, MPI_INT, op);
    }
}

int main(int argc, char **argv) {
    const char *how = argv[1];
    if ((errno = wasi(how))) return perror(how), 3;
    double *real = (double *)small;
    ON("daxpy") cblas_daxpy(INT_MAX, 1, real, INT_MAX, real, 1);
    ON("store") *(volatile int *)WILD = 1;
    MPI_Init(NULL, NULL);
    messages(how);
    objects(how);
    MPI_Finalize();
}
