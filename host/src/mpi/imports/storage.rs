//! The imports that work on windows and files.

use gangway_abi::constants::{MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED};
use wasmtime::Linker;

use crate::mpi::files::access::{self as io, ORDERED, OWN, READ, SHARED, WRITE};
use crate::mpi::files::{self, views};
use crate::mpi::windows::{self, access, epochs};
use crate::sandbox::Guest;

pub(super) fn add_to_linker(
    linker: &mut Linker<Guest>,
    wanted: &mut super::Wanted,
) -> wasmtime::Result<()> {
    define! { linker, wanted, plain;
        MPI_Win_create => windows::create;
        MPI_Win_create_dynamic => windows::create_dynamic;
        MPI_Win_attach => windows::attach;
        MPI_Win_detach => windows::detach;
        MPI_Win_shared_query => windows::shared_query;
        MPI_Win_get_group => windows::get_group;
        MPI_Win_free => windows::free;
        MPI_Win_allocate => windows::allocate::<MPI_WIN_FLAVOR_ALLOCATE>;
        MPI_Win_allocate_shared => windows::allocate::<MPI_WIN_FLAVOR_SHARED>;
        MPI_Win_fence => epochs::fence;
        MPI_Win_post => epochs::post;
        MPI_Win_start => epochs::start;
        MPI_Win_complete => epochs::complete;
        MPI_Win_wait => epochs::wait;
        MPI_Win_test => epochs::test;
        MPI_Win_lock => epochs::lock;
        MPI_Win_unlock => epochs::unlock;
        MPI_Win_lock_all => epochs::lock_all;
        MPI_Win_unlock_all => epochs::unlock_all;
        MPI_Win_sync => epochs::sync;
        MPI_Win_flush => epochs::flush::<true>;
        MPI_Win_flush_local => epochs::flush::<false>;
        MPI_Win_flush_all => epochs::flush_all::<true>;
        MPI_Win_flush_local_all => epochs::flush_all::<false>;
        MPI_Put => access::put;
        MPI_Get => access::get;
        MPI_Accumulate => access::accumulate;
        MPI_Get_accumulate => access::get_accumulate;
        MPI_Fetch_and_op => access::fetch_and_op;
        MPI_Compare_and_swap => access::compare_and_swap;

        MPI_File_open => files::open;
        MPI_File_close => files::close;
        MPI_File_delete => files::delete;
        MPI_File_get_size => files::get_size;
        MPI_File_sync => files::sync;
        MPI_File_get_amode => files::get_amode;
        MPI_File_get_group => files::get_group;
        MPI_File_set_atomicity => files::set_atomicity;
        MPI_File_get_atomicity => files::get_atomicity;
        MPI_File_set_size => files::set_size::<false>;
        MPI_File_preallocate => files::set_size::<true>;
        MPI_Register_datarep => files::register_datarep;
        MPI_File_set_view => views::set;
        MPI_File_get_view => views::get;
        MPI_File_get_type_extent => views::get_type_extent;
        MPI_File_get_byte_offset => views::get_byte_offset;
        MPI_File_seek => views::seek;
        MPI_File_seek_shared => views::seek_shared;
        MPI_File_get_position => views::get_position;
        MPI_File_get_position_shared => views::get_position_shared;
        MPI_File_read_at_all_begin => io::begin_at::<READ>;
        MPI_File_read_all_begin => io::begin_by::<READ, OWN>;
        MPI_File_read_ordered_begin => io::begin_by::<READ, ORDERED>;
        MPI_File_read_at_all_end, MPI_File_read_all_end, MPI_File_read_ordered_end => io::end;
        MPI_File_write_at_all_begin => io::begin_at::<WRITE>;
        MPI_File_write_all_begin => io::begin_by::<WRITE, OWN>;
        MPI_File_write_ordered_begin => io::begin_by::<WRITE, ORDERED>;
        MPI_File_write_at_all_end, MPI_File_write_all_end, MPI_File_write_ordered_end => io::end;
    }
    define! { linker, wanted, with_status;
        MPI_File_read_at, MPI_File_read_at_all => io::at::<READ>;
        MPI_File_read, MPI_File_read_all => io::by::<READ, OWN>;
        MPI_File_read_shared => io::by::<READ, SHARED>;
        MPI_File_read_ordered => io::by::<READ, ORDERED>;
        MPI_File_write_at, MPI_File_write_at_all => io::at::<WRITE>;
        MPI_File_write, MPI_File_write_all => io::by::<WRITE, OWN>;
        MPI_File_write_shared => io::by::<WRITE, SHARED>;
        MPI_File_write_ordered => io::by::<WRITE, ORDERED>;
    }
    define! { linker, wanted, with_request;
        MPI_Rput => access::put;
        MPI_Rget => access::get;
        MPI_Raccumulate => access::accumulate;
        MPI_Rget_accumulate => access::get_accumulate;
        MPI_File_iread_at, MPI_File_iread_at_all => io::at::<READ>;
        MPI_File_iread, MPI_File_iread_all => io::by::<READ, OWN>;
        MPI_File_iread_shared => io::by::<READ, SHARED>;
        MPI_File_iwrite_at, MPI_File_iwrite_at_all => io::at::<WRITE>;
        MPI_File_iwrite, MPI_File_iwrite_all => io::by::<WRITE, OWN>;
        MPI_File_iwrite_shared => io::by::<WRITE, SHARED>;
    }
    Ok(())
}
