//! What `history` tells of the time that was used, and the trace that it writes.

use std::fs;

use super::{row, submit_quick, submit_stuck};
use crate::harness::Cluster;

#[test]
fn history_sets_the_time_used_against_the_time_asked_for() {
    let cluster = Cluster::start(1, 1);
    let exact = submit_stuck(&cluster, &["-t1s"]);
    cluster.gangway(&["wait", &exact]).exits(124);
    let lavish = submit_quick(&cluster, &["-t10d"]);
    cluster.gangway(&["wait", &lavish]).success();

    assert!(
        row(&cluster, &["history"], &exact)
            .unwrap()
            .contains(" 0:01 100% ")
    );
    assert!(
        row(&cluster, &["history"], &lavish)
            .unwrap()
            .contains(" 10-00:00:00 <1% ")
    );
    let table = cluster.gangway(&["history"]).success().stdout;
    assert!(
        table.contains(" used <1% of the time asked for ("),
        "{table}"
    );
    assert!(table.ends_with("costs some priority.\n"), "{table}");
}

#[test]
fn the_history_is_a_trace_that_replay_reads() {
    let cluster = Cluster::start(2, 2);
    submit_quick(&cluster, &["--wait", "-n3", "-t2", "-J", "secret"]);
    submit_quick(&cluster, &["--wait", "-a1-2"]);
    cluster
        .gangway(&["cancel", &submit_quick(&cluster, &["-H"])])
        .success();

    let trace = cluster.gangway(&["history", "--swf"]).success().stdout;
    assert!(
        trace.contains("; MaxProcs: 4\n") && !trace.contains("secret"),
        "{trace}"
    );
    let numbers = |line: &str| line.split(' ').map(|word| word.parse().unwrap()).collect();
    let jobs: Vec<Vec<i64>> = trace
        .lines()
        .filter(|line| !line.starts_with(';'))
        .map(numbers)
        .collect();
    assert!(
        jobs.iter().all(|job| job.len() == 18) && jobs[0][1] == 0,
        "{trace}"
    );
    let known: Vec<_> = jobs
        .iter()
        .map(|job| [0, 4, 7, 8, 10, 11].map(|field| job[field]))
        .collect();
    assert_eq!(
        known,
        [
            [1, 3, 3, 120, 1, 1],
            [2, 1, 1, 3600, 1, 1],
            [3, 1, 1, 3600, 1, 1],
            [4, -1, 1, 3600, 5, 1]
        ]
    );

    fs::write(cluster.dir().join("site.swf"), trace).unwrap();
    let replayed = cluster.gangway(&["replay", "site.swf", "--policy", "easy", "--json"]);
    assert_eq!(replayed.json()["jobs"], 3);
}
