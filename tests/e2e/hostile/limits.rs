//! How limits are raised and capped, and what must not meet one.

use crate::harness::{Cluster, Site, c_module, run, wat_module};

#[test]
fn a_fast_sender_is_slowed_and_not_killed() {
    let module = c_module(include_str!("../guests/hostile/hasty.c"));
    for ranks in ["-n2", "-N2"] {
        let finished = run(&[ranks, "--mem-per-cpu=10M", &module]).success();
        assert_eq!(finished.stdout, "all arrived\n");
    }
}

#[test]
fn a_reduction_needs_little_work_space_however_long_it_is() {
    let module = c_module(include_str!("../guests/hostile/frugal.c"));
    let finished = run(&["-n3", "--mem-per-cpu=90M", &module]).success();
    assert_eq!(finished.stdout, "all correct\n");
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
    let cramped = run(&["--limit=stack=128M", "--mem=64M", &deep]);
    cramped.exits(2).says("for --limit stack");

    let wide = wat_module(
        r#"(module (memory (export "memory") 1) (table 2000000 funcref) (func (export "_start")))"#,
    );
    run(&["--limit", "disk=1G,table=2000000", &wide]).success();
    run(&["--limit", "tabel=1", &wide])
        .exits(2)
        .says("stack, table, log");
}

#[test]
fn an_operators_ceilings_and_default_memory_bind_every_job() {
    let floods = c_module(include_str!("../guests/hostile/floods.c"));
    let config = "[controller]\ndefault_mem_per_cpu = '20M'\n[limits]\ndisk = '1M'\nopen_files = 9";
    let cluster = Cluster::with_config(1, 1, config);
    let greedy = cluster.gangway(&["submit", "--limit=disk=2M", &floods]);
    greedy.exits(2).says("over this cluster's ceiling of 1M");
    for (flood, words) in [
        ("write", "disk limit of 1M"),
        ("descriptors", "open-files limit of 9"),
        ("heap", "memory limit of 20 MiB"),
    ] {
        cluster
            .gangway(&["run", &floods, flood])
            .exits(125)
            .says(words);
    }
}

#[test]
fn a_job_within_its_limit_still_leaves_room_on_the_nodes_disk() {
    let Some((site, _)) = Site::with_small_disk("64M", "min_free = '1M'") else {
        return;
    };
    let (token, machine) = (site.invite(&["node"]), &site.controller.machine);
    let _node = machine.spawn(&[
        "node",
        "--dir=../state/node",
        "--name=node1",
        "--join",
        &token,
    ]);
    site.wait_for_node("node1", true);
    let floods = c_module(include_str!("../guests/hostile/floods.c"));
    let job = site.submit(&[&floods, "filled-hole"]);
    let ended = site.wait_for_state(&job, "FAILED");
    let reason = ended["reason"].as_str().unwrap();
    assert!(
        reason.contains("would have filled the disk of node1"),
        "{reason}"
    );
}
