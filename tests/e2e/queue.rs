//! Jobs on a cluster: their order, their record, and what survives a crash.

use serde_json::{Value, json};

use crate::endings::stuck_module;
use crate::harness::{Cluster, c_module, wait_for};

fn hello() -> String {
    c_module(include_str!("../../examples/hello.c"))
}

fn column(rows: Value, name: &str) -> Value {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[name].clone()).collect()
}

#[test]
fn a_submitted_job_leaves_its_record_and_its_log() {
    let cluster = Cluster::start(2, 2);
    let id = cluster.submit(&["-N", "2", "-n", "4", "-J", "greet", &hello()]);
    assert_eq!(id, "1");
    cluster.gangway(&["wait", &id]).success();

    let job = cluster.status(&id);
    for (field, value) in [
        ("id", json!(1)),
        ("name", json!("greet")),
        ("state", json!("COMPLETED")),
        ("reason", Value::Null),
        ("exit_code", json!(0)),
        ("nodes", json!(["node1", "node2"])),
        ("expected_start", Value::Null),
    ] {
        assert_eq!(job.get(field), Some(&value), "{field}");
    }
    assert_eq!(column(job["steps"].clone(), "state"), json!(["COMPLETED"]));
    let times = ["submitted_at", "started_at", "ended_at"].map(|at| job[at].as_str().unwrap());
    assert!(times.is_sorted());
    assert_eq!(times.map(str::len), ["2000-01-01T00:00:00.000Z".len(); 3]);

    let expected = [(0, 1), (1, 1), (2, 2), (3, 2)]
        .map(|(rank, node)| format!("Hello from C, rank {rank} of 4 on node{node}"));
    assert_eq!(cluster.gangway(&["logs", &id]).sorted_lines(), expected);
}

#[test]
fn under_fcfs_jobs_wait_whole_and_in_order_and_say_why() {
    let cluster = Cluster::with_config(2, 2, "[scheduling]\npolicy = 'fcfs'");
    let first = cluster.submit(&["-n", "2", &stuck_module()]);
    cluster.wait_for_state(&first, "RUNNING");
    let wide = cluster.submit(&["-n", "4", &hello()]);
    let narrow = cluster.submit(&["-t", "1", &hello()]);

    let queue = cluster.gangway(&["queue", "--json"]).json();
    let reasons = json!([
        null,
        "Resources: needs CPUs that job 1 holds",
        "Priority: job 2 comes first"
    ]);
    assert_eq!(column(queue.clone(), "reason"), reasons);
    assert!(queue[1]["expected_start"].as_str() > queue[0]["started_at"].as_str());
    let nodes = cluster.gangway(&["nodes", "--json"]).json();
    assert_eq!(column(nodes, "state"), json!(["ALLOCATED", "IDLE"]));

    cluster.gangway(&["cancel", &first]).success();
    cluster.gangway(&["wait", &narrow]).success();
    let (wide, narrow) = (cluster.status(&wide), cluster.status(&narrow));
    assert_eq!(wide["state"], "COMPLETED");
    assert!(wide["ended_at"].as_str() <= narrow["started_at"].as_str());
    assert_eq!(cluster.gangway(&["queue", "--json"]).json(), json!([]));
}

#[test]
fn what_was_acknowledged_survives_a_crash() {
    let mut cluster = Cluster::start(1, 1);
    let running = cluster.submit(&[&stuck_module()]);
    cluster.wait_for_line(&running, "stuck");
    let (cancelled, waiting) = (cluster.submit(&[&hello()]), cluster.submit(&[&hello()]));
    cluster.gangway(&["cancel", &cancelled]).success();

    cluster.crash_and_restart(1, 1);
    assert_eq!(cluster.status(&cancelled)["state"], "CANCELLED");
    wait_for("the first job to run again", || {
        (cluster.log(&running) == ["stuck"; 2]).then_some(())
    });
    assert_eq!(cluster.status(&running)["requeues"], 1);
    cluster.gangway(&["cancel", &running]).success();
    cluster.gangway(&["wait", &waiting]).success();
    assert_eq!(cluster.submit(&[&hello()]), "4");
}

#[test]
fn wait_gives_the_failing_ranks_code() {
    let cluster = Cluster::start(1, 1);
    let failing = c_module("int main(void) { return 3; }");
    let finished = cluster.gangway(&["submit", "--wait", &failing]).exits(3);
    let finished = finished.says("rank 0 on node1 exited with code 3");
    assert_eq!(finished.stdout, "1\n");
}

#[test]
fn a_jobs_name_cannot_drive_the_terminal() {
    let cluster = Cluster::start(1, 1);
    let name = "a\u{1b}[2J\nb";
    let job = cluster.submit(&["-J", name, &stuck_module()]);
    for command in [&["queue"][..], &["status", &job]] {
        let text = cluster.gangway(command).success().stdout;
        assert!(text.contains(r"a\u{1b}[2J\nb"), "{text}");
    }
    assert_eq!(cluster.status(&job)["name"], name);
}
