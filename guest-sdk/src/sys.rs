//! The raw imports, with the signatures of the C functions of the same names.

use std::ffi::c_void;

pub(crate) type Handle = i32;
type In = *const c_void;
type Out = *mut c_void;
type Ints = *const i32;

/// `MPI_Status`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RawStatus {
    pub(crate) source: i32,
    pub(crate) tag: i32,
    error: i32,
    internal: [i32; 5],
}

const _: () = assert!(size_of::<RawStatus>() == gangway_abi::constants::STATUS_BYTES);

/// Other targets get functions that panic, so that a guest's own unit tests link natively.
macro_rules! imports {
    ($module:literal: $(fn $name:ident($($param:ident: $type:ty),*) -> $result:ty;)*) => {
        #[cfg(target_family = "wasm")]
        #[link(wasm_import_module = $module)]
        unsafe extern "C" {
            $(pub(crate) fn $name($($param: $type),*) -> $result;)*
        }

        $(
            #[cfg(not(target_family = "wasm"))]
            #[allow(non_snake_case, clippy::too_many_arguments, reason = "mirrors the C function")]
            pub(crate) unsafe fn $name($(_: $type),*) -> $result {
                panic!("this is a Gangway guest: build it with --target wasm32-wasip1")
            }
        )*
    };
}

pub(crate) use imports;

/// `MPI_Alltoallv`, or its like among neighbours.
#[cfg(target_family = "wasm")]
pub(crate) type Alltoallv =
    unsafe extern "C" fn(In, Ints, Ints, Handle, Out, Ints, Ints, Handle, Handle) -> i32;
#[cfg(not(target_family = "wasm"))]
pub(crate) type Alltoallv =
    unsafe fn(In, Ints, Ints, Handle, Out, Ints, Ints, Handle, Handle) -> i32;

imports! { "gangway":
    fn time_left() -> f64;
}

