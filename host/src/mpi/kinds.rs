//! The kinds of object that bear names, attributes or error handlers, and their names.

use gangway_abi::constants::*;
use gangway_abi::{ConstantGroup, constant_name};

use super::call::{Blame, Call, Pointer};
use super::fault::Result;
use super::info::Info;

pub(super) trait Kind {
    const NOUN: &str;

    /// Refuses any other handle, and has errors raised on this one if it has a handler.
    fn check(call: &mut Call, handle: i32) -> Result;
}

pub(super) trait Handled: Kind {
    fn set_errhandler(call: &mut Call, handle: i32, errhandler: i32) -> Result;
}

pub(super) struct OfComm;
pub(super) struct OfType;
pub(super) struct OfWin;
pub(super) struct OfFile;

impl Kind for OfComm {
    const NOUN: &str = "communicator";

    fn check(call: &mut Call, handle: i32) -> Result {
        call.with_communicator(handle, |_| ())
    }
}

impl Handled for OfComm {
    fn set_errhandler(call: &mut Call, handle: i32, errhandler: i32) -> Result {
        call.with_communicator(handle, |it| it.errhandler.set(errhandler))
    }
}

impl Kind for OfType {
    const NOUN: &str = "datatype";

    fn check(call: &mut Call, handle: i32) -> Result {
        call.datatype(handle).map(drop)
    }
}

impl Kind for OfWin {
    const NOUN: &str = "window";

    fn check(call: &mut Call, handle: i32) -> Result {
        call.win(handle).map(drop)
    }
}

impl Handled for OfWin {
    fn set_errhandler(call: &mut Call, handle: i32, errhandler: i32) -> Result {
        call.win(handle).map(|it| it.errhandler.set(errhandler))
    }
}

/// The null file counts: it has the handler for errors in opening and deleting.
impl Kind for OfFile {
    const NOUN: &str = "file";

    fn check(call: &mut Call, handle: i32) -> Result {
        call.blame = Blame {
            object: MPI_FILE_NULL,
            errhandler: call.rank.file_errhandler.get(),
        };
        match handle {
            MPI_FILE_NULL => Ok(()),
            _ => call.file(handle).map(drop),
        }
    }
}

impl Handled for OfFile {
    fn set_errhandler(call: &mut Call, handle: i32, errhandler: i32) -> Result {
        match handle {
            MPI_FILE_NULL => call.rank.file_errhandler.set(errhandler),
            _ => call.file(handle)?.errhandler.set(errhandler),
        }
        Ok(())
    }
}

/// What a guest has attached to an object.
#[derive(Default)]
pub(super) struct Label {
    name: Option<Vec<u8>>,
    /// Keys and values, in the order set.
    pub attributes: Vec<(i32, Pointer)>,
    pub hints: Info,
}

impl Call<'_> {
    /// `act` must not call the guest.
    pub(super) fn with_label<R>(&self, object: i32, act: impl FnOnce(&mut Label) -> R) -> R {
        act(self.rank.labels.borrow_mut().entry(object).or_default())
    }

    /// For a report. The world goes without saying, and so does any other kind of object.
    pub(super) fn name_of_communicator(&self, handle: i32) -> Option<String> {
        let size = self.rank.communicators.with(handle, |it| it.comm.size());
        let usual = format!("a communicator of {} ranks", size.ok()?);
        let name = self.with_label(handle, |label| label.name.clone());
        Some(name.map_or(usual, |name| String::from_utf8_lossy(&name).into()))
    }
}

pub(super) fn set_name<K: Kind>(call: &mut Call, object: i32, name: Pointer) -> Result {
    K::check(call, object)?;
    let name = call.read_start_of_text(name, MPI_MAX_OBJECT_NAME as usize - 1)?;
    call.with_label(object, |label| label.name = Some(name));
    Ok(())
}

pub(super) fn get_name<K: Kind>(call: &mut Call, object: i32, at: Pointer, len: Pointer) -> Result {
    K::check(call, object)?;
    let predefined = constant_name(ConstantGroup::Comm, object)
        .or_else(|| constant_name(ConstantGroup::Datatype, object));
    let name = call.with_label(object, |label| label.name.clone());
    let name = name.unwrap_or_else(|| predefined.unwrap_or_default().into());
    call.write_text(at, len, name, MPI_MAX_OBJECT_NAME)
}
