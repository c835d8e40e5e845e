//! How limits are raised and capped, and what must not meet one.

use crate::harness::{c_module, run, wat_module};

#[test]
fn a_fast_sender_is_slowed_and_not_killed() {
    let module = c_module(include_str!("../guests/hostile/hasty.c"));
    for ranks in ["-n2", "-N2"] {
        let finished = run(&[ranks, "--mem-per-cpu=10M", &module]).success();
        assert_eq!(finished.stdout, "all arrived\n");
    }
}

#[test]
fn the_flag_that_a_message_names_does_raise_the_limit() {
    let deep = wat_module(
        r#"(module (memory (export "memory") 1)
          (func $deeper (param i32) (result i32)
            (if (result i32) (local.get 0)
              (then (i32.clz (call $deeper (i32.sub (local.get 0) (i32.const 1)))))
              (else (i32.const 0))))
          (func (export "_start") (drop (call $deeper (i32.const 1500000)))))"#,
    );
    run(&[&deep]).exits(134).says("--limit stack=SIZE");
    run(&["--limit", "stack=128M", &deep]).success();

    let wide = wat_module(
        r#"(module (memory (export "memory") 1) (table 2000000 funcref) (func (export "_start")))"#,
    );
    run(&["--limit", "disk=1G,table=2000000", &wide]).success();
    run(&["--limit", "tabel=1", &wide])
        .exits(2)
        .says("stack, table, log");
}
