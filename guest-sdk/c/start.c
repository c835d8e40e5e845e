/* What every C guest does before main, and the exports through which the host calls it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "callback.h"

/* Gives the error code that the subroutine leaves in its last argument. */
#define CALL_FORTRAN(function, ...)                \
    ({                                             \
        int error = MPI_SUCCESS;                   \
        as_fortran(function)(__VA_ARGS__, &error); \
        error;                                     \
    })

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
    if (as_fortran(function))
        as_fortran(function)(in, inout, length, datatype);
    else
        function(in, inout, length, datatype);
}

/* Communicators, datatypes and windows are all 32-bit handles, so one of each kind serves them all. */
__attribute__((export_name("gangway_call_copy_attr"))) int
gangway_call_copy_attr(MPI_Copy_function *function, MPI_Comm object, int key, void *state,
                       void *value, void *copy, int *keep) {
    if (as_fortran(function))
        return CALL_FORTRAN(function, &object, &key, &state, &value, copy, keep);
    return function(object, key, state, value, copy, keep);
}

__attribute__((export_name("gangway_call_delete_attr"))) int
gangway_call_delete_attr(MPI_Delete_function *function, MPI_Comm object, int key, void *value,
                         void *state) {
    if (as_fortran(function))
        return CALL_FORTRAN(function, &object, &key, &value, &state);
    return function(object, key, value, state);
}

__attribute__((export_name("gangway_call_errhandler"))) void
gangway_call_errhandler(MPI_Comm_errhandler_function *function, MPI_Comm *object, int *code) {
    if (as_fortran(function))
        as_fortran(function)(object, code);
    else
        function(object, code);
}

__attribute__((export_name("gangway_call_request_query"))) int
gangway_call_request_query(MPI_Grequest_query_function *function, void *state, MPI_Status *status) {
    if (as_fortran(function))
        return CALL_FORTRAN(function, state, status);
    return function(state, status);
}

__attribute__((export_name("gangway_call_request_free"))) int
gangway_call_request_free(MPI_Grequest_free_function *function, void *state) {
    if (as_fortran(function))
        return CALL_FORTRAN(function, state);
    return function(state);
}

__attribute__((export_name("gangway_call_request_cancel"))) int
gangway_call_request_cancel(MPI_Grequest_cancel_function *function, void *state, int complete) {
    if (as_fortran(function))
        return CALL_FORTRAN(function, state, &complete);
    return function(state, complete);
}

__attribute__((export_name("gangway_call_datarep_extent"))) int
gangway_call_datarep_extent(MPI_Datarep_extent_function *function, MPI_Datatype datatype,
                            MPI_Aint *extent, void *state) {
    if (as_fortran(function))
        return CALL_FORTRAN(function, &datatype, extent, &state);
    return function(datatype, extent, state);
}

__attribute__((export_name("gangway_call_datarep_conversion"))) int
gangway_call_datarep_conversion(MPI_Datarep_conversion_function *function, void *memory,
                                MPI_Datatype datatype, int count, void *stored, void *state) {
    if (as_fortran(function))
        return CALL_FORTRAN(function, memory, &datatype, &count, stored, &(MPI_Offset){0}, &state);
    return function(memory, datatype, count, stored, 0, state);
}

/* Only libc knows where chdir has led, and MPI_File_open must follow it. */
__attribute__((export_name("gangway_working_directory"))) char *gangway_working_directory(void) {
    return getcwd(NULL, 0);
}
