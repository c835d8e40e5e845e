//! Mistakes are refused at once, with their cause, and leave no job behind.

use std::fs;

use crate::harness::{Cluster, Workspace, run, wat_module};

fn trivial() -> String {
    wat_module(r#"(module (memory (export "memory") 1) (func (export "_start")))"#)
}

#[test]
fn a_file_that_cannot_run_is_named_for_what_it_is() {
    let workspace = Workspace::new();
    fs::write(workspace.dir().join("notes.txt"), "some words").unwrap();
    let unknown = wat_module(
        r#"(module (import "env" "launch" (func))
           (memory (export "memory") 1) (func (export "_start")))"#,
    );
    for (program, cause) in [
        (env!("CARGO_BIN_EXE_gangway"), "native"),
        ("notes.txt", "not a WebAssembly module"),
        ("missing.wasm", "No such file"),
        (&unknown, "launch"),
    ] {
        workspace.gangway(&["run", program]).exits(2).says(cause);
    }
}

#[test]
fn a_request_that_can_never_fit_names_the_flag_to_lower() {
    let cluster = Cluster::start(2, 2);
    for (flag, cause) in [
        ("--nodes=3", "needs 3 nodes and the cluster has 2; lower -N"),
        ("--ntasks=5", "needs 5 CPUs and the cluster has 4; lower -n"),
        ("--cpus-per-task=3", "the largest node has 2; lower -c"),
        ("--mem=900T", "lower --mem"),
        ("--dir=.", "work only without a cluster"),
    ] {
        let finished = cluster.gangway(&["submit", flag, &trivial()]);
        assert_eq!(finished.exits(2).says(cause).stdout, "");
    }
    assert_eq!(cluster.submit(&[&trivial()]), "1");
    let unknown = cluster.gangway(&["status", "2"]);
    unknown.exits(2).says("there is no job 2");
}

#[test]
fn flags_that_contradict_each_other_are_refused() {
    let finished = run(&["-N", "3", "-n", "2", &trivial()]);
    finished.exits(2).says("would leave a node without a rank");
}

#[test]
fn submit_without_a_cluster_explains_up() {
    let finished = Workspace::new().gangway(&["submit", &trivial()]);
    finished.exits(2).says("gangway up --dir DIR");
}

#[test]
fn a_directory_serves_one_cluster_at_a_time() {
    let cluster = Cluster::start(1, 1);
    let second = cluster.gangway(&["up", "--dir", "../cluster"]);
    second.exits(2).says("is using it");
    cluster.gangway(&["nodes"]).success();
}
