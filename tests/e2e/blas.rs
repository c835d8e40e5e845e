//! The BLAS as C and Fortran programs see it.
