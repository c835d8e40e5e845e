//! `gangway cc` as a stand-in for `mpicc`, and the C runtime.

use std::fs;
use std::process::Command;

use crate::harness::{Finished, Process, Workspace, c_module, run};

fn cc(workspace: &Workspace, line: &str) -> Finished {
    let arguments: Vec<&str> = ["cc"].into_iter().chain(line.split(' ')).collect();
    workspace.gangway(&arguments)
}

fn holds(workspace: &Workspace, file: &str, text: &str) -> bool {
    String::from_utf8_lossy(&fs::read(workspace.dir().join(file)).unwrap()).contains(text)
}

#[test]
fn compiles_and_links_separately_with_a_static_library() {
    let workspace = Workspace::with(&[
        ("include/scale.h", "double scale(double);"),
        (
            "lib/scale.c",
            "double scale(double x) { return FACTOR * x; }",
        ),
        (
            "link.args",
            "-L lib -lscale -lm -lmpi -lpthread -Wl,-rpath,lib",
        ),
        (
            "main.c",
            r#"
            #include <math.h>
            #include <mpi.h>
            #include <stdio.h>
            #include <scale.h>
            int main(int argc, char **argv) {
                MPI_Init(&argc, &argv);
                printf("%g\n", scale(cbrt(8.0 * argc)));
                return MPI_Finalize();
            }"#,
        ),
    ]);
    cc(&workspace, "-O2 -fPIC -DFACTOR=21 -c lib/scale.c").success();
    let mut archive = Command::new("ar");
    archive
        .args(["rcs", "lib/libscale.a", "scale.o"])
        .current_dir(workspace.dir());
    Process::spawn(archive).finish().success();
    assert_eq!(
        cc(&workspace, "-Wall -Werror -Iinclude -c main.c")
            .success()
            .stderr,
        ""
    );
    assert_eq!(cc(&workspace, "main.o @link.args").success().stderr, "");
    assert_eq!(
        workspace.gangway(&["run", "a.out"]).success().stdout,
        "42\n"
    );
}

#[test]
fn preprocesses_and_lists_dependencies() {
    let source = "#include <mpi.h>\n#include \"own.h\"\nversion MPI_VERSION.MPI_SUBVERSION NDEBUG";
    let workspace = Workspace::with(&[("p.c", source), ("own.h", "")]);
    let preprocessed = cc(&workspace, "-O2 -E -P p.c")
        .success()
        .stdout
        .replace(' ', "");
    assert!(preprocessed.contains("version3.1NDEBUG"), "{preprocessed}");
    let rule = cc(&workspace, "-MM p.c").success().stdout;
    assert!(
        rule.starts_with("p.o: p.c") && rule.contains("own.h"),
        "{rule}"
    );
}

#[test]
fn vectorises_loops_and_drops_host_flags_with_a_note() {
    let source = "void triple(double *x, int n) { for (int i = 0; i < n; i++) x[i] *= 3; }";
    let workspace = Workspace::with(&[("p.c", source)]);
    cc(&workspace, "-O2 -march=native -S p.c")
        .success()
        .says("ignoring -march=native");
    assert!(holds(&workspace, "p.s", "f64x2.mul"));
}

#[test]
fn names_a_missing_mpi_function_at_link_time() {
    let source =
        "int MPI_Session_finalize(void *);\nint main(void) { return MPI_Session_finalize(0); }";
    let workspace = Workspace::with(&[("p.c", source)]);
    cc(&workspace, "-Werror -c p.c").success();
    cc(&workspace, "p.o")
        .exits(1)
        .says("calls MPI_Session_finalize, which Gangway does not offer");
    assert!(!workspace.dir().join("a.out").exists());
}

#[test]
fn the_header_suits_every_dialect() {
    let workspace =
        Workspace::with(&[("p.c", "#include <mpi.h>\nMPI_Comm comm = MPI_COMM_WORLD;\n")]);
    for dialect in [
        "-std=c89",
        "-std=c23",
        "-x c++ -std=c++98",
        "-x c++ -std=c++23",
    ] {
        cc(
            &workspace,
            &format!("{dialect} -pedantic -Wall -Wextra -Werror -fsyntax-only p.c"),
        )
        .success();
    }
}

