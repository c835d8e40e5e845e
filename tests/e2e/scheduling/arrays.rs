//! Arrays, and their tasks.

use std::fs;

use serde_json::{Value, json};

use super::{assert_refused, assert_waits, quick, row, submit_quick, submit_stuck};
use crate::harness::{Cluster, Workspace, c_module, wait_for};

fn task() -> String {
    c_module(include_str!("../guests/task.c"))
}

#[track_caller]
fn wait_for_states(user: &Workspace, array: &str, states: Value) {
    wait_for(&states.to_string(), || {
        (user.status(array)["tasks"]["states"] == states).then_some(())
    });
}

#[test]
fn each_task_learns_its_place_and_logs_goes_through_them_all() {
    let cluster = Cluster::start(1, 2);
    let array = cluster.submit(&["-a", "1-7:3%1", &task()]);
    let expected = [1, 4, 7].map(|index| format!("1_{index} of 3, from 1 to 7 by 3"));
    let followed = cluster
        .gangway(&["logs", "-f", &array])
        .success()
        .says("task 1_7");
    assert_eq!(Vec::from_iter(followed.stdout.lines()), expected);
    assert_eq!(cluster.log(&array), expected);
    assert_eq!(cluster.log("1_4"), expected[1..2]);

    let job = cluster.status("1_4");
    assert_eq!([&job["id"], &job["array"], &job["array_task"]], [3, 1, 4]);
    cluster
        .gangway(&["status", "1_2"])
        .exits(2)
        .says("array 1 has no task 2");
    cluster
        .gangway(&["status", "2_1"])
        .exits(2)
        .says("job 2 is not an array");
    assert_refused(&cluster, &["--input-from", &array], "is an array");
}

#[test]
fn a_throttle_holds_tasks_back_and_cancel_takes_one_or_all() {
    let cluster = Cluster::start(1, 4);
    let array = submit_stuck(&cluster, &["-a", "1-9:2%2"]);
    wait_for_states(&cluster, &array, json!({"RUNNING": 2, "PENDING": 3}));
    assert!(
        row(&cluster, &["queue"], "1_3")
            .unwrap()
            .contains("RUNNING")
    );
    let rest = row(&cluster, &["queue"], "1_[5-9:2%2]").unwrap();
    assert!(rest.contains("Z JobArrayTaskLimit"), "{rest}");
    cluster
        .gangway(&["cancel", "1_9"])
        .exits(2)
        .says("task 1_9 has not been issued yet");

    cluster.gangway(&["cancel", "1_1"]).success();
    wait_for_states(
        &cluster,
        &array,
        json!({"CANCELLED": 1, "RUNNING": 2, "PENDING": 2}),
    );
    cluster.gangway(&["cancel", &array]).success();
    assert_eq!(
        row(&cluster, &["status", &array], "tasks").unwrap(),
        "tasks 5 CANCELLED"
    );
    assert_eq!(cluster.gangway(&["queue", "--json"]).json(), json!([]));
    cluster.gangway(&["logs", "1_9"]).exits(2).says("never ran");
}

#[test]
fn one_failed_task_fails_the_array_but_stops_no_other() {
    let cluster = Cluster::start(1, 2);
    let array = cluster.submit(&["-a0-3%1", "-H", "--export=FAILING=1", &task()]);
    let after_all = submit_quick(&cluster, &["-d", "afterok:1"]);
    cluster.gangway(&["release", &array]).success();
    cluster
        .gangway(&["wait", &array])
        .exits(7)
        .says("1_1 FAILED: rank 0");
    assert_eq!(
        cluster.status(&array)["tasks"]["states"],
        json!({"COMPLETED": 3, "FAILED": 1})
    );
    cluster.gangway(&["wait", &after_all]).exits(125);
    submit_quick(&cluster, &["--wait", "-d", "afterok:1_0,afternotok:1_1"]);
}

#[test]
fn holding_an_array_that_has_begun_keeps_back_the_rest() {
    let cluster = Cluster::start(1, 2);
    let array = submit_stuck(&cluster, &["-a1-3%1"]);
    wait_for_states(&cluster, &array, json!({"RUNNING": 1, "PENDING": 2}));
    cluster.gangway(&["hold", &array]).success();
    assert!(
        row(&cluster, &["queue"], "1_[2-3%1]")
            .unwrap()
            .contains("JobHeld")
    );
    cluster.gangway(&["cancel", "1_1"]).success();
    cluster.gangway(&["run", "-n2", &quick()]).success();
    assert_waits(&cluster, &array, "JobHeld");
    assert_eq!(cluster.status(&array)["tasks"]["unissued"], "2-3%1");

    cluster.gangway(&["release", &array]).success();
    wait_for_states(
        &cluster,
        &array,
        json!({"CANCELLED": 1, "RUNNING": 1, "PENDING": 1}),
    );
}

#[test]
fn every_tasks_files_come_back_even_under_one_name() {
    let cluster = Cluster::start(1, 2);
    let read = |name: &str| fs::read_to_string(cluster.dir().join(name)).unwrap();
    // The second array finds its first task's file in place, and older than itself.
    for _ in 0..2 {
        let array = cluster.submit(&[
            "--wait",
            "-a1-3",
            "-o",
            "logs/%A_%2a.out",
            &task(),
            "write:same",
        ]);
        assert_eq!(read("same"), "1");
        for index in ["2", "3"] {
            assert!(
                read(&format!("logs/{array}_0{index}.out"))
                    .starts_with(&format!("{array}_{index} "))
            );
            assert_eq!(read(&format!("same.job-{array}_{index}")), index);
        }
        assert_eq!(
            cluster.status(&format!("{array}_3"))["results"]["fetched"],
            true
        );
    }
    cluster
        .gangway(&["fetch", "1"])
        .success()
        .says("already in");
    assert_eq!(
        fs::read_to_string(cluster.fetch("1_2").join("same")).unwrap(),
        "2"
    );
}

#[test]
fn an_array_goes_on_after_a_crash_with_no_task_lost_or_doubled() {
    let mut cluster = Cluster::start(1, 2);
    let array = submit_quick(&cluster, &["-a1-80%4"]);
    wait_for("a task to end", || {
        cluster.status(&array)["tasks"]["states"]
            .get("COMPLETED")
            .map(drop)
    });
    cluster.gangway(&["hold", &array]).success();
    cluster.crash_and_restart(1, 2);
    cluster.gangway(&["release", &array]).success();
    cluster.crash_and_restart(1, 2);
    cluster.gangway(&["wait", &array]).success();

    let history = cluster.gangway(&["history", "--json"]).json();
    let indices = history
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|job| job["array_task"].as_u64());
    assert_eq!(Vec::from_iter(indices), Vec::from_iter(1..=80));
}

#[test]
fn two_thousand_waiting_tasks_take_few_rows() {
    let cluster = Cluster::start(1, 1);
    let array = submit_stuck(&cluster, &["-a1-2000"]);
    wait_for_states(&cluster, &array, json!({"RUNNING": 1, "PENDING": 1999}));
    let rest = row(&cluster, &["queue"], "1_[33-2000]").unwrap();
    assert!(
        rest.ends_with("Z Priority: task 1_32 comes first"),
        "{rest}"
    );
    // Each row that is stored takes an id.
    assert_eq!(submit_quick(&cluster, &["-H"]), "34");

    cluster.gangway(&["cancel", &array]).success();
    assert_eq!(
        cluster.status(&array)["tasks"]["states"],
        json!({"CANCELLED": 2000})
    );
}
