// Spends without end what its argument names.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ON(name) if (!strcmp(how, name))
#define FOREVER for (int i = 0;; i++)
#define WORLD MPI_COMM_WORLD

static char block[1 << 16];
static int ones[1 << 14], places[1 << 14];

static const char *numbered(int number) {
    static char name[16];
    snprintf(name, sizeof name, "%d", number);
    return name;
}

static int create(const char *name, int flags) { return open(name, O_CREAT | O_WRONLY | flags, 0666); }

__attribute__((noinline)) static int descend(volatile int *depth) { return ++*depth ? descend(depth) ^ *depth : 0; }

static void files(const char *how) {
    int fd = create("f", 0);
    ON("write") FOREVER write(fd, block, sizeof block);
    ON("append") {
        fd = create("f", O_APPEND);
        FOREVER pwrite(fd, block, sizeof block, 0);
    }
    ON("hole") pwrite(fd, block, 1, 1LL << 40);
    ON("truncate") ftruncate(fd, 1LL << 40);
    ON("allocate") posix_fallocate(fd, 0, 1LL << 30);
    ON("unlinked") FOREVER {
        write(create("gone", 0), block, sizeof block);
        unlink("gone");
    }
    ON("held") FOREVER {
        int writer = create("gone", 0);
        write(writer, block, sizeof block);
        close(writer);
        open("gone", O_RDONLY);
        unlink("gone");
    }
    ON("filled-hole") {
        ftruncate(fd, 1 << 30);
        unlink("f");
        FOREVER write(fd, block, sizeof block);
    }
    ON("files") FOREVER close(create(numbered(i), 0));
    ON("directories") FOREVER mkdir(numbered(i), 0777);
    ON("descriptors") FOREVER open("f", O_RDONLY);
    ON("lines") FOREVER puts("the same line, again and again and again and again and again");
    ON("one-line") FOREVER write(2, memset(block, 'x', sizeof block), sizeof block);
    close(fd);
    unlink("f");
}

static void objects(const char *how, int peer) {
    MPI_Request request;
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Win window;
    MPI_Info info;
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR;
    ON("sends") FOREVER MPI_Issend(block, 8, MPI_BYTE, peer, 0, WORLD, &request);
    ON("receives") FOREVER MPI_Irecv(block, 8, MPI_BYTE, peer, 0, WORLD, &request);
    ON("unmatched") FOREVER MPI_Send(block, 4096, MPI_BYTE, peer, 0, WORLD);
    ON("communicators") FOREVER MPI_Comm_dup(WORLD, &comm);
    ON("datatypes") FOREVER MPI_Type_contiguous(2, MPI_INT, &type);
    ON("windows") FOREVER MPI_Win_create(block, 8, 1, MPI_INFO_NULL, WORLD, &window);
    ON("open-mpi-files") FOREVER MPI_File_open(MPI_COMM_SELF, "m", mode, MPI_INFO_NULL, &file);
    ON("write-mpi-file") {
        MPI_File_open(WORLD, "m", mode, MPI_INFO_NULL, &file);
        // The file's home is rank 0's node, whose agent does the writing.
        if (peer == 0) FOREVER MPI_File_write(file, block, sizeof block, MPI_BYTE, MPI_STATUS_IGNORE);
        MPI_File_close(&file);
    }
    ON("large-datatypes") {
        for (int i = 0; i < 1 << 14; i++) ones[i] = 1, places[i] = i * i % 65521;
        FOREVER MPI_Type_indexed(1 << 14, ones, places, MPI_INT, &type);
    }
    ON("hints") FOREVER {
        MPI_Info_create(&info);
        MPI_Info_set(info, "key", memset(block, 'x', 1000));
    }
    // 2 GiB of message that lie in 64 KiB of memory.
    ON("work-space") {
        MPI_Type_vector(1 << 15, sizeof block, 0, MPI_BYTE, &type);
        MPI_Type_commit(&type);
        MPI_Sendrecv_replace(block, 1, type, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv) {
    const char *how = argv[1];
    int rank, size;
    ON("heap") FOREVER {
        char *volatile more = malloc(1 << 20);
        if (!more) abort();
    }
    ON("recursion") return descend(&(int){0});
    ON("frame") {
        volatile char frame[argc << 23];
        return frame[0] = 1;
    }
    ON("spin") FOREVER __asm__ volatile("");
    ON("sleep") sleep(1000000);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (size == 1) files(how);
    objects(how, (rank + 1) % size);
    MPI_Finalize();
}
