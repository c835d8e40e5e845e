//! One rank runs at a time, until it waits. So a run repeats exactly, and a deadlock is plain.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// A gang that has passed the turn this often without a new call is stuck.
const MOST_IDLE_TURNS: usize = 30;

pub struct Turns {
    state: Mutex<State>,
    /// One for each rank.
    woken: Vec<Condvar>,
}

struct State {
    /// Nobody's once all have ended.
    turn: Option<usize>,
    has_ended: Vec<bool>,
    idle_turns: usize,
}

/// Dropping it, even in a panic, ends the rank and waits for the others to end.
pub struct Turn<'a>(&'a Turns, usize);

impl Turns {
    pub fn new(ranks: usize) -> Self {
        Self {
            state: Mutex::new(State {
                turn: Some(0),
                has_ended: vec![false; ranks],
                idle_turns: 0,
            }),
            woken: (0..ranks).map(|_| Condvar::new()).collect(),
        }
    }

    pub fn join(&self, rank: usize) -> Turn<'_> {
        self.await_turn(self.lock(), rank);
        Turn(self, rank)
    }

    pub fn note_call(&self) {
        self.lock().idle_turns = 0;
    }

    /// Lets the others run. Gives false if the gang is stuck.
    pub fn wait(&self, rank: usize) -> bool {
        let mut state = self.lock();
        state.idle_turns += 1;
        let may_go_on = state.idle_turns <= MOST_IDLE_TURNS;
        if may_go_on {
            self.pass(state, rank);
        }
        may_go_on
    }

    fn pass(&self, mut state: MutexGuard<State>, rank: usize) {
        let mut others = (rank + 1..self.woken.len()).chain(0..=rank);
        state.turn = others.find(|&other| !state.has_ended[other]);
        match state.turn {
            Some(next) => self.woken[next].notify_one(),
            None => self.woken.iter().for_each(Condvar::notify_one),
        }
        self.await_turn(state, rank);
    }

    fn await_turn(&self, state: MutexGuard<State>, rank: usize) {
        let is_anothers = |state: &mut State| state.turn.is_some_and(|turn| turn != rank);
        drop(self.woken[rank].wait_while(state, is_anothers));
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.has_ended[self.1] = true;
        self.0.pass(state, self.1);
    }
}
