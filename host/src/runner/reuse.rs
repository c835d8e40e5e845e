//! The node's side of keeping a runner from one task to the next.

use std::io::ErrorKind;

use gangway_wire::job::Usage;
use gangway_wire::protocol::Sighting;
use gangway_wire::timeline::Timeline;
use gangway_wire::units::Size;

use super::inbox::Inbox;
use super::{Plan, Runner, Window, unopened};

/// What an idle runner holds is in no lease, and would count towards the next task's peak.
const MAX_HELD: Size = Size(6 << 20);

/// What is known once a share is over.
pub struct Parting {
    pub usage: Usage,
    /// The paths that its ranks failed to open.
    pub unopened: Vec<String>,
    pub sighting: Option<Sighting>,
    pub timelines: Vec<Timeline>,
    /// The runner, if it can take another task. Otherwise it is dead.
    pub idle: Option<Runner>,
}

impl Runner {
    pub async fn part(mut self) -> Parting {
        let (window, is_traced) = (self.window(), self.plan.manner.trace.is_some());
        let (usage, unopened, mut idle) = match self.count_task() {
            Some(usage) => {
                let unopened = self.unopened.as_ref().map(unopened::take);
                (usage, unopened.unwrap_or_default(), Some(self))
            }
            None => {
                let counted = self.gauge.as_ref().map(|gauge| gauge.counted);
                let (mut usage, unopened) = self.bury().await;
                usage.cpu = usage.cpu.saturating_sub(counted.unwrap_or_default());
                (usage, unopened, None)
            }
        };
        let window = window.as_deref();
        let sighting = window.and_then(Window::sighting);
        let timelines = window.filter(|_| is_traced).map(Window::timelines);
        idle.take_if(|_| window.is_some_and(|it| it.clear().is_err()));
        Parting {
            usage,
            unopened,
            sighting,
            timelines: timelines.unwrap_or_default(),
            idle,
        }
    }

    /// Gives nothing unless the runner is fit for another.
    fn count_task(&mut self) -> Option<Usage> {
        let is_fit = self.is_idle && self.link_open && !self.was_killed;
        let gauge = self.gauge.as_mut().filter(|_| is_fit)?;
        let (usage, _) = gauge.read().filter(|&(_, held)| held <= MAX_HELD)?;
        gauge.restart(usage).ok().map(|()| usage)
    }

    /// Whether an idle runner has neither died nor spoken out of turn.
    pub fn is_waiting(&self) -> bool {
        (self.link.try_read(&mut [0])).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    /// Gives an idle runner its next task, whose plan must have the same [`Plan::likeness`].
    pub fn assign(&mut self, plan: Plan) {
        self.inbox = Inbox::new(plan.placement.len(), plan.manner.label);
        (self.plan, self.is_idle) = (plan, false);
    }
}
