//! How a rank that fails, or meets a limit, is reported.

use std::fs;

use crate::harness::{Workspace, c_module, run, wat_module};

/// The last rank fails in the way that its argument names, while the others wait for it.
const FAILING: &str = r#"
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) void culprit(const char *how) {
    if (!strcmp(how, "wild")) *(volatile int *)0xfffffff0 = 1;
    if (!strcmp(how, "abort")) abort();
    if (!strcmp(how, "exit")) exit(3);
    if (!strcmp(how, "exit256")) exit(256);
    if (!strcmp(how, "leave")) exit(0);
    if (!strcmp(how, "mpi")) MPI_Abort(MPI_COMM_WORLD, 7);
    for (void *volatile block = malloc(1); block;) block = malloc(1 << 20);
    abort();
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == size - 1) {
        puts("last words");
        culprit(argv[1]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
"#;

#[test]
fn each_way_of_failing_has_its_code_its_words_and_a_backtrace() {
    let module = c_module(FAILING);
    for (how, code, words) in [
        ("wild", 134, "trapped: out of bounds memory access"),
        ("abort", 134, "called abort()"),
        ("exit", 3, "exited with code 3"),
        ("exit256", 1, "exited with code 256"),
        ("leave", 1, "exited without calling MPI_Finalize"),
        ("mpi", 7, "MPI_Abort"),
        ("hog", 125, "hit its memory limit of 64 MiB"),
    ] {
        let finished = run(&["-n", "2", "--mem-per-cpu", "64M", &module, how]).exits(code);
        let finished = finished.says("rank 1 on ").says(words).says("culprit");
        assert_eq!(finished.stdout, "last words\n");
    }
}

#[test]
fn debug_information_adds_files_and_lines() {
    let workspace = Workspace::new();
    let source = "void fall(void) {\n    __builtin_trap();\n}\nint main(void) { fall(); }\n";
    fs::write(workspace.dir().join("fall.c"), source).unwrap();
    let build = ["cc", "-g", "-O0", "-o", "fall.wasm", "fall.c"];
    workspace.gangway(&build).success();
    let finished = workspace.gangway(&["run", "fall.wasm"]).exits(134);
    finished.says("fall at ").says("fall.c:2").says("fall.c:4");
}

#[test]
fn endless_recursion_is_reported_in_a_few_lines() {
    let module = wat_module(
        r#"(module (memory (export "memory") 1)
          (func $deeper (call $deeper))
          (func (export "_start") (call $deeper)))"#,
    );
    let finished = run(&[&module]).exits(134).says("call stack exhausted");
    let finished = finished.says("deeper").says("more times");
    assert!(finished.stderr.lines().count() < 10, "{finished:?}");
}

#[test]
fn a_module_whose_first_memory_does_not_fit_names_the_flag() {
    let module = wat_module(r#"(module (memory (export "memory") 2048) (func (export "_start")))"#);
    let finished = run(&["--mem", "64M", &module]).exits(2);
    finished.says("needs 128M of memory to start").says("--mem");
    // How many ranks will share a node is not known at submit.
    let finished = run(&["--mem", "128M", "-n", "2", &module]).exits(125);
    finished.says("it wanted 128 MiB").says("--mem");
}

#[test]
fn a_rank_that_copes_with_refused_growth_succeeds() {
    let module = wat_module(
        r#"(module (memory (export "memory") 1) (table 1 funcref)
          (func (export "_start")
            (if (i32.ne (memory.grow (i32.const 1023)) (i32.const 1)) (then unreachable))
            (if (i32.ne (memory.grow (i32.const 1)) (i32.const -1)) (then unreachable))
            (if (i32.ne (table.grow (ref.null func) (i32.const 0x100000)) (i32.const -1))
              (then unreachable))))"#,
    );
    run(&["--mem", "64M", &module]).success();
}

#[test]
fn an_oversized_table_is_a_limit() {
    let module = wat_module(
        r#"(module (memory (export "memory") 1) (table 2000000 funcref) (func (export "_start")))"#,
    );
    run(&[&module]).exits(125).says("table limit of 1000000");
}

/// Runs `body`, in which `$fault` and `$fine` trap unless a call gave `EFAULT` or success.
fn check_calls(pages: &str, body: &str) {
    let module = wat_module(&format!(
        r#"(module
          (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_write"
            (func $write (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "poll_oneoff"
            (func $poll (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "path_unlink_file"
            (func $unlink (param i32 i32 i32) (result i32)))
          (memory (export "memory") {pages}) (tag $oops (param i32))
          (data (i32.const 0) "\f0\ff\ff\ff\20\00\00\00")
          (func $fault (param i32) (if (i32.ne (local.get 0) (i32.const 21)) (then unreachable)))
          (func $fine (param i32) (if (local.get 0) (then unreachable)))
          (func (export "_start") (local $count i32) {body}))"#
    ));
    assert_eq!(run(&["--mem", "64M", &module]).success().stdout, "");
}

#[test]
fn bad_pointers_are_errors() {
    check_calls(
        "1",
        "(call $fault (call $random (i32.const 65535) (i32.const 2)))
         (call $fault (call $random (i32.const -1) (i32.const -1)))
         (call $fault (call $args (i32.const 16) (i32.const -4)))
         (call $fault (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))
         (call $fault (call $write (i32.const 1) (i32.const 65532) (i32.const -1) (i32.const 16)))
         (call $fault (call $write (i32.const 1) (i32.const 8) (i32.const 1) (i32.const 65533)))
         (call $fault (call $poll (i32.const 65500) (i32.const 0) (i32.const 1) (i32.const 16)))
         (call $fault (call $unlink (i32.const 3) (i32.const 65535) (i32.const 2)))",
    );
}

#[test]
fn pointers_are_checked_against_the_size_that_memory_really_has() {
    check_calls(
        "1 3",
        "(drop (memory.grow (i32.const 1)))
         (call $fine (call $random (i32.const 0x1ffff) (i32.const 1)))
         (drop (memory.grow (i32.const 2)))
         (drop (memory.grow (i32.const 4096)))
         (call $fault (call $random (i32.const 0x20000) (i32.const 1)))",
    );
}

/// The memory is as large as the heap for exceptions, whose attempts to grow look just like its own.
#[test]
fn a_million_exceptions_leave_the_memory_as_it_was() {
    check_calls(
        "16",
        "(loop $again
           (drop (block $caught (result i32)
             (try_table (catch $oops $caught) (throw $oops (i32.const 0)))
             unreachable))
           (local.set $count (i32.add (local.get $count) (i32.const 1)))
           (br_if $again (i32.lt_u (local.get $count) (i32.const 1000000))))
         (call $fine (call $random (i32.const 0xfffff) (i32.const 1)))
         (call $fault (call $random (i32.const 0x100000) (i32.const 1)))",
    );
}
