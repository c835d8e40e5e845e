//! What ranks are doing, where their time went, and their timelines.

use std::fs;

use serde_json::{Value, json};

use super::hangs;
use crate::harness::{Cluster, Site, Workspace, wait_for};

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_live_job_shows_its_ranks_and_an_ended_one_its_summary() {
    let mut cluster = Cluster::start(2, 2);
    let mut job = cluster.spawn(&["run", "-N2", "-n3", "-t10", &hangs(), "input"]);
    assert_eq!(job.read_line(), "reading");
    wait_for("the others to have waited", || {
        let summary = cluster.status("1")["summary"].take();
        let has_waited = |rank: usize| summary["ranks"][rank]["waiting_s"].as_f64() > Some(0.5);
        (summary["live"] == true && has_waited(1) && has_waited(2)).then_some(())
    });
    let live = cluster.gangway(&["status", "--ranks", "1"]).success();
    let rows: Vec<_> = live.stdout.lines().rev().take(3).collect();
    assert!(rows[2].ends_with("computing"), "{live:?}");
    assert!(rows[0].starts_with("2     node2"), "{live:?}");
    assert!(rows[0].ends_with("waiting in MPI_Recv, from rank 0, tag 9"));
    job.finish().success();

    cluster.crash_and_restart(2, 2);
    let summary = cluster.status("1")["summary"].take();
    let [reader, waiter] = [0, 2].map(|rank| &summary["ranks"][rank]);
    assert!(number(&reader["compute_s"]) > number(&waiter["compute_s"]) + 0.25);
    assert!(number(&waiter["waiting_s"]) > 0.5 && number(&summary["imbalance"]) > 0.5);
    let memory = |rank: &Value| number(&rank["peak_memory_bytes"]);
    assert!(memory(reader) > memory(waiter) + 30e6, "{summary}");
    let flows = summary["traffic"].as_array().unwrap().iter();
    let large = flows.filter(|it| number(&it["bytes"]) > 1e6);
    let large: Value = large.map(|it| json!([it["from"], it["to"]])).collect();
    assert_eq!(large, json!([[0, 1], [0, 2]]));
    let text = cluster.gangway(&["status", "1"]).success().stdout;
    for words in ["% of its limit", "rank 0 computes", "COMMUNICATION"] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn a_killed_job_keeps_its_summary_and_timeline_for_its_owner_alone() {
    let site = Site::on_loopback("").with_nodes(1, 2);
    let job = site.submit(&["-n2", "-t0:02", "--trace", &hangs(), "input", "600"]);
    site.gangway(&["wait", &job]).exits(124);
    let waiter = site.status(&job)["summary"]["ranks"][1].take();
    assert!(waiter["state"] == "waiting" && waiter["call"] == "MPI_Recv");
    let trace = fs::read_to_string(site.fetch(&job).join("trace-1.json")).unwrap();
    assert!(trace.contains("MPI_Comm_split") && trace.contains("MPI_Recv"));

    let stranger = site.log_in(&["ada"]);
    assert_eq!(stranger.status(&job)["summary"], Value::Null);
    let refused = stranger.gangway(&["status", "--ranks", &job]);
    refused.exits(2).says("only they and admins");
}

#[test]
fn each_step_and_each_task_has_a_summary_of_its_own() {
    let cluster = Cluster::start(1, 2);
    fs::copy(hangs(), cluster.dir().join("hangs")).unwrap();
    let script = "#!/bin/sh\n#SBATCH -n2\nsrun ./hangs none\n./hangs sleep\nsrun xhpl || true";
    fs::write(cluster.dir().join("job.sh"), script).unwrap();
    cluster.gangway(&["submit", "--wait", "job.sh"]).success();
    let shape = |flags: &[&str]| {
        let status = cluster.gangway(&[&["status", "--json"], flags].concat());
        let summary = status.json()["summary"].take();
        json!([summary["step"], summary["ranks"].as_array().map(Vec::len)])
    };
    assert_eq!(shape(&["1"]), json!([1, 1]));
    assert_eq!(shape(&["--step", "0", "1"]), json!([0, 2]));
    assert_eq!(shape(&["--step", "7", "1"]), json!([null, null]));

    (cluster.gangway(&["hpl", "-n2", "--size", "300"])).success();
    let rank = cluster.status("2")["summary"]["ranks"][1].take();
    assert!(number(&rank["sent_bytes"]) > 1e4 && rank["state"] == "ended");

    let array = [
        "submit", "--wait", "-a", "1-3%1", "--trace", "hangs", "none",
    ];
    cluster.gangway(&array).success();
    for task in 4..=6 {
        assert_eq!(shape(&[&task.to_string()]), json!([null, 1]));
        let trace = fs::read_to_string(cluster.dir().join(format!("trace-{task}.json")));
        assert_eq!(trace.unwrap().matches("MPI_Init").count(), 1);
    }
}

#[test]
fn a_trace_has_every_call_of_every_rank_in_order() {
    let (workspace, module) = (Workspace::new(), hangs());
    let flags = ["run", "-N2", "-n3", "--trace=t.json", "--summary"];
    let ran = workspace.gangway(&[&flags[..], &[&module, "relay", "100", "20"]].concat());
    ran.success().says("t.json, for Perfetto").says("% waiting");
    let trace = fs::read(workspace.dir().join("t.json")).unwrap();
    let trace: Value = serde_json::from_slice(&trace).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let thread = events
        .iter()
        .find(|it| it["args"]["name"] == "rank 2")
        .unwrap();
    let is_call = |it: &&Value| it["ph"] == "X" && it["tid"] == thread["tid"];
    let calls: Vec<_> = events.iter().filter(is_call).collect();
    let sends = calls.iter().filter(|it| it["name"] == "MPI_Send");
    let expected = json!({"to": 0, "tag": 0, "bytes sent": 100});
    assert_eq!(sends.filter(|it| it["args"] == expected).count(), 20);
    let end = |call: &Value| number(&call["ts"]) + number(&call["dur"]);
    assert!(calls.is_sorted_by(|one, next| end(one) <= number(&next["ts"]) + 1e-3));

    let spaced = workspace.gangway(&["run", "--trace", "t.json", &module]);
    spaced.exits(2).says("write --trace=t.json");
}
