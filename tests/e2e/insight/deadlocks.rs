//! Deadlocks, disagreements on collectives, and `--strict`.

use super::{hangs, line_of};
use crate::harness::{Cluster, Finished, Site, run};

/// With four ranks, on one node and then on two. A hang that goes unnoticed exits with 124.
fn on_both(flags: &[&str], mistake: &str) -> [Finished; 2] {
    let module = hangs();
    let on = |nodes| {
        run(&[
            flags,
            &["-t", "1", "-N", nodes, "-n", "4", &module, mistake],
        ]
        .concat())
    };
    ["1", "2"].map(on)
}

/// Each line of the report must start and end as given.
#[track_caller]
fn assert_deadlock(flags: &[&str], mistake: &str, summary: &str, lines: &[(&str, &str)]) {
    for ran in on_both(flags, mistake) {
        let ran = ran.exits(125).says(&format!("FAILED: deadlock: {summary}"));
        let found: Vec<_> = ran.stderr.lines().skip(1).map(str::trim).collect();
        let fits = |(line, (start, end)): (&&str, &(&str, &str))| {
            line.starts_with(start) && line.ends_with(end)
        };
        assert!(
            found.len() == lines.len() && found.iter().zip(lines).all(fits),
            "{}",
            ran.stderr
        );
        assert_eq!(ran.stdout, "");
    }
}

const BLOCKED: &str = "every rank is blocked";

#[test]
fn a_receive_cycle_is_one_line() {
    let start = "ranks 0-3: MPI_Recv from rank-1 (mod 4), tag 7, in main at ";
    assert_deadlock(&[], "cycle", BLOCKED, &[(start, &line_of("cycle"))]);
    let alone = run(&[&hangs(), "cycle"]).exits(125);
    alone.says("rank 0: MPI_Recv from rank 0, tag 7");
}

#[test]
fn a_wrong_tag_is_shown_beside_the_one_that_came() {
    let hint = line_of("tag") + "; a message with tag 1 has come instead";
    let lines = [
        ("ranks 0-2: MPI_Finalize, in main", &*line_of("finalize")),
        ("rank 3: MPI_Recv from rank 0, tag 2, in main", &hint),
    ];
    assert_deadlock(&[], "tag", BLOCKED, &lines);
    let lines = [
        ("rank 0: MPI_Recv", &*line_of("unrelated")),
        ("ranks 1-3", ""),
    ];
    assert_deadlock(&[], "unrelated", BLOCKED, &lines);
}

#[test]
fn a_wait_or_a_probe_names_what_it_lacks() {
    let start = "ranks 0-3: MPI_Waitall from any rank, tag 4, in main";
    assert_deadlock(
        &[],
        "waitall",
        BLOCKED,
        &[(start, "tag 3 has come instead")],
    );
    let lines = [
        ("ranks 0-2: MPI_Finalize", ""),
        (
            "rank 3: MPI_Probe from rank 1, any tag, on pair, in main",
            "",
        ),
    ];
    assert_deadlock(&[], "pair", BLOCKED, &lines);
}

#[test]
fn a_missing_barrier_names_the_rank_that_left_it_out() {
    let lines = [
        ("ranks 0,2-3 called MPI_Barrier", ""),
        ("rank 1 called MPI_Finalize", ""),
        ("ranks 0,2-3: MPI_Barrier, in main", &*line_of("barrier")),
        ("rank 1: MPI_Finalize, in main", &line_of("finalize")),
    ];
    let summary = "the ranks disagree on the kind of collective 2 on MPI_COMM_WORLD";
    assert_deadlock(&[], "barrier", summary, &lines);
}

#[test]
fn ranks_that_disagree_on_a_collective_are_named() {
    let sum = "MPI_Allreduce with MPI_SUM, 4 bytes";
    let broadcast = "MPI_Bcast, 4 bytes, root 0";
    for (what, most, last) in [
        ("kind", sum, broadcast),
        ("root", broadcast, "MPI_Bcast, 4 bytes, root 1"),
        ("size", sum, "MPI_Allreduce with MPI_SUM, 8 bytes"),
        ("operation", sum, "MPI_Allreduce with MPI_MAX, 4 bytes"),
    ] {
        for ran in on_both(&[], what) {
            (ran.exits(125))
                .says(&format!("deadlock: the ranks disagree on the {what} of"))
                .says(&format!(
                    "ranks 0-2 called {most}\n  rank 3 called {last}\n"
                ));
        }
    }
}

