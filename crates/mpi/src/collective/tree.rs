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

impl Tree {
    pub fn new(rank: usize, size: usize, root: usize) -> Self {
        let mut tree = Self {
            parent: None,
            ranks: 0..size,
            children: Vec::new(),
        };
        let (mut ranks, mut head) = (0..size, root);
        while ranks.len() > 1 {
            let middle = ranks.start + ranks.len().div_ceil(2);
            let (lower, upper) = (ranks.start..middle, middle..ranks.end);
            let (kept, given) = if head < middle {
                (lower, upper)
            } else {
                (upper, lower)
            };
            if rank == head {
                tree.children.push((given.start, given.clone()));
            } else if rank == given.start {
                (tree.parent, tree.ranks) = (Some(head), given.clone());
            }
            (head, ranks) = if given.contains(&rank) {
                (given.start, given)
            } else {
                (head, kept)
            };
        }
        tree
    }

    /// Where the blocks of `ranks` lie among those of this subtree.
    pub fn bytes_of(&self, ranks: &Range<usize>, block: usize) -> Range<usize> {
        (ranks.start - self.ranks.start) * block..(ranks.end - self.ranks.start) * block
    }
}
