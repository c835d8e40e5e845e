//! What is told of the jobs that have ended.

use serde_json::{Value, json};

use super::gangway;
use crate::harness::{Site, Workspace};

fn ids(workspace: &Workspace, flags: &str) -> Value {
    let jobs = gangway(workspace, &format!("history {flags}")).json();
    (jobs.as_array().unwrap().iter().map(|job| job["id"].clone())).collect()
}

#[test]
fn history_shows_what_jobs_used_and_hides_the_details_of_others() {
    let site = Site::on_loopback("").with_nodes(1, 1);
    let (ann, bob) = (site.log_in(&["ann"]), site.log_in(&["bob"]));
    for user in [&ann, &bob, &ann] {
        gangway(user, "run SCRIBE write:out:12345").success();
    }
    gangway(&ann, "submit SCRIBE hang").success();
    assert_eq!(ids(&ann, "--json"), json!([1, 3]));
    assert_eq!(ids(&ann, "--json --user bob"), json!([2]));
    assert_eq!(ids(&ann, "--json --all --since 2d"), json!([1, 2, 3]));
    assert_eq!(ids(&ann, "--json --all --last 2"), json!([2, 3]));

    let jobs = gangway(&ann, "history --json --all").json();
    let (own, other) = (&jobs[0], &jobs[1]);
    assert!(other["cpu_time_s"].as_f64().unwrap() > 0.0);
    assert!(other["peak_memory_bytes"].as_u64().unwrap() > 0);
    assert_eq!(
        (&own["args"][1], &own["results"]["bytes"]),
        (&json!("write:out:12345"), &json!(5))
    );
    for hidden in ["args", "results", "notes", "unopened"] {
        assert_eq!(other.get(hidden), Some(&Value::Null), "{hidden}");
    }
    gangway(&ann, "fetch 2").exits(2).says("belongs to bob");

    let table = gangway(&bob, "history").success().stdout;
    assert!(
        table.contains("PEAK_MEMORY") && table.contains(" bob ") && !table.contains(" ann "),
        "{table}"
    );
    assert!(gangway(&bob, "queue").success().stdout.contains(" ann "));
}
