//! Keeps ranks that disagree on a collective from exchanging its data, and remembers why.
//!
//! A hash of all that a rank has declared on a communicator is part of the context of its collectives
//! there. So ranks that disagree never match, and end in a deadlock, with no message spent on checking.
//! Where none of them waits for another, their hashes fail to balance at the end.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use gangway_wire::collectives::{CommunicatorId, History, Signature};

use super::Function;
use crate::reduce::Operation;

/// How many runs of like collectives a ledger remembers.
const RUNS: usize = 32;
/// How many ledgers a rank remembers.
const LEDGERS: usize = 16;
/// No context reaches these bits.
const SEAL: u64 = !0 << 40;

/// What a rank says of a collective as it begins it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Declaration {
    function: Function,
    root: u32,
    bytes: u32,
    operation: Option<Operation>,
}

impl Declaration {
    const UNSAID: u32 = u32::MAX;

    #[inline]
    pub fn new(
        function: Function,
        root: Option<usize>,
        bytes: Option<usize>,
        operation: Option<Operation>,
    ) -> Self {
        let said = |value: Option<usize>| value.map_or(Self::UNSAID, |it| it as u32);
        Self {
            function,
            root: said(root),
            bytes: said(bytes),
            operation,
        }
    }

    #[inline]
    fn stir(self, hash: u64) -> u64 {
        let operation = self.operation.map_or(0, Operation::code);
        let words = [(self.function.print, operation), (self.root, self.bytes)];
        words.into_iter().fold(hash, |hash, (high, low)| {
            let word = u64::from(high) << 32 | u64::from(low);
            (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        })
    }

    fn signature(self) -> Signature {
        let said = |value| Some(value).filter(|&it| it != Self::UNSAID);
        Signature {
            function: self.function.name().into(),
            root: said(self.root),
            bytes: said(self.bytes),
            operation: self.operation.map(|it| it.name().into()),
        }
    }
}

/// One rank's, for one communicator.
pub(crate) struct Ledger {
    communicator: CommunicatorId,
    /// Over all the members, these add up to nothing.
    weight: u64,
    hash: Cell<u64>,
    count: Cell<u64>,
    runs: RefCell<VecDeque<(u64, Declaration)>>,
    is_listed: Cell<bool>,
}

/// One rank's, for all its communicators.
#[derive(Default)]
pub(crate) struct Ledgers {
    listed: RefCell<VecDeque<Rc<Ledger>>>,
    pub balance: Cell<u64>,
}

impl Ledger {
    pub fn new(communicator: CommunicatorId, world_rank: u32) -> Rc<Self> {
        Rc::new(Self {
            communicator,
            weight: match communicator.first == world_rank {
                true => u64::from(communicator.size) - 1,
                false => 1u64.wrapping_neg(),
            },
            hash: Cell::new(0),
            count: Cell::new(0),
            runs: RefCell::default(),
            is_listed: Cell::new(false),
        })
    }
}

impl Ledgers {
    /// Gives the bits that set the communicator's collectives apart from now on.
    #[inline]
    pub fn declare(&self, ledger: &Rc<Ledger>, declaration: Declaration) -> u64 {
        if !ledger.is_listed.get() {
            self.list(ledger);
        }
        let mut runs = ledger.runs.borrow_mut();
        if runs.back().is_none_or(|(_, last)| *last != declaration) {
            if runs.len() == RUNS {
                runs.pop_front();
            }
            runs.push_back((ledger.count.get(), declaration));
        }
        ledger.count.update(|count| count + 1);
        let hash = declaration.stir(ledger.hash.get());
        ledger.hash.set(hash);
        (self.balance).update(|sum| sum.wrapping_add(ledger.weight.wrapping_mul(hash)));
        hash & SEAL
    }

    #[cold]
    fn list(&self, ledger: &Rc<Ledger>) {
        let mut listed = self.listed.borrow_mut();
        if listed.len() == LEDGERS
            && let Some(oldest) = listed.pop_front()
        {
            oldest.is_listed.set(false);
        }
        ledger.is_listed.set(true);
        listed.push_back(ledger.clone());
    }

    pub fn histories(&self, world_rank: u32) -> Vec<History> {
        let run = |(first, declaration): &(u64, Declaration)| (*first, declaration.signature());
        let history = |ledger: &Rc<Ledger>| History {
            communicator: ledger.communicator,
            ranks: vec![world_rank],
            count: ledger.count.get(),
            runs: ledger.runs.borrow().iter().map(run).collect(),
        };
        self.listed.borrow().iter().map(history).collect()
    }
}
