//! `gangway new`.

use std::fs;

use toml::{Table, Value};

use super::shell;
use crate::harness::{Cluster, Workspace};

fn pi_from(ranks: u32) -> String {
    format!("pi is 3.141592654, from a gang of {ranks}\n")
}

/// Makes a project, and types what `new` says to, so that its advice is what is tested.
fn follow_advice(cluster: &Cluster, args: &[&str]) {
    let advice = cluster.gangway(&[&["new"], args].concat()).success().stderr;
    let lines = advice
        .lines()
        .filter(|line| line.starts_with("  ") && !line.contains("install"));
    // With an empty home, cargo has no crate but those in the project.
    let script = format!(
        "export CARGO_HOME=$PWD/cargo CARGO_NET_OFFLINE=true\n{}\ncat slurm-*.out",
        Vec::from_iter(lines).join("\n")
    );
    let typed = shell(cluster, &script).success();
    assert!(typed.stdout.contains(&pi_from(4)), "{typed:?}");
    assert!(typed.stdout.ends_with(&pi_from(2)), "{typed:?}");
    assert!(!typed.stderr.contains("warning"), "{typed:?}");
}

#[test]
fn a_new_c_job_builds_runs_and_queues() {
    let cluster = Cluster::start(1, 4);
    fs::create_dir(cluster.dir().join("my jobs")).unwrap();
    follow_advice(&cluster, &["my jobs/first-job"]);
    let again = shell(&cluster, "make -s -C 'my jobs/first-job' run RANKS=3");
    assert_eq!(again.success().stdout, pi_from(3));
}

#[test]
fn a_new_rust_job_builds_with_no_registry_and_keeps_its_lines() {
    let cluster = Cluster::start(1, 4);
    // Another project's workspace must not claim it.
    fs::write(cluster.dir().join("Cargo.toml"), "[workspace]\n").unwrap();
    follow_advice(&cluster, &["--rust", "first-job"]);

    let traps =
        "fn main() {\n    let _world = gangway_sdk::init();\n    std::process::abort();\n}\n";
    fs::write(cluster.dir().join("first-job/src/main.rs"), traps).unwrap();
    let script = "export CARGO_HOME=$PWD/cargo; cd first-job; cargo run --offline --release";
    shell(&cluster, script).exits(134).says("src/main.rs:3");
}

#[test]
fn the_copy_of_the_sdk_asks_for_the_crates_that_it_is_tested_with() {
    let workspace = Workspace::new();
    workspace.gangway(&["new", "--rust", "job"]).success();
    let read = |file| fs::read_to_string(file).unwrap().parse::<Table>().unwrap();
    let checkout = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let versions = &read(checkout.join("Cargo.toml"))["workspace"]["dependencies"];
    for (ours, copy) in [
        ("guest-sdk", "job/sdk"),
        ("guest-sdk/derive", "job/sdk/derive"),
    ] {
        let ours = read(checkout.join(ours).join("Cargo.toml"));
        let copy = read(workspace.dir().join(copy).join("Cargo.toml"));
        let [ours, copy] = [&ours, &copy].map(|it| it["dependencies"].as_table().unwrap());
        assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(copy.keys()));
        for (name, wanted) in copy.iter().filter(|(_, it)| it.get("path").is_none()) {
            let mut wanted = wanted.clone();
            if let Value::Table(table) = &mut wanted {
                table.remove("optional");
            }
            assert_eq!(wanted, versions[name], "{name}");
        }
    }
}

#[test]
fn new_overwrites_nothing_and_refuses_a_name_that_would_not_build() {
    let workspace = Workspace::with(&[("mine/main.c", "precious"), ("file", "")]);
    let long = "a".repeat(65);
    for (args, cause) in [
        (&["mine"][..], "mine exists already"),
        (&["file"], "file exists already"),
        (&["absent/job"], "cannot write absent/job"),
        (&["."], "start with a letter"),
        (&["two words"], "start with a letter"),
        (&["2d"], "start with a letter"),
        (&[&long], "more than 64"),
        (&["--rust", "build"], "uses that name"),
    ] {
        workspace
            .gangway(&[&["new"], args].concat())
            .exits(2)
            .says(cause);
    }
    let left = shell(&workspace, "find . -mindepth 1 | sort; cat mine/main.c").success();
    assert_eq!(left.stdout, "./file\n./mine\n./mine/main.c\nprecious");
}
