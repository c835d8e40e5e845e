//! Sizes a job to its hosts, where the flags leave that open.

use crate::resource_flags::ResourceFlags;

#[derive(Clone)]
pub struct Shape {
    /// The ranks that each host is meant to run.
    pub(super) ranks: Vec<u32>,
    /// Whether a few ranks go to as many hosts, as with `srun`, or fill one, as with `mpirun`.
    pub(super) spreads: bool,
    /// Whether a scheduler granted GPUs on every host, and the nodes found them.
    pub has_gpus: bool,
}

impl Shape {
    pub fn hosts(&self) -> u32 {
        self.ranks.len() as u32
    }

    /// For a module.
    pub fn fill_in(&self, flags: &mut ResourceFlags) {
        match (flags.ntasks, flags.ntasks_per_node) {
            (None, per_node) => {
                let nodes = *flags.nodes.get_or_insert(self.hosts());
                let all = || self.ranks.iter().take(nodes as usize).sum();
                flags.ntasks = per_node.is_none().then(all);
            }
            (Some(ranks), None) if self.spreads => {
                flags.nodes.get_or_insert(self.hosts().min(ranks));
            }
            (Some(_), _) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job_flags::Venue;

    #[test]
    fn flags_outrank_the_hosts_own_shape() {
        for (spreads, (ntasks, nodes, ntasks_per_node), expected) in [
            (true, (None, None, None), (7, Some(3))),
            (true, (None, Some(2), None), (6, Some(2))),
            (true, (None, None, Some(1)), (3, Some(3))),
            (true, (Some(2), None, None), (2, Some(2))),
            (false, (Some(2), None, None), (2, None)),
        ] {
            let mut flags = ResourceFlags {
                ntasks,
                nodes,
                ntasks_per_node,
                ..ResourceFlags::default()
            };
            let shape = Shape {
                ranks: vec![4, 2, 1],
                spreads,
                has_gpus: false,
            };
            shape.fill_in(&mut flags);
            let resources = flags.resources(Venue::Cluster);
            assert_eq!((resources.ranks, resources.nodes), expected);
        }
    }
}
