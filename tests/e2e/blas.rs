//! The BLAS as C and Fortran programs see it. The programs in `guests/blas` check their own results.

use serde_json::json;

use crate::harness::{Cluster, Finished, Process, Workspace, c_module, run};

fn work() -> String {
    c_module(include_str!("guests/blas/work.c"))
}

/// What a rank of `work.c` prints: each row of its matrix counts from 0 to 299.
fn total() -> String {
    format!("{}\n", 300 * (0..300).sum::<u64>().pow(2))
}

/// `gangway run ARGS`, on nodes whose operator chose `library`, or left the choice to them.
fn run_on(library: &str, args: &[&str]) -> Finished {
    let workspace = Workspace::new();
    let mut command = workspace.command(&[&["run"], args].concat());
    command.env("GANGWAY_BLAS", library);
    Process::spawn(command).finish()
}

fn passes(program: &str) {
    for (real, letter) in [("float", 's'), ("double", 'd')] {
        let module = c_module(&format!(
            "#define REAL {real}\n#define BLAS(name) cblas_{letter}##name\n\
             #define IAMAX cblas_i{letter}amax\n{program}"
        ));
        for library in ["", "faer"] {
            assert_eq!(run_on(library, &[&module]).success().stdout, "ok\n");
        }
    }
}

#[test]
fn vector_routines_give_known_answers() {
    passes(include_str!("guests/blas/vectors.c"));
}

#[test]
fn matrix_routines_match_plain_sums_with_every_flag_and_layout() {
    passes(include_str!("guests/blas/routines.c"));
}

#[test]
fn c_and_fortran_call_the_fortran_names_in_one_program_and_may_replace_them() {
    let workspace = Workspace::with(&[
        ("main.c", include_str!("guests/blas/names.c")),
        ("part.f", include_str!("guests/blas/names.f")),
    ]);
    let built = workspace.gangway(&["f77", "-O2", "main.c", "part.f", "-lblas"]);
    assert_eq!(built.success().stderr, "");
    let ran = workspace.gangway(&["run", "a.out"]).success();
    assert_eq!(
        ran.sorted_lines(),
        [" 10.00  2.00  7.00 50.00  5.00  6.25 4 T", "ok"]
    );
}

#[test]
fn ranks_with_several_cpus_get_the_same_product_on_two_nodes() {
    for library in ["", "faer"] {
        let ran = run_on(library, &["-N", "2", "-n", "3", "-c", "2", &work()]);
        assert_eq!(ran.success().stdout, total().repeat(3));
    }
}

#[test]
fn a_bad_argument_ends_the_job_and_is_named() {
    let mistakes = [
        (
            "short",
            "failed in dgemm: argument lda is 299, but must be at least 300",
        ),
        (
            "letter",
            "failed in dtrsv: argument trans is '?', but must be 'N' or 'T' or 'C'",
        ),
        (
            "far",
            "failed in dcopy: argument y spans 4294967297 numbers from address",
        ),
    ];
    for (mistake, report) in mistakes {
        run(&[&work(), mistake]).exits(134).says(report);
    }
}

#[test]
fn a_library_that_the_node_does_not_know_is_reported() {
    run_on("atlas", &[&work()])
        .exits(125)
        .says("GANGWAY_BLAS is \"atlas\": expected openblas");
}

#[test]
fn a_cluster_runs_the_blas_only_if_its_nodes_allow_that() {
    let allowing = Cluster::start_with(1, 2, &["--allow-native", "blas"]);
    assert_eq!(
        allowing.gangway(&["run", &work()]).success().stdout,
        total()
    );
    let nodes = allowing.gangway(&["nodes", "--json"]).json();
    assert_eq!(nodes[0]["allow_native"], json!(["blas"]));

    let refusing = Cluster::start_with(1, 2, &["--allow-native", "hpl"]);
    refusing
        .gangway(&["submit", &work()])
        .exits(2)
        .says("--allow-native blas");
    // Including the header asks for nothing.
    let idle = c_module("#include <cblas.h>\nint main(void) { return 0; }");
    refusing.gangway(&["run", &idle]).success();
}

/// OpenBLAS's oldest kernel for this routine reads one number too far.
#[test]
fn an_array_at_the_very_end_of_memory_is_safe() {
    let module = c_module(
        "#include <cblas.h>
        int main(void) {
            float x = 3, y = 0, *a = (float *)((__builtin_wasm_memory_grow(0, 1) + 1) << 16) - 1;
            *a = 2;
            cblas_ssymv(CblasColMajor, CblasUpper, 1, 1, a, 1, &x, 1, 0, &y, 1);
            return y != 6;
        }",
    );
    let workspace = Workspace::new();
    let mut command = workspace.command(&["run", &module]);
    command.env("OPENBLAS_CORETYPE", "Prescott");
    Process::spawn(command).finish().success();
}
