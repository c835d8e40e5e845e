//! `gangway f77`, `mpif.h` and the bindings.

use super::{gangway, output_of, read};
use crate::harness::Workspace;

const CHECK: (&str, &str) = ("check.f", include_str!("../guests/languages/check.f"));

#[test]
fn the_example_broadcasts_a_string_and_reduces() {
    let workspace = Workspace::with(&[("pi.f", include_str!("../../../examples/pi.f"))]);
    assert_eq!(
        output_of(&workspace, "f77 -O2 -Wall pi.f", "-n 3"),
        "The midpoint rule       \nRanks:   3\nPi:  3.1415926536\n"
    );
    assert_eq!(
        gangway(&workspace, "run -N 2 -n 4 a.out Afar")
            .success()
            .stdout,
        "Afar                    \nRanks:   4\nPi:  3.1415926536\n"
    );
}

#[test]
fn the_bindings_convert_buffers_statuses_and_indices() {
    let workspace = Workspace::with(&[
        ("p.f", include_str!("../guests/languages/messages.f")),
        CHECK,
    ]);
    assert_eq!(
        output_of(&workspace, "f77 -O2 p.f check.f", "-N 2"),
        "passed\npassed\n"
    );
}

#[test]
fn the_bindings_convert_strings_and_callbacks() {
    let workspace = Workspace::with(&[
        ("p.f", include_str!("../guests/languages/objects.f")),
        CHECK,
    ]);
    assert_eq!(output_of(&workspace, "f77 p.f check.f", "-n 1"), "passed\n");
}

#[test]
fn reads_and_writes_files_and_stops_with_a_code() {
    let workspace = Workspace::with(&[("p.f", include_str!("../guests/languages/files.f")), CHECK]);
    gangway(&workspace, "f77 p.f check.f").success();
    let ran = workspace
        .spawn(&["run", "a.out"])
        .finish_with_input(b"42\n".into());
    let numbers: String = (1000..1030).map(|number| format!(" {number}")).collect();
    assert_eq!(ran.exits(3).says("STOP 3").stdout, numbers + "\n");
    assert_eq!(read(&workspace, "table.txt"), " 42  1.5  2.5  3.5 a\\b\n");
}

#[test]
fn a_common_block_has_its_largest_size_and_block_data_fills_it() {
    let main = "
      COMMON K(1)
      COMMON /MY_DATA/ N
      CALL FILL
      PRINT '(2I4)', K(1), N
      END";
    let fill = "
      SUBROUTINE FILL
      COMMON K(5000000)
      DO 10 I = 1, 5000000
   10 K(I) = 9
      END
      BLOCK DATA
      COMMON /MY_DATA/ N
      DATA N /77/
      END";
    let workspace = Workspace::with(&[("main.f", main), ("fill.f", fill)]);
    gangway(&workspace, "f77 -c main.f fill.f").success();
    let object = workspace.dir().join("fill.o").metadata().unwrap();
    assert!(object.len() < 10_000, "the block is in the object");
    assert_eq!(
        output_of(&workspace, "f77 -s main.o fill.o", "-n 1"),
        "   9  77\n"
    );
}

#[test]
fn takes_sources_as_people_save_them() {
    let main = "\u{feff}C     Größe\r\n#include \"twice.h\"\r\n\tINCLUDE 'size.inc'\r\n      \
                PRINT '(A, I3)', 'it''s' // ' é', TWICE(N)\r\n      END";
    let long = format!("      PRINT '(I2)', 1{}+ 2\n      END\n", " ".repeat(70));
    let workspace = Workspace::with(&[
        ("src/MAIN.FOR", main),
        ("src/twice.h", "#define TWICE(x) (FACTOR*x)\r\n"),
        ("inc/size.inc", "\u{feff}      PARAMETER (N = 21)\r\n"),
        ("long.f", &long),
    ]);
    let compile = "f77 -DFACTOR=2 -Iinc -std=legacy -fallow-argument-mismatch src/MAIN.FOR";
    assert_eq!(output_of(&workspace, compile, "-n 1"), "it's é 42\n");
    assert_eq!(output_of(&workspace, "f77 long.f", "-n 1"), " 1\n");
    assert_eq!(
        output_of(&workspace, "f77 -ffixed-line-length-132 long.f", "-n 1"),
        " 3\n"
    );
}

