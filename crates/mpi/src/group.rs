//! Groups: ordered sets of ranks.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::{Error, Result};

/// The world rank of each member, in the group's order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Group(Arc<[u32]>);

/// From the most alike to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// The same members in the same order.
    Identical,
    /// The same members in another order.
    Similar,
    Unequal,
}

impl Group {
    pub(crate) fn of(world_ranks: impl IntoIterator<Item = u32>) -> Self {
        Self(world_ranks.into_iter().collect())
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// Checks a rank that came from a user.
    #[inline]
    pub fn check(&self, rank: i64) -> Result<usize> {
        let size = self.size();
        usize::try_from(rank)
            .ok()
            .filter(|&rank| rank < size)
            .ok_or(Error::NoSuchRank { rank, size })
    }

    #[inline]
    pub fn world_rank(&self, rank: usize) -> u32 {
        self.0[rank]
    }

    pub(crate) fn world_ranks(&self) -> &[u32] {
        &self.0
    }

    pub fn rank_of(&self, world_rank: u32) -> Option<usize> {
        self.0.iter().position(|&member| member == world_rank)
    }

    /// The members at `ranks`, in that order.
    pub fn include(&self, ranks: impl IntoIterator<Item = i64>) -> Result<Self> {
        let mut taken = vec![false; self.size()];
        let take = |rank| {
            let rank = self.check(rank)?;
            if std::mem::replace(&mut taken[rank], true) {
                return Err(Error::RepeatedRank(rank));
            }
            Ok(self.0[rank])
        };
        ranks.into_iter().map(take).collect::<Result<_>>().map(Self)
    }

    pub fn exclude(&self, ranks: impl IntoIterator<Item = i64>) -> Result<Self> {
        Ok(self.difference(&self.include(ranks)?))
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::of(
            self.0
                .iter()
                .chain(other.difference(self).0.iter())
                .copied(),
        )
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.sifted(other, true)
    }

    pub fn difference(&self, other: &Self) -> Self {
        self.sifted(other, false)
    }

    fn sifted(&self, other: &Self, keep_shared: bool) -> Self {
        let theirs: HashSet<u32> = other.0.iter().copied().collect();
        Self::of(
            self.0
                .iter()
                .copied()
                .filter(|member| theirs.contains(member) == keep_shared),
        )
    }

    /// For each member, its rank in `other`.
    pub fn ranks_in(&self, other: &Self) -> Vec<Option<usize>> {
        let theirs: HashMap<u32, usize> = other.0.iter().copied().zip(0..).collect();
        self.0
            .iter()
            .map(|member| theirs.get(member).copied())
            .collect()
    }

    pub fn compare(&self, other: &Self) -> Likeness {
        if self == other {
            Likeness::Identical
        } else if self.size() == other.size() && self.difference(other).size() == 0 {
            Likeness::Similar
        } else {
            Likeness::Unequal
        }
    }
}
