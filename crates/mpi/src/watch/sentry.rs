//! Proves a deadlock. No time-out plays a part, so no slow rank or link can pass for one.
//!
//! A node is still if each of its threads has ended, or sleeps on a doorbell that nobody has rung.
//! Only a message from another node can change that. The first node asks the others for their tallies,
//! twice. If none has changed between, all were still at one moment; and if as many messages had then
//! arrived as were sent, none was in flight.

use std::iter::Sum;

use crate::Fabric;

/// What a still node has done so far. Each count only grows, so equal sums have equal parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub naps: u64,
    pub sent: u64,
    pub received: u64,
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, it| Self {
            naps: sum.naps.wrapping_add(it.naps),
            sent: sum.sent.wrapping_add(it.sent),
            received: sum.received.wrapping_add(it.received),
        })
    }
}

#[derive(Default)]
pub(super) struct Sentry {
    /// This node's naps when it was last looked at, if it was still then.
    naps: Option<u64>,
    /// This node's tally when it last asked for the others', until they have all answered.
    own: Option<Tally>,
    last_total: Option<Tally>,
}

impl Sentry {
    pub fn look(&mut self, fabric: &Fabric) {
        let naps = fabric.neighbours.naps_if_still();
        // Two equal looks have a moment between them at which every thread slept.
        if std::mem::replace(&mut self.naps, naps) != naps || naps.is_none() {
            return;
        }
        let Some(network) = &fabric.network else {
            return fabric.neighbours.halt();
        };
        network.try_with_mesh(|mesh| {
            // With the mesh held, no message is half delivered.
            let Some(naps) = naps.filter(|_| fabric.neighbours.naps_if_still() == naps) else {
                return;
            };
            let own = mesh.tally(naps);
            if fabric.node != 0 {
                return mesh.answer_census(own);
            }
            if let Some(asked_at) = self.own {
                let Some(theirs) = mesh.take_census() else {
                    return;
                };
                let total: Tally = [asked_at, theirs].into_iter().sum();
                if self.last_total.replace(total) == Some(total) && total.sent == total.received {
                    mesh.halt_all();
                    return fabric.neighbours.halt();
                }
            }
            self.own = Some(own);
            mesh.open_census();
        });
    }
}
