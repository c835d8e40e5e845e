//! `gangway scale`, with a guest whose time is a known function of its size.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Cluster, Finished, Process, Workspace, c_module, wait_for};

/// `gangway scale FLAGS sleeper ARGS`.
fn spawn(user: &Workspace, flags: &str, args: &[&str]) -> Process {
    let module = c_module(include_str!("guests/sleeper.c"));
    let flags: Vec<_> = flags.split_whitespace().collect();
    user.spawn(&[&["scale"], &flags[..], &[&module], args].concat())
}

fn scale(user: &Workspace, flags: &str, args: &[&str]) -> Finished {
    spawn(user, flags, args).finish()
}

fn words(user: &Workspace, line: &str) -> Finished {
    user.gangway(&line.split_whitespace().collect::<Vec<_>>())
}

#[track_caller]
fn read(user: &Workspace, path: &str) -> String {
    fs::read_to_string(user.dir().join(path)).unwrap()
}

#[track_caller]
fn saved(user: &Workspace) -> Value {
    serde_json::from_str(&read(user, "scale-1/scale.json")).unwrap()
}

#[track_caller]
fn column(list: &Value, field: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].clone()).collect()
}

#[test]
fn each_run_works_on_its_own_copy_of_the_inputs_wherever_it_runs() {
    let temporary = std::env::temp_dir().canonicalize().unwrap();
    let shared = Cluster::start_with(1, 2, &["--shared-root", temporary.to_str().unwrap()]);
    for user in [&Workspace::new(), &*Cluster::start(1, 2), &*shared] {
        fs::create_dir(user.dir().join("scale-1")).unwrap();
        fs::create_dir(user.dir().join("tables")).unwrap();
        for name in ["state", "absolute", "tables/a", "scale-1/scale.svg"] {
            fs::write(user.dir().join(name), "mine").unwrap();
        }
        let absolute = user.dir().join("absolute");
        let args = ["0", "0", "state", absolute.to_str().unwrap(), "new"];
        let report = scale(user, "-n 2,1 --repeat 2 --input tables --json", &args).json();
        let dirs = ["scale-2/n1", "scale-2/n2", "scale-2/n1-2", "scale-2/n2-2"];
        assert_eq!(column(&report["runs"], "directory"), json!(dirs));
        for (dir, ranks) in dirs.into_iter().zip([1, 2, 1, 2]) {
            let file = |name| read(user, &format!("{dir}/{name}"));
            assert_eq!(file("state"), format!("mine+{ranks}"));
            assert_eq!(file("absolute"), format!("mine+{ranks}"));
            assert_eq!(file("new"), format!("+{ranks}"));
            assert_eq!(file("tables/a"), "mine");
            assert_eq!(file("gangway.out"), format!("{ranks} ranks\n"));
        }
        for name in ["state", "absolute", "scale-1/scale.svg"] {
            assert_eq!(read(user, name), "mine");
        }
        assert!(!user.dir().join("new").exists());
    }
}

#[test]
fn the_recommendation_avoids_sizes_that_would_wait() {
    let cluster = Cluster::start(2, 4);
    // The short runs fit before it, and no recommended limit does.
    words(&cluster, "book soon --nodes node2 --start +55s --for 1h").success();
    let shown = scale(&cluster, "-n 1,4,8 -t 10s", &["0", "2000"]).success();
    let report = saved(&cluster);
    assert_eq!(column(&report["choices"], "ranks"), json!([1, 4, 8]));
    assert!(report["choices"][2]["wait_s"].as_f64().unwrap() > 3000.0);
    assert_eq!(report["recommended"]["ranks"], 4, "{report:#}");
    assert!(report["sizes"][1]["speed_up"].as_f64().unwrap() > 1.0);
    for text in ["SPEED-UP  EFFICIENCY", "####", "Recommended: -n 4 -t 1:00"] {
        assert!(shown.stdout.contains(text), "{}", shown.stdout);
    }
    let (cost, run) = (
        shown.stderr.find("at most 2:10 of CPU"),
        shown.stderr.find("running"),
    );
    assert!(cost.unwrap() < run.unwrap());
}

