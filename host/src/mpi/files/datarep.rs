//! How values are represented in a file.

use std::collections::HashMap;

use gangway_abi::constants::*;
use gangway_mpi::{Buffer, Datatype};

use crate::mpi::call::{Call, Pointer};
use crate::mpi::datatypes::{Direction, Type, external32_size, transcode};
use crate::mpi::fault::{Fault, Result, natural, require};
use crate::mpi::kinds::{Kind, OfFile};

const MAX_DATAREPS: usize = 1024;

#[derive(Clone, Copy)]
pub(in crate::mpi) enum Datarep {
    Native,
    External32,
    /// The guest's functions. A null conversion leaves the bytes as they are.
    Custom {
        on_load: Pointer,
        on_store: Pointer,
        extent: Pointer,
        state: Pointer,
    },
}

/// The memory that one access to a file covers.
pub(super) struct Data {
    pub at: Pointer,
    pub count: usize,
    pub datatype: i32,
    pub buffer: Buffer,
}

fn converted(code: i32) -> Result {
    let cause = format_args!("a function of the data representation returned {code}");
    require(code == MPI_SUCCESS, MPI_ERR_CONVERSION, cause)
}

impl Datarep {
    pub fn predefined() -> HashMap<Vec<u8>, Self> {
        let all = [
            ("native", Self::Native),
            ("internal", Self::Native),
            ("external32", Self::External32),
        ];
        all.map(|(name, datarep)| (name.into(), datarep)).into()
    }

    /// How `ty` lies in a file.
    pub(super) fn layout(self, call: &mut Call, ty: &Type) -> Result<Datatype> {
        match self {
            Self::Native => Ok(ty.layout.clone()),
            Self::External32 => ty.stored(&mut |named| Ok(external32_size(named))),
            Self::Custom { extent, state, .. } => ty.stored(&mut |named| {
                let (size, code) = call.by_reference(0, |call, size| {
                    call.call_guest("gangway_call_datarep_extent", (extent, named, size, state))
                })?;
                converted(code).and_then(|()| natural(size))
            }),
        }
    }

    /// Whether data goes that way as it is.
    pub(super) fn is_plain(self, direction: Direction) -> bool {
        match (self, direction) {
            (Self::Native, _) => true,
            (Self::External32, _) => false,
            (Self::Custom { on_load, .. }, Direction::Load) => on_load == 0,
            (Self::Custom { on_store, .. }, Direction::Store) => on_store == 0,
        }
    }

    /// Converts between `data` and `stored`, which may end early. Gives the bytes of `data` covered.
    pub(super) fn convert(
        self,
        call: &mut Call,
        data: &Data,
        stored: &Buffer,
        direction: Direction,
    ) -> Result<usize> {
        let ty = call.type_of(data.datatype)?;
        let Self::Custom {
            on_load,
            on_store,
            state,
            ..
        } = self
        else {
            return Ok(transcode(&ty, data.count, &data.buffer, stored, direction));
        };
        let items = stored.len().checked_div(self.layout(call, &ty)?.size());
        let len = items.unwrap_or(0).min(data.count) * ty.layout.size();
        let values = ty
            .layout
            .values_in(len)
            .and_then(|it| i32::try_from(it).ok());
        let values =
            values.ok_or_else(|| Fault::new(MPI_ERR_COUNT, "too many values to convert"))?;
        let at = call.allocate(stored.len() as u64)?;
        let in_guest = call.bytes(at, stored.len())?;
        in_guest.copy_from(stored)?;
        let function = if direction == Direction::Load {
            on_load
        } else {
            on_store
        };
        let arguments = (function, data.at, data.datatype, values, at, state);
        let code = call.call_guest("gangway_call_datarep_conversion", arguments)?;
        stored.copy_from(&in_guest)?;
        call.free(at)?;
        converted(code).map(|()| len)
    }
}

impl Call<'_> {
    pub(super) fn read_datarep_name(&self, at: Pointer) -> Result<Vec<u8>> {
        let name = self.read_text(at, MPI_MAX_DATAREP_STRING as usize - 1)?;
        name.ok_or_else(|| Fault::new(MPI_ERR_ARG, "the data representation's name is too long"))
    }
}

pub(in crate::mpi) fn register_datarep(
    call: &mut Call,
    name: Pointer,
    on_load: Pointer,
    on_store: Pointer,
    extent: Pointer,
    state: Pointer,
) -> Result {
    OfFile::check(call, MPI_FILE_NULL)?;
    let (name, mut known) = (
        call.read_datarep_name(name)?,
        call.rank.datareps.borrow_mut(),
    );
    require(extent != 0, MPI_ERR_ARG, "the extent function is NULL")?;
    require(
        !known.contains_key(&name),
        MPI_ERR_DUP_DATAREP,
        "the name is taken",
    )?;
    let cause = format_args!("a rank may have at most {MAX_DATAREPS} data representations");
    require(known.len() < MAX_DATAREPS, MPI_ERR_NO_MEM, cause)?;
    known.insert(
        name,
        Datarep::Custom {
            on_load,
            on_store,
            extent,
            state,
        },
    );
    Ok(())
}
