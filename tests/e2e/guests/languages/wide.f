      PROGRAM WIDE
      IMPLICIT NONE
      INTEGER*8 K, L, ONE, MEGA,
C     A comment between the parts.
     &  N, TABLE(2)
      INTEGER I, J
      CHARACTER*4 WORD
      PARAMETER (ONE = 1, WORD = 'n, b', N = 2, MEGA = 500000*N) ! N=3
      REAL A(N)
      DATA TABLE /N*MEGA/, A /N*1.5/
      I = 5000
      J = 40
      K = 1099511627777
      L = 7
      PRINT '(I20)', MEGA*I, ISHFT(ONE, J), IBSET(ONE, 40), N**J
      PRINT '(I20)', K - K/L*L, MAX(-K, K), MAX(K - L, 0), L**(L*2)
      PRINT '(I20)', ISHFTC(K + 4, -1, 8), IBITS(K, 39, 3), TABLE(N)
      J = 3
      PRINT '(I20)', 2**J, MOD(I, J), 2**INT(L)
      PRINT '(A, F4.1)', WORD, A(N)
      CALL IMPLIED(I)
      END

      SUBROUTINE IMPLIED(I)
      IMPLICIT REAL*8 (A-H), INTEGER*8 (K-N)
      REAL*8 LENGTH
      PARAMETER (MEGA = 1000000, LENGTH = 2.5)
      PRINT '(I20, F4.1)', MEGA*I, LENGTH
      END
