//! Making and freeing windows.

pub(super) mod access;
pub(super) mod epochs;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use gangway_abi::constants::*;
use gangway_mpi::Window;

use super::call::{Blame, Call, Pointer};
use super::fault::{Fault, Result, require};
use super::info::Info;

/// The standard's hints, with their defaults. They are reported back, and change nothing.
const HINTS: &[(&str, &str)] = &[
    ("no_locks", "false"),
    ("accumulate_ordering", "rar,raw,war,waw"),
    ("accumulate_ops", "same_op_no_op"),
    ("same_size", "false"),
    ("same_disp_unit", "false"),
    ("alloc_shared_noncontig", "false"),
];

pub(super) struct Win {
    window: Window,
    pub errhandler: Cell<i32>,
    memory: Memory,
    /// Where the values of the predefined attributes lie in the guest, once it has asked for one.
    attributes: OnceCell<Pointer>,
}

#[derive(Clone, Copy)]
struct Memory {
    flavor: i32,
    base: Pointer,
    size: i32,
    unit: i32,
}

impl Win {
    /// The value of a predefined attribute, if `key` is one.
    pub fn attribute(&self, call: &mut Call, key: i32) -> Result<Option<Pointer>> {
        let attributes = [
            (MPI_WIN_SIZE, self.memory.size),
            (MPI_WIN_DISP_UNIT, self.memory.unit),
            (MPI_WIN_CREATE_FLAVOR, self.memory.flavor),
            (MPI_WIN_MODEL, MPI_WIN_UNIFIED),
        ];
        match key {
            MPI_WIN_BASE => Ok(Some(self.memory.base)),
            _ => call.publish(&self.attributes, &attributes, key),
        }
    }

    fn check_flavor(&self, flavor: i32, maker: &str) -> Result {
        let cause = format_args!("the window was not made by {maker}");
        require(self.memory.flavor == flavor, MPI_ERR_RMA_FLAVOR, cause)
    }
}

impl Call<'_> {
    #[inline]
    pub(super) fn win(&mut self, handle: i32) -> Result<Rc<Win>> {
        let win = self.rank.windows.get(handle)?;
        self.blame = Blame {
            object: handle,
            errhandler: win.errhandler.get(),
        };
        Ok(win)
    }

    fn make_window(&mut self, memory: Memory, info: i32, comm: i32, at: Pointer) -> Result {
        let (comm, hints) = (self.intracomm(comm)?, self.hints(info)?);
        require(
            memory.unit > 0,
            MPI_ERR_DISP,
            "the displacement unit is not positive",
        )?;
        let exposed = (memory.flavor != MPI_WIN_FLAVOR_DYNAMIC)
            .then(|| self.bytes(memory.base, checked_size(memory.size)?))
            .transpose()?;
        let window = self.finish(Window::create(&comm, exposed, memory.unit.into()))?;
        let handle = self.rank.windows.insert(Rc::new(Win {
            window,
            errhandler: Cell::new(MPI_ERRORS_ARE_FATAL),
            memory,
            attributes: OnceCell::new(),
        }))?;
        self.with_label(handle, |label| label.hints = Info::of(HINTS));
        self.take_hints(handle, hints);
        self.write(at, handle)
    }
}

fn checked_size(size: i32) -> Result<usize> {
    usize::try_from(size).map_err(|_| Fault::new(MPI_ERR_SIZE, "the size is negative"))
}

pub(super) fn create(
    call: &mut Call,
    base: Pointer,
    size: i32,
    unit: i32,
    info: i32,
    comm: i32,
    at: Pointer,
) -> Result {
    let flavor = MPI_WIN_FLAVOR_CREATE;
    call.make_window(
        Memory {
            flavor,
            base,
            size,
            unit,
        },
        info,
        comm,
        at,
    )
}

pub(super) fn allocate<const FLAVOR: i32>(
    call: &mut Call,
    size: i32,
    unit: i32,
    info: i32,
    comm: i32,
    base_at: Pointer,
    at: Pointer,
) -> Result {
    let is_alone = call.intracomm(comm)?.size() == 1;
    let cause = "each rank has a memory of its own; use MPI_Win_allocate";
    require(
        FLAVOR != MPI_WIN_FLAVOR_SHARED || is_alone,
        MPI_ERR_RMA_SHARED,
        cause,
    )?;
    let (flavor, base) = (FLAVOR, call.allocate(checked_size(size)? as u64)?);
    call.write(base_at, base)?;
    call.make_window(
        Memory {
            flavor,
            base,
            size,
            unit,
        },
        info,
        comm,
        at,
    )
}

pub(super) fn create_dynamic(call: &mut Call, info: i32, comm: i32, at: Pointer) -> Result {
    let memory = Memory {
        flavor: MPI_WIN_FLAVOR_DYNAMIC,
        base: MPI_BOTTOM as Pointer,
        size: 0,
        unit: 1,
    };
    call.make_window(memory, info, comm, at)
}

pub(super) fn attach(call: &mut Call, win: i32, base: Pointer, size: i32) -> Result {
    let win = call.win(win)?;
    win.check_flavor(MPI_WIN_FLAVOR_DYNAMIC, "MPI_Win_create_dynamic")?;
    Ok(win
        .window
        .attach(base, call.memory_through(base, checked_size(size)?)?)?)
}

pub(super) fn detach(call: &mut Call, win: i32, base: Pointer) -> Result {
    let win = call.win(win)?;
    win.check_flavor(MPI_WIN_FLAVOR_DYNAMIC, "MPI_Win_create_dynamic")?;
    Ok(win.window.detach(base)?)
}

/// A shared window has one rank, so the answer is the caller's own memory.
pub(super) fn shared_query(
    call: &mut Call,
    win: i32,
    rank: i32,
    size: Pointer,
    unit: Pointer,
    base: Pointer,
) -> Result {
    let win = call.win(win)?;
    win.check_flavor(MPI_WIN_FLAVOR_SHARED, "MPI_Win_allocate_shared")?;
    win.target(rank)?;
    call.write(size, win.memory.size)?;
    call.write(unit, win.memory.unit)?;
    call.write(base, win.memory.base)
}

pub(super) fn get_group(call: &mut Call, win: i32, at: Pointer) -> Result {
    let win = call.win(win)?;
    call.hand_out_group(at, win.window.comm().group().clone())
}

pub(super) fn free(call: &mut Call, at: Pointer) -> Result {
    let handle = call.read(at)?;
    let win = call.win(handle)?;
    call.strip(handle)?;
    call.finish(win.window.free())?;
    call.rank.windows.remove(handle)?;
    let is_ours = matches!(
        win.memory.flavor,
        MPI_WIN_FLAVOR_ALLOCATE | MPI_WIN_FLAVOR_SHARED
    );
    let blocks = [
        is_ours.then_some(win.memory.base),
        win.attributes.get().copied(),
    ];
    (blocks.into_iter().flatten()).try_for_each(|block| call.free(block))?;
    call.write(at, MPI_WIN_NULL)
}
