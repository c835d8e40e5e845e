//! HPL's six ways to send a panel along a grid row.
//!
//! Places count from the root, to the right. The rank at place 1 factors the next panel, so the
//! modified forms serve it first and spare it any forwarding.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use gangway_mpi::{Buffer, BuiltinOnly, Comm, Request, SendMode};
use gangway_wire::hpl::Topology;

use crate::Result;

/// A broadcast under way. It advances whenever the rank makes progress.
pub(super) struct Broadcast {
    task: Request,
    /// Whether the whole panel is here, and all that is left is for sends to drain.
    settled: Rc<Cell<bool>>,
    relays: bool,
}

impl Broadcast {
    pub fn begin(across: &Comm, topology: Topology, root: usize, tag: i32, panel: Buffer) -> Self {
        let size = across.size();
        let row = Row {
            across: across.clone(),
            root,
            place: (across.rank() + size - root) % size,
            tag,
            sends: Vec::new(),
        };
        let route = Route::new(topology, size, row.place);
        let relays = route.sharers.len() > 1 || !route.children.is_empty();
        let settled = Rc::new(Cell::new(false));
        let task = across
            .port()
            .spawn(row.follow(route, panel, settled.clone()));
        Self {
            task,
            settled,
            relays,
        }
    }

    /// Whether other ranks wait for this one to pass the panel on.
    pub fn is_awaited(&self) -> bool {
        self.relays && !self.settled.get()
    }

    /// Waits for the panel. Its memory may be written again once the request is complete.
    pub fn receive(self, across: &Comm) -> Result<Request> {
        let arrived = || match self.task.status() {
            Some(status) => Some(status.check().map(drop)),
            None => self.settled.get().then_some(Ok(())),
        };
        across.port().block_until(&mut BuiltinOnly, arrived)??;
        Ok(self.task)
    }
}

/// What the rank at one place does.
#[derive(Debug, Default, PartialEq, Eq)]
struct Route {
    /// Who sends it the whole panel.
    parent: Option<usize>,
    /// Whom it sends the whole panel, in order.
    children: Vec<usize>,
    /// The places, with this one and the root among them, that each pass a piece to all the others.
    sharers: Vec<usize>,
}

impl Route {
    fn new(topology: Topology, size: usize, place: usize) -> Self {
        use Topology::*;
        let middle = size.div_ceil(2);
        // A chain runs from each place that the root sends to, up to the next.
        let (mut heads, shared_from) = match topology {
            Ring => (vec![1], size),
            ModifiedRing => (vec![1, 2], size),
            TwoRings => (vec![1, middle], size),
            ModifiedTwoRings => (vec![1, 2, (size + 2).div_ceil(2)], size),
            Long => (vec![], 1),
            ModifiedLong => (vec![1], 2),
        };
        let chained = 1..shared_from.min(size);
        heads.retain(|head| chained.contains(head));
        heads.dedup();
        let sharers = || [0].into_iter().chain(shared_from..size).collect();
        match place {
            0 => Self {
                parent: None,
                children: heads,
                sharers: sharers(),
            },
            _ if chained.contains(&place) => Self {
                parent: Some(if heads.contains(&place) { 0 } else { place - 1 }),
                children: (Some(place + 1).into_iter())
                    .filter(|next| chained.contains(next) && !heads.contains(next))
                    .collect(),
                sharers: Vec::new(),
            },
            _ => Self {
                sharers: sharers(),
                ..Self::default()
            },
        }
    }
}

struct Row {
    across: Comm,
    root: usize,
    place: usize,
    tag: i32,
    sends: Vec<Request>,
}

impl Row {
    async fn follow(
        mut self,
        route: Route,
        panel: Buffer,
        settled: Rc<Cell<bool>>,
    ) -> gangway_mpi::Result<()> {
        if let Some(parent) = route.parent {
            self.receive(parent, panel.clone()).await?;
        }
        for child in route.children {
            self.send(child, &panel);
        }
        if let Some(me) = route.sharers.iter().position(|&place| place == self.place) {
            self.spread_and_roll(&route.sharers, me, &panel).await?;
        }
        settled.set(true);
        for send in self.sends {
            send.await?;
        }
        Ok(())
    }

    /// Scatters a piece to each sharer down a binary tree, and then rolls the pieces round a ring.
    async fn spread_and_roll(
        &mut self,
        sharers: &[usize],
        me: usize,
        panel: &Buffer,
    ) -> gangway_mpi::Result<()> {
        let count = sharers.len();
        let edge = |piece: usize| panel.len().min(piece * panel.len().div_ceil(count));
        let pieces = |range: Range<usize>| panel.slice(edge(range.start)..edge(range.end));
        // The pieces that a sharer gets from the tree. They may be on their way out again, so the
        // ring does not bring them a second time.
        let spread_to = |sharer: usize| match sharer {
            0 => 0..count,
            _ => sharer..count.min(sharer + (1 << sharer.trailing_zeros())),
        };
        if me > 0 {
            self.receive(sharers[me & (me - 1)], pieces(spread_to(me)))
                .await?;
        }
        for child in spread_to(me)
            .rev()
            .filter(|&child| child > 0 && child & (child - 1) == me)
        {
            self.send(sharers[child], &pieces(spread_to(child)));
        }
        let (next, previous) = ((me + 1) % count, (me + count - 1) % count);
        for step in 1..count {
            let (leaving, coming) = ((me + count + 1 - step) % count, (me + count - step) % count);
            if !spread_to(next).contains(&leaving) {
                self.send(sharers[next], &pieces(leaving..leaving + 1));
            }
            if !spread_to(me).contains(&coming) {
                self.receive(sharers[previous], pieces(coming..coming + 1))
                    .await?;
            }
        }
        Ok(())
    }

    fn rank_at(&self, place: usize) -> usize {
        (self.root + place) % self.across.size()
    }

    fn send(&mut self, place: usize, part: &Buffer) {
        let send = (self.across).send(self.rank_at(place), self.tag, part, SendMode::Standard);
        self.sends.push(send);
    }

    fn receive(&self, place: usize, part: Buffer) -> Request {
        (self.across).receive(Some(self.rank_at(place)), Some(self.tag), part)
    }
}

#[cfg(test)]
mod tests {
    use super::Topology::*;
    use super::*;

    #[test]
    fn each_topology_routes_eight_ranks_its_own_way() {
        const SHARES: usize = 9;
        for (topology, expected) in [
            (Ring, [0, 1, 2, 3, 4, 5, 6]),
            (ModifiedRing, [0, 0, 2, 3, 4, 5, 6]),
            (TwoRings, [0, 1, 2, 0, 4, 5, 6]),
            (ModifiedTwoRings, [0, 0, 2, 3, 0, 5, 6]),
            (Long, [SHARES; 7]),
            (
                ModifiedLong,
                [0, SHARES, SHARES, SHARES, SHARES, SHARES, SHARES],
            ),
        ] {
            let parent = |place| Route::new(topology, 8, place).parent.unwrap_or(SHARES);
            assert_eq!(
                (1..8).map(parent).collect::<Vec<_>>(),
                expected,
                "{topology:?}"
            );
        }
    }
}
