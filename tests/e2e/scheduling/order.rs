//! Backfill, limits, priorities and preemption.

use std::fs;

use serde_json::{Value, json};

use super::{assert_refused, assert_waits, quick, start_stuck, submit_quick, submit_stuck};
use crate::harness::{Cluster, Site, wait_for};

#[test]
fn a_short_job_passes_a_blocked_wide_one_and_a_long_one_does_not() {
    for policy in ["default", "easy"] {
        let cluster = Cluster::with_config(2, 2, &format!("[scheduling]\npolicy = '{policy}'"));
        let first = start_stuck(&cluster, &["-n2", "-t1h"]);
        let wide = submit_quick(&cluster, &["-n4", "-t1"]);
        let promised = assert_waits(&cluster, &wide, "Resources: needs CPUs that job 1 holds");
        let long = submit_quick(&cluster, &["-t10d"]);
        let short = submit_quick(&cluster, &["-t10"]);

        cluster.gangway(&["wait", &short]).success();
        assert!(promised.is_some());
        assert_eq!(assert_waits(&cluster, &wide, "Resources"), promised);
        assert!(assert_waits(&cluster, &long, "Priority: job 2 comes first") > promised);

        cluster.gangway(&["cancel", &first]).success();
        cluster.gangway(&["wait", &long]).success();
        let (wide, long) = (cluster.status(&wide), cluster.status(&long));
        assert_eq!(wide["state"], "COMPLETED");
        assert!(wide["ended_at"].as_str() <= long["started_at"].as_str());
    }
}

#[test]
fn a_users_limits_hold_while_cpus_are_idle() {
    let limits = "[scheduling]\nmax_running_cpus_per_user = 2\nmax_queued_jobs_per_user = 3";
    let cluster = Cluster::with_config(1, 4, limits);
    assert_refused(&cluster, &["-n3"], "a user may run on 2 at once");
    let first = start_stuck(&cluster, &["-n2"]);
    let second = submit_quick(&cluster, &[]);
    assert!(assert_waits(&cluster, &second, "UserCpuLimit").is_some());
    assert_refused(&cluster, &["-a1-2"], "you have 2, and this adds 2");

    cluster.gangway(&["cancel", &first]).success();
    cluster.gangway(&["wait", &second]).success();
}

#[test]
fn a_queues_cap_covers_the_queues_inside_it() {
    let queues = "[[queue]]\nname = 'physics'\nmax_cpus = 1\n[[queue]]\nname = 'physics/lattice'\n\
                  [[queue]]\nname = 'biology'";
    let cluster = Cluster::with_config(1, 2, queues);
    assert_refused(&cluster, &["-A", "art"], "there is no queue art");
    start_stuck(&cluster, &["-A", "physics"]);
    let capped = submit_quick(&cluster, &["-A", "physics/lattice"]);
    assert_waits(&cluster, &capped, "QueueCpuLimit: queue physics may");
    assert_eq!(cluster.status(&capped)["account"], "physics/lattice");
    cluster
        .gangway(&["run", "-A", "biology", &quick()])
        .success();
}

#[test]
fn a_higher_priority_goes_first_and_only_an_admin_gives_one() {
    let site = Site::on_loopback("").with_nodes(1, 1);
    let ann = site.log_in(&["ann"]);
    assert_refused(&ann, &["--priority=1"], "only an admin");
    assert_refused(&ann, &["--nice", "-1"], "only an admin");
    let first = start_stuck(&site, &[]);
    let nice = submit_quick(&ann, &["--nice=5"]);
    let plain = submit_quick(&ann, &[]);
    let urgent = submit_quick(&site, &["--priority=5"]);

    site.gangway(&["cancel", &first]).success();
    site.gangway(&["wait", &nice]).success();
    let starts = [urgent, plain, nice].map(|job| site.status(&job)["started_at"].clone());
    assert!(
        starts
            .iter()
            .map(|start| start.as_str().unwrap())
            .is_sorted()
    );
}

#[test]
fn a_preempted_gang_goes_whole_and_runs_again_with_its_log_kept() {
    let cluster = Cluster::with_config(2, 1, "[scheduling]\npreempt = true");
    let victim = start_stuck(&cluster, &["-N2"]);
    let urgent = start_stuck(&cluster, &["--priority=1"]);
    assert_waits(&cluster, &victim, "Resources: needs CPUs that job 2 holds");
    let nodes = cluster.gangway(&["nodes", "--json"]).json();
    let idle = nodes
        .as_array()
        .unwrap()
        .iter()
        .filter(|node| node["state"] == "IDLE");
    assert_eq!(idle.count(), 1);
    wait_for("the victim's runners to go", || {
        (cluster.up.children().len() == 1).then_some(())
    });

    cluster.gangway(&["cancel", &urgent]).success();
    wait_for("a second run", || {
        (cluster.log(&victim) == ["stuck"; 2]).then_some(())
    });
    let job = cluster.status(&victim);
    assert_eq!(
        (&job["requeues"], &job["nodes"]),
        (&json!(1), &json!(["node1", "node2"]))
    );
}

#[test]
fn a_job_that_cannot_be_requeued_is_not_preempted() {
    let cluster = Cluster::with_config(1, 1, "[scheduling]\npreempt = true");
    let steadfast = start_stuck(&cluster, &["--no-requeue"]);
    let urgent = submit_stuck(&cluster, &["--priority=1"]);
    assert_waits(&cluster, &urgent, "Resources");
    assert_eq!(cluster.status(&steadfast)["state"], "RUNNING");
}

#[test]
fn test_only_foretells_the_wait_and_leaves_nothing_behind() {
    let cluster = Cluster::start(1, 1);
    let module = quick();
    let idle = cluster
        .gangway(&["submit", "--test-only", &module])
        .success();
    assert!(idle.stdout.contains("it can start now"), "{idle:?}");
    let held = cluster
        .gangway(&["submit", "--test-only", "-H", &module])
        .success();
    assert!(held.stdout.contains("JobHeldUser"), "{held:?}");
    assert_refused(&cluster, &["--test-only", "-n2"], "can never fit");

    start_stuck(&cluster, &[]);
    fs::write(cluster.dir().join("mesh.dat"), "mesh").unwrap();
    let stored = || {
        walkdir::WalkDir::new(cluster.state_dir().join("blobs"))
            .into_iter()
            .count()
    };
    let before = stored();
    let trial = cluster
        .gangway(&["submit", "--test-only", "--json", &module, "mesh.dat"])
        .json();
    assert_eq!((stored(), &trial["id"]), (before, &Value::Null));

    let real = cluster.submit(&[&module, "mesh.dat"]);
    assert!(real == "2" && stored() > before);
    let start = assert_waits(&cluster, &real, trial["reason"].as_str().unwrap());
    assert_eq!(trial["expected_start"], start.unwrap());
}
