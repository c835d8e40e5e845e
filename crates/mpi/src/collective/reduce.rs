//! Reduce, allreduce and reduce-scatter.
//!
//! Short vectors travel whole, in log₂ n steps. Long ones are halved at each step (Rabenseifner), so
//! that a rank moves and combines about two vectors' worth however many ranks there are. Only
//! adjacent runs of ranks are ever combined, lower on the left.

use std::ops::Range;

use super::tree::Tree;
use super::{Round, doublings, finish, segment_of, segments};
use crate::{Buffer, Comm, Reduction, Result};

const MIN_HALVED: usize = 32 << 10;

impl Comm {
    /// To reduce in place, pass the same buffer as `mine` and `result`.
    pub async fn reduce(
        &self,
        mine: &Buffer,
        result: &Buffer,
        op: &Reduction,
        root: usize,
    ) -> Result<()> {
        let round = self.next_round();
        if round.size <= 2 || mine.len() < MIN_HALVED {
            for segment in segments(mine.len(), op) {
                let (mine, result) = (mine.slice(segment.clone()), segment_of(result, segment));
                round.reduce_up_tree(&mine, &result, op, root).await?;
            }
            return Ok(());
        }
        let wanted = |rank| if rank == root { 0..mine.len() } else { 0..0 };
        round.reduce_and_deal(mine, result, op, wanted).await
    }

    /// Every rank gets the same bits. To reduce in place, pass the same buffer twice.
    pub async fn allreduce(&self, mine: &Buffer, result: &Buffer, op: &Reduction) -> Result<()> {
        let round = self.next_round();
        match self.by_node() {
            Some(nodes) if mine.len() < MIN_HALVED => {
                Box::pin(round.allreduce_by_node(nodes, mine, result, op)).await
            }
            _ => {
                for segment in segments(mine.len(), op) {
                    let (mine, result) = (mine.slice(segment.clone()), result.slice(segment));
                    round.allreduce(&mine, &result, op).await?;
                }
                Ok(())
            }
        }
    }

    /// Reduces `mine`, and leaves `lens[rank]` bytes of the result with each rank in turn.
    /// `part` may overlap `mine`.
    pub async fn reduce_scatter(
        &self,
        mine: &Buffer,
        part: &Buffer,
        lens: &[usize],
        op: &Reduction,
    ) -> Result<()> {
        let mut starts = vec![0];
        for len in lens {
            starts.push(starts[starts.len() - 1] + len);
        }
        self.next_round()
            .reduce_and_deal(mine, part, op, |rank| starts[rank]..starts[rank + 1])
            .await
    }
}

/// The largest hypercube that the ranks can fill. To fit, the first few ranks pair up, and the even
/// one of each pair takes the corner.
#[derive(Clone, Copy)]
pub(super) struct Cube {
    pub corners: usize,
    pairs: usize,
}

impl Cube {
    #[inline]
    pub fn new(size: usize) -> Self {
        let corners = 1 << size.ilog2();
        Self {
            corners,
            pairs: size - corners,
        }
    }

    #[inline]
    pub fn is_paired(self, rank: usize) -> bool {
        rank < 2 * self.pairs
    }

    #[inline]
    pub fn rank(self, corner: usize) -> usize {
        corner + corner.min(self.pairs)
    }
}

/// The bytes that `corner` answers for, once the vector has been halved along each bit below `limit`.
fn share_of(corner: usize, limit: usize, len: usize, op: &Reduction) -> Range<usize> {
    let mut items = 0..len / op.item();
    for bit in doublings(limit) {
        let middle = items.start + items.len() / 2;
        items = if corner & bit == 0 {
            items.start..middle
        } else {
            middle..items.end
        };
    }
    items.start * op.item()..items.end * op.item()
}

