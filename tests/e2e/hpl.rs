//! `gangway hpl` and `gangway check-gpu`, from the command line to the report.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{Cluster, Finished, Workspace};

/// The first use of an OpenCL device compiles CLBlast's kernels, on a busy machine.
const COLD_COMPILE: Duration = Duration::from_secs(1200);

/// The lines of an HPL.dat that tests vary.
struct Dat {
    device: u32,
    sizes: &'static str,
    blocks: &'static str,
    grid: (u32, u32),
    threshold: &'static str,
    factorisations: &'static str,
    min_columns: &'static str,
}

/// Two tests on two ranks.
const SMALL: Dat = Dat {
    device: 6,
    sizes: "35 100",
    blocks: "16",
    grid: (1, 2),
    threshold: "16.0",
    factorisations: "2",
    min_columns: "4",
};

impl Dat {
    fn text(&self) -> String {
        let list = |values: &str| format!("{}\n{values}", values.split(' ').count());
        let Self {
            device,
            grid: (p, q),
            threshold,
            ..
        } = self;
        let [sizes, blocks, orders, min_columns] = [
            self.sizes,
            self.blocks,
            self.factorisations,
            self.min_columns,
        ]
        .map(list);
        format!(
            "A title\nAnother\nreport.txt\n{device}\n{sizes}\n{blocks}\n0\n1\n{p}\n{q}\n\
             {threshold}\n{orders}\n{min_columns}\n1\n2\n{orders}\n1\n1\n1\n1\n2\n64\n0\n0\n1\n8\n"
        )
    }

    fn write(&self, workspace: &Workspace) {
        fs::write(workspace.dir().join("HPL.dat"), self.text()).unwrap();
    }

    fn run(&self, workspace: &Workspace, flags: &str) -> Finished {
        self.write(workspace);
        hpl(workspace, &format!("{flags} HPL.dat"))
    }
}

fn hpl(workspace: &Workspace, words: &str) -> Finished {
    let args: Vec<_> = ["hpl"]
        .into_iter()
        .chain(words.split_whitespace())
        .collect();
    workspace.gangway(&args)
}

/// The variant, N, NB, P and Q of each result, as a script would find them.
fn results(report: &str) -> Vec<Vec<&str>> {
    let lines = report.lines().filter(|line| line.starts_with("WR"));
    lines
        .map(|line| line.split_whitespace().take(5).collect())
        .collect()
}

#[track_caller]
fn assert_passes(report: &str, tests: usize) {
    assert_eq!(report.matches("...... PASSED").count(), tests, "{report}");
    let summary = format!(" {tests} tests completed and passed residual checks");
    assert!(
        report.contains(&summary) && report.contains("End of Tests."),
        "{report}"
    );
}

/// The devices that a node on this machine offers.
fn devices() -> Vec<Value> {
    let nodes = Cluster::start(1, 1).gangway(&["nodes", "--json"]).json();
    nodes[0]["devices"].as_array().unwrap().clone()
}

#[test]
fn a_file_runs_on_two_nodes_with_the_ranks_of_its_grid() {
    let report = SMALL.run(&Workspace::new(), "-N 2").success().stdout;
    assert_passes(&report, 2);
    let expected = ["35", "100"].map(|size| ["WR11R2R4", size, "16", "1", "2"]);
    assert_eq!(results(&report), expected);
    assert!(report.contains("Node node2: 1 rank"), "{report}");
}

#[test]
fn every_variant_passes_on_sixteen_ranks_over_two_nodes() {
    let dat = Dat {
        sizes: "29 30 34 35",
        blocks: "1 2 3 4",
        grid: (4, 4),
        factorisations: "0 1 2",
        min_columns: "2 4",
        ..SMALL
    };
    assert_passes(&dat.run(&Workspace::new(), "-N 2").success().stdout, 288);
}

#[test]
fn a_failed_residual_fails_the_job_after_its_whole_report() {
    let dat = Dat {
        threshold: "1e-12",
        ..SMALL
    };
    let finished = dat.run(&Workspace::new(), "-N 2").exits(1);
    let finished = finished.says("rank 0 on node1 failed the residual test in 2 of 2");
    assert_eq!(finished.stdout.matches("...... FAILED").count(), 2);
    assert!(finished.stdout.contains("End of Tests."));
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let workspace = Workspace::new();
    let dat = Dat {
        sizes: "35 many",
        ..SMALL
    };
    dat.run(&workspace, "").exits(2).says("HPL.dat:6: ");
    hpl(&workspace, "absent.dat")
        .exits(2)
        .says("cannot read absent.dat");
    hpl(&workspace, "/dev/zero").exits(2).says("is longer than");
}

#[test]
fn flags_that_do_not_suit_the_file_are_refused() {
    for (flags, cause) in [
        ("-n 1", "the 1 x 2 grid needs 2 ranks and the job has 1"),
        ("--size 10", "cannot be used with"),
        ("--device cuda:63", "no node has cuda:63"),
    ] {
        SMALL.run(&Workspace::new(), flags).exits(2).says(cause);
    }
}

#[test]
fn a_problem_that_cannot_fit_is_refused_before_it_starts() {
    let cluster = Cluster::start(2, 1);
    for (flags, cause) in [
        ("--local --size 10000000", "this machine has"),
        ("--size 10000000", "the nodes that it may use have"),
        ("--size 5000 --mem 20M", "is granted 20M"),
    ] {
        let finished = hpl(&cluster, flags).exits(2).says("cannot fit");
        assert_eq!(finished.says(cause).stdout, "");
    }
    cluster.gangway(&["status", "1"]).says("there is no job 1");
}