#[test]
fn sizes_beyond_those_measured_are_marked_and_must_fit_the_cluster() {
    let cluster = Cluster::start(1, 8);
    let shown = scale(&cluster, "-n 1,2,4", &["200", "1600"])
        .success()
        .stdout;
    let report = saved(&cluster);
    // A busy machine can spoil the times, and then nothing may be made of them.
    if !report["curve"]["doubt"].is_null() {
        assert_eq!(column(&report["sizes"], "ranks"), json!([1, 2, 4]));
        assert!(shown.contains("Nothing is extrapolated"), "{shown}");
        return;
    }
    for list in [&report["sizes"], &report["choices"]] {
        assert_eq!(column(list, "ranks"), json!([1, 2, 4, 8]));
        assert_eq!(
            column(list, "extrapolated"),
            json!([false, false, false, true])
        );
    }
    assert!(shown.contains("~ extrapolated"), "{shown}");
    assert!(read(&cluster, "scale-1/scale.svg").contains("extrapolated"));
}

#[test]
fn ranks_that_outnumber_cores_are_marked_and_never_recommended() {
    let user = Workspace::new();
    let many = std::thread::available_parallelism().unwrap().get() + 1;
    let shown = scale(&user, &format!("-n 1,{many}"), &["0", "300"]).success();
    assert!(
        shown
            .says("not a fair measurement")
            .stdout
            .contains("not a fair measurement")
    );
    let report = saved(&user);
    assert_eq!(column(&report["sizes"], "crowded"), json!([false, true]));
    assert_eq!(report["recommended"]["ranks"], 1);
    assert_eq!(report["curve"], Value::Null);
}

#[test]
fn a_dry_run_shows_the_cost_and_makes_nothing() {
    let cluster = Cluster::with_config(2, 3, "[[partition]]\nname = 'short'\nmax_time = '20m'");
    let plan = |flags: &str| scale(&cluster, &format!("--dry-run --json {flags}"), &[]).json();
    let usual = plan("");
    assert_eq!(column(&usual["sizes"], "ranks"), json!([1, 2, 4]));
    assert_eq!(
        column(&usual["sizes"], "time_limit_s"),
        json!([1200.0, 1200.0, 900.0])
    );
    assert_eq!(usual["max_cost_s"], 3600.0);
    assert_eq!(
        plan("-N 1,2 --ntasks-per-node 2 -t 1 --repeat 2")["max_cost_s"],
        720.0
    );
    assert_eq!(
        column(&plan("-n 1,4 --exclusive")["sizes"], "cpus"),
        json!([3, 6])
    );
    let shown = scale(&cluster, "--test-only -n 1,6 --budget 5s", &[])
        .success()
        .stdout;
    assert!(shown.contains("beyond the budget"), "{shown}");
    scale(&cluster, "-n 1,7", &[])
        .exits(2)
        .says("-n 7: the job can never fit");
    assert_eq!(words(&cluster, "history --json").json(), json!([]));
    assert_eq!(cluster.dir().read_dir().unwrap().count(), 0);
}

#[test]
fn the_budget_stops_a_run_that_hangs_and_the_rest_are_left_out() {
    let user = Workspace::new();
    let shown = scale(
        &user,
        "-n 1,2,3 --budget 2s --export HANGING=1",
        &["0", "0"],
    )
    .exits(124);
    assert!(
        shown.stdout.contains("Left out 1 run at 3 ranks: it needs"),
        "{shown:?}"
    );
    let report = saved(&user);
    assert_eq!(column(&report["runs"], "state"), json!(["TIMEOUT"]));
    assert_eq!(column(&report["left_out"], "ranks"), json!([2, 3]));
    assert!(report["cost_s"].as_f64().unwrap() <= 2.0);
    assert_eq!(report["recommended"], Value::Null);
}

