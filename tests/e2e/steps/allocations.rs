//! `salloc`, and the steps that its shell starts.

use std::fs;

use rustix::process::Signal;

use super::{add_scribe, read};
use crate::harness::{Cluster, Finished, Process, Site, Workspace, wait_for};

/// `salloc FLAGS`, whose shell has the aliases first in its `PATH`.
fn salloc(workspace: &Workspace, flags: &[&str]) -> Process {
    workspace
        .gangway(&["aliases", "--scheduler", "--mpi", "../bin"])
        .success();
    let mut command = workspace.command(&[&["salloc"], flags].concat());
    let path = format!("{}/../bin:/usr/bin:/bin", workspace.dir().display());
    command.env("PATH", path).env("SHELL", "/bin/sh");
    Process::spawn(command)
}

fn type_into_salloc(workspace: &Workspace, flags: &[&str], lines: &str) -> Finished {
    salloc(workspace, flags).finish_with_input(lines.into())
}

#[test]
fn the_shells_launchers_run_steps_that_see_each_others_files() {
    let cluster = Cluster::start(3, 2);
    add_scribe(&cluster);
    fs::create_dir(cluster.dir().join("sub")).unwrap();
    let lines = "set -e; {
        srun -l hostname | sort
        srun -n 1 ./scribe write:note:first
        cat note; echo
        mpirun ./scribe read:note
        srun -n 1 ./scribe write:note:second
        cd sub; echo typed > input
        srun -n 1 cat input ../note; echo
        echo piped | srun cat
        squeue -h -o %i
        srun -n 3 hostname || echo $?
        exit 5; } < /dev/null";
    let ran = type_into_salloc(&cluster, &["-N", "2"], lines).exits(5);
    let expected = "0: node1\n1: node2\nfirst\nfirst\nfirst\ntyped\nsecond\npiped\n1\n1\n";
    assert_eq!(ran.stdout, expected);
    (ran.says("salloc: Granted job allocation 1"))
        .says("srun: error: the step asks for 3 ranks")
        .says("salloc: Relinquishing job allocation 1");
    assert_eq!(read(&cluster, "note"), "second");
    let job = cluster.status("1");
    assert!(job["state"] == "FAILED" && job["exit_code"] == 5, "{job}");
}

#[test]
fn run_and_hpl_are_steps_too_in_that_shell() {
    let cluster = Cluster::start(2, 1);
    add_scribe(&cluster);
    let gangway = env!("CARGO_BIN_EXE_gangway");
    let lines = format!(
        "set -e; {{ {gangway} run -n 2 ./scribe say:here; {gangway} hpl --size 100; }} < /dev/null"
    );
    let ran = type_into_salloc(&cluster, &["-N", "2"], &lines).success();
    assert!(ran.stdout.starts_with("here\nhere\n") && ran.stdout.contains("PASSED"));
    let rows = cluster.gangway(&["sacct", "-n", "-P", "-o", "JobID,NNodes"]);
    assert_eq!(rows.success().stdout, "1|2\n1.0|2\n1.1|2\n");
}

#[test]
fn a_step_ends_with_its_srun_and_an_allocation_takes_steps_only_from_its_holder() {
    let site = Site::on_loopback("run_timeout = \"1s\"").with_nodes(1, 1);
    add_scribe(&site);
    let mut holder = salloc(&site, &["sh", "-c", "echo $GANGWAY_ALLOCATION; exec cat"]);
    let job = holder.read_line().trim_end().to_owned();
    let srun = |workspace: &Workspace, words: &[&str]| {
        let mut command = workspace.command(&[&["srun"], words].concat());
        command.env("GANGWAY_ALLOCATION", &job);
        Process::spawn(command)
    };
    for signal in [Signal::INT, Signal::KILL] {
        let mut step = srun(&site, &["./scribe", "say:running", "hang"]);
        step.read_line();
        let next = srun(&site, &["hostname"]);
        step.signal(signal);
        assert_eq!(next.finish().success().stdout, "node1\n");
    }
    let stranger = site.log_in(&["ada"]);
    srun(&stranger, &["hostname"])
        .finish()
        .exits(1)
        .says("not yours");

    let mut step = srun(&site, &["./scribe", "say:running", "hang"]);
    step.read_line();
    // So that the job is over before its srun answers.
    step.signal(Signal::STOP);
    site.gangway(&["cancel", &job]).success();
    step.signal(Signal::CONT);
    step.finish().exits(125).says("CANCELLED");
    srun(&site, &["hostname"])
        .finish()
        .exits(1)
        .says("has ended");
    holder.finish().success().says("has been revoked");
}

#[test]
fn an_allocation_waits_its_turn_and_goes_when_salloc_does() {
    let cluster = Cluster::configured(1, 1, "run_timeout = \"1s\"");
    let mut first = salloc(&cluster, &["sh", "-c", "echo held; exec cat"]);
    first.read_line();
    let second = salloc(&cluster, &["srun", "hostname"]);
    wait_for("the second", || {
        (cluster.gangway(&["status", "2"]).code == Some(0)).then_some(())
    });
    first.signal(Signal::KILL);
    let second = second.finish().success().says("Pending job allocation 2");
    assert_eq!(second.stdout, "node1\n");
    assert_eq!(
        [1, 2].map(|job| cluster.status(&job.to_string())["state"].clone()),
        ["CANCELLED", "COMPLETED"]
    );
}

#[test]
fn srun_needs_no_cluster() {
    let ran = Workspace::new().gangway(&["srun", "-N2", "-n3", "-l", "/bin/hostname"]);
    assert_eq!(
        ran.success().sorted_lines(),
        ["0: node1", "1: node1", "2: node2"]
    );
}
