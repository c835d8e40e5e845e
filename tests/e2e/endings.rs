//! A gang ends whole, whatever its ranks are doing, and keeps what it printed.

use rustix::process::{Pid, Signal};

use crate::harness::{Cluster, Process, Workspace, c_module, is_alive, run, wait_for};

/// Never ends. Its ranks sleep, wait for a message and spin, in turn.
pub fn stuck_module() -> String {
    c_module(
        r#"
        #include <mpi.h>
        #include <stdio.h>
        #include <unistd.h>

        int main(int argc, char **argv) {
            int rank;
            MPI_Init(&argc, &argv);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            MPI_Barrier(MPI_COMM_WORLD);
            if (rank == 0) puts("stuck");
            if (rank % 3 == 1) MPI_Recv(0, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (rank % 3 == 0) sleep(100000);
            for (volatile int turns = 0;;) turns++;
        }"#,
    )
}

/// A stuck gang on two nodes, with its runners.
fn stuck_run(workspace: &Workspace) -> (Process, Vec<Pid>) {
    let mut client = workspace.spawn(&["run", "-N", "2", "-n", "4", &stuck_module()]);
    assert_eq!(client.read_line(), "stuck");
    let runners = client.children();
    (client, runners)
}

#[test]
fn the_walltime_ends_the_gang_and_keeps_its_output() {
    let finished = run(&["-N", "2", "-n", "4", "-t", "0:02", &stuck_module()]).exits(124);
    let finished = finished.says("TIMEOUT: reached its time limit of 0:02");
    assert_eq!(finished.stdout, "stuck\n");
}

#[test]
fn an_interrupt_leaves_no_runner_behind() {
    for signal in [Signal::INT, Signal::TERM] {
        let workspace = Workspace::new();
        let (client, runners) = stuck_run(&workspace);
        assert_eq!(runners.len(), 2);
        client.signal(signal);
        client.finish().exits(125).says("CANCELLED");
        assert!(!runners.into_iter().any(is_alive));
    }
}

#[test]
fn a_runner_that_is_killed_takes_the_gang_with_it() {
    let workspace = Workspace::new();
    let (client, runners) = stuck_run(&workspace);
    rustix::process::kill_process(runners[1], Signal::KILL).unwrap();
    client.finish().exits(125).says("SIGKILL");
    assert!(!runners.into_iter().any(is_alive));
}

#[test]
fn cancel_returns_once_the_gang_is_gone() {
    let cluster = Cluster::start(2, 2);
    let job = cluster.submit(&["-n", "4", &stuck_module()]);
    wait_for("the job's output", || {
        (cluster.gangway(&["logs", &job]).stdout == "stuck\n").then_some(())
    });
    assert_eq!(cluster.up.children().len(), 2);
    cluster.gangway(&["cancel", &job]).success();
    assert_eq!(cluster.up.children(), []);
    assert_eq!(cluster.status(&job)["state"], "CANCELLED");
    assert_eq!(cluster.gangway(&["logs", &job]).stdout, "stuck\n");
    cluster.gangway(&["wait", &job]).exits(125);
}

#[test]
fn a_run_on_a_cluster_does_not_outlive_its_client() {
    let cluster = Cluster::configured(2, 2, "run_timeout = '1s'");
    let (client, _) = stuck_run(&cluster);
    client.signal(Signal::KILL);
    let job = cluster.wait_for_state("1", "CANCELLED");
    assert!(job["reason"].as_str().unwrap().contains("went away"));
    assert_eq!(cluster.up.children(), []);
}

#[test]
fn a_flood_of_output_ends_with_its_reader_or_its_time() {
    let flood = c_module("#include <stdio.h>\nint main(void) { for (;;) puts(\"y\"); }");
    let cluster = Cluster::start(1, 2);
    let mut left = cluster.spawn(&["run", &flood]);
    assert_eq!(left.read_line(), "y");
    left.close_stdout();
    left.finish().exits(125);

    let _never_read = cluster.spawn(&["run", "-t", "0:01", &flood]);
    wait_for("job 2", || {
        (cluster.gangway(&["status", "2"]).code == Some(0)).then_some(())
    });
    cluster.wait_for_state("2", "TIMEOUT");
}

#[test]
fn on_a_cluster_a_slow_reader_does_not_hold_the_job_back() {
    const LINES: usize = 40_000;
    let source = "int main(void) { for (int i = 0; i < LINES; i++) printf(\"%999d\\n\", i); }";
    let module = c_module(&format!(
        "#include <stdio.h>\n#define LINES {LINES}\n{source}"
    ));
    let cluster = Cluster::start(1, 1);
    let mut client = cluster.spawn(&["run", &module]);
    assert_eq!(client.read_line().trim(), "0");
    cluster.wait_for_state("1", "COMPLETED");
    let rest = client.finish().success().stdout;
    let numbers = rest
        .lines()
        .map(|line| line.trim().parse::<usize>().unwrap());
    assert!(numbers.eq(1..LINES));
}

/// Rank 0 is slow to say why, and the others act as the argument says.
const QUITTING: &str = r#"
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank;
    if (!strcmp(argv[1], "help") || (!strcmp(argv[1], "input") && getchar() != EOF)) return 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (!strcmp(argv[1], "flood")) {
        while (rank == 0) puts("y");
        sleep(1);
    } else if (rank == 0) {
        usleep(1000);
        puts("usage");
    }
    return 1;
}
"#;

#[test]
fn rank_0_gets_to_say_why_all_gave_up() {
    for nodes in ["1", "2"] {
        let finished = run(&["-N", nodes, "-n", "4", &c_module(QUITTING), "usage"]);
        assert_eq!(finished.exits(1).stdout, "usage\n");
    }
}

#[test]
fn ranks_may_leave_before_initialising_only_if_all_do() {
    let (workspace, module) = (Workspace::new(), c_module(QUITTING));
    run(&["-N", "2", "-n", "4", &module, "help"]).success();
    let client = workspace.spawn(&["run", "-N", "2", "-n", "4", &module, "input"]);
    let finished = client.finish_with_input(b"x".into()).exits(1);
    finished.says("rank 0 on node1 exited without calling MPI_Init");
}

#[test]
fn a_failure_ends_the_runners_while_nobody_reads_their_output() {
    let workspace = Workspace::new();
    let mut client = workspace.spawn(&["run", "-n", "2", &c_module(QUITTING), "flood"]);
    assert_eq!(client.read_line(), "y");
    wait_for("the runner to go", || {
        client.children().is_empty().then_some(())
    });
    client
        .finish()
        .exits(1)
        .says("rank 1 on node1 exited with code 1");
}

#[test]
fn the_walltime_holds_while_the_node_is_suspended() {
    let workspace = Workspace::new();
    let mut client = workspace.spawn(&["run", "-n", "3", "-t", "0:02", &stuck_module()]);
    assert_eq!(client.read_line(), "stuck");
    client.signal(Signal::STOP);
    wait_for("the runner to go", || {
        client.children().is_empty().then_some(())
    });
    client.signal(Signal::CONT);
    client.finish().exits(124);
}
