//! The runner's main thread watches its ranks, and leaves what it sees in the [`super::window`].

use std::time::{Duration, Instant};

use gangway_mpi::{Fabric, Observer};
use gangway_wire::protocol::Sighting;
use parking_lot::Mutex;

use super::Plan;
use super::window::Painter;

/// The time between samples is a hundredth of the step's age, within these bounds.
const SAMPLING: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(50)];
/// It is also at least this for each of the step's nodes: a sample interrupts a rank, and a gang waits
/// for whichever of its ranks was interrupted.
const SAMPLING_PER_NODE: Duration = Duration::from_micros(250);
/// The node sees the result a tenth of the step's age late, within these bounds.
const SHOWING: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(250)];

const LAST_LOOK: Duration = Duration::from_secs(1);

pub(super) struct Watch(Mutex<State>);

struct State {
    painter: Option<Painter>,
    step: Option<Step>,
}

struct Step {
    observer: Observer,
    nodes: u32,
    began: Instant,
    shown: Option<Instant>,
}

impl Watch {
    pub const fn new() -> Self {
        Self(Mutex::new(State {
            painter: None,
            step: None,
        }))
    }

    /// Without this, nothing is watched.
    pub fn show_through(&self, painter: Option<Painter>) {
        self.0.lock().painter = painter;
    }

    pub fn begin(&self, fabric: &Fabric, plan: &Plan) {
        let state = &mut *self.0.lock();
        state.step = state.painter.as_mut().map(|painter| {
            painter.start_afresh();
            let traces = plan.manner.trace.is_some();
            Step {
                observer: Observer::new(fabric, plan.node_name.clone(), traces),
                nodes: fabric.nodes().len() as u32,
                began: Instant::now(),
                shown: None,
            }
        });
    }

    /// When to call [`Self::look`], if a step is under way or `is_due` to begin.
    pub fn next_look(&self, is_due: bool) -> Option<Instant> {
        let pause = match &self.0.lock().step {
            Some(step) => between_samples(step.began.elapsed(), step.nodes),
            None => is_due.then_some(SAMPLING[0])?,
        };
        Some(Instant::now() + pause)
    }

    pub fn look(&self) {
        let state = &mut *self.0.lock();
        let Some(step) = &mut state.step else { return };
        step.observer.sample();
        step.observer.patrol();
        let pause = (step.began.elapsed() / 10).clamp(SHOWING[0], SHOWING[1]);
        if step.shown.unwrap_or(step.began).elapsed() >= pause {
            step.shown = Some(Instant::now());
            state.show();
        }
    }

    pub fn end(&self) {
        // The sentry's own words can reveal a lost peer, which ends the process from inside a look.
        let Some(mut state) = self.0.try_lock_for(LAST_LOOK) else {
            return;
        };
        if let Some(step) = &mut state.step {
            step.observer.sample();
            state.show();
        }
        state.step = None;
    }
}

impl State {
    fn show(&mut self) {
        if let (Some(painter), Some(Step { observer, .. })) = (&mut self.painter, &mut self.step) {
            let sighting = Sighting {
                profile: observer.profile(),
                histories: observer.histories(),
            };
            // It is only a view of the job, which must not fail for it.
            let _ = painter.paint(&sighting, &observer.take_timelines());
        }
    }
}

fn between_samples(age: Duration, nodes: u32) -> Duration {
    let pause = (age / 100).max(SAMPLING_PER_NODE * nodes);
    pause.clamp(SAMPLING[0], SAMPLING[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_or_wide_step_is_sampled_less_often() {
        let pauses = [(0, 1), (0, 4), (0, 64), (3, 64), (0, 1000), (3600, 1)]
            .map(|(age, nodes)| between_samples(Duration::from_secs(age), nodes).as_millis());
        assert_eq!(pauses, [1, 1, 16, 30, 50, 50]);
    }
}
