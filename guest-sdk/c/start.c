/* What every C guest does before main, and the exports through which the host calls it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Runs after libc has found its directories, and before the program's own constructors. */
__attribute__((constructor(101))) static void start(void) {
    /* As under mpirun: a rank that is killed has still delivered every line it printed. */
    setvbuf(stdout, NULL, _IOLBF, 0);

    /* WASI has no working directory. If the job was granted none, opening a file says so. */
    const char *directory = getenv("PWD");
    if (directory)
        (void)chdir(directory);
}

__attribute__((export_name("gangway_alloc"))) void *gangway_alloc(size_t size) {
    /* The host reads null as failure, which malloc(0) may return on success. */
    return malloc(size ? size : 1);
}

__attribute__((export_name("gangway_free"))) void gangway_free(void *block) {
    free(block);
}

__attribute__((export_name("gangway_call_user_op"))) void
gangway_call_user_op(MPI_User_function *function, void *in, void *inout, int *length,
                     MPI_Datatype *datatype) {
    function(in, inout, length, datatype);
}
