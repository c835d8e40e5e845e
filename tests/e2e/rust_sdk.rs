//! The Rust SDK against the real host.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Once;

use crate::harness::{Workspace, run};

/// The path of one of the SDK's example targets, built for Gangway.
pub fn rust_module(name: &str) -> String {
    // Not the usual folder, which the cargo that runs these tests may have locked.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rust-guests");
    static BUILD: Once = Once::new();
    BUILD.call_once(|| {
        let output = Command::new(env!("CARGO"))
            .args([
                "build",
                "--release",
                "--package",
                "gangway-sdk",
                "--examples",
            ])
            .args(["--target", "wasm32-wasip1", "--target-dir"])
            .arg(&target)
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    });
    format!(
        "{}/wasm32-wasip1/release/examples/{name}.wasm",
        target.display()
    )
}

#[test]
fn every_operation_gives_the_right_result() {
    let checks = rust_module("sdk_checks");
    for (nodes, ranks) in [("1", "1"), ("1", "4"), ("2", "5")] {
        let ran = run(&["-t", "10", "-N", nodes, "-n", ranks, &checks]).success();
        assert_eq!(
            ran.stdout,
            format!("checked {ranks} ranks on {nodes} nodes\n")
        );
    }
}

/// The guest checks its own results, and every rank must get to the end.
fn passes(guest: &str) {
    for (nodes, ranks) in [("1", "1"), ("1", "2"), ("2", "7")] {
        let ran = run(&["-N", nodes, "-n", ranks, &rust_module(guest)]).success();
        assert_eq!(ran.stdout, "ok\n".repeat(ranks.parse().unwrap()));
    }
}

#[test]
fn derived_types_travel_without_padding_and_are_reduced_by_custom_functions() {
    passes("sdk_types");
}

#[test]
fn grids_and_graphs_exchange_with_their_neighbours() {
    passes("sdk_topologies");
}

#[test]
fn the_blas_takes_operands_in_either_layout() {
    assert_eq!(run(&[&rust_module("sdk_blas")]).success().stdout, "ok\n");
}

#[test]
fn abort_ends_the_gang_with_its_code() {
    run(&["-n", "3", &rust_module("sdk_checks"), "abort"]).exits(7);
}

#[test]
fn relative_paths_start_at_the_working_directory() {
    let workspace = Workspace::new();
    fs::write(workspace.dir().join("in.txt"), "quiet").unwrap();
    workspace
        .gangway(&["run", &rust_module("sdk_checks"), "files"])
        .success();
    assert_eq!(
        fs::read_to_string(workspace.dir().join("out.txt")).unwrap(),
        "QUIET"
    );
}