#[test]
fn a_block_that_is_sent_short_is_a_disagreement() {
    let ran = run(&["-n2", &hangs(), "short"]).exits(125);
    ran.says("rank 1 called MPI_Allgather, 4 bytes");
}

#[test]
fn a_disagreement_that_blocks_nobody_is_found_at_the_end() {
    for ran in on_both(&[], "roots") {
        (ran.exits(125))
            .says("disagree on the root of collective 1 on the communicator of 2 ranks")
            .says("ranks 0-3: MPI_Finalize");
    }
    for ran in on_both(&[], "alone") {
        (ran.exits(125))
            .says("only some of the ranks called collective 1")
            .says("rank 0 called MPI_Bcast");
    }
}

#[test]
fn strict_exposes_what_buffering_hides() {
    for mistake in ["buffered", "overtaking", "types", "broadcast-types"] {
        for ran in on_both(&[], mistake) {
            assert_eq!(ran.success().stdout, "done\n".repeat(4));
        }
    }
    let strict = &["--strict"];
    let start = "ranks 0-3: MPI_Send to rank+1 (mod 4), tag 5";
    assert_deadlock(
        strict,
        "buffered",
        BLOCKED,
        &[(start, &line_of("buffered"))],
    );
    let lines = [("ranks 0-2: MPI_Bcast", ""), ("rank 3: MPI_Recv", "")];
    assert_deadlock(strict, "overtaking", BLOCKED, &lines);
    for (mistake, cause) in [
        (
            "types",
            "rank 2 sent 32-bit integers with tag 8, and they are received as floats",
        ),
        (
            "broadcast-types",
            "rank 0 has 32-bit integers, and rank 3 has floats",
        ),
    ] {
        for ran in on_both(strict, mistake) {
            ran.exits(3).says(cause).says("MPI_ERR_TYPE");
        }
    }
}

#[test]
fn a_sleeping_rank_is_no_deadlock() {
    for ran in on_both(&["--strict"], "sleep") {
        assert_eq!(ran.success().stdout, "done\n".repeat(4));
    }
}

#[test]
fn a_lossy_or_slow_link_is_no_deadlock_and_hides_none() {
    let Some(site) = Site::in_namespaces("") else {
        return;
    };
    let (site, module) = (site.with_nodes(2, 1), hangs());
    let (network, [first, second]) = (site.network(), [0, 1].map(|it| &site.nodes[it].machine));
    let run = |words: &[&str]| site.gangway(&[&["run", "-N2", "-t1", &module], words].concat());
    run(&["relay", "1", "1"]).success();
    // Each message then travels for a second, while both ranks sleep.
    network.slow_down(first, "2mbit");
    run(&["relay", "250000", "2"]).success();
    network.drop_packets(second, "meta l4proto udp numgen inc mod 5 0");
    run(&["relay", "8", "50"]).success();
    run(&["relay", "100000", "2"]).success();
    run(&["cycle"]).exits(125).says("deadlock");
    assert!(network.packets_dropped(second) > 20);
}

#[test]
fn a_deadlock_is_on_record_for_its_owner_and_ends_only_its_step() {
    let cluster = Cluster::start(2, 1);
    let job = cluster.submit(&["-N2", "-t1", &hangs(), "cycle"]);
    cluster.gangway(&["wait", &job]).exits(125).says("deadlock");
    let status = cluster.status(&job);
    let rank = &status["summary"]["ranks"][1];
    assert_eq!(status["deadlock"].as_array().unwrap().len(), 2, "{status}");
    assert!(rank["call"] == "MPI_Recv" && rank["peer"] == 0 && rank["tag"] == 7);

    std::fs::copy(hangs(), cluster.dir().join("hangs")).unwrap();
    let script = "#!/bin/sh\n#SBATCH -N2 -o out\n#GANGWAY --strict\nsrun ./hangs buffered; echo $?";
    std::fs::write(cluster.dir().join("job.sh"), script).unwrap();
    cluster.gangway(&["submit", "--wait", "job.sh"]).success();
    let out = std::fs::read_to_string(cluster.dir().join("out")).unwrap();
    assert!(
        out.contains("rank 0: MPI_Send to rank 1") && out.ends_with("\n125\n"),
        "{out}"
    );
}
