//! The 46 functions of `wasi_snapshot_preview1`, each with its signature and what answers it.

use wasmtime::{Caller, Linker};

use super::Exit;
use super::errno::{Errno, Result};
use super::paths::at;
use crate::sandbox::Guest;

const MODULE: &str = "wasi_snapshot_preview1";

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    // Without a body, a function is answered by the method of the same name.
    macro_rules! imports {
        ($wasi:ident: $($name:ident($($arg:ident: $type:ty),*) $(=> $body:expr)?;)*) => {$(
            linker.func_wrap(
                MODULE,
                stringify!($name),
                |mut caller: Caller<'_, Guest>, $($arg: $type),*| {
                    let $wasi = &mut caller.data_mut().wasi;
                    let result: Result = imports!(@call $wasi.$name($($arg),*) $($body)?);
                    result.map_or_else(|errno| u32::from(errno.0), |()| 0)
                },
            )?;
        )*};
        (@call $wasi:ident.$name:ident($($arg:ident),*)) => { $wasi.$name($($arg),*) };
        (@call $wasi:ident.$name:ident($($arg:ident),*) $body:expr) => { $body };
    }

    imports! { wasi:
        args_get(pointers: u32, buffer: u32) => wasi.copy_strings(&wasi.args, pointers, buffer);
        args_sizes_get(count: u32, size: u32) => wasi.measure_strings(&wasi.args, count, size);
        environ_get(pointers: u32, buffer: u32)
            => wasi.copy_strings(&wasi.environment, pointers, buffer);
        environ_sizes_get(count: u32, size: u32)
            => wasi.measure_strings(&wasi.environment, count, size);
        random_get(buffer: u32, len: u32);

        clock_res_get(id: u32, resolution: u32);
        clock_time_get(id: u32, _precision: u64, time: u32) => wasi.clock_time_get(id, time);
        poll_oneoff(list: u32, events: u32, count: u32, happened: u32);

        fd_read(fd: u32, list: u32, count: u32, done: u32);
        fd_write(fd: u32, list: u32, count: u32, done: u32);
        fd_pread(fd: u32, list: u32, count: u32, offset: u64, done: u32);
        fd_pwrite(fd: u32, list: u32, count: u32, offset: u64, done: u32);

        fd_advise(fd: u32, offset: u64, len: u64, advice: u32);
        fd_allocate(fd: u32, offset: u64, len: u64);
        fd_close(fd: u32);
        fd_datasync(fd: u32);
        fd_fdstat_get(fd: u32, fdstat: u32);
        fd_fdstat_set_flags(fd: u32, flags: u32);
        fd_fdstat_set_rights(fd: u32, base: u64, inheriting: u64);
        fd_filestat_get(fd: u32, filestat: u32);
        fd_filestat_set_size(fd: u32, size: u64);
        fd_filestat_set_times(fd: u32, accessed: u64, modified: u64, flags: u32);
        fd_prestat_dir_name(fd: u32, buffer: u32, capacity: u32);
        fd_prestat_get(fd: u32, prestat: u32);
        fd_readdir(fd: u32, buffer: u32, capacity: u32, cookie: u64, used: u32);
        fd_renumber(from: u32, to: u32);
        fd_seek(fd: u32, offset: i64, whence: u32, position: u32);
        fd_sync(fd: u32);
        fd_tell(fd: u32, position: u32);

        path_create_directory(fd: u32, path: u32, len: u32)
            => wasi.path_create_directory(at(fd, 0, path, len));
        path_filestat_get(fd: u32, lookup: u32, path: u32, len: u32, filestat: u32)
            => wasi.path_filestat_get(at(fd, lookup, path, len), filestat);
        path_filestat_set_times(
            fd: u32, lookup: u32, path: u32, len: u32, accessed: u64, modified: u64, flags: u32
        ) => wasi.path_filestat_set_times(at(fd, lookup, path, len), accessed, modified, flags);
        path_open(
            fd: u32, lookup: u32, path: u32, len: u32, how: u32, base: u64, inheriting: u64,
            flags: u32, opened: u32
        ) => wasi.path_open(at(fd, lookup, path, len), how, [base, inheriting], flags, opened);
        path_readlink(fd: u32, path: u32, len: u32, buffer: u32, capacity: u32, used: u32)
            => wasi.path_readlink(at(fd, 0, path, len), buffer, capacity, used);
        path_remove_directory(fd: u32, path: u32, len: u32)
            => wasi.path_remove_directory(at(fd, 0, path, len));
        path_rename(fd: u32, path: u32, len: u32, to_fd: u32, to: u32, to_len: u32)
            => wasi.path_rename(at(fd, 0, path, len), at(to_fd, 0, to, to_len));
        path_unlink_file(fd: u32, path: u32, len: u32)
            => wasi.path_unlink_file(at(fd, 0, path, len));

        path_link(_fd: u32, _lookup: u32, _path: u32, _len: u32, fd: u32, _to: u32, _to_len: u32)
            => wasi.no_links(fd);
        path_symlink(_path: u32, _len: u32, fd: u32, _to: u32, _to_len: u32) => wasi.no_links(fd);

        sock_accept(fd: u32, _flags: u32, _accepted: u32) => wasi.not_a_socket(fd);
        sock_recv(fd: u32, _list: u32, _count: u32, _flags: u32, _done: u32, _outcome: u32)
            => wasi.not_a_socket(fd);
        sock_send(fd: u32, _list: u32, _count: u32, _flags: u32, _done: u32)
            => wasi.not_a_socket(fd);
        sock_shutdown(fd: u32, _how: u32) => wasi.not_a_socket(fd);
    }

    linker.func_wrap(MODULE, "sched_yield", || {
        std::thread::yield_now();
        0
    })?;
    // wasi-libc emulates signals within the guest, and never calls this.
    linker.func_wrap(MODULE, "proc_raise", |_: u32| u32::from(Errno::NOSYS.0))?;
    linker.func_wrap(MODULE, "proc_exit", |code: i32| -> wasmtime::Result<()> {
        Err(Exit(code).into())
    })?;
    Ok(())
}
