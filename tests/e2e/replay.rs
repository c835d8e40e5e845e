//! `gangway replay`, on traces small enough to schedule by hand.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

use crate::harness::Workspace;

/// Each job is its submit time, run time, CPUs, limit and user, on a machine of four CPUs.
fn trace(jobs: impl IntoIterator<Item = [i64; 5]>) -> String {
    let line = |(id, [at, ran, cpus, limit, user]): (u32, [i64; 5])| {
        format!("{id} {at} -1 {ran} {cpus} -1 -1 {cpus} {limit} -1 1 {user} 1 -1 -1 -1 -1 -1\n")
    };
    format!(
        "; MaxProcs: 4\n{}",
        String::from_iter((1..).zip(jobs).map(line))
    )
}

/// The second job waits 90 s for the whole machine. The third fits in the gap, or else waits 180 s.
fn with_a_gap() -> String {
    trace([
        [0, 100, 3, 100, 1],
        [10, 100, 4, 100, 2],
        [20, 50, 1, 50, 3],
    ])
}

fn holding(trace: impl AsRef<[u8]>) -> Workspace {
    let workspace = Workspace::new();
    fs::write(workspace.dir().join("jobs.swf"), trace).unwrap();
    workspace
}

fn figures(workspace: &Workspace, flags: &[&str]) -> Value {
    workspace
        .gangway(&[&["replay", "jobs.swf", "--json"], flags].concat())
        .json()
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn policies_are_compared_side_by_side() {
    let workspace = holding(with_a_gap());
    let table = workspace.gangway(&["replay", "jobs.swf"]).success();
    assert_eq!(table.stderr, "");
    let rows: Vec<_> = (table.stdout.lines())
        .map(|line| Vec::from_iter(line.split_whitespace()).join(" "))
        .collect();
    for row in [
        "POLICY fcfs easy default",
        "longest wait 3:00 1:30 1:30",
        "users served 1/3 2/3 2/3",
    ] {
        assert!(rows.contains(&row.into()), "{row}:\n{}", table.stdout);
    }
    let both = figures(&workspace, &["--policy", "easy", "--policy", "fcfs"]);
    assert_eq!(both[0], figures(&workspace, &["--policy", "easy"]));
    assert_eq!(
        [&both[0]["mean_wait_s"], &both[1]["mean_wait_s"]],
        [30.0, 90.0]
    );
    assert_eq!(both[0]["utilisation"], 750.0 / 800.0);
}

#[test]
fn the_configuration_chooses_the_policy_and_the_loss() {
    let workspace = holding(with_a_gap());
    let usual = figures(&workspace, &[]);
    assert_eq!(usual["policy"], "default");
    let config = workspace.dir().join("site.toml");
    fs::write(&config, "[scheduling]\npolicy = 'fcfs'\n").unwrap();
    let before = figures(&workspace, &["--config", "site.toml"]);
    assert_eq!(before["max_wait_s"], 180);
    fs::write(&config, "[scheduling]\npolicy = 'fcfs'\nloss.idle = 1000\n").unwrap();
    let after = figures(&workspace, &["--config", "site.toml"]);
    assert!(after["loss"].as_f64() > before["loss"].as_f64());
    fs::write(&config, "[scheduling]\npolicy = 'best'\n").unwrap();
    let refused = workspace.gangway(&["replay", "jobs.swf", "--config", "site.toml"]);
    refused
        .exits(2)
        .says("site.toml:2: \"best\": expected fcfs");
}

#[test]
fn gzip_is_known_by_its_bytes_in_a_file_or_a_pipe() {
    let (plain, packed) = (with_a_gap(), gzipped(&with_a_gap()));
    let workspace = holding(&packed);
    let expected = figures(&workspace, &[]);
    assert_eq!(expected["jobs"], 3);
    for input in [plain.into_bytes(), packed] {
        let replay = workspace.spawn(&["replay", "-", "--json"]);
        assert_eq!(replay.finish_with_input(input).json(), expected);
    }
}

#[test]
fn dropped_jobs_and_missing_limits_are_pointed_out() {
    let workspace = holding(trace([
        [0, 100, 1, -1, 1],
        [1, 0, 1, 60, 1],
        [2, 9, 3, 60, 1],
    ]));
    let replay = workspace.gangway(&["replay", "jobs.swf", "--cpus", "2", "--json"]);
    let replay = replay
        .says("dropped 2 of 3 jobs")
        .says("support no claim")
        .json();
    assert_eq!([&replay["dropped"], &replay["without_limit"]], [2, 1]);
}

#[test]
fn a_damaged_trace_is_refused_with_its_cause() {
    let packed = gzipped(&with_a_gap());
    for (trace, cause) in [
        (&packed[..packed.len() - 4], "jobs.swf: cannot unpack it"),
        (b"; Ours.\n1 2 3\n", "jobs.swf:2: expected the 18 fields"),
        (b"", "jobs.swf: it holds no job"),
    ] {
        holding(trace)
            .gangway(&["replay", "jobs.swf"])
            .exits(2)
            .says(cause);
    }
}

#[test]
fn tuning_prints_a_configuration_that_reads_back() {
    // Each day a long job arrives just before a short one, both behind a third.
    let day = |day: i64| {
        let jobs = [
            [0, 600, 4, 600, 1],
            [1, 9000, 4, 9000, 2],
            [2, 10, 4, 10, 3],
        ];
        jobs.map(|[at, ran, cpus, limit, user]| [day * 86_400 + at, ran, cpus, limit, user])
    };
    let workspace = holding(trace((0..10).flat_map(day)));
    let by_arrival = "[scheduling.weights]\noverdue = '1s'\n";
    fs::write(workspace.dir().join("poor.toml"), by_arrival).unwrap();
    let tuned = workspace.gangway(&["replay", "jobs.swf", "--tune", "--config", "poor.toml"]);
    fs::write(workspace.dir().join("tuned.toml"), tuned.success().stdout).unwrap();

    let [before, after] =
        ["poor.toml", "tuned.toml"].map(|file| figures(&workspace, &["--config", file]));
    assert!(after["loss"].as_f64() < before["loss"].as_f64());
    let first = figures(&workspace, &["--tune", "--config", "poor.toml"]);
    let again = figures(&workspace, &["--tune", "--config", "tuned.toml"]);
    assert_eq!(first["rest"]["after"], again["rest"]["before"]);
    assert_eq!(first["rest_got_worse"], false);
}
