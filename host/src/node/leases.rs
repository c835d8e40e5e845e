//! Lends the node's cores and GPUs, each to one share at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use gangway_wire::gpu::DeviceId;
use gangway_wire::native::{DeviceSet, Gpus};
use gangway_wire::node::NodeOffer;
use parking_lot::Mutex;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum LeaseError {
    #[error("the job needs {needed} of the node's GPUs, and {free} are free")]
    Busy { needed: usize, free: usize },
    #[error("the node does not have the devices \"{0}\"; `gangway nodes` lists those it has")]
    Missing(DeviceSet),
}

/// Clones share what is lent.
#[derive(Clone)]
pub(super) struct Leases(Arc<Mutex<Ledger>>);

#[derive(Default)]
struct Ledger {
    /// The best first.
    cores: Vec<usize>,
    lent_cores: BTreeSet<usize>,
    lent_gpus: BTreeSet<DeviceId>,
}

/// Gives back what it holds when dropped.
pub(super) struct Lease {
    from: Leases,
    cores: Vec<usize>,
    gpus: Vec<DeviceId>,
}

impl Leases {
    pub(super) fn new(cores: Vec<usize>) -> Self {
        Self(Arc::new(Mutex::new(Ledger {
            cores,
            ..Ledger::default()
        })))
    }

    pub(super) fn empty(&self) -> Lease {
        Lease {
            from: self.clone(),
            cores: Vec::new(),
            gpus: Vec::new(),
        }
    }
}

impl Lease {
    /// Gives the cores of each of `ranks`, or none at all if too few are free.
    pub(super) fn add_cores(&mut self, ranks: usize, each: usize) -> Vec<Vec<usize>> {
        let (mut ledger, needed) = (self.from.0.lock(), ranks.saturating_mul(each));
        let free = ledger
            .cores
            .iter()
            .filter(|core| !ledger.lent_cores.contains(core));
        let cores: Vec<_> = free.copied().take(needed).collect();
        if cores.len() < needed || needed == 0 {
            return Vec::new();
        }
        ledger.lent_cores.extend(&cores);
        self.cores.extend(&cores);
        cores.chunks(each).map(Vec::from).collect()
    }

    /// Gives a device for each of `ranks`, or none if none is asked for.
    pub(super) fn add_devices(
        &mut self,
        offer: &NodeOffer,
        asked: Gpus,
        ranks: usize,
    ) -> Result<Vec<DeviceId>, LeaseError> {
        let lent = &mut self.from.0.lock().lent_gpus;
        let all = offer.gpus().map(|gpu| gpu.id);
        let mut gpus: Vec<_> = all.filter(|id| !lent.contains(id)).collect();
        let needed = asked.held(ranks as u32, offer.gpu_count()) as usize;
        if needed > gpus.len() {
            let free = gpus.len();
            return Err(LeaseError::Busy { needed, free });
        }
        gpus.truncate(needed);
        let devices = match asked {
            Gpus::None | Gpus::PerRank => gpus.clone(),
            Gpus::PerNode(_) => gpus.iter().copied().cycle().take(ranks).collect(),
            Gpus::Named(set) if set.count() > 0 && offer.device_set().includes(set) => {
                set.iter().cycle().take(ranks).collect()
            }
            Gpus::Named(set) => return Err(LeaseError::Missing(set)),
        };
        lent.extend(&gpus);
        self.gpus.extend(gpus);
        Ok(devices)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut ledger = self.from.0.lock();
        ledger.lent_gpus.retain(|id| !self.gpus.contains(id));
        ledger.lent_cores.retain(|core| !self.cores.contains(core));
    }
}

#[cfg(test)]
mod tests {
    use gangway_wire::gpu::DeviceInfo;
    use gangway_wire::native::Kernels;
    use gangway_wire::units::Size;

    use super::*;

    fn ids(names: &str) -> Vec<DeviceId> {
        names.split(',').map(|id| id.parse().unwrap()).collect()
    }

    fn named(names: &str) -> Gpus {
        Gpus::Named(ids(names).into_iter().collect())
    }

    fn two_gpus_and_a_processor() -> NodeOffer {
        let describe = |(id, is_gpu)| DeviceInfo {
            id,
            name: String::new(),
            memory: Size(1 << 30),
            is_gpu,
        };
        let devices = ids("cuda:0,cuda:1,opencl:0").into_iter();
        NodeOffer {
            name: "node1".into(),
            cpus: 4,
            memory: Size(1 << 30),
            architecture: String::new(),
            features: Vec::new(),
            shared_root: None,
            kernels: Kernels::ALL,
            devices: devices.zip([true, true, false]).map(describe).collect(),
        }
    }

    fn take(
        leases: &Leases,
        asked: Gpus,
        ranks: usize,
    ) -> Result<(Vec<DeviceId>, Lease), LeaseError> {
        let mut lease = leases.empty();
        Ok((
            lease.add_devices(&two_gpus_and_a_processor(), asked, ranks)?,
            lease,
        ))
    }

    #[test]
    fn two_shares_never_have_the_same_core() {
        let leases = Leases::new(vec![0, 2, 4, 1, 3]);
        let [mut first, mut second] = [leases.empty(), leases.empty()];
        assert_eq!(first.add_cores(2, 2), [[0, 2], [4, 1]]);
        assert!(second.add_cores(2, 1).is_empty());
        assert_eq!(second.add_cores(1, 1), [[3]]);
        drop(first);
        assert!(leases.empty().add_cores(5, 1).is_empty());
        assert_eq!(leases.empty().add_cores(1, 4), [[0, 2, 4, 1]]);
    }

    #[test]
    fn two_jobs_never_share_a_gpu() {
        let leases = Leases::new(Vec::new());
        let take = |asked| take(&leases, asked, 1);
        let (first, second) = (take(Gpus::PerRank).unwrap(), take(Gpus::PerRank).unwrap());
        assert_eq!([first.0[0], second.0[0]], *ids("cuda:0,cuda:1"));
        let busy = |needed, free| Some(LeaseError::Busy { needed, free });
        assert_eq!(take(Gpus::PerRank).err(), busy(1, 0));
        drop(first);
        assert_eq!(take(named("cuda:0")).err(), busy(2, 1));
        assert_eq!(take(Gpus::PerRank).unwrap().0, ids("cuda:0"));
    }

    #[test]
    fn the_gpus_of_a_node_are_held_whole_and_dealt_in_turn() {
        let leases = Leases::new(Vec::new());
        let (devices, lease) = take(&leases, Gpus::PerNode(2), 3).unwrap();
        assert_eq!(devices, ids("cuda:0,cuda:1,cuda:0"));
        drop(lease);
        let (devices, _lease) = take(&leases, Gpus::PerNode(2), 1).unwrap();
        assert_eq!(devices, ids("cuda:0"));
        assert!(take(&leases, Gpus::PerNode(1), 1).is_err());
    }

    #[test]
    fn named_devices_are_dealt_in_turn_and_hold_every_gpu() {
        let leases = Leases::new(Vec::new());
        let missing = take(&leases, named("opencl:1"), 1);
        assert!(matches!(missing, Err(LeaseError::Missing(_))));
        let (devices, _lease) = take(&leases, named("cuda:1,opencl:0"), 3).unwrap();
        assert_eq!(devices, ids("cuda:1,opencl:0,cuda:1"));
        assert!(take(&leases, Gpus::PerRank, 1).is_err());
    }
}
