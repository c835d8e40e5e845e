//! Modules that are hostile before they run.

use std::fmt::Write;
use std::fs::File;

use super::{Arena, case};
use crate::harness::wat_module;

fn module(contents: &str, body: &str) -> String {
    wat_module(&format!(
        r#"(module {contents} (memory (export "memory") 1) (func (export "_start") {body}))"#
    ))
}

/// Every variable lives through every block, so the compiler's work grows as the square of the size.
fn quadratic() -> String {
    const COUNT: usize = 30_000;
    let mut body = format!("(local {})", "i32 ".repeat(COUNT));
    for index in 0..COUNT {
        let load = format!("(i32.load (i32.const {index}))");
        write!(body, "(if {load} (then (local.set {index} {load})))").unwrap();
    }
    for index in 0..COUNT {
        write!(body, "(i32.store (i32.const 0) (local.get {index}))").unwrap();
    }
    module("", &body)
}

#[test]
fn a_module_that_is_slow_large_or_invalid_stops_at_the_door() {
    let arena = Arena::new();
    let huge = arena.site.dir().join("huge.wasm");
    std::fs::copy(module("", ""), &huge).unwrap();
    let file = File::options().write(true).open(huge).unwrap();
    file.set_len(257 << 20).unwrap();

    let slow = quadratic();
    let table = module("(table 2000000 funcref)", "");
    let native = module(r#"(import "env" "system" (func))"#, "");
    let early = module("(func $spin (loop (br 0))) (start $spin)", "");
    let time = "compile-time limit of 0:01; raise it with --limit compile-time=TIME";
    let memory = "compile-memory limit of 32M; raise it with --limit compile-memory=SIZE";
    let cases = [
        case("--limit=compile-time=1s", &slow, "", 125, time),
        case("--limit=compile-memory=32M", &slow, "", 125, memory),
        case("", "huge.wasm", "", 2, "over the limit of 256 MiB"),
        case("", &module("", "i32.add"), "", 125, "does not compile"),
        case("", &table, "", 125, "raise it with --limit table=N"),
        case("", &native, "", 2, "does not offer: env.system"),
        case("-t1s", &early, "", 124, "time limit"),
    ];
    arena.withstands(arena.site.dir(), &cases);
}
