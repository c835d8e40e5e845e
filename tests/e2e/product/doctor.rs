//! `gangway doctor`, where all is well and where one thing is broken.

use std::fs;

use serde_json::Value;

use crate::harness::{Finished, Site, Workspace, lacking};

struct Report(Vec<Value>);

impl Report {
    #[track_caller]
    fn of(finished: Finished, code: i32) -> Self {
        Self(serde_json::from_str(&finished.exits(code).stdout).unwrap())
    }

    /// Asserts that the subject has this status, and `text` in its detail or its fix.
    #[track_caller]
    fn has(self, subject: &str, status: &str, text: &str) -> Self {
        let fits = |finding: &Value| {
            finding["subject"] == subject
                && finding["status"] == status
                && format!("{} {}", finding["detail"], finding["fix"]).contains(text)
        };
        assert!(self.0.iter().any(fits), "{:#?}", self.0);
        self
    }
}

#[track_caller]
fn doctor(workspace: &Workspace, checks: &[&str], code: i32) -> Report {
    Report::of(
        workspace.gangway(&[&["doctor", "--json"], checks].concat()),
        code,
    )
}

#[test]
fn a_sound_machine_passes_and_is_left_as_it_was() {
    let workspace = Workspace::new();
    let mut report = doctor(&workspace, &[], 0)
        .has("job", "ok", "barrier")
        .has("blas", "ok", "OpenBLAS")
        .has("cluster", "skipped", "none is configured");
    for language in ["c", "c++", "fortran", "rust"] {
        report = report.has(language, "ok", "ran it");
    }
    if gangway_host::confinement_gaps().is_empty() {
        report = report
            .has("landlock", "ok", "file")
            .has("seccomp", "ok", "socket");
    }
    let limit = |name| fs::read_to_string(format!("/proc/sys/net/core/{name}"));
    // A container may hide them.
    if let (Ok(receive), Ok(send)) = (limit("rmem_max"), limit("wmem_max")) {
        let is_enough = |limit: String| limit.trim().parse::<u64>().unwrap() >= 4 << 20;
        let status = if is_enough(receive) && is_enough(send) {
            "ok"
        } else {
            "warning"
        };
        report.has("buffers", status, "to receive");
    }
    assert_eq!(fs::read_dir(workspace.dir()).unwrap().count(), 0);
}

#[test]
fn missing_compilers_and_libraries_are_warnings_with_a_fix() {
    let mut workspace = Workspace::new();
    workspace.env = vec![
        ("GANGWAY_TOOLCHAIN", workspace.dir().into()),
        ("PATH", workspace.dir().into()),
        ("GANGWAY_BLAS", "abacus".into()),
    ];
    doctor(&workspace, &["job", "toolchain", "blas"], 0)
        .has("job", "ok", "barrier")
        .has("c", "warning", "gangway toolchain install")
        .has("rust", "skipped", "no rustc")
        .has("blas", "warning", "abacus");
    let text = workspace.gangway(&["doctor", "blas"]).success().stdout;
    assert!(
        text.starts_with("warning  blas ") && text.contains(" fix: "),
        "{text}"
    );
}

#[test]
fn a_kernel_that_cannot_confine_is_a_warning() {
    for (call, subject, gap) in [
        (libc::SYS_landlock_create_ruleset, "landlock", "no Landlock"),
        (libc::SYS_seccomp, "seccomp", "no seccomp"),
    ] {
        let workspace = Workspace::new();
        let doctor = lacking(call, &workspace, &["doctor", "--json", "confinement"]);
        Report::of(doctor.finish(), 0).has(subject, "warning", gap);
    }
}

#[test]
fn a_machine_that_cannot_run_a_job_fails() {
    let workspace = Workspace::new();
    let doctor = lacking(
        libc::SYS_bind,
        &workspace,
        &["doctor", "--json", "job", "buffers"],
    );
    Report::of(doctor.finish(), 1)
        .has("job", "failed", "not implemented")
        .has("buffers", "failed", "loopback");
}

#[test]
fn a_cluster_fails_only_when_no_node_can_take_a_job() {
    let site = Site::on_loopback("");
    doctor(&site, &["cluster"], 1)
        .has("cluster", "ok", "role admin")
        .has("nodes", "failed", "invite node");

    let mut site = site.with_nodes(2, 1);
    doctor(&site, &["cluster"], 0)
        .has("nodes", "ok", "2 of 2")
        .has("links", "ok", "every pair");
    doctor(&site.log_in(&["ada"]), &["cluster"], 0)
        .has("cluster", "ok", "as ada")
        .has("links", "skipped", "only an admin");

    site.gangway(&["nodes", "drain", "node1"]).success();
    doctor(&site, &["cluster"], 0).has("nodes", "warning", "node1 is DRAINED");
    site.gangway(&["nodes", "drain", "node2"]).success();
    doctor(&site, &["cluster"], 1).has("nodes", "failed", "nodes resume");

    site.controller.kill();
    doctor(&site, &["cluster"], 1).has("cluster", "failed", "nothing answers");
}

#[test]
fn a_cluster_file_that_cannot_be_read_fails() {
    let mut workspace = Workspace::new();
    workspace.env = vec![("GANGWAY_CLUSTER", "absent.toml".into())];
    doctor(&workspace, &["cluster"], 1).has("cluster", "failed", "absent.toml");
}

#[test]
fn a_missing_temporary_directory_stops_only_the_compilers() {
    let mut workspace = Workspace::new();
    workspace.env = vec![("TMPDIR", workspace.dir().join("absent").into())];
    doctor(&workspace, &["job", "toolchain"], 0)
        .has("job", "ok", "barrier")
        .has("c", "warning", "TMPDIR");
}

#[test]
fn a_blocked_link_fails_until_one_of_its_nodes_is_drained() {
    if std::net::UdpSocket::bind("[::1]:0").is_err() {
        return eprintln!("skipped: loopback has no IPv6 address");
    }
    let mut site = Site::on_loopback("").with_nodes(1, 1);
    site.add_nodes(1, &["--rank-address=::1"]);
    doctor(&site, &["cluster"], 1).has("links", "failed", "node1 and node2 is blocked");
    site.gangway(&["nodes", "drain", "node2"]).success();
    doctor(&site, &["cluster"], 0).has("links", "warning", "node1 and node2 is blocked");
}
