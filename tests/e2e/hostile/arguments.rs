//! Guests that pass wild pointers, counts and handles to each family of calls.

use gangway_abi::constants::*;

use super::{Arena, case};
use crate::harness::c_module;

#[test]
fn a_bad_argument_ends_only_its_own_job() {
    let module = c_module(include_str!("../guests/hostile/arguments.c"));
    let wasi = [
        ("fd_write", "Bad address"),
        ("fd_read", "Bad address"),
        ("fd_readdir", "Bad address"),
        ("fd_close", "Bad file descriptor"),
        ("path_filestat_get", "Bad address"),
        ("poll_oneoff", "Bad address"),
        ("random_get", "Bad address"),
        ("clock_time_get", "Bad address"),
        ("args_get", "Bad address"),
    ];
    let others = [
        ("store", 134, "out of bounds memory access"),
        ("daxpy", 134, "passes the end of memory"),
        ("callback", 134, "out of bounds table access"),
    ];
    let mpi = [
        (
            "send",
            MPI_ERR_BUFFER,
            "MPI_Send: 400 bytes at address 0xfffffff0",
        ),
        ("recv", MPI_ERR_BUFFER, "MPI_Recv: 17179869176 bytes"),
        ("negative", MPI_ERR_COUNT, "the count -1 is negative"),
        ("peer", MPI_ERR_RANK, "rank 2147483647 is outside"),
        ("wait", MPI_ERR_REQUEST, "0x1400077 is not a valid request"),
        ("waitall", MPI_ERR_ARG, "MPI_Waitall: 8589934588 bytes"),
        ("attach", MPI_ERR_BUFFER, "attach: 2147483647 bytes"),
        ("bcast", MPI_ERR_BUFFER, "MPI_Bcast: 8589934588 bytes"),
        ("allreduce", MPI_ERR_BUFFER, "MPI_Allreduce: 256 bytes"),
        ("alltoallv", MPI_ERR_BUFFER, "Alltoallv: 8589934588 bytes"),
        ("pack", MPI_ERR_TRUNCATE, "the packed buffer has 0 left"),
        ("vector", MPI_ERR_TYPE, "size or extent overflows"),
        ("nest", MPI_ERR_TYPE, "nested at most 256 deep"),
        ("struct", MPI_ERR_ARG, "create_struct: 8589934588 bytes"),
        ("group", MPI_ERR_RANK, "rank 1 is outside a group of 1"),
        ("comm", MPI_ERR_COMM, "0x400123 is not a valid communicator"),
        ("cart", MPI_ERR_ARG, "needs 4611686014132420609 ranks"),
        ("info", MPI_ERR_ARG, "0xfffffff0 lie outside"),
        ("window", MPI_ERR_BUFFER, "Win_create: 2147483647 bytes"),
        ("put", MPI_ERR_RMA_RANGE, "outside the target's window"),
        ("file", MPI_ERR_BUFFER, "MPI_File_write_at: 400 bytes"),
    ];
    let wasi = wasi.map(|(how, words)| (how, 3, words));
    let all = wasi.into_iter().chain(others).chain(mpi);
    let cases = Vec::from_iter(all.map(|(how, code, words)| case("", &module, how, code, words)));
    let arena = Arena::new();
    arena.withstands(arena.site.dir(), &cases);
}
