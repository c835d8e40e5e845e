//! The imports that make and describe a rank's objects.

use wasmtime::Linker;

use crate::mpi::datatypes::{self, constructors, fortran, packing};
use crate::mpi::kinds::{self, OfComm, OfFile, OfType, OfWin};
use crate::mpi::topology::{self, cartesian, distributed, graph};
use crate::mpi::{attributes, communicators, environment, errhandlers, error_codes, groups, info};
use crate::sandbox::Guest;

pub(super) fn add_to_linker(
    linker: &mut Linker<Guest>,
    wanted: &mut super::Wanted,
) -> wasmtime::Result<()> {
    define! { linker, wanted, at_any_time;
        MPI_Init => environment::init;
        MPI_Init_thread => environment::init_thread;
        MPI_Initialized => environment::initialized;
        MPI_Finalized => environment::finalized;
        MPI_Abort => environment::abort;
        MPI_Get_version => environment::get_version;
        MPI_Get_library_version => environment::get_library_version;
        MPI_Get_processor_name => environment::get_processor_name;
        MPI_Pcontrol => environment::pcontrol;
        MPI_Error_string => error_codes::string;
        MPI_Error_class => error_codes::class;
        MPI_Errhandler_free => errhandlers::free;
        MPI_Get_address, MPI_Address => datatypes::get_address;
        MPI_Info_create => info::create;
        MPI_Info_dup => info::dup;
        MPI_Info_free => info::free;
        MPI_Info_set => info::set;
        MPI_Info_delete => info::delete;
        MPI_Info_get => info::get;
        MPI_Info_get_valuelen => info::get_valuelen;
        MPI_Info_get_nkeys => info::get_nkeys;
        MPI_Info_get_nthkey => info::get_nthkey;
    }
    define! { linker, wanted, plain;
        MPI_Finalize => environment::finalize;
        MPI_Query_thread => environment::query_thread;
        MPI_Is_thread_main => environment::is_thread_main;
        MPI_Alloc_mem => environment::alloc_mem;
        MPI_Free_mem => environment::free_mem;
        MPI_Add_error_class => error_codes::add_class;
        MPI_Add_error_code => error_codes::add_code;
        MPI_Add_error_string => error_codes::add_string;

        MPI_Comm_rank => communicators::rank;
        MPI_Comm_size => communicators::size;
        MPI_Comm_group => communicators::group;
        MPI_Comm_test_inter => communicators::test_inter;
        MPI_Comm_remote_size => communicators::remote_size;
        MPI_Comm_remote_group => communicators::remote_group;
        MPI_Comm_compare => communicators::compare;
        MPI_Comm_dup => communicators::dup;
        MPI_Comm_dup_with_info => communicators::dup_with_info;
        MPI_Comm_idup => communicators::idup;
        MPI_Comm_split => communicators::split;
        MPI_Comm_split_type => communicators::split_type;
        MPI_Comm_create => communicators::create;
        MPI_Comm_create_group => communicators::create_group;
        MPI_Comm_free => communicators::free;
        MPI_Comm_disconnect => communicators::disconnect;
        MPI_Comm_get_parent => communicators::get_parent;
        MPI_Intercomm_create => communicators::intercomm_create;
        MPI_Intercomm_merge => communicators::intercomm_merge;

        MPI_Group_size => groups::size;
        MPI_Group_rank => groups::rank;
        MPI_Group_incl => groups::incl;
        MPI_Group_excl => groups::excl;
        MPI_Group_range_incl => groups::range_incl;
        MPI_Group_range_excl => groups::range_excl;
        MPI_Group_union => groups::union;
        MPI_Group_intersection => groups::intersection;
        MPI_Group_difference => groups::difference;
        MPI_Group_translate_ranks => groups::translate_ranks;
        MPI_Group_compare => groups::compare;
        MPI_Group_free => groups::free;

        MPI_Comm_create_keyval, MPI_Keyval_create => attributes::create_keyval::<OfComm>;
        MPI_Comm_free_keyval, MPI_Keyval_free => attributes::free_keyval::<OfComm>;
        MPI_Comm_set_attr, MPI_Attr_put => attributes::set::<OfComm>;
        MPI_Comm_get_attr, MPI_Attr_get => attributes::get::<OfComm>;
        MPI_Comm_delete_attr, MPI_Attr_delete => attributes::delete::<OfComm>;
        MPI_Comm_set_name => kinds::set_name::<OfComm>;
        MPI_Comm_get_name => kinds::get_name::<OfComm>;
        MPI_Type_create_keyval => attributes::create_keyval::<OfType>;
        MPI_Type_free_keyval => attributes::free_keyval::<OfType>;
        MPI_Type_set_attr => attributes::set::<OfType>;
        MPI_Type_get_attr => attributes::get::<OfType>;
        MPI_Type_delete_attr => attributes::delete::<OfType>;
        MPI_Type_set_name => kinds::set_name::<OfType>;
        MPI_Type_get_name => kinds::get_name::<OfType>;
        MPI_Win_create_keyval => attributes::create_keyval::<OfWin>;
        MPI_Win_free_keyval => attributes::free_keyval::<OfWin>;
        MPI_Win_set_attr => attributes::set::<OfWin>;
        MPI_Win_get_attr => attributes::get::<OfWin>;
        MPI_Win_delete_attr => attributes::delete::<OfWin>;
        MPI_Win_set_name => kinds::set_name::<OfWin>;
        MPI_Win_get_name => kinds::get_name::<OfWin>;

        MPI_Comm_create_errhandler, MPI_Errhandler_create => errhandlers::create::<OfComm>;
        MPI_Comm_set_errhandler, MPI_Errhandler_set => errhandlers::set::<OfComm>;
        MPI_Comm_get_errhandler, MPI_Errhandler_get => errhandlers::get::<OfComm>;
        MPI_Comm_call_errhandler => errhandlers::invoke::<OfComm>;
        MPI_Comm_set_info => info::set_hints::<OfComm>;
        MPI_Comm_get_info => info::get_hints::<OfComm>;
        MPI_Win_create_errhandler => errhandlers::create::<OfWin>;
        MPI_Win_set_errhandler => errhandlers::set::<OfWin>;
        MPI_Win_get_errhandler => errhandlers::get::<OfWin>;
        MPI_Win_call_errhandler => errhandlers::invoke::<OfWin>;
        MPI_Win_set_info => info::set_hints::<OfWin>;
        MPI_Win_get_info => info::get_hints::<OfWin>;
        MPI_File_create_errhandler => errhandlers::create::<OfFile>;
        MPI_File_set_errhandler => errhandlers::set::<OfFile>;
        MPI_File_get_errhandler => errhandlers::get::<OfFile>;
        MPI_File_call_errhandler => errhandlers::invoke::<OfFile>;
        MPI_File_set_info => info::set_hints::<OfFile>;
        MPI_File_get_info => info::get_hints::<OfFile>;

        MPI_Topo_test => topology::test;
        MPI_Dims_create => cartesian::dims_create;
        MPI_Cartdim_get => cartesian::dimensions;
        MPI_Cart_create => cartesian::create;
        MPI_Cart_map => cartesian::map;
        MPI_Cart_get => cartesian::get;
        MPI_Cart_coords => cartesian::coords;
        MPI_Cart_rank => cartesian::rank;
        MPI_Cart_shift => cartesian::shift;
        MPI_Cart_sub => cartesian::sub;
        MPI_Graphdims_get => graph::dims;
        MPI_Graph_create => graph::create;
        MPI_Graph_map => graph::map;
        MPI_Graph_get => graph::get;
        MPI_Graph_neighbors_count => graph::neighbors_count;
        MPI_Graph_neighbors => graph::neighbors;
        MPI_Dist_graph_create => distributed::create;
        MPI_Dist_graph_create_adjacent => distributed::create_adjacent;
        MPI_Dist_graph_neighbors_count => distributed::neighbors_count;
        MPI_Dist_graph_neighbors => distributed::neighbors;

        MPI_Type_contiguous => constructors::contiguous;
        MPI_Type_vector => constructors::vector::<false>;
        MPI_Type_create_hvector, MPI_Type_hvector => constructors::vector::<true>;
        MPI_Type_indexed => constructors::indexed::<false>;
        MPI_Type_create_hindexed, MPI_Type_hindexed => constructors::indexed::<true>;
        MPI_Type_create_indexed_block => constructors::indexed_block::<false>;
        MPI_Type_create_hindexed_block => constructors::indexed_block::<true>;
        MPI_Type_create_struct, MPI_Type_struct => constructors::structure;
        MPI_Type_create_subarray => constructors::subarray;
        MPI_Type_create_darray => constructors::darray;
        MPI_Type_create_resized => constructors::resized;
        MPI_Type_dup => constructors::dup;
        MPI_Type_create_f90_real => fortran::float::<false>;
        MPI_Type_create_f90_complex => fortran::float::<true>;
        MPI_Type_create_f90_integer => fortran::integer;
        MPI_Type_match_size => fortran::match_size;
        MPI_Type_commit => datatypes::commit;
        MPI_Type_free => datatypes::free;
        MPI_Type_size => datatypes::size;
        MPI_Type_size_x => datatypes::size_x;
        MPI_Type_extent => datatypes::extent;
        MPI_Type_lb => datatypes::lb;
        MPI_Type_ub => datatypes::ub;
        MPI_Type_get_envelope => datatypes::get_envelope;
        MPI_Type_get_contents => datatypes::get_contents;
        MPI_Type_get_extent => datatypes::get_extent::<false, false>;
        MPI_Type_get_extent_x => datatypes::get_extent::<false, true>;
        MPI_Type_get_true_extent => datatypes::get_extent::<true, false>;
        MPI_Type_get_true_extent_x => datatypes::get_extent::<true, true>;
        MPI_Pack => packing::pack;
        MPI_Unpack => packing::unpack;
        MPI_Pack_size => packing::size;
        MPI_Pack_external => packing::pack_external;
        MPI_Unpack_external => packing::unpack_external;
        MPI_Pack_external_size => packing::external_size;
    }
    Ok(())
}
