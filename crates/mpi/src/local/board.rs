//! Where the ranks of a communicator meet, if they are all on this node.
//!
//! At each step every rank pins up a notice, and waits until all the others have. Each has two places
//! and uses them in turn. So a notice is replaced only after everybody has pinned up a later one, and
//! has therefore done with it.

use std::cell::{Cell, UnsafeCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering, fence};

use parking_lot::Mutex;

use crate::{Comm, Group, Port, Upcalls};

/// With its header, a notice fills four cache lines, of which a short one uses the first.
pub(crate) const NOTICE_BYTES: usize = 240;
/// Looks at the board before the rank also starts to serve its messages.
const EAGER_LOOKS: u32 = 32;

#[repr(C)]
pub(crate) struct Notice {
    /// What the rank is doing. Ranks whose subjects differ cannot work together.
    pub subject: u64,
    pub bytes: [u8; NOTICE_BYTES],
}

#[repr(C, align(128))]
struct Place {
    step: AtomicU64,
    notice: UnsafeCell<Notice>,
}

// SAFETY: a notice is written by its one seat before `step` is stored, and read only from then until
// the reader takes its next step.
unsafe impl Sync for Place {}

type Board = Arc<[[Place; 2]]>;

/// The boards that some rank has yet to take its seat at, by communicator.
#[derive(Default)]
pub(crate) struct Boards(Mutex<HashMap<(u64, Group), Vacancies>>);

struct Vacancies {
    board: Board,
    is_taken: Vec<bool>,
    left: usize,
}

/// One rank's place at a board.
pub(crate) struct Seat {
    board: Board,
    rank: usize,
    /// Of every rank, to wake it.
    mailboxes: Box<[usize]>,
    steps: Cell<u64>,
    is_in_use: Cell<bool>,
}

/// The right to take steps. A callback that runs meanwhile cannot have it too.
pub(crate) struct Sitting<'a>(&'a Seat, &'a Port);

/// Every rank's notice of one step.
#[derive(Clone, Copy)]
pub(crate) struct Notices<'a>(&'a [[Place; 2]], usize);

impl Seat {
    /// All ranks of a communicator get one, or none does.
    pub fn take(comm: &Comm) -> Option<Self> {
        let (fabric, size) = (comm.port().fabric(), comm.size());
        let ranks = comm.group().world_ranks().iter();
        let mailboxes = (ranks.map(|&rank| fabric.neighbours.find(rank))).collect::<Option<_>>()?;
        let key = (comm.id(), comm.group().clone());
        let mut boards = fabric.neighbours.boards.0.lock();
        let vacancies = boards.entry(key.clone()).or_insert_with(|| Vacancies {
            // SAFETY: a place is integers and bytes, for which zero is valid.
            board: unsafe { Arc::new_zeroed_slice(size).assume_init() },
            is_taken: vec![false; size],
            left: size,
        });
        // Only a communicator that is used before it is ready could ask twice.
        if std::mem::replace(&mut vacancies.is_taken[comm.rank()], true) {
            return None;
        }
        let board = vacancies.board.clone();
        vacancies.left -= 1;
        if vacancies.left == 0 {
            boards.remove(&key);
        }
        Some(Self {
            board,
            rank: comm.rank(),
            mailboxes,
            steps: Cell::new(0),
            is_in_use: Cell::new(false),
        })
    }

    #[inline]
    pub fn sit<'a>(&'a self, port: &'a Port) -> Option<Sitting<'a>> {
        (!self.is_in_use.replace(true)).then(|| Sitting(self, port))
    }
}

impl Sitting<'_> {
    /// Pins up what `write` writes, and waits for all the others.
    #[inline]
    pub fn step<U: Upcalls>(
        &mut self,
        upcalls: &mut U,
        write: impl FnOnce(&mut Notice),
    ) -> Result<Notices<'_>, U::Error> {
        let Self(seat, port) = *self;
        let step = seat.steps.get() + 1;
        let side = (step % 2) as usize;
        let own = &seat.board[seat.rank][side];
        // SAFETY: the last step was seen through, so every rank has done with the one before it.
        write(unsafe { &mut *own.notice.get() });
        own.step.store(step, Ordering::Release);
        fence(Ordering::SeqCst);

        let mut arrived = 0;
        let mut all_have_arrived = || {
            let has_arrived =
                |places: &[Place; 2]| places[side].step.load(Ordering::Acquire) == step;
            while seat.board.get(arrived).is_some_and(has_arrived) {
                arrived += 1;
            }
            arrived == seat.board.len()
        };
        if all_have_arrived() {
            // The fence makes sure that the last to come sees that it is.
            port.fabric().neighbours.wake(&seat.mailboxes);
        } else if !port.spin(EAGER_LOOKS, &mut all_have_arrived) {
            let waited = upcalls.wait(port, || all_have_arrived().then_some(()));
            // A seat whose step was cut short takes no other.
            waited.inspect_err(|_| seat.steps.set(u64::MAX))?;
        }
        seat.steps.set(step);
        Ok(Notices(&seat.board, side))
    }
}

impl Drop for Sitting<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.is_in_use.set(self.0.steps.get() == u64::MAX);
    }
}

impl<'a> Notices<'a> {
    #[inline]
    pub fn of(self, rank: usize) -> &'a Notice {
        // SAFETY: the step is complete, and the borrow ends before this rank takes another.
        unsafe { &*self.0[rank][self.1].notice.get() }
    }

    #[inline]
    pub fn are_all_about(self, subject: u64) -> bool {
        (0..self.0.len()).all(|rank| self.of(rank).subject == subject)
    }
}
