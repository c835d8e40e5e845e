C     Integrates 4/(1+x*x) from 0 to 1, which gives pi.
C
C       gangway f77 -O2 -o pi.wasm examples/pi.f
C       gangway run -n 4 pi.wasm 'a title'
      PROGRAM PI
      IMPLICIT NONE
      INCLUDE 'mpif.h'
      INTEGER RANK, RANKS
      COMMON /GANG/ RANK, RANKS
      INTEGER STEPS
      PARAMETER (STEPS = 1000000)
      CHARACTER*24 TITLE
      DOUBLE PRECISION SHARE, MINE, TOTAL
      INTEGER IERR

      CALL MPI_INIT(IERR)
      CALL MPI_COMM_RANK(MPI_COMM_WORLD, RANK, IERR)
      CALL MPI_COMM_SIZE(MPI_COMM_WORLD, RANKS, IERR)

C     The first rank reads the title, and the last one prints it.
      IF (RANK .EQ. 0) THEN
        CALL GETARG(1, TITLE)
        IF (TITLE .EQ. ' ') TITLE = 'The midpoint rule'
      END IF
      CALL MPI_BCAST(TITLE, LEN(TITLE), MPI_CHARACTER, 0,
     &               MPI_COMM_WORLD, IERR)

      MINE = SHARE(STEPS)
      CALL MPI_REDUCE(MINE, TOTAL, 1, MPI_DOUBLE_PRECISION, MPI_SUM,
     &                RANKS - 1, MPI_COMM_WORLD, IERR)
      IF (RANK .EQ. RANKS - 1) WRITE (*, 100) TITLE, RANKS, TOTAL
  100 FORMAT (A / 'Ranks:', I4 / 'Pi:', F14.10)
      CALL MPI_FINALIZE(IERR)
      END

C     This rank's strips: every RANKS-th of the STEPS.
      DOUBLE PRECISION FUNCTION SHARE(STEPS)
      IMPLICIT NONE
      INTEGER STEPS
      INTEGER RANK, RANKS
      COMMON /GANG/ RANK, RANKS
      DOUBLE PRECISION X
      INTEGER I

      SHARE = 0
      DO 10 I = RANK + 1, STEPS, RANKS
        X = (I - 0.5D0) / STEPS
        SHARE = SHARE + 4 / (1 + X * X) / STEPS
   10 CONTINUE
      END
