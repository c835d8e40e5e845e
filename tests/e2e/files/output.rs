//! Where a job's output goes, and what ends the command that follows it.

use std::process::Command;

use rustix::process::Signal;

use super::{command, contents, gangway, read, start, write};
use crate::harness::{Cluster, Process, Workspace};

#[test]
fn run_writes_to_the_files_that_patterns_name() {
    let (embedded, cluster) = (Workspace::new(), Cluster::start(1, 1));
    for workspace in [&embedded, &*cluster] {
        let line = "run -J heat -o logs/%x-%3j.out -e errors/%A.err SCRIBE say:out warn:err";
        let finished = gangway(workspace, line).success();
        assert_eq!(finished.stdout + &finished.stderr, "");
        assert_eq!(
            contents(&workspace.dir()),
            ["errors/1.err=err\n", "logs/heat-001.out=out\n"]
        );

        let finished = gangway(workspace, "run -e only SCRIBE say:out warn:err").success();
        assert_eq!(
            (&*finished.stdout, &*read(workspace, "only")),
            ("out\n", "err\n")
        );
        let unwritable = gangway(workspace, "run -o only/file SCRIBE hang");
        unwritable
            .exits(2)
            .says("cannot write its output to only/file");
    }
    assert_eq!(cluster.status("3")["state"], "CANCELLED");
}

#[test]
fn a_staged_batch_jobs_files_are_written_from_its_log() {
    let cluster = Cluster::start(1, 1);
    gangway(&cluster, "submit --wait -o logs/%u-%j SCRIBE warn:joined").success();
    let submitted = gangway(&cluster, "submit -o out -e err SCRIBE say:out warn:err");
    submitted.success().says("written by `gangway fetch 2`");
    gangway(&cluster, "wait 2").success();
    write(&cluster, "err", "mine");
    for _ in 0..2 {
        gangway(&cluster, "fetch 2").success();
        let expected = [
            "err=mine",
            "err.job-2=err\n",
            "logs/admin-1=joined\n",
            "out=out\n",
        ];
        assert_eq!(contents(&cluster.dir()), expected);
    }
}

#[test]
fn logs_follows_a_job_from_the_queue_to_its_end() {
    let cluster = Cluster::start(1, 1);
    gangway(&cluster, "submit SCRIBE say:first hang").success();
    gangway(&cluster, "submit SCRIBE say:second").success();
    let (mut running, waiting) = (start(&cluster, "logs -f 1"), start(&cluster, "logs -f 2"));
    assert_eq!(running.read_line(), "first");
    gangway(&cluster, "cancel 1").success();
    assert_eq!(running.finish().success().stdout, "");
    assert_eq!(waiting.finish().success().stdout, "second\n");
}

#[test]
fn a_hang_up_cancels_a_run_unless_it_is_ignored() {
    let workspace = Workspace::new();
    for (disposition, code, report) in [
        ("--default-signal=HUP", 125, "cancelled by you"),
        ("--ignore-signal=HUP", 124, "TIMEOUT"),
    ] {
        let limit = if code == 124 { "0:02" } else { "UNLIMITED" };
        let run = command(
            &workspace,
            &format!("run -t {limit} SCRIBE say:started hang"),
        );
        let mut env = Command::new("env");
        env.arg(disposition)
            .arg(run.get_program())
            .args(run.get_args())
            .current_dir(workspace.dir());
        env.envs(
            run.get_envs()
                .map(|(name, value)| (name, value.unwrap_or_default())),
        );
        let mut run = Process::spawn(env);
        assert_eq!(run.read_line(), "started");
        run.signal(Signal::HUP);
        run.finish().exits(code).says(report);
    }
}
