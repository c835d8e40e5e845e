//! Gives each function of the `mpi` module its implementation.

use wasmtime::{Caller, Linker, WasmTy};

use super::call::{Call, When};
use super::fault::Result;
use super::{
    collectives, communicators, completion, datatypes, environment, groups, point_to_point,
    reductions, status,
};
use crate::sandbox::Guest;

const MODULE: &str = "mpi";

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    macro_rules! define {
        ($when:expr; $($name:ident => $function:expr,)*) => {
            $(Function::define($function, linker, stringify!($name), $when)?;)*
        };
    }
    define! { When::Always;
        MPI_Init => environment::init,
        MPI_Init_thread => environment::init_thread,
        MPI_Initialized => environment::initialized,
        MPI_Finalized => environment::finalized,
        MPI_Abort => environment::abort,
        MPI_Get_version => environment::get_version,
        MPI_Get_library_version => environment::get_library_version,
        MPI_Get_processor_name => environment::get_processor_name,
        MPI_Error_string => environment::error_string,
        MPI_Error_class => environment::error_class,
        MPI_Get_address => datatypes::get_address,
    }
    define! { When::Running;
        MPI_Finalize => environment::finalize,
        MPI_Query_thread => environment::query_thread,
        MPI_Is_thread_main => environment::is_thread_main,
        MPI_Alloc_mem => environment::alloc_mem,
        MPI_Free_mem => environment::free_mem,

        MPI_Send => point_to_point::send::<false>,
        MPI_Rsend => point_to_point::send::<false>,
        MPI_Ssend => point_to_point::send::<true>,
        MPI_Isend => point_to_point::isend::<false>,
        MPI_Irsend => point_to_point::isend::<false>,
        MPI_Issend => point_to_point::isend::<true>,
        MPI_Recv => point_to_point::recv,
        MPI_Irecv => point_to_point::irecv,
        MPI_Sendrecv => point_to_point::sendrecv,
        MPI_Sendrecv_replace => point_to_point::sendrecv_replace,
        MPI_Probe => point_to_point::probe,
        MPI_Iprobe => point_to_point::iprobe,
        MPI_Get_count => status::get_count,
        MPI_Get_elements => status::get_elements,

        MPI_Wait => completion::wait,
        MPI_Waitall => completion::waitall,
        MPI_Waitany => completion::waitany,
        MPI_Waitsome => completion::some::<true>,
        MPI_Test => completion::test,
        MPI_Testall => completion::testall,
        MPI_Testany => completion::testany,
        MPI_Testsome => completion::some::<false>,
        MPI_Request_free => completion::request_free,
        MPI_Request_get_status => completion::request_get_status,

        MPI_Barrier => collectives::barrier,
        MPI_Ibarrier => collectives::ibarrier,
        MPI_Bcast => collectives::bcast,
        MPI_Ibcast => collectives::ibcast,
        MPI_Gather => collectives::gather,
        MPI_Gatherv => collectives::gatherv,
        MPI_Scatter => collectives::scatter,
        MPI_Scatterv => collectives::scatterv,
        MPI_Allgather => collectives::allgather,
        MPI_Allgatherv => collectives::allgatherv,
        MPI_Alltoall => collectives::alltoall,
        MPI_Alltoallv => collectives::alltoallv,
        MPI_Alltoallw => collectives::alltoallw,

        MPI_Reduce => reductions::reduce,
        MPI_Allreduce => reductions::allreduce,
        MPI_Iallreduce => reductions::iallreduce,
        MPI_Reduce_scatter => reductions::reduce_scatter,
        MPI_Reduce_scatter_block => reductions::reduce_scatter_block,
        MPI_Scan => reductions::scan,
        MPI_Exscan => reductions::exscan,
        MPI_Reduce_local => reductions::reduce_local,
        MPI_Op_create => reductions::op_create,
        MPI_Op_free => reductions::op_free,
        MPI_Op_commutative => reductions::op_commutative,

        MPI_Comm_rank => communicators::rank,
        MPI_Comm_size => communicators::size,
        MPI_Comm_group => communicators::group,
        MPI_Comm_test_inter => communicators::test_inter,
        MPI_Comm_compare => communicators::compare,
        MPI_Comm_dup => communicators::dup,
        MPI_Comm_split => communicators::split,
        MPI_Comm_split_type => communicators::split_type,
        MPI_Comm_create => communicators::create,
        MPI_Comm_create_group => communicators::create_group,
        MPI_Comm_free => communicators::free,
        MPI_Comm_set_errhandler => communicators::set_errhandler,
        MPI_Comm_get_errhandler => communicators::get_errhandler,
        MPI_Comm_get_attr => communicators::get_attr,
        MPI_Errhandler_free => communicators::errhandler_free,

        MPI_Group_size => groups::size,
        MPI_Group_rank => groups::rank,
        MPI_Group_incl => groups::incl,
        MPI_Group_excl => groups::excl,
        MPI_Group_range_incl => groups::range_incl,
        MPI_Group_range_excl => groups::range_excl,
        MPI_Group_union => groups::union,
        MPI_Group_intersection => groups::intersection,
        MPI_Group_difference => groups::difference,
        MPI_Group_translate_ranks => groups::translate_ranks,
        MPI_Group_compare => groups::compare,
        MPI_Group_free => groups::free,

        MPI_Type_contiguous => datatypes::contiguous,
        MPI_Type_vector => datatypes::vector::<false>,
        MPI_Type_create_hvector => datatypes::vector::<true>,
        MPI_Type_indexed => datatypes::indexed::<false>,
        MPI_Type_create_hindexed => datatypes::indexed::<true>,
        MPI_Type_create_indexed_block => datatypes::indexed_block,
        MPI_Type_create_struct => datatypes::structure,
        MPI_Type_create_resized => datatypes::resized,
        MPI_Type_dup => datatypes::dup,
        MPI_Type_commit => datatypes::commit,
        MPI_Type_free => datatypes::free,
        MPI_Type_size => datatypes::size,
        MPI_Type_get_extent => datatypes::get_extent,
        MPI_Type_get_true_extent => datatypes::get_true_extent,
    }
    linker.func_wrap(MODULE, "MPI_Wtime", environment::wtime)?;
    linker.func_wrap(MODULE, "MPI_Wtick", || environment::TICK)?;
    Ok(())
}

