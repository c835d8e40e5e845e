//! The ways in which a collective's arguments describe a block of memory for each peer.

use gangway_abi::constants::MPI_DATATYPE_NULL;
use gangway_mpi::Buffer;

use crate::mpi::call::{Call, IN_PLACE, Pointer};
use crate::mpi::fault::{Result, natural};

/// A buffer as its address, count and datatype.
#[derive(Clone, Copy)]
pub(super) struct Items(pub Pointer, pub i32, pub i32);

impl Items {
    #[inline]
    pub fn buffer(self, call: &Call) -> Result<Buffer> {
        call.buffer(self.0, self.1, self.2)
    }

    /// Null if there are no items here.
    #[inline]
    pub fn datatype(self) -> i32 {
        match self {
            Self(IN_PLACE, ..) | Self(_, 0, _) => MPI_DATATYPE_NULL,
            Self(.., datatype) => datatype,
        }
    }

    /// `None` for `MPI_IN_PLACE`, if that is `allowed`.
    #[inline]
    pub fn unless_in_place(self, call: &Call, allowed: bool) -> Result<Option<Buffer>> {
        (!allowed || self.0 != IN_PLACE)
            .then(|| self.buffer(call))
            .transpose()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Blocks {
    /// Those items for each peer, one block after another.
    Even(Items),
    /// The address, the counts, displacements in items, and the datatype.
    Varied(Pointer, Pointer, Pointer, i32),
    /// The address, the counts, displacements in bytes, and the datatypes.
    Typed(Pointer, Pointer, Pointer, Pointer),
}

impl Blocks {
    pub fn is_in_place(self) -> bool {
        let (Self::Even(Items(at, ..)) | Self::Varied(at, ..) | Self::Typed(at, ..)) = self;
        at == IN_PLACE
    }

    #[inline]
    pub fn datatype(self) -> i32 {
        match self {
            Self::Even(items) => items.datatype(),
            Self::Varied(..) | Self::Typed(..) => MPI_DATATYPE_NULL,
        }
    }

    /// Even blocks as one buffer.
    #[inline]
    pub fn whole(call: &Call, Items(at, count, datatype): Items, peers: usize) -> Result<Buffer> {
        let all = count.checked_mul(peers as i32).filter(|_| count > 0);
        if let Some(buffer) = all.and_then(|all| call.plain_buffer(at, all, datatype)) {
            return Ok(buffer);
        }
        call.buffer_at(
            at.into(),
            natural(count)? * peers,
            &*call.committed(datatype)?,
        )
    }

    pub fn each(self, call: &Call, peers: usize) -> Result<Vec<Buffer>> {
        let column = |at| call.read_array::<i32>(at, peers).map(Vec::into_iter);
        match self {
            _ if peers == 0 => Ok(Vec::new()),
            Self::Even(items) => Ok(Self::whole(call, items, peers)?.blocks(peers)),
            Self::Varied(at, counts, displacements, datatype) => {
                let datatype = call.committed(datatype)?;
                let block = |(count, items): (i32, i32)| {
                    let offset = i64::from(items).wrapping_mul(datatype.extent());
                    call.buffer_at(offset.wrapping_add(at.into()), natural(count)?, &datatype)
                };
                (column(counts)?.zip(column(displacements)?).map(block)).collect()
            }
            Self::Typed(at, counts, displacements, datatypes) => {
                let rows = column(counts)?
                    .zip(column(displacements)?)
                    .zip(column(datatypes)?);
                rows.map(|((count, bytes), datatype)| match count {
                    // Programs leave the type of an empty block null.
                    0 => Ok(Buffer::EMPTY),
                    _ => call.buffer(at.wrapping_add_signed(bytes), count, datatype),
                })
                .collect()
            }
        }
    }
}
