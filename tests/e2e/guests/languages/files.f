C     Fortran's own input and output.
      PROGRAM FILES
      REAL A(3), TIMES(2)
      INTEGER*8 WIDE
      CHARACTER*12 TEXT
      DATA A /1.5, 2.5, 3.5/
      READ (*, *) N
      OPEN (300, FILE='table.txt', STATUS='NEW')
      WRITE (300, '(I3, 3F5.1, A)') N, A, ' a\b'
      CLOSE (300)
      OPEN (8, STATUS='SCRATCH', FORM='UNFORMATTED')
      WRITE (8) A(3), A(1)
      REWIND 8
      READ (8) X, Y
      CALL CHECK(X .EQ. 3.5 .AND. Y .EQ. 1.5, 'unformatted')
      OPEN (9, FILE='records', ACCESS='DIRECT', RECL=4)
      WRITE (9, REC=3) N
      READ (9, REC=3) M
      CLOSE (9, STATUS='DELETE')
      CALL CHECK(M .EQ. N, 'direct')
      OPEN (9, FILE='absent', STATUS='OLD', IOSTAT=M)
      CALL CHECK(M .NE. 0, 'absent')
      WIDE = N
      WRITE (TEXT, '(I12)') WIDE * 1000000000
      CALL CHECK(TEXT .EQ. ' 42000000000', 'internal')
      CALL CHECK(ETIME(TIMES) .LT. 100, 'etime')
      PRINT *, (I, I = 1000, 1029)
      CALL FLUSH(6)
      STOP 3
      END
