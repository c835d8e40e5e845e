//! Lends the node's GPUs, each to one job at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use gangway_wire::gpu::DeviceId;
use gangway_wire::native::{DeviceSet, Gpus};
use gangway_wire::protocol::NodeOffer;
use parking_lot::Mutex;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum LeaseError {
    #[error("the job needs {needed} of the node's GPUs, and {free} are free")]
    Busy { needed: usize, free: usize },
    #[error("the node does not have the devices \"{0}\"; `gangway nodes` lists those it has")]
    Missing(DeviceSet),
}

/// The GPUs that are lent. Clones share them.
#[derive(Clone, Default)]
pub(super) struct Leases(Arc<Mutex<BTreeSet<DeviceId>>>);

/// Gives its GPUs back when dropped.
pub(super) struct Lease {
    from: Leases,
    gpus: Vec<DeviceId>,
}

impl Leases {
    /// Gives a device for each of `ranks`, or none if none is asked for.
    pub(super) fn take(
        &self,
        offer: &NodeOffer,
        asked: Gpus,
        ranks: usize,
    ) -> Result<(Vec<DeviceId>, Lease), LeaseError> {
        let mut lent = self.0.lock();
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
            Gpus::Named(set) if set.count() > 0 && offer.device_set().includes(set) => {
                set.iter().cycle().take(ranks).collect()
            }
            Gpus::Named(set) => return Err(LeaseError::Missing(set)),
        };
        lent.extend(&gpus);
        let from = self.clone();
        Ok((devices, Lease { from, gpus }))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.from.0.lock().retain(|id| !self.gpus.contains(id));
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
            kernels: Kernels::ALL,
            devices: devices.zip([true, true, false]).map(describe).collect(),
        }
    }

    #[test]
    fn two_jobs_never_share_a_gpu() {
        let (leases, offer) = (Leases::default(), two_gpus_and_a_processor());
        let take = |asked| leases.take(&offer, asked, 1);
        let (first, second) = (take(Gpus::PerRank).unwrap(), take(Gpus::PerRank).unwrap());
        assert_eq!([first.0[0], second.0[0]], *ids("cuda:0,cuda:1"));
        let busy = |needed, free| Some(LeaseError::Busy { needed, free });
        assert_eq!(take(Gpus::PerRank).err(), busy(1, 0));
        drop(first);
        assert_eq!(take(named("cuda:0")).err(), busy(2, 1));
        assert_eq!(take(Gpus::PerRank).unwrap().0, ids("cuda:0"));
    }

    #[test]
    fn named_devices_are_dealt_in_turn_and_hold_every_gpu() {
        let (leases, offer) = (Leases::default(), two_gpus_and_a_processor());
        let missing = leases.take(&offer, named("opencl:1"), 1);
        assert!(matches!(missing, Err(LeaseError::Missing(_))));
        let (devices, _lease) = leases.take(&offer, named("cuda:1,opencl:0"), 3).unwrap();
        assert_eq!(devices, ids("cuda:1,opencl:0,cuda:1"));
        assert!(leases.take(&offer, Gpus::PerRank, 1).is_err());
    }
}
