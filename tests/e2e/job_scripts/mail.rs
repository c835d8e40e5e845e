//! Mail, through a mock of sendmail.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::run_line;
use crate::harness::{Cluster, wait_for, wat_module};

fn exiting_with(code: u8) -> String {
    wat_module(&format!(
        r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
             (memory (export "memory") 1) (func (export "_start") (call $exit (i32.const {code}))))"#
    ))
}

fn cluster_with_sendmail(dir: &Path, body: &str) -> Cluster {
    let sendmail = dir.join("sendmail");
    let text = format!("#!/bin/sh\ncd \"$(dirname \"$0\")\"\n{body}\n");
    fs::write(&sendmail, text).unwrap();
    fs::set_permissions(&sendmail, Permissions::from_mode(0o755)).unwrap();
    Cluster::configured(1, 2, &format!("sendmail = {sendmail:?}"))
}

#[test]
fn each_occasion_sends_one_mail_with_slurms_subject() {
    let dir = tempfile::tempdir().unwrap();
    let cluster = cluster_with_sendmail(dir.path(), r#"{ echo "Args: $*"; cat; } >> mail"#);
    let (good, bad) = (exiting_with(0), exiting_with(3));
    for (flags, module, code) in [
        (
            "--mail-type=ALL --mail-user=ann@example.org,bob -J a",
            &good,
            0,
        ),
        ("--mail-type=FAIL -J quiet", &good, 0),
        ("--mail-type=end,fail -J 'b\nBcc: eve'", &bad, 3),
        ("--mail-type=BEGIN,END -a 1-3 -J c", &good, 0),
        ("--mail-type=END,ARRAY_TASKS -a 7 -J d", &good, 0),
        ("--mail-type=ALL -d afterok:3 -J e", &good, 125),
    ] {
        let ended = run_line(&cluster, &format!("submit --wait {flags} {module}"), "").exits(code);
        assert!(!ended.stderr.contains("warning"), "{}", ended.stderr);
    }
    let mail = wait_for("the last mail", || {
        let mail = fs::read_to_string(dir.path().join("mail")).ok();
        mail.filter(|mail| mail.contains("Job 10 of admin is CANCELLED"))
    });
    let without_time = |line: &str| match line.split_once(" time ") {
        Some((before, after)) => format!("{before} time T{}", &after["00:00:00".len()..]),
        None => line.to_owned(),
    };
    let subjects = mail
        .lines()
        .filter_map(|it| it.strip_prefix("Subject: Slurm "));
    assert_eq!(
        subjects.map(without_time).collect::<Vec<_>>(),
        [
            "Job_id=1 Name=a Began, Queued time T",
            "Job_id=1 Name=a Ended, Run time T, COMPLETED, ExitCode 0",
            r"Job_id=3 Name=b\nBcc: eve Failed, Run time T, FAILED, ExitCode 3",
            "Array Summary Job_id=4_* (4) Name=c Began",
            "Array Summary Job_id=4_* (4) Name=c Ended, COMPLETED, ExitCode [0-0]",
            "Array Task Job_id=8_7 (9) Name=d Ended, Run time T, COMPLETED, ExitCode 0",
            "Job_id=10 Name=e Invalid dependency, Run time T, CANCELLED, ExitCode 125",
        ]
    );
    assert!(mail.starts_with("Args: -i ann@example.org bob\nTo: ann@example.org, bob\n"));
    assert!(mail.contains("Args: -i admin\nTo: admin\n"));
}

#[test]
fn a_sendmail_that_hangs_holds_up_no_job() {
    let dir = tempfile::tempdir().unwrap();
    // It goes once the test's directory has.
    let body = "touch started; while [ -e started ]; do sleep 0.1; done";
    let cluster = cluster_with_sendmail(dir.path(), body);
    let line = format!("submit --wait --mail-type=ALL {}", exiting_with(0));
    run_line(&cluster, &line, "").success();
    wait_for("sendmail", || {
        dir.path().join("started").exists().then_some(())
    });
    run_line(&cluster, &line, "").success();
}
