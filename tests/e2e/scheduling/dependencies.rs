//! Jobs that wait for other jobs.

use super::{assert_refused, assert_waits, start_stuck, submit_quick};
use crate::harness::Cluster;

#[test]
fn each_kind_runs_or_is_cancelled_by_how_the_other_job_ends() {
    let cluster = Cluster::start(1, 2);
    for (ending, is_well) in [("release", true), ("cancel", false)] {
        let parent = submit_quick(&cluster, &["--hold"]);
        let children = [
            ("afterok", is_well),
            ("afternotok", !is_well),
            ("afterany", true),
        ];
        let children = children.map(|(kind, runs)| {
            let dependency = format!("{kind}:{parent}");
            let child = submit_quick(&cluster, &["-d", &dependency]);
            assert_waits(
                &cluster,
                &child,
                &format!("Dependency: waits for job {parent}"),
            );
            (child, dependency, runs)
        });
        cluster.gangway(&[ending, &parent]).success();
        for (child, dependency, runs) in children {
            let ended = cluster.gangway(&["wait", &child]);
            match runs {
                true => ended.success(),
                false => ended
                    .exits(125)
                    .says(&format!("{dependency} can never be met")),
            };
        }
    }
}

#[test]
fn an_unknown_job_or_kind_is_refused() {
    let cluster = Cluster::start(1, 1);
    assert_refused(
        &cluster,
        &["-d", "afterok:99"],
        "afterok:99: there is no such job",
    );
    assert_refused(&cluster, &["-d", "before:1"], "expected afterok");
}

#[test]
fn one_that_can_never_be_met_cancels_the_job_while_others_still_run() {
    let mut cluster = Cluster::start(1, 2);
    let running = start_stuck(&cluster, &[]);
    let held = submit_quick(&cluster, &["--hold"]);
    let after_running = submit_quick(&cluster, &["-d", &running]);
    assert!(assert_waits(&cluster, &after_running, "Dependency").is_some());
    let child = submit_quick(
        &cluster,
        &["-d", &format!("afterany:{running},afterok:{held}")],
    );
    let grandchild = submit_quick(&cluster, &["-d", &format!("afterok:{child}")]);

    cluster.crash_and_restart(1, 2);
    cluster.gangway(&["cancel", &held]).success();
    cluster.gangway(&["wait", &grandchild]).exits(125);
    assert_eq!(cluster.status(&child)["state"], "CANCELLED");
    assert_refused(
        &cluster,
        &["--test-only", "-d", &format!("afterok:{held}")],
        "can never be met",
    );
}
