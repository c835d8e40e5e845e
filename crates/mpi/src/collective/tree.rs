//! The tree of the rooted collectives.
//!
//! It halves the range of ranks again and again, so every subtree is a run of consecutive ranks.
//! That keeps reductions in rank order for any root, and keeps most edges inside a node.

use std::ops::Range;

pub(super) struct Tree {
    pub parent: Option<usize>,
    /// This rank and all below it.
    pub ranks: Range<usize>,
    /// Each child with its subtree, the largest first.
    pub children: Vec<(usize, Range<usize>)>,
}

/// A rank's tie to another, and the ranks of the lower one's subtree.
pub(super) enum Edge {
    Parent(usize, Range<usize>),
    Child(usize, Range<usize>),
}

/// The parent, if there is one, and then the children, the largest first.
#[inline]
pub(super) fn edges(rank: usize, size: usize, root: usize) -> impl Iterator<Item = Edge> {
    let (mut ranks, mut head) = (0..size, root);
    std::iter::from_fn(move || {
        while ranks.len() > 1 {
            let middle = ranks.start + ranks.len().div_ceil(2);
            let (lower, upper) = (ranks.start..middle, middle..ranks.end);
            let (kept, given) = if head < middle {
                (lower, upper)
            } else {
                (upper, lower)
            };
            let edge = match rank {
                _ if rank == head => Some(Edge::Child(given.start, given.clone())),
                _ if rank == given.start => Some(Edge::Parent(head, given.clone())),
                _ => None,
            };
            (head, ranks) = if given.contains(&rank) {
                (given.start, given)
            } else {
                (head, kept)
            };
            if edge.is_some() {
                return edge;
            }
        }
        None
    })
}

impl Tree {
    pub fn new(rank: usize, size: usize, root: usize) -> Self {
        let mut tree = Self {
            parent: None,
            ranks: 0..size,
            children: Vec::new(),
        };
        for edge in edges(rank, size, root) {
            match edge {
                Edge::Parent(parent, ranks) => (tree.parent, tree.ranks) = (Some(parent), ranks),
                Edge::Child(child, ranks) => tree.children.push((child, ranks)),
            }
        }
        tree
    }

    /// Where the blocks of `ranks` lie among those of this subtree.
    pub fn bytes_of(&self, ranks: &Range<usize>, block: usize) -> Range<usize> {
        (ranks.start - self.ranks.start) * block..(ranks.end - self.ranks.start) * block
    }
}
