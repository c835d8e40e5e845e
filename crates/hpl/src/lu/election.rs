//! Agrees on each pivot: first among a rank's threads, then among the ranks of a grid column.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};

use gangway_mpi::{Buffer, Comm, Datatype, Reduction, Upcalls, UserReduction};
use parking_lot::{Mutex, RwLock};

use crate::{Result, talk};

/// A row that could be the pivot. The greatest wins: the largest magnitude, and then the first row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    magnitude: u64,
    row: Reverse<usize>,
}

impl Candidate {
    /// `magnitude` is the bits of a number with no sign, and `row` is global.
    pub fn new(magnitude: u64, row: usize) -> Self {
        let row = Reverse(row);
        Self { magnitude, row }
    }

    pub fn row(self) -> usize {
        self.row.0
    }

    /// As the head of a ballot. Heads sort as candidates do, and nobody's is the least.
    fn encode(candidate: Option<Self>) -> Head {
        candidate.map_or([0, 0], |it| [it.magnitude, !(it.row() as u64)])
    }
}

type Head = [u64; 2];
const HEAD: usize = 2;

/// What the threads of one rank share while they factor a panel.
pub(super) struct Election {
    candidates: Vec<Mutex<Option<Candidate>>>,
    /// The leading candidate: a head, and then its row.
    ballot: RwLock<Vec<f64>>,
    arrivals: AtomicUsize,
}

impl Election {
    pub fn new(threads: usize, width: usize) -> Self {
        Self {
            candidates: (0..threads).map(|_| Mutex::new(None)).collect(),
            ballot: RwLock::new(vec![0.0; HEAD + width]),
            arrivals: AtomicUsize::new(0),
        }
    }

    /// One thread, the rank's own, brings the delegate.
    pub fn voter<'a>(&'a self, seat: usize, delegate: Option<&'a mut Delegate>) -> Voter<'a> {
        Voter {
            election: self,
            seat,
            delegate,
            meetings: 0,
            ballot: self.ballot.read().clone(),
        }
    }
}

pub(super) struct Voter<'a> {
    election: &'a Election,
    seat: usize,
    delegate: Option<&'a mut Delegate>,
    meetings: usize,
    ballot: Vec<f64>,
}

impl Voter<'_> {
    /// Gives the winner's global row and its entries. `read_row` is called if `mine` leads this rank.
    pub fn elect(
        &mut self,
        mine: Option<Candidate>,
        read_row: impl FnOnce(usize, &mut [f64]),
    ) -> (usize, &[f64]) {
        let Election {
            candidates, ballot, ..
        } = self.election;
        *candidates[self.seat].lock() = mine;
        self.meet();
        let leader = candidates.iter().filter_map(|seat| *seat.lock()).max();
        if mine == leader {
            let mut ballot = ballot.write();
            let (head, row) = ballot.split_at_mut(HEAD);
            head.copy_from_slice(&Candidate::encode(mine).map(f64::from_bits));
            if let Some(mine) = mine {
                read_row(mine.row(), row);
            }
        }
        self.meet();
        if let Some(delegate) = &mut self.delegate {
            delegate.consult(ballot);
        }
        self.meet();
        self.ballot.copy_from_slice(&ballot.read());
        (!self.ballot[1].to_bits() as usize, &self.ballot[HEAD..])
    }

    /// A barrier that spins, since the threads meet every few microseconds.
    fn meet(&mut self) {
        const SPINS: usize = 200;
        let Election {
            candidates,
            arrivals,
            ..
        } = self.election;
        self.meetings += 1;
        arrivals.fetch_add(1, Ordering::AcqRel);
        let mut spins = 0;
        while arrivals.load(Ordering::Acquire) < self.meetings * candidates.len() {
            spins += 1;
            match spins {
                ..SPINS => std::hint::spin_loop(),
                _ => std::thread::yield_now(),
            }
        }
    }
}

/// Speaks for a rank to the others in its grid column.
pub(super) struct Delegate {
    down: Comm,
    pick: Reduction,
    /// Kept until the end, so that no thread is left waiting at a meeting.
    outcome: Result<()>,
}

impl Delegate {
    pub fn new(down: &Comm, width: usize) -> Result<Self> {
        let ballot = Datatype::of(talk::REAL).contiguous(HEAD + width)?;
        Ok(Self {
            down: down.clone(),
            pick: Reduction::user(0, &ballot),
            outcome: Ok(()),
        })
    }

    fn consult(&mut self, ballot: &RwLock<Vec<f64>>) {
        if self.down.size() > 1 && self.outcome.is_ok() {
            self.outcome = self.exchange(&mut ballot.write());
        }
    }

    fn exchange(&self, ballot: &mut Vec<f64>) -> Result<()> {
        let buffer = Buffer::copy_of(ballot)?;
        let vote = self.down.allreduce(&buffer, &buffer, &self.pick);
        self.down.port().block_on(&mut Greater, vote)??;
        *ballot = buffer.to_vec();
        Ok(())
    }

    pub fn outcome(self) -> Result<()> {
        self.outcome
    }
}

/// Keeps the ballot of the greater candidate.
struct Greater;

impl Upcalls for Greater {
    type Error = gangway_mpi::Error;

    fn reduce(&mut self, work: &UserReduction) -> gangway_mpi::Result<()> {
        let head = |ballot: &&Buffer| ballot.slice(0..size_of::<Head>()).to_vec::<u64>();
        work.out
            .copy_from(std::cmp::max_by_key(&work.left, &work.right, head))
    }
}
