//! What `check_module` accepts, and the cause that it gives for the rest.

use gangway_abi::{MAX_MODULE_BYTES, ModuleError, Needs, check_module};

const EXPORTS: &str = r#"(memory (export "memory") 1) (func (export "_start"))"#;

fn module(fields: &str) -> Vec<u8> {
    wat::parse_str(format!("(module {fields})")).unwrap()
}

fn importing(imports: &str) -> Vec<u8> {
    module(&format!("{imports} {EXPORTS}"))
}

#[test]
fn accepts_the_imports_that_every_node_offers() {
    let program = importing(
        r#"(import "mpi" "MPI_Send" (func (param i32 i32 i32 i32 i32 i32) (result i32)))
           (import "mpi" "MPI_Wtime" (func (result f64)))
           (import "gangway" "time_left" (func (result f64)))
           (import "wasi_snapshot_preview1" "proc_exit" (func (param i32)))"#,
    );
    let needs = Needs {
        first_memory: 1 << 16,
        blas: false,
    };
    assert_eq!(check_module(&program), Ok(needs));
}

#[test]
fn notes_that_a_module_calls_the_blas() {
    let program = importing(r#"(import "blas" "sscal" (func (param i32 f32 i32 i32)))"#);
    assert!(check_module(&program).unwrap().blas);
}

#[test]
fn says_what_a_file_is_instead() {
    let native = |format| ModuleError::Native { format };
    let cases: [(&[u8], ModuleError); 7] = [
        (b"", ModuleError::Empty),
        (b"\x7fELF\x02\x01", native("ELF")),
        (b"\xcf\xfa\xed\xfe", native("Mach-O")),
        (b"MZ\x90\0", native("PE")),
        (b"#!/bin/sh\n", ModuleError::Script),
        (b"int main() {}", ModuleError::NotWasm),
        (b"\0asm\x0d\0\x01\0", ModuleError::Component),
    ];
    for (bytes, error) in cases {
        assert_eq!(check_module(bytes), Err(error));
    }
    let object = module(r#"(@custom "linking" "\02")"#);
    assert_eq!(check_module(&object), Err(ModuleError::Object));
}

#[test]
fn refuses_every_truncation() {
    let program = importing(r#"(import "mpi" "MPI_Finalize" (func (result i32)))"#);
    for length in 0..program.len() {
        assert!(check_module(&program[..length]).is_err(), "{length} bytes");
    }
}

#[test]
fn refuses_a_module_over_the_limit() {
    let mut bytes = vec![0; MAX_MODULE_BYTES as usize + 1];
    bytes[..8].copy_from_slice(b"\0asm\x01\0\0\0");
    let too_large = ModuleError::TooLarge {
        bytes: MAX_MODULE_BYTES + 1,
    };
    assert_eq!(check_module(&bytes), Err(too_large));
}

#[test]
fn lists_unknown_imports_by_name() {
    let program =
        importing(r#"(import "env" "sys\1btem" (func)) (import "mpi" "MPI_Isendrecv" (func))"#);
    let names = vec![
        r"env.sys\u{1b}tem".to_owned(),
        "mpi.MPI_Isendrecv".to_owned(),
    ];
    assert_eq!(
        check_module(&program),
        Err(ModuleError::UnknownImports(names))
    );
}

#[test]
fn gives_both_types_of_a_mistyped_import() {
    let program = importing(r#"(import "mpi" "MPI_Barrier" (func (param i64)))"#);
    let message = check_module(&program).unwrap_err().to_string();
    let expected = "mpi.MPI_Barrier is (i64) -> (), but must be (i32) -> (i32)";
    assert!(message.contains(expected), "{message}");
}

#[test]
fn requires_a_start_function_and_a_memory() {
    for (fields, error) in [
        (r#"(memory (export "memory") 1)"#, ModuleError::NoStart),
        (
            r#"(memory (export "memory") 1) (func (export "_start") (param i32))"#,
            ModuleError::NoStart,
        ),
        (r#"(func (export "_start"))"#, ModuleError::NoMemory),
        (
            r#"(memory (export "memory") i64 1) (func (export "_start"))"#,
            ModuleError::NoMemory,
        ),
    ] {
        assert_eq!(check_module(&module(fields)), Err(error), "{fields}");
    }
}
