//! `gangway aliases --mpi`, under make, autoconf, CMake and environment modules.

use std::fs;
use std::process::Command;

use super::{gangway, read};
use crate::harness::{Finished, Process, Workspace};

const HELLO: &str = include_str!("../../../examples/hello.c");

const SOLVER: &str = "
      SUBROUTINE ADD_RANKS(LABEL, TOTAL)
      INCLUDE 'mpif.h'
      CHARACTER*(*) LABEL
      INTEGER TOTAL, RANK
      COMMON /SHARED_DATA/ BASE
      CALL MPI_COMM_RANK(MPI_COMM_WORLD, RANK, IERR)
      CALL MPI_ALLREDUCE(RANK + INT(HALVE(BASE)), TOTAL, 1, MPI_INTEGER,
     &  MPI_SUM, MPI_COMM_WORLD, IERR)
      IF (RANK .EQ. 0) CALL SHOW_TOTAL(LABEL, TOTAL)
      END";

/// As people write it for gfortran: `void` for a subroutine, and no lengths for strings.
const DRIVER: &str = r#"
    #include <mpi.h>
    #include <stdio.h>
    extern struct { float base; } shared_data_;
    void add_ranks_(const char *label, int *total);
    float halve_(float *x) { return *x / 2; }
    void show_total_(const char *label, int *total) { printf("%c %d\n", *label, *total); }
    int main(int argc, char **argv) {
        int total;
        MPI_Init(&argc, &argv);
        shared_data_.base = 20;
        add_ranks_("T", &total);
        return MPI_Finalize();
    }"#;

fn with_aliases(files: &[(&str, &str)]) -> Workspace {
    let workspace = Workspace::with(files);
    gangway(&workspace, "aliases --mpi mpi").success();
    workspace
}

/// Runs `script` with the aliases first in PATH.
fn shell(workspace: &Workspace, script: &str) -> Finished {
    let model = workspace.command(&[]);
    let mut bash = Command::new("bash");
    bash.args(["-ec", &format!("PATH=$PWD/mpi:$PATH\n{script}")]);
    for (name, value) in model.get_envs() {
        match value {
            Some(value) => bash.env(name, value),
            None => bash.env_remove(name),
        };
    }
    bash.current_dir(workspace.dir()).env_remove("MAKEFLAGS");
    Process::spawn(bash).finish()
}

#[test]
fn make_mixes_c_and_fortran_through_a_static_library() {
    let makefile = "CC = mpicc\nFC = mpif77\nFFLAGS = -O2\n\
        LDLIBS = -L. -lsolver -lmpi -lmpich -lblas -lcblas -lopenblas -lgfortran -lm\n\
        driver: driver.o | libsolver.a\n\
        libsolver.a: solver.o\n\tar rc $@ $^\n\tranlib $@\n";
    let workspace = with_aliases(&[
        ("Makefile", makefile),
        ("solver.f", SOLVER),
        ("driver.c", DRIVER),
    ]);
    let ran = shell(
        &workspace,
        "make -s; mpirun -np 2 ./driver; mpiexec -n 3 driver",
    )
    .success();
    assert_eq!((&*ran.stdout, &*ran.stderr), ("T 21\nT 33\n", ""));
}

#[test]
fn autoconf_finds_what_is_there_and_nothing_else() {
    let configure = "AC_INIT([probe], [1])\nAC_PROG_CC\nAC_PROG_F77\nAC_F77_WRAPPERS\n\
        AC_CHECK_LIB([mpi], [MPI_Init])\nAC_CHECK_FUNCS([MPI_Session_init])\n\
        AC_CHECK_SIZEOF([long])\ncp confdefs.h found.h\n";
    let workspace = with_aliases(&[("configure.ac", configure)]);
    shell(&workspace, "autoreconf -i; ./configure CC=mpicc F77=mpif77").success();
    let found = read(&workspace, "found.h");
    for line in [
        "HAVE_LIBMPI 1",
        "SIZEOF_LONG 4",
        "F77_FUNC_(name,NAME) name ## _\n",
    ] {
        assert!(found.contains(line), "{found}");
    }
    assert!(!found.contains("SESSION"), "{found}");
}

#[test]
fn cmake_finds_mpi_for_each_language_through_the_toolchain_file() {
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(mixed C CXX Fortran)\n\
        find_package(MPI 3.1 REQUIRED COMPONENTS C CXX Fortran)\n\
        find_package(OpenMP REQUIRED)\nfind_library(M m)\n\
        if(NOT UNIX)\nmessage(FATAL_ERROR UNIX)\nendif()\n\
        add_library(solver STATIC solver.f)\ntarget_link_libraries(solver MPI::MPI_Fortran OpenMP::OpenMP_Fortran)\n\
        add_executable(driver driver.c)\ntarget_link_libraries(driver solver MPI::MPI_C ${M})\n\
        enable_testing()\n\
        add_test(NAME two COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:driver>)\n";
    let workspace = with_aliases(&[
        ("CMakeLists.txt", lists),
        ("solver.f", SOLVER),
        ("driver.c", DRIVER),
    ]);
    let script =
        "cmake -B build -DCMAKE_TOOLCHAIN_FILE=mpi/toolchain.cmake; cd build; make; ctest -V";
    let ran = shell(&workspace, script).success();
    assert!(ran.stdout.contains("1: T 21\n"), "{}", ran.stdout);
}

