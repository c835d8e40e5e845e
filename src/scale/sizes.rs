//! The sizes to try, from `-n` and `-N`.

use anyhow::{Context, ensure};

const MAX_SIZES: usize = 64;

#[derive(Debug)]
pub struct Sizes {
    /// Numbers of ranks, rising. Empty if the choice was left open.
    pub listed: Vec<u32>,
    spread: Spread,
}

#[derive(Clone, Copy, Debug)]
enum Spread {
    FewestNodes,
    /// Over this many nodes, or as many as there are ranks.
    Over(u32),
    RanksOnEachNode(u32),
}

impl Sizes {
    pub fn new(ranks: Vec<u32>, nodes: Vec<u32>, per_node: Option<u32>) -> anyhow::Result<Self> {
        let (mut listed, spread) = match nodes[..] {
            [] => (ranks, Spread::FewestNodes),
            [nodes] => (ranks, Spread::Over(nodes)),
            _ => {
                ensure!(
                    ranks.is_empty(),
                    "a list for -N sets the sizes, so leave -n out; --ntasks-per-node gives the ranks on each node"
                );
                let each = per_node.unwrap_or(1);
                let ranks: Option<_> = nodes.iter().map(|it| it.checked_mul(each)).collect();
                let ranks = ranks.context("-N times --ntasks-per-node is too many ranks")?;
                (ranks, Spread::RanksOnEachNode(each))
            }
        };
        listed.sort_unstable();
        listed.dedup();
        ensure!(
            listed.len() <= MAX_SIZES,
            "{} sizes are too many; list at most {MAX_SIZES}",
            listed.len()
        );
        Ok(Self { listed, spread })
    }

    /// Those that were listed, or else the powers of two below `most`, and `most` itself.
    pub fn or_up_to(&self, most: u32) -> Vec<u32> {
        if !self.listed.is_empty() {
            return self.listed.clone();
        }
        let powers = std::iter::successors(Some(1u32), |it| it.checked_mul(2));
        (powers.take_while(|&it| it < most).chain([most.max(1)])).collect()
    }

    /// The value of `-N` for a run of this many ranks.
    pub fn nodes(&self, ranks: u32) -> Option<u32> {
        match self.spread {
            Spread::FewestNodes => None,
            Spread::Over(nodes) => Some(nodes.min(ranks)),
            Spread::RanksOnEachNode(each) => Some(ranks.div_ceil(each)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn open_sizes_double_and_end_with_the_whole_machine() {
        let open = Sizes::new(vec![], vec![], None).unwrap();
        assert_eq!(open.or_up_to(12), [1, 2, 4, 8, 12]);
        assert_eq!(open.or_up_to(8), [1, 2, 4, 8]);
        assert_eq!(open.or_up_to(0), [1]);
    }

    #[test]
    fn a_list_of_nodes_fills_each_and_one_number_spreads_every_size() {
        let filled = Sizes::new(vec![], vec![4, 1, 2, 2], Some(16)).unwrap();
        assert_eq!(filled.or_up_to(8), [16, 32, 64]);
        assert_eq!(filled.nodes(128), Some(8));
        let spread = Sizes::new(vec![1, 8], vec![2], None).unwrap();
        assert_eq!([spread.nodes(1), spread.nodes(8)], [Some(1), Some(2)]);
    }
}