#[test]
fn a_size_that_fails_is_reported_and_the_others_still_run() {
    let cluster = Cluster::start(1, 4);
    let shown = scale(
        &cluster,
        "-n 1,2,4 --repeat 2 --export FAILING=1",
        &["0", "0"],
    )
    .exits(7);
    for text in ["FAILED at 1 rank: ", "relative to 2 ranks"] {
        assert!(shown.stdout.contains(text), "{}", shown.stdout);
    }
    let report = saved(&cluster);
    assert_eq!(column(&report["runs"], "ranks"), json!([1, 2, 4, 2, 4]));
    assert_eq!(column(&report["choices"], "ranks"), json!([2, 4]));
}

#[test]
fn ctrl_c_cancels_the_run_and_reports_what_was_measured() {
    let cluster = Cluster::start(1, 4);
    let study = spawn(&cluster, "-n 1,2,4 --export HANGING=2", &["0", "0"]);
    let output = cluster.dir().join("scale-1/n2/gangway.out");
    wait_for("the second run", || {
        fs::read(&output).ok().filter(|it| !it.is_empty())
    });
    study.signal(Signal::INT);
    assert!(
        study
            .finish()
            .exits(125)
            .stdout
            .contains("Recommended: -n 1")
    );
    let report = saved(&cluster);
    assert_eq!(
        column(&report["runs"], "state"),
        json!(["COMPLETED", "CANCELLED"])
    );
    assert_eq!(column(&report["left_out"], "ranks"), json!([4]));
    assert_eq!(words(&cluster, "queue --json").json(), json!([]));
}

#[test]
fn hpl_solves_the_same_problem_at_each_size() {
    let cluster = Cluster::start_with(1, 2, &["--allow-native", "hpl"]);
    let local = Workspace::new();
    let report = words(&local, "scale -n 1,2 hpl --size 200 --json").json();
    let solved = |user, ranks: usize| -> Value {
        serde_json::from_str(&read(user, &format!("scale-1/n{ranks}/gangway.out"))).unwrap()
    };
    let second = &solved(&local, 2)["tests"][0];
    let (own, kept) = (
        second["seconds"].as_f64(),
        report["sizes"][1]["time_s"].as_f64(),
    );
    assert!((own.unwrap() - kept.unwrap()).abs() < 1e-9);
    fs::write(
        cluster.dir().join("HPL.dat"),
        solved(&local, 1)["hpl_dat"].as_str().unwrap(),
    )
    .unwrap();
    words(&cluster, "scale hpl -n 1,2 HPL.dat").success();
    for user in [&local, &*cluster] {
        for ranks in [1, 2] {
            let test = &solved(user, ranks)["tests"][0];
            assert_eq!(
                json!([test["n"], test["q"], test["passed"]]),
                json!([200, ranks, true])
            );
        }
    }
}

#[test]
fn arguments_stay_text_in_the_terminal_and_the_picture() {
    let user = Workspace::new();
    fs::copy(
        c_module(include_str!("guests/sleeper.c")),
        user.dir().join("s.wasm"),
    )
    .unwrap();
    let shown = user
        .gangway(&["scale", "-n1", "s.wasm", "0<script>&", "0\x1b[2J\n"])
        .success();
    let picture = read(&user, "scale-1/scale.svg");
    assert!(picture.contains("0&lt;script&gt;&amp;"), "{picture}");
    assert!(!picture.contains("<script") && !picture.contains("NaN"));
    assert!(
        ![shown.stdout, shown.stderr, picture]
            .concat()
            .contains('\x1b')
    );
}

#[test]
fn mistakes_are_refused_before_anything_runs() {
    let user = Workspace::with(&[("full/file", "")]);
    for (flags, cause) in [
        ("-n 1,0", "expected a whole number"),
        ("-n 1,2 -N 1,2", "leave -n out"),
        ("-n 4 --budget 3s", "raise --budget"),
        ("--budget 0", "runs nothing"),
        ("--repeat 0", "--repeat"),
        ("--to full", "it is not empty"),
        ("-o out", "does not take --output"),
        ("--input missing", "--input missing"),
    ] {
        scale(&user, flags, &[]).exits(2).says(cause);
    }
    words(&user, "scale --export A=1 hpl")
        .exits(2)
        .says("not for hpl");
    words(&user, "scale hpl --size 9000000")
        .exits(2)
        .says("cannot fit");
    assert_eq!(user.dir().read_dir().unwrap().count(), 1);
}
