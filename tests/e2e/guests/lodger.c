// An array's task that says what it finds of earlier ones, and then does what its argument says.
#include <dirent.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wasi/api.h>

static volatile int runs;
static char *volatile block;

static double cpu_seconds(void) {
    __wasi_timestamp_t used;
    if (__wasi_clock_time_get(__WASI_CLOCKID_THREAD_CPUTIME_ID, 0, &used)) abort();
    return used / 1e9;
}

int main(int argc, char **argv) {
    int index = atoi(getenv("SLURM_ARRAY_TASK_ID")), files = 0, unsent;
    const char *deed = index < argc ? argv[index] : "rest";
    if (cpu_seconds() >= 0.3) return 6;
    MPI_Init(&argc, &argv);
    DIR *dir = opendir(".");
    for (struct dirent *entry; (entry = readdir(dir));)
        files += entry->d_name[0] != '.';
    // The line has no end, and the file stays open.
    printf("task %d, run %d, %d files", index, ++runs, files);
    fflush(stdout);
    if (strcmp(deed, "tidy") && !fopen("mine", "w")) return 9;

    if (!strcmp(deed, "rest")) usleep(100000);
    if (!strcmp(deed, "work")) {
        if (!(block = malloc(16 << 20))) return 8;
        memset(block, 1, 16 << 20);
        while (cpu_seconds() < 0.3) continue;
    }
    if (!strcmp(deed, "litter")) {
        MPI_Request request;
        MPI_Irecv(&unsent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        if (fopen("missing", "r")) return 9;
    }
    while (!strcmp(deed, "spin")) runs++;
    if (!strcmp(deed, "trap")) abort();
    MPI_Finalize();
    return strcmp(deed, "fail") ? 0 : 7;
}
