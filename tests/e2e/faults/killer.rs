//! Kills the controller and the nodes as planned, and starts each again after its pause.

use std::fmt;
use std::time::{Duration, Instant};

use super::{NODES, users};
use crate::harness::{Daemon, Dice};

/// Longer than a node may be silent, so that the controller gives it up.
const LONG_PAUSE_MS: usize = 10_000;
const SHORT_PAUSE_MS: usize = 1500;

struct Kill {
    /// How many jobs have been begun by then.
    at: usize,
    /// The index of a node, or else the controller.
    victim: usize,
    pause: Duration,
}

pub struct Killer {
    plan: Vec<Kill>,
    done: usize,
    /// For each victim that is dead, when it returns. Several may be dead at once.
    returns: [Option<Instant>; NODES + 1],
}

impl Killer {
    pub fn new(dice: &mut Dice, jobs: usize, kills: usize) -> Self {
        let kill = |_| Kill {
            at: (users::COUNT + dice.roll(jobs)).min(jobs),
            victim: dice.roll(NODES + 2).min(NODES),
            pause: Duration::from_millis(match dice.roll(8) {
                0 => LONG_PAUSE_MS,
                _ => dice.roll(SHORT_PAUSE_MS),
            } as u64),
        };
        let mut plan: Vec<_> = (0..kills).map(kill).collect();
        plan.sort_by_key(|kill| kill.at);
        let returns = Default::default();
        Self {
            plan,
            done: 0,
            returns,
        }
    }

    pub fn next_kill_at(&self) -> Option<usize> {
        Some(self.plan.get(self.done)?.at)
    }

    pub fn is_done(&self) -> bool {
        self.done == self.plan.len() && self.returns.iter().all(Option::is_none)
    }

    /// Does whatever is due.
    pub fn act(&mut self, begun: usize, controller: &mut Daemon, nodes: &mut [Daemon]) {
        let mut victims: Vec<_> = nodes.iter_mut().chain([controller]).collect();
        let is_due = |kill: &&Kill| kill.at <= begun && self.returns[kill.victim].is_none();
        if let Some(kill) = self.plan.get(self.done).filter(is_due) {
            victims[kill.victim].kill();
            self.returns[kill.victim] = Some(Instant::now() + kill.pause);
            self.done += 1;
        }
        for (victim, returns) in victims.into_iter().zip(&mut self.returns) {
            if returns.take_if(|at| *at <= Instant::now()).is_some() {
                victim.restart();
            }
        }
    }
}

impl fmt::Display for Killer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = self.plan.iter().filter(|kill| kill.victim < NODES).count();
        let controller = self.plan.len() - nodes;
        write!(
            f,
            "killed the controller {controller} times and a node {nodes} times"
        )
    }
}
