//! What fuzzing has found, and that the seeds leave no function out.

use gangway_abi::constants::*;
use gangway_abi::{Support, mpi_functions};

use super::functions::FUNCTIONS;
use super::script::{Script, TOKEN_BYTES};
use super::seeds::{assemble, seeds};

/// What the last call returns on the second of two ranks.
fn second_rank_gets(script: &str) -> Option<i32> {
    super::run(&[&[0; TOKEN_BYTES], &assemble(script)[..]].concat())[1]
}

#[test]
fn every_mpi_function_that_works_has_a_seed() {
    let calls = seeds().into_iter().flat_map(|it| Script::decode(&it).calls);
    let called: Vec<_> = calls.map(|it| FUNCTIONS[it.function].import.name).collect();
    let is_trivial = |name: &str| name.ends_with("_c2f") || name.ends_with("_f2c");
    let working = (mpi_functions().iter()).filter(|it| it.support != Support::LeftOut);
    let names = working.map(|it| it.name.as_str());
    let missing: Vec<_> = (names.filter(|it| !is_trivial(it) && !called.contains(it))).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn data_from_another_collective_is_not_taken_for_an_error_class() {
    for (sent, expected) in [
        ("0.1=ERR_SIZE", MPI_ERR_SIZE),
        ("0.1=9999", MPI_ERR_NOT_SAME),
        ("0.2=1", MPI_ERR_NOT_SAME),
    ] {
        let script = format!("Allgather first 1=4 4=4 {sent}; Win_create others");
        assert_eq!(second_rank_gets(&script), Some(expected), "{sent}");
    }
}

#[test]
fn a_neighbour_that_only_seemed_to_make_a_window_cannot_be_reached() {
    let script = "Allgather first 1=4 4=4; Comm_dup first; Allgather first 1=4 4=4 0.1=1 0.3=4000; \
        Win_create others 1=4000; Win_set_errhandler others; Win_lock_all others *=0";
    assert_eq!(second_rank_gets(script), Some(MPI_ERR_NOT_SAME));
}

#[test]
fn data_from_another_collective_is_not_taken_for_a_files_node() {
    let script = "Allgather first 1=4 4=4 0.3=34; Comm_dup first; Ibarrier first; Wait first; \
        Bcast first 1=2 3=0 0.1=77; Ibarrier first; Wait first; Bcast first 1=2 3=0 0.1=0; \
        File_open others 2=34; File_get_size others";
    assert_eq!(second_rank_gets(script), Some(MPI_ERR_NOT_SAME));
}

#[test]
fn a_topology_is_refused_if_its_communicator_comes_out_another_size() {
    for script in [
        "Comm_split first; Dist_graph_create_adjacent others 2.1=1 5.1=1",
        "Comm_split first; Graph_create others 1=2 2.2=2",
        "Comm_split first; Cart_create others 2.1=2",
        "Cart_create 2.1=2; Comm_split first; Cart_sub others",
    ] {
        assert_eq!(second_rank_gets(script), Some(MPI_ERR_NOT_SAME), "{script}");
    }
}

#[test]
fn a_duplicate_keeps_its_topology_if_a_callback_reuses_the_originals_handle() {
    // Two reductions are under way during the duplication. One frees the original, and the other
    // makes a grid in its place.
    let script = "Comm_free nobody; Cart_create nobody 0=COMM_SELF; Comm_dup; Recv first 5=COMM_WORLD; \
        Send others 3=0 5=COMM_WORLD; Op_create 0=6; Iallreduce others 5=COMM_WORLD; Op_create 0=8; Iallreduce others 5=COMM_WORLD; \
        Iallreduce first 4=SUM 5=COMM_WORLD; Iallreduce first 4=SUM 5=COMM_WORLD; \
        Comm_dup; Cartdim_get";
    assert_eq!(second_rank_gets(script), Some(MPI_ERR_TOPOLOGY));
}
