//! The node's side of keeping a runner from one task to the next.

use std::io::ErrorKind;

use gangway_wire::job::Usage;
use gangway_wire::units::Size;

use super::inbox::Inbox;
use super::{Plan, Runner, unopened};

/// What an idle runner holds is in no lease, and would count towards the next task's peak.
const MAX_HELD: Size = Size(6 << 20);

/// What is known once a share is over.
pub struct Parting {
    pub usage: Usage,
    /// The paths that its ranks failed to open.
    pub unopened: Vec<String>,
    /// The runner, if it can take another task. Otherwise it is dead.
    pub idle: Option<Runner>,
}

impl Runner {
    pub async fn part(mut self) -> Parting {
        if let Some(usage) = self.count_task() {
            return Parting {
                usage,
                unopened: (self.unopened.as_ref().map(unopened::take)).unwrap_or_default(),
                idle: Some(self),
            };
        }
        let counted = self.gauge.as_ref().map(|gauge| gauge.counted);
        let (mut usage, unopened) = self.bury().await;
        usage.cpu = usage.cpu.saturating_sub(counted.unwrap_or_default());
        Parting {
            usage,
            unopened,
            idle: None,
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
