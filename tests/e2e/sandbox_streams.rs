//! A rank's input, output, variables and clocks.

use rustix::process::Signal;

use crate::harness::{Workspace, c_module, is_alive, run, wait_for};

const GUEST: &str = r#"
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

extern char **environ;

__attribute__((import_module("gangway"), import_name("time_left"))) double seconds_left(void);

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!strcmp(argv[1], "count")) {
        long bytes = 0;
        poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, -1);
        while (getchar() != EOF) bytes++;
        printf("rank %d read %ld\n", rank, bytes);
    } else if (!strcmp(argv[1], "stammer")) {
        for (int i = 0; i < 200 * 21; i++) write(1, i % 21 == 20 ? "\n" : &"abcd"[rank], 1);
    } else if (!strcmp(argv[1], "hang")) {
        fputs("unfinished", stderr);
        puts("never flushed");
        sleep(1000);
    } else if (!strcmp(argv[1], "nap")) {
        double before = now(CLOCK_MONOTONIC);
        usleep(50000);
        printf("%f %f\n", now(CLOCK_MONOTONIC) - before, seconds_left());
    } else {
        for (char **variable = environ; *variable; variable++) puts(*variable);
    }
    MPI_Finalize();
}
"#;

#[test]
fn input_reaches_rank_0_and_the_others_read_nothing() {
    let workspace = Workspace::new();
    let process = workspace.spawn(&["run", "-n", "3", &c_module(GUEST), "count"]);
    let finished = process.finish_with_input(vec![b'x'; 1_000_000]).success();
    let expected = ["rank 0 read 1000000", "rank 1 read 0", "rank 2 read 0"];
    assert_eq!(finished.sorted_lines(), expected);
}

#[test]
fn lines_written_a_byte_at_a_time_stay_whole() {
    let finished = run(&["-n", "4", &c_module(GUEST), "stammer"]).success();
    let lines = ["a", "b", "c", "d"].map(|letter| vec![letter.repeat(20); 200]);
    assert_eq!(finished.sorted_lines(), lines.concat());
}

#[test]
fn a_kill_loses_neither_an_unflushed_line_nor_an_unfinished_one() {
    let workspace = Workspace::new();
    let mut process = workspace.spawn(&["run", &c_module(GUEST), "hang"]);
    assert_eq!(process.read_line(), "never flushed");
    process.signal(Signal::INT);
    process.finish().says("unfinished");
}

#[test]
fn a_runner_dies_with_its_node() {
    let workspace = Workspace::new();
    let mut process = workspace.spawn(&["run", &c_module(GUEST), "hang"]);
    assert_eq!(process.read_line(), "never flushed");
    let [runner] = process.children()[..] else {
        panic!("one node should have one runner");
    };
    process.signal(Signal::KILL);
    wait_for("the runner to die", || (!is_alive(runner)).then_some(()));
}

#[test]
fn sleep_lasts_and_counts_against_the_time_left() {
    let finished = run(&["-t", "10", &c_module(GUEST), "nap"]).success();
    let numbers = finished.stdout.split_whitespace();
    let numbers: Vec<f64> = numbers.map(|word| word.parse().unwrap()).collect();
    assert!(numbers[0] >= 0.05, "{numbers:?}");
    assert!((400.0..=599.95).contains(&numbers[1]), "{numbers:?}");
}

#[test]
fn a_rank_sees_none_of_the_variables_around_it() {
    let workspace = Workspace::new();
    let mut command = workspace.command(&["run", &c_module(GUEST), "environment"]);
    let output = command.env("SECRET", "hidden").output().unwrap();
    let variables = String::from_utf8(output.stdout).unwrap();
    assert!(variables.contains(&format!("PWD={}\n", workspace.dir().display())));
    assert!(!variables.contains("SECRET"), "{variables}");
}

#[test]
fn one_writers_long_line_is_not_cut_on_several_nodes() {
    let cat = c_module(
        "#include <stdio.h>\nint main(void) { for (int c; (c = getchar()) != EOF;) putchar(c); }",
    );
    let (workspace, line) = (Workspace::new(), "x".repeat(400_000));
    let client = workspace.spawn(&["run", "-N", "2", &cat]);
    assert!(
        client
            .finish_with_input(line.clone().into())
            .success()
            .stdout
            == line
    );
}