imports! { "mpi":
    fn MPI_Init(argc: Out, argv: Out) -> i32;
    fn MPI_Finalize() -> i32;
    fn MPI_Abort(comm: Handle, code: i32) -> i32;
    fn MPI_Get_processor_name(name: *mut u8, length: *mut i32) -> i32;
    fn MPI_Error_string(code: i32, text: *mut u8, length: *mut i32) -> i32;

    fn MPI_Comm_set_errhandler(comm: Handle, handler: Handle) -> i32;
    fn MPI_Comm_rank(comm: Handle, rank: *mut i32) -> i32;
    fn MPI_Comm_size(comm: Handle, size: *mut i32) -> i32;
    fn MPI_Comm_dup(comm: Handle, new: *mut Handle) -> i32;
    fn MPI_Comm_split(comm: Handle, colour: i32, key: i32, new: *mut Handle) -> i32;
    fn MPI_Comm_split_type(comm: Handle, kind: i32, key: i32, info: Handle, new: *mut Handle) -> i32;
    fn MPI_Comm_free(comm: *mut Handle) -> i32;

    fn MPI_Send(data: In, count: i32, datatype: Handle, to: i32, tag: i32, comm: Handle) -> i32;
    fn MPI_Ssend(data: In, count: i32, datatype: Handle, to: i32, tag: i32, comm: Handle) -> i32;
    fn MPI_Recv(buffer: Out, count: i32, datatype: Handle, from: i32, tag: i32, comm: Handle,
        status: *mut RawStatus) -> i32;
    fn MPI_Sendrecv(data: In, data_count: i32, data_type: Handle, to: i32, send_tag: i32,
        buffer: Out, buffer_count: i32, buffer_type: Handle, from: i32, receive_tag: i32,
        comm: Handle, status: *mut RawStatus) -> i32;
    fn MPI_Probe(from: i32, tag: i32, comm: Handle, status: *mut RawStatus) -> i32;
    fn MPI_Iprobe(from: i32, tag: i32, comm: Handle, found: *mut i32, status: *mut RawStatus) -> i32;
    fn MPI_Get_count(status: *const RawStatus, datatype: Handle, count: *mut i32) -> i32;

    fn MPI_Isend(data: In, count: i32, datatype: Handle, to: i32, tag: i32, comm: Handle,
        request: *mut Handle) -> i32;
    fn MPI_Irecv(buffer: Out, count: i32, datatype: Handle, from: i32, tag: i32, comm: Handle,
        request: *mut Handle) -> i32;
    fn MPI_Ibarrier(comm: Handle, request: *mut Handle) -> i32;
    fn MPI_Ibcast(buffer: Out, count: i32, datatype: Handle, root: i32, comm: Handle,
        request: *mut Handle) -> i32;
    fn MPI_Iallreduce(data: In, buffer: Out, count: i32, datatype: Handle, op: Handle,
        comm: Handle, request: *mut Handle) -> i32;
    fn MPI_Wait(request: *mut Handle, status: *mut RawStatus) -> i32;
    fn MPI_Waitany(count: i32, requests: *mut Handle, index: *mut i32, status: *mut RawStatus) -> i32;
    fn MPI_Test(request: *mut Handle, done: *mut i32, status: *mut RawStatus) -> i32;

    fn MPI_Barrier(comm: Handle) -> i32;
    fn MPI_Bcast(buffer: Out, count: i32, datatype: Handle, root: i32, comm: Handle) -> i32;
    fn MPI_Gather(data: In, data_count: i32, data_type: Handle, buffer: Out, buffer_count: i32,
        buffer_type: Handle, root: i32, comm: Handle) -> i32;
    fn MPI_Gatherv(data: In, data_count: i32, data_type: Handle, buffer: Out, counts: *const i32,
        offsets: *const i32, buffer_type: Handle, root: i32, comm: Handle) -> i32;
    fn MPI_Scatter(data: In, data_count: i32, data_type: Handle, buffer: Out, buffer_count: i32,
        buffer_type: Handle, root: i32, comm: Handle) -> i32;
    fn MPI_Scatterv(data: In, counts: *const i32, offsets: *const i32, data_type: Handle,
        buffer: Out, buffer_count: i32, buffer_type: Handle, root: i32, comm: Handle) -> i32;
    fn MPI_Allgather(data: In, data_count: i32, data_type: Handle, buffer: Out, buffer_count: i32,
        buffer_type: Handle, comm: Handle) -> i32;
    fn MPI_Allgatherv(data: In, data_count: i32, data_type: Handle, buffer: Out,
        counts: *const i32, offsets: *const i32, buffer_type: Handle, comm: Handle) -> i32;
    fn MPI_Alltoall(data: In, data_count: i32, data_type: Handle, buffer: Out, buffer_count: i32,
        buffer_type: Handle, comm: Handle) -> i32;
    fn MPI_Alltoallv(data: In, data_counts: *const i32, data_offsets: *const i32,
        data_type: Handle, buffer: Out, buffer_counts: *const i32, buffer_offsets: *const i32,
        buffer_type: Handle, comm: Handle) -> i32;

    fn MPI_Reduce(data: In, buffer: Out, count: i32, datatype: Handle, op: Handle, root: i32,
        comm: Handle) -> i32;
    fn MPI_Allreduce(data: In, buffer: Out, count: i32, datatype: Handle, op: Handle,
        comm: Handle) -> i32;
    fn MPI_Reduce_scatter(data: In, buffer: Out, counts: *const i32, datatype: Handle, op: Handle,
        comm: Handle) -> i32;
    fn MPI_Reduce_scatter_block(data: In, buffer: Out, count: i32, datatype: Handle, op: Handle,
        comm: Handle) -> i32;
    fn MPI_Scan(data: In, buffer: Out, count: i32, datatype: Handle, op: Handle,
        comm: Handle) -> i32;
    fn MPI_Exscan(data: In, buffer: Out, count: i32, datatype: Handle, op: Handle,
        comm: Handle) -> i32;
    fn MPI_Op_create(function: Out, commutes: i32, op: *mut Handle) -> i32;

    fn MPI_Type_create_struct(count: i32, lengths: Ints, offsets: Ints, types: *const Handle,
        new: *mut Handle) -> i32;
    fn MPI_Type_create_resized(old: Handle, lower_bound: i32, extent: i32, new: *mut Handle) -> i32;
    fn MPI_Type_commit(datatype: *mut Handle) -> i32;
    fn MPI_Type_free(datatype: *mut Handle) -> i32;

    fn MPI_Dims_create(ranks: i32, count: i32, sizes: *mut i32) -> i32;
    fn MPI_Cart_create(comm: Handle, count: i32, sizes: Ints, periods: Ints, reorder: i32,
        new: *mut Handle) -> i32;
    fn MPI_Cart_coords(comm: Handle, rank: i32, count: i32, coordinates: *mut i32) -> i32;
    fn MPI_Cart_shift(comm: Handle, dimension: i32, steps: i32, from: *mut i32, to: *mut i32) -> i32;
    fn MPI_Cart_sub(comm: Handle, keep: Ints, new: *mut Handle) -> i32;
    fn MPI_Graph_create(comm: Handle, count: i32, ends: Ints, edges: Ints, reorder: i32,
        new: *mut Handle) -> i32;
    fn MPI_Graph_neighbors_count(comm: Handle, rank: i32, count: *mut i32) -> i32;
    fn MPI_Graph_neighbors(comm: Handle, rank: i32, count: i32, neighbours: *mut i32) -> i32;
    fn MPI_Dist_graph_create(comm: Handle, count: i32, sources: Ints, degrees: Ints,
        destinations: Ints, weights: Ints, info: Handle, reorder: i32, new: *mut Handle) -> i32;
    fn MPI_Dist_graph_create_adjacent(comm: Handle, ins: i32, sources: Ints, in_weights: Ints,
        outs: i32, destinations: Ints, out_weights: Ints, info: Handle, reorder: i32,
        new: *mut Handle) -> i32;
    fn MPI_Dist_graph_neighbors_count(comm: Handle, ins: *mut i32, outs: *mut i32,
        weighted: *mut i32) -> i32;
    fn MPI_Dist_graph_neighbors(comm: Handle, ins: i32, sources: *mut i32, in_weights: *mut i32,
        outs: i32, destinations: *mut i32, out_weights: *mut i32) -> i32;

    fn MPI_Neighbor_allgather(data: In, data_count: i32, data_type: Handle, buffer: Out,
        buffer_count: i32, buffer_type: Handle, comm: Handle) -> i32;
    fn MPI_Neighbor_allgatherv(data: In, data_count: i32, data_type: Handle, buffer: Out,
        counts: Ints, offsets: Ints, buffer_type: Handle, comm: Handle) -> i32;
    fn MPI_Neighbor_alltoall(data: In, data_count: i32, data_type: Handle, buffer: Out,
        buffer_count: i32, buffer_type: Handle, comm: Handle) -> i32;
    fn MPI_Neighbor_alltoallv(data: In, data_counts: Ints, data_offsets: Ints, data_type: Handle,
        buffer: Out, buffer_counts: Ints, buffer_offsets: Ints, buffer_type: Handle,
        comm: Handle) -> i32;
    fn MPI_Ineighbor_allgather(data: In, data_count: i32, data_type: Handle, buffer: Out,
        buffer_count: i32, buffer_type: Handle, comm: Handle, request: *mut Handle) -> i32;
    fn MPI_Ineighbor_alltoall(data: In, data_count: i32, data_type: Handle, buffer: Out,
        buffer_count: i32, buffer_type: Handle, comm: Handle, request: *mut Handle) -> i32;
}
