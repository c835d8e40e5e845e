//! Reading and writing windows. Each function gives a request, which its `R` form hands out.

use gangway_abi::constants::*;
use gangway_mpi::{Access, Action, Buffer, Request};

use super::Win;
use crate::mpi::call::{Call, Pointer};
use crate::mpi::fault::{Fault, Result, natural, require};
use crate::mpi::predefined;

/// The target's side of an access.
struct Place {
    rank: i32,
    displacement: i32,
    count: i32,
    datatype: i32,
}

impl Place {
    fn of_one(rank: i32, displacement: i32, datatype: i32) -> Self {
        Self {
            rank,
            displacement,
            count: 1,
            datatype,
        }
    }
}

impl Win {
    /// `None` for `MPI_PROC_NULL`.
    #[inline]
    pub(super) fn target(&self, rank: i32) -> Result<Option<usize>> {
        let check = || self.window.comm().group().check(rank.into());
        Ok((rank != MPI_PROC_NULL).then(check).transpose()?)
    }
}

impl Call<'_> {
    fn access(
        &mut self,
        win: &Win,
        action: Action,
        place: Place,
        operand: Buffer,
        fetched: Option<Buffer>,
    ) -> Result<Request> {
        let Some(target) = win.target(place.rank)? else {
            return Ok(Request::SENT);
        };
        // In a dynamic window it is an address, which as an `MPI_Aint` is negative from 2 GiB on.
        let displacement = match win.memory.flavor {
            MPI_WIN_FLAVOR_DYNAMIC => place.displacement.cast_unsigned().into(),
            _ => place.displacement.into(),
        };
        let datatype = self.committed(place.datatype)?;
        self.finish(win.window.access(Access {
            action,
            target,
            displacement,
            count: natural(place.count)?,
            datatype: &datatype,
            operand,
            fetched,
        }))
    }

    fn update(&self, op: i32, datatype: i32) -> Result<Action> {
        let layout = self.committed(datatype)?;
        match (op, predefined::op(op), layout.element()) {
            (MPI_REPLACE, ..) => Ok(Action::Replace),
            (MPI_NO_OP, ..) => Ok(Action::Inspect),
            (_, None, _) => Err(Fault::new(
                MPI_ERR_OP,
                "a window takes only predefined operations",
            )),
            _ if layout.size() == 0 => Ok(Action::Inspect),
            (_, Some(builtin), Some(element)) => self
                .reduction(op, datatype)
                .map(|_| Action::Combine(builtin, element)),
            (_, Some(_), None) => Err(Fault::new(
                MPI_ERR_TYPE,
                "the datatype must be made of one predefined type",
            )),
        }
    }

    /// `MPI_NO_OP` has none, whatever the arguments say.
    fn operand(&self, op: i32, at: Pointer, count: i32, datatype: i32) -> Result<Buffer> {
        match op {
            MPI_NO_OP => Ok(Buffer::EMPTY),
            _ => self.buffer(at, count, datatype),
        }
    }
}

pub(in crate::mpi) fn put(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    rank: i32,
    displacement: i32,
    target_count: i32,
    target_type: i32,
    win: i32,
) -> Result<Request> {
    let (win, operand) = (call.win(win)?, call.buffer(buf, count, datatype)?);
    let place = Place {
        rank,
        displacement,
        count: target_count,
        datatype: target_type,
    };
    call.access(&win, Action::Put, place, operand, None)
}

pub(in crate::mpi) fn get(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    rank: i32,
    displacement: i32,
    target_count: i32,
    target_type: i32,
    win: i32,
) -> Result<Request> {
    let (win, fetched) = (call.win(win)?, call.buffer(buf, count, datatype)?);
    let place = Place {
        rank,
        displacement,
        count: target_count,
        datatype: target_type,
    };
    call.access(&win, Action::Get, place, Buffer::EMPTY, Some(fetched))
}

pub(in crate::mpi) fn accumulate(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    rank: i32,
    displacement: i32,
    target_count: i32,
    target_type: i32,
    op: i32,
    win: i32,
) -> Result<Request> {
    let (win, operand) = (call.win(win)?, call.operand(op, buf, count, datatype)?);
    let place = Place {
        rank,
        displacement,
        count: target_count,
        datatype: target_type,
    };
    call.access(&win, call.update(op, target_type)?, place, operand, None)
}

pub(in crate::mpi) fn get_accumulate(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    result_buf: Pointer,
    result_count: i32,
    result_type: i32,
    rank: i32,
    displacement: i32,
    target_count: i32,
    target_type: i32,
    op: i32,
    win: i32,
) -> Result<Request> {
    let (win, operand) = (call.win(win)?, call.operand(op, buf, count, datatype)?);
    let fetched = Some(call.buffer(result_buf, result_count, result_type)?);
    let place = Place {
        rank,
        displacement,
        count: target_count,
        datatype: target_type,
    };
    call.access(&win, call.update(op, target_type)?, place, operand, fetched)
}

pub(in crate::mpi) fn fetch_and_op(
    call: &mut Call,
    buf: Pointer,
    result_buf: Pointer,
    datatype: i32,
    rank: i32,
    displacement: i32,
    op: i32,
    win: i32,
) -> Result<Request> {
    let (win, operand) = (call.win(win)?, call.operand(op, buf, 1, datatype)?);
    let fetched = Some(call.buffer(result_buf, 1, datatype)?);
    let place = Place::of_one(rank, displacement, datatype);
    call.access(&win, call.update(op, datatype)?, place, operand, fetched)
}

pub(in crate::mpi) fn compare_and_swap(
    call: &mut Call,
    buf: Pointer,
    expected_buf: Pointer,
    result_buf: Pointer,
    datatype: i32,
    rank: i32,
    displacement: i32,
    win: i32,
) -> Result<Request> {
    let win = call.win(win)?;
    let is_named = predefined::datatype(datatype).is_some();
    require(
        is_named,
        MPI_ERR_TYPE,
        "the datatype must be a predefined one",
    )?;
    let value = |at| call.buffer(at, 1, datatype).map(|it| it.to_vec::<u8>());
    let operand = Buffer::copy_of(&[value(buf)?, value(expected_buf)?].concat())?;
    let fetched = Some(call.buffer(result_buf, 1, datatype)?);
    let place = Place::of_one(rank, displacement, datatype);
    call.access(&win, Action::CompareAndSwap, place, operand, fetched)
}
