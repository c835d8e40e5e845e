/*
 * The host keeps a callback as an opaque word and hands it back to a trampoline in start.c. One bit
 * of that word, far above any function's index, marks a Fortran subroutine.
 */
#include <stdint.h>

enum { FORTRAN_MARK = 1 << 30 };

/* It takes everything by reference, and f2c has it return an int. */
typedef int subroutine();

static inline void *marked(subroutine *function) {
    return function ? (void *)((uintptr_t)function | FORTRAN_MARK) : 0;
}

/* Null for a C function. */
static inline subroutine *as_fortran(void *callback) {
    uintptr_t word = (uintptr_t)callback;
    return word & FORTRAN_MARK ? (subroutine *)(word ^ FORTRAN_MARK) : 0;
}