#[test]
fn a_mistake_is_named_with_its_file_and_line() {
    let workspace = Workspace::with(&[
        (
            "typo.f",
            "      INCLUDE 'mpif.h'\n      X = (1\n      END\n",
        ),
        ("lost.f", "\n      INCLUDE 'lost.h'\n      END\n"),
        ("timed.f", "      CALL CPU_TIME(T)\n      END PROGRAM\n"),
        ("whole.f", "      REAL A(3)\n      A = 0\n      END\n"),
        (
            "auto.f",
            "      SUBROUTINE S(N)\n      REAL A(N)\n      A(1) = 0\n      END\n",
        ),
        (
            "io.f",
            "      WRITE (*, '(A)', ADVANCE='NO') 'a'\n      END\n",
        ),
        ("loop.f", "      INCLUDE 'loop.f'\n"),
        ("new.f", "      CALL MPI_SESSION_INIT(I)\n      END\n"),
        (
            "huge.f",
            "      COMMON /A/ A(400000000), /B/ B(400000000), /C/ C(400000000)\n      END\n",
        ),
    ]);
    for (file, code, words) in [
        ("typo.f", 1, "typo.f:2: error: unbalanced parentheses"),
        ("lost.f", 2, "lost.f:2: cannot include 'lost.h'"),
        ("loop.f", 2, "does it include itself?"),
        ("timed.f", 1, "CPU_TIME is Fortran 90 or later"),
        ("whole.f", 1, "not Fortran 90 or its array syntax"),
        ("auto.f", 1, "not Fortran 90"),
        ("io.f", 1, "not Fortran 90"),
        ("absent.f", 2, "cannot read absent.f"),
        (
            "new.f",
            1,
            "calls MPI_SESSION_INIT, which Gangway does not offer",
        ),
        ("huge.f", 2, "2 GiB"),
    ] {
        gangway(&workspace, &format!("f77 {file}"))
            .exits(code)
            .says(words);
        assert!(!workspace.dir().join("a.out").exists(), "{file}");
    }
}

#[test]
fn fortran_90_is_refused_by_name_or_by_content() {
    let workspace = Workspace::with(&[
        ("use.f", "      PROGRAM P\n      USE MPI\n      END\n"),
        ("colons.f", "      INTEGER :: I\n      END\n"),
        ("free.f", "program p\nprint *, 1\nend program\n"),
    ]);
    for (arguments, what) in [
        ("p.f90", "p.f90"),
        ("-c P.F90", "P.F90"),
        ("-ffree-form use.f", "free form (-ffree-form)"),
        ("use.f", "use.f:2: `USE MPI`"),
        ("colons.f", "colons.f:1: `INTEGER :: I`"),
        ("free.f", "free.f:1: `program p`"),
    ] {
        gangway(&workspace, &format!("f77 {arguments}"))
            .exits(2)
            .says(&format!("{what} is Fortran 90 or later"));
    }
}

#[test]
fn a_checked_subscript_names_its_array_and_line() {
    let source = "      INCLUDE 'mpif.h'\n      REAL A(3)\n      A(IARGC() + 4) = 1\n      END\n";
    let workspace = Workspace::with(&[("p.f", source)]);
    gangway(&workspace, "f77 -g -fbounds-check p.f").success();
    gangway(&workspace, "run a.out")
        .exits(134)
        .says("element 4 of a")
        .says("p.f:3");
}

