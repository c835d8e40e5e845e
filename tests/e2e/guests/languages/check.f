      SUBROUTINE CHECK(HOLDS, WHAT)
      LOGICAL HOLDS
      CHARACTER*(*) WHAT
      IF (HOLDS) RETURN
      WRITE (0, *) 'wrong: ', WHAT
      STOP 1
      END
