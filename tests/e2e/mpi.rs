//! MPI as a C program sees it. The programs in `guests/mpi` check their own results.

use crate::harness::{c_module, run};

fn module(program: &str) -> String {
    c_module(&[include_str!("guests/mpi/prelude.c"), program].concat())
}

/// Every rank must get to the end, alone, on one node, and across two and three.
fn passes(program: &str) {
    let module = module(program);
    for (nodes, ranks) in [("1", "1"), ("1", "2"), ("2", "2"), ("2", "5"), ("3", "13")] {
        let finished = run(&["-N", nodes, "-n", ranks, &module]).success();
        assert_eq!(finished.stdout, "ok\n".repeat(ranks.parse().unwrap()));
    }
}

#[test]
fn point_to_point_calls_behave_as_the_standard_says() {
    passes(include_str!("guests/mpi/point_to_point.c"));
}

#[test]
fn collectives_and_user_reductions_behave_as_the_standard_says() {
    passes(include_str!("guests/mpi/collectives.c"));
}

#[test]
fn communicators_and_groups_behave_as_the_standard_says() {
    passes(include_str!("guests/mpi/communicators.c"));
}

#[test]
fn derived_datatypes_behave_as_the_standard_says() {
    passes(include_str!("guests/mpi/datatypes.c"));
}

#[test]
fn bad_arguments_are_returned_as_errors_when_asked() {
    passes(include_str!("guests/mpi/errors.c"));
}

#[test]
fn sixty_four_ranks_get_through_the_collectives() {
    let finished = run(&[
        "-N",
        "2",
        "-n",
        "64",
        &module(include_str!("guests/mpi/collectives.c")),
    ]);
    assert_eq!(finished.success().stdout, "ok\n".repeat(64));
}

#[test]
fn a_fatal_error_ends_the_gang_and_names_rank_call_and_cause() {
    let module = module(include_str!("guests/mpi/errors.c"));
    let mistakes = [
        (
            "truncate",
            15,
            "failed in MPI_Recv: a message of 8 bytes does not fit the receive buffer of 4 bytes",
        ),
        ("abort", 1, "called MPI_Abort with code 256"),
        (
            "init",
            16,
            "failed in MPI_Init: MPI may be initialised only once",
        ),
        ("trap", 134, "gangway_call_user_op"),
    ];
    for (mistake, code, report) in mistakes {
        run(&["-N", "2", "-n", "4", &module, mistake])
            .exits(code)
            .says("rank 3 on ")
            .says(report);
    }
}