#[test]
fn a_backtrace_has_fortran_lines_even_with_adapted_calls() {
    let source = "      CHARACTER*4 S\n      CALL GETARG(0, S)\n      I = 1 / IARGC()\n      PRINT *, I\n      END\n";
    let workspace = Workspace::with(&[("p.f", source)]);
    gangway(&workspace, "f77 -g p.f").success();
    gangway(&workspace, "run a.out").exits(134).says("p.f:3");
}

#[test]
fn integers_of_8_bytes_are_right_or_refused() {
    let wrong = "
      INTEGER*8 K, L, M
      COMMON /C/ M
      K = MOD(K, L)
      K = ABS(K) + SIGN(K, L) + DIM(K, L)
      K = 2**(L*5)
      PRINT *, 1,
     &  I**M
      END";
    let right = include_str!("../guests/languages/wide.f");
    let workspace = Workspace::with(&[("right.f", right), ("wrong.f", wrong)]);
    let output = output_of(&workspace, "f77 right.f", "-n 1");
    assert_eq!(
        Vec::from_iter(output.split_whitespace()).join(" "),
        "5000000000 1099511627776 1099511627777 1099511627776 \
         3 1099511627777 1099511627770 678223072849 1099511627906 2 1000000 8 2 128 n, b 1.5 \
         5000000000 2.5"
    );
    gangway(&workspace, "f77 wrong.f")
        .exits(1)
        .says("wrong.f:4: error: MOD cannot take INTEGER*8")
        .says("wrong.f:5: error: ABS")
        .says("wrong.f:5: error: SIGN")
        .says("wrong.f:5: error: DIM")
        .says("wrong.f:6: error: an INTEGER*8 exponent")
        .says("wrong.f:7: error: an INTEGER*8 exponent");
}

#[test]
fn tab_format_calls_the_routines_of_unix_whose_names_stay_free() {
    let subroutines = "
      SUBROUTINE AS_SUBROUTINES(NAME)
      CHARACTER*(*) NAME
      I = 1
      CALL HOSTNM(NAME, I)
      CALL UNLINK('gone', J)
      CALL CHECK(I .EQ. 0 .AND. J .NE. 0, 'STATUS')
      END";
    let own = "
      COMMON /TIME/ T, /SECOND/ S
      CHARACTER*24 DATE
      T = RAND(0)
      S = GETPID()
      CALL FDATE(DATE)
      CALL SRAND(1)
      PRINT '(2F3.0)', T, S
      END
      FUNCTION RAND(I)
      RAND = 7
      END
      FUNCTION GETPID()
      GETPID = 8
      END";
    let workspace = Workspace::with(&[
        ("p.f", include_str!("../guests/languages/unix.f")),
        ("s.f", subroutines),
        ("own.f", own),
        CHECK,
    ]);
    let compile = "f77 -fd-lines-as-comments -fstack-arrays -fconvert=native p.f s.f check.f";
    assert_eq!(
        output_of(&workspace, compile, "-n 1"),
        "  .00000763  .00032854\n"
    );
    assert_eq!(output_of(&workspace, "f77 own.f", "-n 1"), " 7. 8.\n");
}

#[test]
fn an_option_that_changes_meaning_is_honoured_or_refused() {
    let source = "      X = 1\nD     X = 2\n      PRINT '(F14.12)', X/3\n      END\n";
    let workspace = Workspace::with(&[("p.f", source)]);
    let output = output_of(&workspace, "f77 -r8 -fd-lines-as-code p.f", "-n 1");
    assert_eq!(output, " .666666666667\n");
    let refused = "-freal-4-real-8 -fsecond-underscore -ff2c -fno-underscoring \
                   -frecord-marker=8 -fconvert=big-endian -finit-real=nan";
    for option in refused.split(' ') {
        gangway(&workspace, &format!("f77 {option} p.f"))
            .exits(2)
            .says(&format!("{option} is not possible"));
    }
}
