//! MPI as a C program sees it. The programs in `guests/mpi` check their own results.

use crate::harness::{Cluster, Workspace, c_module, run};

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
fn requests_can_be_buffered_restarted_cancelled_claimed_and_generalized() {
    passes(include_str!("guests/mpi/requests.c"));
}

#[test]
fn intercommunicators_carry_messages_and_collectives() {
    passes(include_str!("guests/mpi/intercommunicators.c"));
}

#[test]
fn topologies_give_their_neighbours_and_exchange_with_them() {
    passes(include_str!("guests/mpi/topologies.c"));
}

#[test]
fn attributes_names_info_and_error_handlers_call_back_as_they_should() {
    passes(include_str!("guests/mpi/caching.c"));
}

#[test]
fn array_types_packing_and_the_old_names_lay_data_out_right() {
    passes(include_str!("guests/mpi/layouts.c"));
}

#[test]
fn windows_work_under_fences_posts_and_locks() {
    passes(include_str!("guests/mpi/windows.c"));
}

#[test]
fn files_are_shared_through_views_and_pointers() {
    passes(include_str!("guests/mpi/files.c"));
}

#[test]
fn nodes_with_no_shared_file_system_see_one_file() {
    let cluster = Cluster::start(2, 2);
    let module = module(include_str!("guests/mpi/files.c"));
    let finished = cluster.gangway(&["run", "-N", "2", "-n", "4", &module]);
    assert_eq!(finished.success().stdout, "ok\n".repeat(4));
    let expected: Vec<u8> = (0..4 * 1000_i32).flat_map(i32::to_le_bytes).collect();
    assert!(std::fs::read(cluster.dir().join("woven")).unwrap() == expected);
}

#[test]
fn a_file_is_found_on_the_node_that_last_had_news_of_it() {
    let cluster = Cluster::start(2, 1);
    for staged in ["edited", "replaced"] {
        std::fs::write(cluster.dir().join(staged), "old text").unwrap();
    }
    let module = module(include_str!("guests/mpi/homes.c"));
    cluster
        .gangway(&["run", "-N", "2", &module, "edited", "replaced"])
        .success();
    let read = |name| std::fs::read_to_string(cluster.dir().join(name)).unwrap();
    assert_eq!(["replaced", "out/1"].map(read), ["new", "out/1"]);
}

#[test]
fn a_datatype_reaches_addresses_on_both_sides_of_two_gibibytes() {
    let module = module(include_str!("guests/mpi/layouts.c"));
    run(&[&module, "high"]).success();
}

#[test]
fn files_opened_through_mpi_stay_within_the_grants() {
    let workspace = Workspace::with(&[("data/kept", "kept"), ("../secret", "secret")]);
    std::os::unix::fs::symlink("../secret", workspace.dir().join("link")).unwrap();
    let module = module(include_str!("guests/mpi/trespass.c"));
    let finished = workspace.gangway(&["run", "-N", "2", "--dir-ro", "data", &module]);
    assert_eq!(finished.success().stdout, "ok\n".repeat(2));
    let read = |name| std::fs::read_to_string(workspace.dir().join(name)).unwrap();
    assert_eq!([read("data/kept"), read("../secret")], ["kept", "secret"]);
}

#[test]
fn a_reproducible_job_gets_the_same_bits_on_any_placement() {
    let module = module(include_str!("guests/mpi/rounding.c"));
    let sums = |flags: &[&str]| {
        let on = |nodes| run(&[flags, &["-N", nodes, "-n", "6", &module]].concat()).success();
        ["1", "2", "3"].map(|nodes| on(nodes).sorted_lines().concat())
    };
    let [one, two, three] = sums(&["--reproducible"]);
    assert!(one == two && one == three, "{one}\n{two}\n{three}");
    // The values are such that grouping them by node shows.
    assert_ne!(sums(&[])[1], one);
}

#[test]
fn a_profiler_can_wrap_any_function() {
    passes(
        "static int barriers;
        int MPI_Barrier(MPI_Comm comm) { barriers++; return PMPI_Barrier(comm); }
        static void test(void) { CHECK(!MPI_Barrier(WORLD) && !MPI_Pcontrol(1, 2) && barriers == 1); }",
    );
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
        (
            "spawn",
            53,
            "failed in MPI_Comm_spawn: a job has only the ranks that it was started with",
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
