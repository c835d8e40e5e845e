//! Opening and closing files, and their settings.

pub(super) mod access;
mod datarep;
mod names;
pub(super) mod views;

use std::cell::{Cell, RefCell};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;

use gangway_abi::constants::*;
use gangway_mpi::{Opening, SharedFile, Status};

pub(super) use self::datarep::{Datarep, register_datarep};
use self::views::FileView;
use super::call::{Blame, Call, Pointer};
use super::fault::{Fault, Result, require};
use super::info::Info;
use super::kinds::{Kind, OfFile};

pub(super) struct OpenFile {
    shared: SharedFile,
    path: PathBuf,
    mode: i32,
    pub errhandler: Cell<i32>,
    view: RefCell<FileView>,
    /// This rank's own pointer, in the view's units.
    position: Cell<i64>,
    is_atomic: Cell<bool>,
    /// The result of a split collective, between its beginning and its end.
    begun: Cell<Option<Status>>,
}

impl OpenFile {
    fn has(&self, mode: i32) -> bool {
        self.mode & mode != 0
    }

    fn check_may(&self, write: bool) -> Result {
        match write {
            true => require(
                !self.has(MPI_MODE_RDONLY),
                MPI_ERR_READ_ONLY,
                "the file is open for reading only",
            ),
            false => require(
                !self.has(MPI_MODE_WRONLY),
                MPI_ERR_ACCESS,
                "the file is open for writing only",
            ),
        }
    }

    fn check_seekable(&self) -> Result {
        let cause = "a sequential file is reached only through its shared pointer";
        require(
            !self.has(MPI_MODE_SEQUENTIAL),
            MPI_ERR_UNSUPPORTED_OPERATION,
            cause,
        )
    }
}

impl Call<'_> {
    pub(super) fn file(&mut self, handle: i32) -> Result<Rc<OpenFile>> {
        OfFile::check(self, MPI_FILE_NULL)?;
        let file = self.rank.files.get(handle)?;
        self.blame = Blame {
            object: handle,
            errhandler: file.errhandler.get(),
        };
        Ok(file)
    }
}

fn opening(mode: i32) -> Result<Opening> {
    const ACCESS: i32 = MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR;
    let has = |flags| mode & flags != 0;
    let refuse = |is_wrong: bool, cause| require(!is_wrong, MPI_ERR_AMODE, cause);
    refuse(
        (mode & ACCESS).count_ones() != 1,
        "the mode must have one of RDONLY, WRONLY and RDWR",
    )?;
    refuse(
        has(MPI_MODE_RDONLY) && has(MPI_MODE_CREATE | MPI_MODE_EXCL),
        "RDONLY cannot go with CREATE or EXCL",
    )?;
    refuse(
        has(MPI_MODE_RDWR) && has(MPI_MODE_SEQUENTIAL),
        "RDWR cannot go with SEQUENTIAL",
    )?;
    Ok(Opening {
        read: !has(MPI_MODE_WRONLY),
        write: !has(MPI_MODE_RDONLY),
        create: has(MPI_MODE_CREATE),
        exclusive: has(MPI_MODE_EXCL),
        at_end: has(MPI_MODE_APPEND),
    })
}

pub(super) fn open(
    call: &mut Call,
    comm: i32,
    name: Pointer,
    mode: i32,
    info: i32,
    at: Pointer,
) -> Result {
    let comm = call.intracomm(comm)?;
    OfFile::check(call, MPI_FILE_NULL)?;
    call.write(at, MPI_FILE_NULL)?;
    call.hints(info)?;
    let (path, how) = (call.read_path(name)?, opening(mode)?);
    let opened = call.finish(SharedFile::open(&comm, &path, how));
    let (shared, size) = opened.map_err(|fault| call.unopened(&path, fault))?;
    let hints = Info::of(&[("filename", path.as_os_str().as_bytes())]);
    let handle = call.rank.files.insert(Rc::new(OpenFile {
        shared,
        path,
        mode,
        errhandler: call.rank.file_errhandler.clone(),
        view: RefCell::new(FileView::of_bytes(call)?),
        position: Cell::new(if how.at_end { size } else { 0 }),
        is_atomic: Cell::new(false),
        begun: Cell::new(None),
    }))?;
    call.with_label(handle, |label| label.hints = hints);
    call.write(at, handle)
}

pub(super) fn close(call: &mut Call, at: Pointer) -> Result {
    let handle = call.read(at)?;
    let file = call.file(handle)?;
    let doomed = file.has(MPI_MODE_DELETE_ON_CLOSE).then_some(&*file.path);
    let closed = call.finish(file.shared.close(doomed));
    call.strip(handle)?;
    call.rank.files.remove(handle)?;
    call.write(at, MPI_FILE_NULL).and(closed)
}

pub(super) fn delete(call: &mut Call, name: Pointer, _info: i32) -> Result {
    OfFile::check(call, MPI_FILE_NULL)?;
    let path = call.read_path(name)?;
    let removed = call.finish(call.rank.port.remove_file(&path));
    removed.map_err(|fault| names::naming(&path, fault))
}

/// If it `RESERVES`, the file never shrinks, and gets room on the disk.
pub(super) fn set_size<const RESERVES: bool>(call: &mut Call, file: i32, size: i64) -> Result {
    let file = call.file(file)?;
    let size = u64::try_from(size).map_err(|_| Fault::new(MPI_ERR_ARG, "the size is negative"))?;
    file.check_may(true)?;
    match RESERVES {
        true => call.finish(file.shared.reserve_together(size)),
        false => call.finish(file.shared.resize_together(size)),
    }
}

pub(super) fn get_size(call: &mut Call, file: i32, at: Pointer) -> Result {
    let file = call.file(file)?;
    let size = call.finish(file.shared.size())?;
    call.write(at, size)
}

pub(super) fn sync(call: &mut Call, file: i32) -> Result {
    let file = call.file(file)?;
    call.finish(file.shared.sync())
}

pub(super) fn get_amode(call: &mut Call, file: i32, at: Pointer) -> Result {
    let file = call.file(file)?;
    call.write(at, file.mode)
}

pub(super) fn get_group(call: &mut Call, file: i32, at: Pointer) -> Result {
    let file = call.file(file)?;
    call.hand_out_group(at, file.shared.comm().group().clone())
}

pub(super) fn set_atomicity(call: &mut Call, file: i32, flag: i32) -> Result {
    let file = call.file(file)?;
    file.is_atomic.set(flag != 0);
    call.finish(file.shared.comm().barrier())
}

pub(super) fn get_atomicity(call: &mut Call, file: i32, flag: Pointer) -> Result {
    let file = call.file(file)?;
    call.write_flag(flag, file.is_atomic.get())
}
