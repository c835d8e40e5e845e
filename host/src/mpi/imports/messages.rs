//! The imports that move messages.

use wasmtime::Linker;

use crate::mpi::collectives::movements::{self, WITH_ALL, WITH_NEIGHBOURS};
use crate::mpi::collectives::{self, reductions};
use crate::mpi::point_to_point::{self, BUFFERED, STANDARD, SYNCHRONOUS};
use crate::mpi::{buffered, completion, generalized, probes, requests, status};
use crate::sandbox::Guest;

pub(super) fn add_to_linker(
    linker: &mut Linker<Guest>,
    wanted: &mut super::Wanted,
) -> wasmtime::Result<()> {
    define! { linker, wanted, plain;
        MPI_Send, MPI_Rsend => point_to_point::send::<STANDARD>;
        MPI_Ssend => point_to_point::send::<SYNCHRONOUS>;
        MPI_Bsend => point_to_point::send::<BUFFERED>;
        MPI_Isend, MPI_Irsend => point_to_point::isend::<STANDARD, false>;
        MPI_Issend => point_to_point::isend::<SYNCHRONOUS, false>;
        MPI_Ibsend => point_to_point::isend::<BUFFERED, false>;
        MPI_Send_init, MPI_Rsend_init => point_to_point::isend::<STANDARD, true>;
        MPI_Ssend_init => point_to_point::isend::<SYNCHRONOUS, true>;
        MPI_Bsend_init => point_to_point::isend::<BUFFERED, true>;
        MPI_Recv => point_to_point::recv;
        MPI_Irecv => point_to_point::irecv::<false>;
        MPI_Recv_init => point_to_point::irecv::<true>;
        MPI_Sendrecv => point_to_point::sendrecv;
        MPI_Sendrecv_replace => point_to_point::sendrecv_replace;
        MPI_Buffer_attach => buffered::attach;
        MPI_Buffer_detach => buffered::detach;
        MPI_Probe => probes::probe;
        MPI_Iprobe => probes::iprobe;
        MPI_Mprobe => probes::mprobe;
        MPI_Improbe => probes::improbe;
        MPI_Mrecv => probes::mrecv;
        MPI_Imrecv => probes::imrecv;

        MPI_Get_count => status::get_count;
        MPI_Get_elements => status::get_elements;
        MPI_Get_elements_x => status::get_elements_x;
        MPI_Status_set_elements => status::set_elements::<i32>;
        MPI_Status_set_elements_x => status::set_elements::<i64>;
        MPI_Status_set_cancelled => status::set_cancelled;
        MPI_Test_cancelled => status::test_cancelled;
        MPI_Status_c2f, MPI_Status_f2c => status::copy;

        MPI_Wait => completion::wait;
        MPI_Waitall => completion::waitall;
        MPI_Waitany => completion::waitany;
        MPI_Test => completion::test;
        MPI_Testall => completion::testall;
        MPI_Testany => completion::testany;
        MPI_Waitsome => completion::some::<true>;
        MPI_Testsome => completion::some::<false>;
        MPI_Start => requests::start;
        MPI_Startall => requests::startall;
        MPI_Cancel => requests::cancel;
        MPI_Request_free => requests::free;
        MPI_Request_get_status => requests::get_status;
        MPI_Grequest_start => generalized::start;
        MPI_Grequest_complete => generalized::complete;

        MPI_Op_create => collectives::op_create;
        MPI_Op_free => collectives::op_free;
        MPI_Op_commutative => collectives::op_commutative;
        MPI_Reduce_local => reductions::reduce_local;
        MPI_Barrier => movements::barrier;
        MPI_Bcast => movements::bcast;
        MPI_Gather => movements::gather;
        MPI_Gatherv => movements::gatherv;
        MPI_Scatter => movements::scatter;
        MPI_Scatterv => movements::scatterv;
        MPI_Allgather => movements::allgather::<WITH_ALL>;
        MPI_Allgatherv => movements::allgatherv::<WITH_ALL>;
        MPI_Alltoall => movements::alltoall::<WITH_ALL>;
        MPI_Alltoallv => movements::alltoallv::<WITH_ALL>;
        MPI_Alltoallw => movements::alltoallw::<WITH_ALL>;
        MPI_Neighbor_allgather => movements::allgather::<WITH_NEIGHBOURS>;
        MPI_Neighbor_allgatherv => movements::allgatherv::<WITH_NEIGHBOURS>;
        MPI_Neighbor_alltoall => movements::alltoall::<WITH_NEIGHBOURS>;
        MPI_Neighbor_alltoallv => movements::alltoallv::<WITH_NEIGHBOURS>;
        MPI_Neighbor_alltoallw => movements::alltoallw::<WITH_NEIGHBOURS>;
        MPI_Reduce => reductions::reduce;
        MPI_Allreduce => reductions::allreduce;
        MPI_Reduce_scatter => reductions::reduce_scatter;
        MPI_Reduce_scatter_block => reductions::reduce_scatter_block;
        MPI_Scan => reductions::scan::<false>;
        MPI_Exscan => reductions::scan::<true>;
    }
    define! { linker, wanted, with_request;
        MPI_Ibarrier => movements::barrier;
        MPI_Ibcast => movements::bcast;
        MPI_Igather => movements::gather;
        MPI_Igatherv => movements::gatherv;
        MPI_Iscatter => movements::scatter;
        MPI_Iscatterv => movements::scatterv;
        MPI_Iallgather => movements::allgather::<WITH_ALL>;
        MPI_Iallgatherv => movements::allgatherv::<WITH_ALL>;
        MPI_Ialltoall => movements::alltoall::<WITH_ALL>;
        MPI_Ialltoallv => movements::alltoallv::<WITH_ALL>;
        MPI_Ialltoallw => movements::alltoallw::<WITH_ALL>;
        MPI_Ineighbor_allgather => movements::allgather::<WITH_NEIGHBOURS>;
        MPI_Ineighbor_allgatherv => movements::allgatherv::<WITH_NEIGHBOURS>;
        MPI_Ineighbor_alltoall => movements::alltoall::<WITH_NEIGHBOURS>;
        MPI_Ineighbor_alltoallv => movements::alltoallv::<WITH_NEIGHBOURS>;
        MPI_Ineighbor_alltoallw => movements::alltoallw::<WITH_NEIGHBOURS>;
        MPI_Ireduce => reductions::reduce;
        MPI_Iallreduce => reductions::allreduce;
        MPI_Ireduce_scatter => reductions::reduce_scatter;
        MPI_Ireduce_scatter_block => reductions::reduce_scatter_block;
        MPI_Iscan => reductions::scan::<false>;
        MPI_Iexscan => reductions::scan::<true>;
    }
    Ok(())
}
