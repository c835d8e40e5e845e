/* WASI has no host name, so a rank gives its node's. Weak, so that a program may bring its own. */
#include <errno.h>
#include <mpi.h>
#include <string.h>
#include <unistd.h>

__attribute__((weak)) int gethostname(char *name, size_t capacity) {
    char node[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_processor_name(node, &length);
    if ((size_t)length >= capacity) {
        memcpy(name, node, capacity);
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(name, node, length);
    name[length] = '\0';
    return 0;
}
