//! An array's tasks take turns in a runner, and still have nothing of each other's.

use std::collections::HashSet;
use std::fs;

use rustix::process::Pid;
use serde_json::Value;

use crate::harness::{Cluster, c_module, rank_threads, wait_for};

fn lodger() -> String {
    c_module(include_str!("../guests/lodger.c"))
}

/// Runs an array with a task for each of `deeds`, and gives its id and the tasks' records.
fn run(cluster: &Cluster, flags: &[&str], deeds: &[&str]) -> (String, Vec<Value>) {
    let (indices, module) = (format!("1-{}", deeds.len()), lodger());
    let array = cluster.submit(&[flags, &["-a", &indices, &module], deeds].concat());
    cluster.gangway(&["wait", &array]);
    let task = |index| cluster.status(&format!("{array}_{index}"));
    let tasks = (1..=deeds.len()).map(task).collect();
    (array, tasks)
}

fn states(tasks: &[Value]) -> Vec<&str> {
    (tasks.iter().map(|task| task["state"].as_str().unwrap())).collect()
}

#[test]
fn a_runner_serves_one_array_and_then_goes_with_its_scratch() {
    let cluster = Cluster::start(1, 1);
    let arrays = [(); 2].map(|()| cluster.submit(&["-H", "-a", "1-8", &lodger()]));
    let [first, second] = arrays.map(|array| {
        let mut runners = HashSet::<Pid>::new();
        cluster.gangway(&["release", &array]).success();
        let mut waiting = cluster.spawn(&["wait", &array]);
        wait_for("the array to end", || {
            let children = cluster.up.children().into_iter();
            runners.extend(children.filter(|&child| !rank_threads(child).is_empty()));
            waiting.child.try_wait().unwrap()
        });
        assert_eq!(cluster.status(&array)["state"], "COMPLETED");
        assert!((1..4).contains(&runners.len()), "{runners:?}");
        runners
    });
    assert!(first.is_disjoint(&second));
    let scratch = cluster.state_dir().join("nodes/node1/scratch");
    wait_for("the runners and their directories to go", || {
        let is_clean = fs::read_dir(&scratch).unwrap().next().is_none();
        (is_clean && cluster.up.children().is_empty()).then_some(())
    });
}

#[test]
fn each_task_has_its_own_memory_files_output_and_usage() {
    let cluster = Cluster::start(1, 1);
    let (array, tasks) = run(&cluster, &[], &["rest", "work", "rest", "litter", "fail"]);
    assert_eq!(states(&tasks)[..4], ["COMPLETED"; 4]);
    for (index, task) in (1..).zip(&tasks) {
        let log = cluster.log(&format!("{array}_{index}"));
        assert_eq!(log, [format!("task {index}, run 1, 0 files")]);
        assert_eq!(task["results"]["files"], 1);
    }
    assert_eq!(tasks[4]["exit_code"], 7);
    assert_eq!(tasks[4]["unopened"], serde_json::json!([]));
    let figure = |index: usize, name: &str| tasks[index][name].as_f64().unwrap();
    assert!(figure(1, "cpu_time_s") >= 0.3);
    assert!(figure(2, "cpu_time_s") < 0.3 && figure(4, "cpu_time_s") < 0.3);
    let peaks = [1, 2].map(|index| figure(index, "peak_memory_bytes"));
    assert!(peaks[0] > peaks[1] + 8e6, "{peaks:?}");
}

#[test]
fn only_a_directory_that_was_left_empty_goes_to_a_later_task() {
    let cluster = Cluster::start(1, 1);
    let deeds = [
        "tidy", "tidy", "tidy", "rest", "rest", "tidy", "rest", "tidy",
    ];
    let (array, tasks) = run(&cluster, &[], &deeds);
    for (index, (task, deed)) in (1..).zip(tasks.iter().zip(deeds)) {
        let log = cluster.log(&format!("{array}_{index}"));
        assert_eq!(log, [format!("task {index}, run 1, 0 files")]);
        assert_eq!(task["results"].is_null(), deed == "tidy");
    }
}

#[test]
fn limits_count_each_task_afresh_and_end_only_the_one_that_passes_them() {
    let cluster = Cluster::start(1, 1);
    let flags = ["-t", "0:03", "--mem", "48M", "--limit", "files=2"];
    let deeds = [&["work"; 7][..], &["spin", "rest", "trap", "rest"]].concat();
    let (_, tasks) = run(&cluster, &flags, &deeds);
    let last = ["TIMEOUT", "COMPLETED", "FAILED", "COMPLETED"];
    assert_eq!(states(&tasks), [&["COMPLETED"; 7][..], &last].concat());
}

#[test]
fn cancelling_a_task_in_a_kept_runner_spares_the_next() {
    let cluster = Cluster::start(1, 1);
    let array = cluster.submit(&["-a", "1-3", &lodger(), "rest", "spin", "rest"]);
    wait_for("the second task to run", || {
        let status = cluster.status(&array);
        let states = &status["tasks"]["states"];
        (states["COMPLETED"] == 1 && states["RUNNING"] == 1).then_some(())
    });
    cluster
        .gangway(&["cancel", &format!("{array}_2")])
        .success();
    cluster.gangway(&["wait", &format!("{array}_3")]).success();
    assert_eq!(cluster.status(&format!("{array}_2"))["state"], "CANCELLED");
}