impl Round<'_> {
    pub(super) async fn allreduce(
        &self,
        mine: &Buffer,
        result: &Buffer,
        op: &Reduction,
    ) -> Result<()> {
        let cube = Cube::new(self.size);
        let Some((corner, partial)) = self.enter_cube(cube, mine, result, op).await? else {
            return finish([self.receive(self.rank - 1, result)]).await;
        };
        if cube.corners == 1 {
            result.copy_from(partial)?;
        } else if mine.len() < MIN_HALVED {
            self.double_whole(cube, corner, partial, result, op).await?;
        } else {
            self.halve(cube, corner, partial, result, op).await?;
            for bit in doublings(cube.corners).rev() {
                let share = |corner| result.slice(share_of(corner, 2 * bit, result.len(), op));
                let peer = cube.rank(corner ^ bit);
                self.exchange(peer, &share(corner), peer, &share(corner ^ bit))
                    .await?;
            }
        }
        finish(
            cube.is_paired(self.rank)
                .then(|| self.send(self.rank + 1, result)),
        )
        .await
    }

    /// Combines a peer's partial result with ours, on the side that its rank gives it.
    pub(super) async fn merge(
        &self,
        op: &Reduction,
        peer: usize,
        theirs: &Buffer,
        ours: &Buffer,
        out: &Buffer,
    ) -> Result<()> {
        let (left, right) = if peer < self.rank {
            (theirs, ours)
        } else {
            (ours, theirs)
        };
        op.combine(self.port, left, right, out).await
    }

    pub(super) async fn reduce_up_tree(
        &self,
        mine: &Buffer,
        result: &Buffer,
        op: &Reduction,
        root: usize,
    ) -> Result<()> {
        let tree = Tree::new(self.rank, self.size, root);
        let mut partial = mine.clone();
        if !tree.children.is_empty() {
            let theirs = self.port.scratch(mine.len())?;
            let out = if self.rank == root {
                result.clone()
            } else {
                self.port.scratch(mine.len())?
            };
            for (child, _) in tree.children.iter().rev() {
                self.receive(*child, &theirs).await?;
                self.merge(op, *child, &theirs, &partial, &out).await?;
                partial = out.clone();
            }
        }
        match tree.parent {
            Some(parent) => finish([self.send(parent, &partial)]).await,
            None if self.size == 1 => result.copy_from(mine),
            None => Ok(()),
        }
    }

    /// Returns this rank's corner and where its partial result lies, or `None` if it has handed its
    /// vector to its partner.
    async fn enter_cube<'b>(
        &self,
        cube: Cube,
        mine: &'b Buffer,
        work: &'b Buffer,
        op: &Reduction,
    ) -> Result<Option<(usize, &'b Buffer)>> {
        if !cube.is_paired(self.rank) {
            return Ok(Some((self.rank - cube.pairs, mine)));
        }
        if self.rank % 2 == 1 {
            return self.send(self.rank - 1, mine).await.map(|_| None);
        }
        let theirs = self.port.scratch(mine.len())?;
        self.receive(self.rank + 1, &theirs).await?;
        op.combine(self.port, mine, &theirs, work).await?;
        Ok(Some((self.rank / 2, work)))
    }

    async fn double_whole(
        &self,
        cube: Cube,
        corner: usize,
        partial: &Buffer,
        result: &Buffer,
        op: &Reduction,
    ) -> Result<()> {
        let theirs = self.port.scratch(partial.len())?;
        for bit in doublings(cube.corners) {
            let ours = if bit == 1 { partial } else { result };
            let peer = cube.rank(corner ^ bit);
            self.exchange(peer, ours, peer, &theirs).await?;
            self.merge(op, peer, &theirs, ours, result).await?;
        }
        Ok(())
    }

    /// Leaves this corner's share of the result at its place in `work`.
    async fn halve(
        &self,
        cube: Cube,
        corner: usize,
        partial: &Buffer,
        work: &Buffer,
        op: &Reduction,
    ) -> Result<()> {
        for bit in doublings(cube.corners) {
            let ours = if bit == 1 { partial } else { work };
            let [kept, given] =
                [corner, corner ^ bit].map(|corner| share_of(corner, 2 * bit, work.len(), op));
            let theirs = self.port.scratch(kept.len())?;
            let peer = cube.rank(corner ^ bit);
            self.exchange(peer, &ours.slice(given), peer, &theirs)
                .await?;
            self.merge(
                op,
                peer,
                &theirs,
                &ours.slice(kept.clone()),
                &work.slice(kept),
            )
            .await?;
        }
        Ok(())
    }

    /// Reduces by halving, and then delivers to each rank the bytes of the result that it wants.
    async fn reduce_and_deal(
        &self,
        mine: &Buffer,
        out: &Buffer,
        op: &Reduction,
        wanted: impl Fn(usize) -> Range<usize>,
    ) -> Result<()> {
        let ours = wanted(self.rank);
        let inside = |bytes: Range<usize>, whole: &Range<usize>| {
            let place = |at: usize| at.clamp(whole.start, whole.end) - whole.start;
            place(bytes.start)..place(bytes.end)
        };
        for segment in segments(mine.len(), op) {
            let (mine, out) = (
                mine.slice(segment.clone()),
                out.slice(inside(segment.clone(), &ours)),
            );
            (self.deal_segment(&mine, &out, op, |rank| inside(wanted(rank), &segment))).await?;
        }
        Ok(())
    }

    async fn deal_segment(
        &self,
        mine: &Buffer,
        out: &Buffer,
        op: &Reduction,
        wanted: impl Fn(usize) -> Range<usize>,
    ) -> Result<()> {
        let cube = Cube::new(self.size);
        let work = self.port.scratch(mine.len())?;
        let share = |corner| share_of(corner, cube.corners, mine.len(), op);
        let overlap = |share: &Range<usize>, rank| {
            let wanted = wanted(rank);
            Some(share.start.max(wanted.start)..share.end.min(wanted.end))
                .filter(|bytes| !bytes.is_empty())
        };
        let mut requests = Vec::new();
        if let Some((corner, partial)) = self.enter_cube(cube, mine, &work, op).await? {
            if cube.corners == 1 {
                work.copy_from(partial)?;
            }
            self.halve(cube, corner, partial, &work, op).await?;
            let ours = share(corner);
            requests.extend(
                (0..self.size)
                    .filter_map(|rank| Some(self.send(rank, &work.slice(overlap(&ours, rank)?)))),
            );
        }
        let first = wanted(self.rank).start;
        requests.extend((0..cube.corners).filter_map(|corner| {
            let bytes = overlap(&share(corner), self.rank)?;
            Some(self.receive(
                cube.rank(corner),
                &out.slice(bytes.start - first..bytes.end - first),
            ))
        }));
        finish(requests).await
    }
}
