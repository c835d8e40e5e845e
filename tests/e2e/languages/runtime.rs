//! What the C runtime adds to WASI: memory, jumps, temporary files, refusals and OpenMP.

use std::fs;

use super::{gangway, output_of};
use crate::harness::{Workspace, c_module, run};

/// Allocates its first argument's number of blocks, each of its second's MiB.
const HOARDER: &str = r#"
    #include <stdio.h>
    #include <stdlib.h>
    int main(int argc, char **argv) {
        for (int left = atoi(argv[1]); left > 0; left--) {
            size_t mebibytes = atoi(argv[2]);
            volatile char *block = left % 2 ? calloc(mebibytes, 1 << 20) : malloc(mebibytes << 20);
            if (!block)
                return 1;
            block[0] = block[(mebibytes << 20) - 1] = 1;
        }
    }"#;

#[test]
fn malloc_gives_nearly_all_of_4_gib() {
    let hoarder = c_module(HOARDER);
    run(&[&hoarder, "13", "300"]).success();
    run(&["--mem", "4G", &hoarder, "1", "4000"]).success();
}

#[test]
fn a_larger_need_is_told_of_the_4_gib_limit() {
    let hoarder = c_module(HOARDER);
    for arguments in [["4G", "14", "300"], ["1G", "1", "5000"]] {
        let [memory, blocks, size] = arguments;
        run(&["--mem", memory, &hoarder, blocks, size])
            .exits(125)
            .says("an allocation failed, since it would pass the limit of 4 GiB")
            .says("hit the memory limit of 4 GiB");
    }
    let workspace = Workspace::with(&[("p.c", "double a[1000][1000][1000];")]);
    gangway(&workspace, "cc -c p.c")
        .exits(1)
        .says("at most 4 GiB");
}

#[test]
fn static_data_past_2_gib_is_told_of_that_limit() {
    let source = "double a[140000000], b[140000000], c[10];
        int main(int n, char **v) { a[n] = b[n]; c[n] = a[n + 1]; return c[2] + c[n + 1]; }";
    let workspace = Workspace::with(&[("p.c", source)]);
    gangway(&workspace, "cc p.c")
        .exits(1)
        .says("static data must stay under 2 GiB");
}

#[test]
fn the_allocator_keeps_blocks_apart_and_reuses_them() {
    run(&[&c_module(include_str!("../guests/languages/allocator.c"))]).success();
}

#[test]
fn posix_calls_work_or_fail_with_an_errno() {
    let workspace = Workspace::with(&[("p.c", include_str!("../guests/languages/posix.c"))]);
    output_of(&workspace, "cc -O2 -Wall p.c", "-n 1");
    let entries = fs::read_dir(workspace.dir()).unwrap();
    let mut names: Vec<_> = entries
        .map(|it| it.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    assert!(
        names.len() == 3 && names[1].starts_with("kept"),
        "{names:?}"
    );
}

#[test]
fn a_void_function_may_be_called_undeclared() {
    let workspace = Workspace::with(&[
        ("main.c", "int main(void) { greet(5); return half(4); }"),
        (
            "lib.c",
            "#include <stdio.h>
             void greet(int n) { printf(\"%d\\n\", n); }
             int half(double x) { return x / 2; }",
        ),
    ]);
    let linked = gangway(&workspace, "cc -w main.c lib.c")
        .success()
        .says("mismatch: half");
    assert!(!linked.stderr.contains("greet"), "{}", linked.stderr);
    assert_eq!(gangway(&workspace, "run a.out").exits(134).stdout, "5\n");
}

#[test]
fn openmp_runs_with_one_thread_and_the_compiler_says_so() {
    let c = r#"
        #include <omp.h>
        #include <stdio.h>
        int main(void) {
            int sum = 0;
            omp_set_num_threads(4);
            #pragma omp parallel for reduction(+ : sum)
            for (int i = 1; i <= 10; i++)
                sum += i + omp_get_thread_num();
            printf("%d %d\n", sum, omp_get_max_threads());
            return !(_OPENMP && omp_get_wtime() >= 0);
        }"#;
    let fortran = "
      INCLUDE 'omp_lib.h'
!$    CALL OMP_SET_NUM_THREADS(4)
!$    N = OMP_GET_MAX_THREADS()
      K = 0
!$OMP PARALLEL DO REDUCTION(+:K)
      DO 10 I = 1, 10
   10 K = K + I + OMP_GET_THREAD_NUM()
      PRINT '(I2, I2)', K, N
      END";
    let workspace = Workspace::with(&[("p.c", c), ("p.cpp", c), ("p.f", fortran)]);
    for compile in ["cc p.c", "c++ p.cpp", "f77 p.f"] {
        gangway(&workspace, &format!("{compile} -fopenmp -Wall -Werror"))
            .success()
            .says("one thread, and its directives are ignored, `private` included");
        assert_eq!(gangway(&workspace, "run a.out").success().stdout, "55 1\n");
    }
}
