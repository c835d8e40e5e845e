//! Views, and the pointers that move through them.

use gangway_abi::constants::*;
use gangway_mpi::View;

use super::Datarep;
use crate::mpi::call::{Call, Pointer};
use crate::mpi::datatypes::Type;
use crate::mpi::fault::{Fault, Result, require};

#[derive(Clone)]
pub(super) struct FileView {
    pub bytes: View,
    /// The stored size of an etype, which offsets count in. It is not zero.
    pub unit: usize,
    pub datarep: Datarep,
    datarep_name: Vec<u8>,
    etype: Type,
    filetype: Type,
}

impl FileView {
    pub fn of_bytes(call: &mut Call) -> Result<Self> {
        Self::new(call, 0, MPI_BYTE, MPI_BYTE, "native".into())
    }

    fn new(
        call: &mut Call,
        start: i64,
        etype: i32,
        filetype: i32,
        datarep_name: Vec<u8>,
    ) -> Result<Self> {
        let datarep = call.rank.datareps.borrow().get(&datarep_name).copied();
        let datarep = datarep.ok_or_else(|| {
            let cause = format_args!(
                "\"{}\" is not a data representation",
                datarep_name.escape_ascii()
            );
            Fault::new(MPI_ERR_UNSUPPORTED_DATAREP, cause)
        })?;
        call.committed(etype).and(call.committed(filetype))?;
        let (etype, filetype) = (call.type_of(etype)?, call.type_of(filetype)?);
        let (unit, tile) = (
            datarep.layout(call, &etype)?.size(),
            datarep.layout(call, &filetype)?,
        );
        require(start >= 0, MPI_ERR_ARG, "the displacement is negative")?;
        let cause = "the filetype must be made of whole etypes";
        require(tile.size().is_multiple_of(unit), MPI_ERR_TYPE, cause)?;
        let is_forward = tile.span(1)?.start >= 0 && tile.extent() >= 0;
        require(
            is_forward,
            MPI_ERR_IO,
            "the filetype has a negative displacement",
        )?;
        Ok(Self {
            bytes: View { start, tile },
            unit: unit.max(1),
            datarep,
            datarep_name,
            etype,
            filetype,
        })
    }

    /// The bytes of the view's stream that come before `offset`.
    pub fn skip(&self, offset: i64) -> Result<usize> {
        (usize::try_from(offset)
            .ok()
            .and_then(|offset| offset.checked_mul(self.unit)))
        .ok_or_else(|| {
            Fault::new(
                MPI_ERR_ARG,
                format_args!("the offset {offset} is outside any file"),
            )
        })
    }

    /// Where a seek leads from `current`, in a file of `size` bytes.
    fn seek(&self, offset: i64, whence: i32, current: i64, size: i64) -> Option<i64> {
        let from = match whence {
            MPI_SEEK_SET => 0,
            MPI_SEEK_CUR => current,
            MPI_SEEK_END => self.bytes.len_within(size).div_ceil(self.unit) as i64,
            _ => return None,
        };
        from.checked_add(offset).filter(|&to| to >= 0)
    }
}

pub(in crate::mpi) fn set(
    call: &mut Call,
    file: i32,
    mut start: i64,
    etype: i32,
    filetype: i32,
    datarep: Pointer,
    _info: i32,
) -> Result {
    let file = call.file(file)?;
    let is_current = start == i64::from(MPI_DISPLACEMENT_CURRENT) && file.has(MPI_MODE_SEQUENTIAL);
    let datarep = call.read_datarep_name(datarep)?;
    let mut view = FileView::new(
        call,
        if is_current { 0 } else { start },
        etype,
        filetype,
        datarep,
    )?;
    let cause = "to be written through, a filetype must neither go back nor overlap itself";
    require(
        view.bytes.tile.is_ascending() || file.has(MPI_MODE_RDONLY),
        MPI_ERR_IO,
        cause,
    )?;
    let pointer = call.finish(file.shared.seek_together(|_, _| Some(0)))?;
    if is_current {
        let old = file.view.borrow();
        start = old.bytes.file_offset(old.skip(pointer)?)?;
    }
    view.bytes.start = start;
    file.view.replace(view);
    file.position.set(0);
    Ok(())
}

pub(in crate::mpi) fn get(
    call: &mut Call,
    file: i32,
    start: Pointer,
    etype: Pointer,
    filetype: Pointer,
    datarep: Pointer,
) -> Result {
    let view = call.file(file)?.view.borrow().clone();
    call.write(start, view.bytes.start)?;
    call.write(etype, call.type_handle(&view.etype)?)?;
    call.write(filetype, call.type_handle(&view.filetype)?)?;
    (call.write_string(datarep, &view.datarep_name, MPI_MAX_DATAREP_STRING as usize)).map(drop)
}

pub(in crate::mpi) fn get_type_extent(
    call: &mut Call,
    file: i32,
    datatype: i32,
    at: Pointer,
) -> Result {
    let datarep = call.file(file)?.view.borrow().datarep;
    let layout = datarep.layout(call, &call.type_of(datatype)?)?;
    call.write_aint(at, layout.extent())
}

pub(in crate::mpi) fn get_byte_offset(
    call: &mut Call,
    file: i32,
    offset: i64,
    at: Pointer,
) -> Result {
    let file = call.file(file)?;
    let view = file.view.borrow();
    call.write(at, view.bytes.file_offset(view.skip(offset)?)?)
}

pub(in crate::mpi) fn seek(call: &mut Call, file: i32, offset: i64, whence: i32) -> Result {
    let file = call.file(file)?;
    file.check_seekable()?;
    let size = match whence {
        MPI_SEEK_END => call.finish(file.shared.size())?,
        _ => 0,
    };
    let to = (file.view.borrow()).seek(offset, whence, file.position.get(), size);
    let to = to.ok_or_else(|| Fault::new(MPI_ERR_ARG, "the seek leads to no place in the file"))?;
    file.position.set(to);
    Ok(())
}

pub(in crate::mpi) fn seek_shared(call: &mut Call, file: i32, offset: i64, whence: i32) -> Result {
    let file = call.file(file)?;
    file.check_seekable()?;
    let to = |current, size| file.view.borrow().seek(offset, whence, current, size);
    call.finish(file.shared.seek_together(to)).map(drop)
}

pub(in crate::mpi) fn get_position(call: &mut Call, file: i32, at: Pointer) -> Result {
    let file = call.file(file)?;
    call.write(at, file.position.get())
}

pub(in crate::mpi) fn get_position_shared(call: &mut Call, file: i32, at: Pointer) -> Result {
    let file = call.file(file)?;
    let position = call.finish(file.shared.advance(0))?;
    call.write(at, position)
}