#[test]
fn every_offered_function_has_the_type_that_the_host_expects() {
    let functions = gangway_abi::mpi_imports();
    let names: Vec<_> = functions.iter().map(|function| function.name).collect();
    let module = c_module(&format!(
        "#include <mpi.h>\nvoid *all[] = {{ {} }};\nint main(int n, char **v) {{ return !all[n]; }}",
        names.join(", ")
    ));
    run(&[&module]).success();
}

#[test]
fn accepts_old_c_and_every_kind_of_main() {
    let workspace = Workspace::with(&[
        ("old.c", "main() { return three(); } three() { return 3; }"),
        (
            "envp.c",
            "int main(int n, char **v, char **envp) { return *envp ? n + 3 : 0; }",
        ),
        ("none.c", "int helper(void) { return 0; }"),
    ]);
    for (source, code) in [("old.c", 3), ("envp.c", 4)] {
        cc(&workspace, source).success();
        workspace.gangway(&["run", "a.out"]).exits(code);
    }
    cc(&workspace, "none.c")
        .exits(1)
        .says("undefined symbol: main");
}

#[test]
fn declares_the_libc_functions_that_old_c_leaves_undeclared() {
    let source = "int main(void) { srand(time(0)); clock(); perror(0); return time(0) < 1e9; }";
    let workspace = Workspace::with(&[("p.c", source)]);
    cc(&workspace, "-c p.c").success().says("declaring time");
    assert_eq!(cc(&workspace, "p.o").success().stderr, "");
    workspace.gangway(&["run", "a.out"]).success();
}

#[test]
fn keeps_names_always_and_lines_unless_told_not_to() {
    let source = "__attribute__((noinline)) int named(int n) { return n * n; }
                  int main(int n, char **v) { return named(n); }";
    let workspace = Workspace::with(&[("p.c", source)]);
    cc(&workspace, "-O2 -g0 p.c").success();
    assert!(holds(&workspace, "a.out", "named") && !holds(&workspace, "a.out", ".debug_line"));
    cc(&workspace, "-O2 p.c").success();
    assert!(holds(&workspace, "a.out", ".debug_line"));
}

#[test]
fn the_stack_holds_megabytes_and_traps_when_it_overflows() {
    let module = c_module(
        "#include <stdlib.h>
         int main(int argc, char **argv) {
             volatile char block[atoi(argv[1]) << 20];
             return block[0] = 0;
         }",
    );
    run(&[&module, "7"]).success();
    run(&[&module, "9"]).exits(134);
}

#[test]
fn the_runtime_fills_the_gaps_in_wasi() {
    let module = c_module(
        r#"
        #include <assert.h>
        #include <mpi.h>
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <sys/resource.h>
        #include <time.h>
        #include <unistd.h>
        int main(void) {
            char host[256], node[MPI_MAX_PROCESSOR_NAME];
            int length;
            struct rusage usage;
            assert(gethostname(host, sizeof host) == 0);
            MPI_Init(0, 0);
            MPI_Get_processor_name(node, &length);
            assert(strcmp(host, node) == 0);
            assert(getpid() > 0 && clock() >= 0 && getrusage(RUSAGE_SELF, &usage) == 0);
            assert(signal(SIGINT, SIG_IGN) != SIG_ERR && raise(SIGINT) == 0);
            assert(mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0) != MAP_FAILED);
            assert(gangway_time_left() > 0);
            FILE *file = fopen("numbers", "w");
            fprintf(file, "%d", rand());
            srand(4000000000u);
            fprintf(file, " %d", rand());
            fclose(file);
            return MPI_Finalize();
        }"#,
    );
    let workspace = Workspace::new();
    workspace.gangway(&["run", &module]).success();
    let under_glibc = "1804289383 1111130805";
    assert_eq!(
        fs::read_to_string(workspace.dir().join("numbers")).unwrap(),
        under_glibc
    );
}

#[test]
fn shows_its_command_and_version() {
    let workspace = Workspace::new();
    let shown = cc(&workspace, "-show -c absent.c").success().stdout;
    assert!(
        shown.contains("-msimd128") && shown.ends_with("-c absent.c\n"),
        "{shown}"
    );
    assert!(
        cc(&workspace, "--version")
            .success()
            .stdout
            .contains("clang version")
    );
}

#[test]
fn a_missing_toolchain_says_how_to_get_one() {
    let workspace = Workspace::new();
    let mut command = workspace.command(&["cc", "p.c"]);
    command.env("GANGWAY_TOOLCHAIN", workspace.dir());
    Process::spawn(command)
        .finish()
        .exits(2)
        .says("run `gangway toolchain install`");
}