#[test]
fn asking_for_a_gpu_never_runs_on_the_processor() {
    if devices().iter().any(|device| device["is_gpu"] == true) {
        return eprintln!("skipped: this machine has a GPU");
    }
    let cluster = Cluster::start(1, 1);
    for command in [
        &["hpl", "--gpu"][..],
        &["hpl", "--gpu", "--local"],
        &["check-gpu"],
    ] {
        let finished = cluster.gangway(command).exits(2).says("there is no GPU");
        assert_eq!(finished.says("--device").says("  found ").stdout, "");
    }
}

#[test]
fn a_cluster_that_allows_no_kernel_names_the_flag() {
    let cluster = Cluster::start_with(1, 2, &["--allow-native", "none"]);
    SMALL.run(&cluster, "").exits(2).says("--allow-native hpl");
    let nodes = cluster.gangway(&["nodes", "--json"]).json();
    assert_eq!(nodes[0]["allow_native"], json!([]));
}

#[test]
fn the_walltime_kills_a_kernel() {
    // Thousands of tests, each of which would take far longer than a millisecond.
    let dat = Dat {
        sizes: "3000 3001 3002 3003 3004 3005 3006 3007 3008 3009",
        blocks: "1 2 3 4 5 6 7 8 9 10",
        factorisations: "0 1 2",
        min_columns: "1 2 3 4",
        ..SMALL
    };
    let finished = dat.run(&Workspace::new(), "-N 2 -t 0:01").exits(124);
    finished.says("reached its time limit of 0:01");
}

#[test]
fn json_goes_to_stdout_whatever_the_file_says() {
    let (workspace, dat) = (Workspace::new(), Dat { device: 8, ..SMALL });
    let report = dat.run(&workspace, "--json --blas faer -c 2").json();
    assert_eq!([&report["passed"], &report["threads"]], [2, 2]);
    assert_eq!(report["tests"][1]["n"], 100);
    assert_eq!(report["nodes"][0]["blas"], "faer (built in)");
    assert!(!workspace.dir().join("report.txt").exists());
}

#[test]
fn the_report_goes_where_the_file_says() {
    let workspace = Workspace::new();
    let to_stderr = Dat { device: 7, ..SMALL }.run(&workspace, "").success();
    assert_passes(&to_stderr.stderr, 2);
    assert_eq!(to_stderr.stdout, "");

    let to_file = Dat { device: 8, ..SMALL };
    let finished = to_file.run(&workspace, "").success();
    assert_eq!(finished.says("the report to report.txt").stdout, "");
    to_file.run(&workspace, "-n 1").exits(2);
    assert_passes(
        &fs::read_to_string(workspace.dir().join("report.txt")).unwrap(),
        2,
    );
}

#[test]
fn a_chosen_run_prints_the_file_that_repeats_it() {
    let workspace = Workspace::new();
    SMALL.write(&workspace);
    let finished = hpl(&workspace, "-n 2 --mem 48M").success();
    let chosen = finished.says("not using the HPL.dat").stdout;
    assert_passes(&chosen, 1);

    let (_, printed) = chosen.split_once("repeats the run:\n\n").unwrap();
    let lines: Vec<_> = printed.lines().take(31).collect();
    fs::write(workspace.dir().join("again.dat"), lines.join("\n")).unwrap();
    let repeated = hpl(&workspace, "again.dat").success().stdout;
    assert_eq!(results(&repeated), results(&chosen));
}

#[test]
fn a_submitted_run_takes_every_core_and_leaves_its_report_in_the_log() {
    let cluster = Cluster::start(2, 2);
    assert_eq!(hpl(&cluster, "--submit --size 200").success().stdout, "1\n");
    cluster.gangway(&["wait", "1"]).success();
    let report = cluster.gangway(&["logs", "1"]).success().stdout;
    assert_passes(&report, 1);
    assert_eq!(results(&report)[0][3..], ["2", "2"]);
    assert_eq!(cluster.status("1")["nodes"], json!(["node1", "node2"]));
}

/// One test, so that the kernels are compiled once.
#[test]
fn an_opencl_device_passes_its_check_and_runs_alone_and_on_a_grid() {
    if !devices().iter().any(|device| device["id"] == "opencl:0") {
        return eprintln!("skipped: this machine has no OpenCL device");
    }
    let (workspace, cluster) = (Workspace::new(), Cluster::start(1, 1));
    Dat {
        grid: (2, 2),
        ..SMALL
    }
    .write(&workspace);
    // A cluster's node confines the driver, so that run comes first, and does the compiling.
    for (place, command, tests, sign) in [
        (
            &*cluster,
            &["hpl", "--size=200"][..],
            1,
            "Node node1: 1 rank",
        ),
        (
            &workspace,
            &["check-gpu", "--size=200"],
            1,
            "matches netlib",
        ),
        (
            &workspace,
            &["hpl", "-N2", "HPL.dat"],
            2,
            "Node node2: 2 rank",
        ),
    ] {
        let mut process = place.spawn(&[command, &["--device=opencl:0"]].concat());
        process.patience = COLD_COMPILE;
        let report = process.finish().success().stdout;
        assert_passes(&report, tests);
        assert!(
            report.contains(sign) && report.contains("Device opencl:0"),
            "{report}"
        );
    }
}