#[test]
fn the_modulefile_and_scripts_keep_odd_paths_as_text() {
    let workspace = Workspace::new();
    let odd = "it's $(a) [b] \"c\"";
    fs::create_dir(workspace.dir().join(odd)).unwrap();
    let (binary, link) = (
        workspace.command(&[]).get_program().to_owned(),
        workspace.dir().join(odd).join("gangway"),
    );
    fs::hard_link(&binary, &link)
        .or_else(|_| fs::copy(&binary, &link).map(drop))
        .unwrap();
    let script = "./it*/gangway aliases --mpi it*; cp it*/modulefile .
        eval \"$(modulecmd bash load ./modulefile)\"; command -v mpicc; mpirun --version";
    let shown = shell(&workspace, script).success().stdout;
    assert!(
        shown.contains(&format!("/{odd}/mpicc\ngangway ")),
        "{shown}"
    );
}

#[test]
fn aliases_replace_their_own_files_and_no_others() {
    let workspace = with_aliases(&[("other/mpirun", "another MPI's")]);
    gangway(&workspace, "aliases --mpi mpi").success();
    gangway(&workspace, "aliases --mpi other")
        .exits(2)
        .says("is not one of Gangway's aliases");
    assert_eq!(read(&workspace, "other/mpirun"), "another MPI's");
    assert!(!workspace.dir().join("other/mpicc").exists());
}

#[test]
fn mpirun_takes_the_options_of_other_mpis_and_of_run() {
    let source = r#"
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char **argv) { printf("%s %s %s\n", getenv("A"), getenv("B"), argv[1]); }"#;
    let workspace = with_aliases(&[("p.c", source)]);
    let script = "mpicc p.c
        A=a mpirun --oversubscribe -t 1 --mca btl self -x A -genv B b -hostfile h -np 2 a.out -np";
    let ran = shell(&workspace, script)
        .success()
        .says("ignoring -hostfile");
    assert_eq!(ran.stdout, "a b -np\na b -np\n");
    shell(&workspace, "mpirun -np")
        .exits(2)
        .says("-np needs a value");
    shell(&workspace, "mpirun -np 1 a.out : -np 1 a.out")
        .exits(2)
        .says("one program");
}

#[test]
fn the_flags_of_makefiles_for_gcc_and_other_mpis_are_taken() {
    let source = r#"
        #include <stdio.h>
        int main(void) { puts("ran"); return !fopen("here", "r"); }"#;
    let workspace = with_aliases(&[("p.c", source), ("sub/here", "")]);
    let quiet = "mpicc p.c -o sub/p -Wl,--no-undefined,--sort-common,--hash-style=gnu -Wl,-R,dir \
        -lgcc -lnsl -fopt-info-vec -ftree-vectorizer-verbose=2 -fipa-pta -z now \
        -fno-tree-loop-distribute-patterns -Wl,-z,relro,-z,now -Wl,-z -Wl,noexecstack
        mpirun -wdir sub -np 1 ./p";
    assert_eq!(shell(&workspace, quiet).success().stderr, "");
    shell(&workspace, "mpicc -c p.c -mf16c -mcpu=power9 -cc=gcc")
        .success()
        .says("ignoring -mf16c")
        .says("ignoring -mcpu=power9")
        .says("ignoring -cc=gcc");
    let tagged = shell(&workspace, "mpirun --tag-output -wdir sub p").success();
    assert_eq!(tagged.stdout, "0: ran\n");
    shell(&workspace, "mpirun -wdir absent p")
        .exits(2)
        .says("cannot enter absent");
    let shown = |option| {
        gangway(&workspace, &format!("cc {option}"))
            .success()
            .stdout
    };
    assert!(shown("--showme:compile").starts_with("-I "));
    assert_eq!(shown("--showme:link"), "\n");
    assert!(shown("-link_info").contains("libc.a"));
    let compiling = shown("-compile_info");
    assert!(compiling.contains(" clang ") && !compiling.contains("libc.a"));
}

#[test]
fn a_built_in_library_gives_way_to_the_projects_own_but_not_to_the_hosts() {
    let workspace = with_aliases(&[
        ("own.c", "int own(void) { return 5; }"),
        ("main.c", "int own(void); int main(void) { return own(); }"),
    ]);
    let script = "cc -c own.c; ar rcs libmpi.a own.o; mpicc -c own.c; ar rcs libblas.a own.o
        mpicc main.c -lmpi -lblas -L .";
    assert_eq!(shell(&workspace, script).success().stderr, "");
    gangway(&workspace, "run a.out").exits(5);
}

#[test]
fn a_native_object_is_named_as_such() {
    let workspace = with_aliases(&[
        ("native.c", "int native(void) { return 0; }"),
        (
            "main.c",
            "int native(void); int main(void) { return native(); }",
        ),
        ("hello.c", HELLO),
    ]);
    shell(&workspace, "cc -c native.c; ar rcs libnative.a native.o").success();
    for (line, words) in [
        ("mpicc main.c native.o", "native.o is a native object file"),
        (
            "mpicc main.c -L. -lnative",
            "libnative.a holds native object files",
        ),
        (
            "mpicc hello.c -lhdf5",
            "only static libraries built with Gangway",
        ),
    ] {
        shell(&workspace, line).exits(1).says(words);
    }
}
