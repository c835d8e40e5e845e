      SUBROUTINE FROM_FORTRAN
      DOUBLE PRECISION A(2,2), C(2,2), DNRM2
      REAL X(2), SDOT
      INTEGER IDAMAX
      LOGICAL LSAME
      DATA A /1D0, 2D0, 3D0, 4D0/, X /1.5, 2.0/
      CALL DGEMM('Transpose', 'n', 2, 2, 2, 2D0, A, 2, A, 2, 0D0, C, 2)
      CALL DTRSV('L', 'N', 'U', 2, A, 2, C, 1)
      CALL DSWAP(1, C(1,2), 1, A, 1)
      WRITE (*, 10) C, DNRM2(2, A(1,2), 1), SDOT(2, X, 1, X, 1),
     $   IDAMAX(4, C, 1), LSAME('a', 'A')
   10 FORMAT (6F6.2, I2, L2)
      END

C     It replaces the library's.
      SUBROUTINE DSWAP(N, X, INCX, Y, INCY)
      DOUBLE PRECISION X(*), Y(*)
      X(1) = 7
      END