/// A Rust function of a [`Call`] and Wasm values, which the guest sees as returning an error code.
trait Function<Params> {
    fn define(
        self,
        linker: &mut Linker<Guest>,
        name: &'static str,
        when: When,
    ) -> wasmtime::Result<()>;
}

macro_rules! functions_of_each_arity {
    () => { functions_of_each_arity!(@one); };
    ($first:ident $first_type:ident $($param:ident $type:ident)*) => {
        functions_of_each_arity!(@one $first $first_type $($param $type)*);
        functions_of_each_arity!($($param $type)*);
    };
    (@one $($param:ident $type:ident)*) => {
        impl<Body, $($type: WasmTy),*> Function<($($type,)*)> for Body
        where
            Body: Fn(&mut Call<'_>, $($type),*) -> Result + Send + Sync + 'static,
        {
            fn define(self, linker: &mut Linker<Guest>, name: &'static str, when: When) -> wasmtime::Result<()> {
                let import = move |caller: Caller<'_, Guest>, $($param: $type),*| {
                    Call::run(caller, name, when, |call| self(call, $($param),*))
                };
                linker.func_wrap(MODULE, name, import).map(drop)
            }
        }
    };
}
functions_of_each_arity!(a A b B c C d D e E f F g G h H i I j J k K l L);

#[cfg(test)]
mod tests {
    use gangway_abi::{ValueType, mpi_functions, mpi_imports};
    use wasmtime::Module;

    use super::*;

    fn links(
        name: &str,
        params: &[ValueType],
        results: &[ValueType],
        linker: &Linker<Guest>,
    ) -> bool {
        let list =
            |types: &[ValueType]| types.iter().map(|it| format!(" {it}")).collect::<String>();
        let text = format!(
            r#"(module (import "mpi" "{name}" (func (param{}) (result{}))))"#,
            list(params),
            list(results)
        );
        let module = Module::new(linker.engine(), wat::parse_str(text).unwrap()).unwrap();
        linker.instantiate_pre(&module).is_ok()
    }

    #[test]
    fn the_linker_defines_what_the_table_offers_and_no_more() {
        let mut linker = Linker::new(&crate::sandbox::engine().unwrap());
        add_to_linker(&mut linker).unwrap();
        for import in mpi_imports() {
            assert!(
                links(import.name, &import.params, &import.results, &linker),
                "{import:?}"
            );
        }
        for function in mpi_functions().iter().filter(|function| !function.offered) {
            let undefined = linker.func_wrap(MODULE, &function.name, || ()).is_ok();
            assert!(undefined, "{} is defined but not offered", function.name);
        }
    }
}
