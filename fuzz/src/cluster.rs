//! The real policy over a few nodes, to which a decoded job, node or booking is given.

use gangway_scheduler::policy::{Decision, Event, NodeId, Policy, Request, Settings};
use gangway_wire::gpu::{Api, DeviceId, DeviceInfo};
use gangway_wire::job::JobId;
use gangway_wire::native::Kernels;
use gangway_wire::node::{Booking, NodeOffer};
use gangway_wire::spec::Resources;
use gangway_wire::units::{Size, Time};
use gangway_wire::wishes::Wishes;

const NOW: Time = Time(1_900_000_000_000);

pub fn node(name: &str, cpus: u32) -> NodeOffer {
    let gpu = DeviceInfo {
        id: DeviceId {
            api: Api::Cuda,
            index: 0,
        },
        name: "NVIDIA H100".into(),
        memory: Size(80 << 30),
        is_gpu: true,
    };
    NodeOffer {
        name: name.into(),
        cpus,
        memory: Size(64 << 30),
        architecture: "x86_64".into(),
        features: vec!["avx2".into(), name.into()],
        kernels: Kernels::ALL,
        devices: vec![gpu],
        shared_root: None,
    }
}

pub struct Cluster {
    pub nodes: Vec<NodeOffer>,
    pub bookings: Vec<Booking>,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            nodes: vec![node("a", 8), node("b", 64), node("c", 4096)],
            bookings: Vec::new(),
        }
    }
}

impl Cluster {
    /// Queues a valid job twice. If it is admitted it starts, whole, on nodes that have room for it.
    pub fn check_job(&self, resources: Resources, wishes: &Wishes) {
        let mut policy = Policy::new(Settings::default());
        for (index, offer) in self.nodes.iter().enumerate() {
            let (node, open) = (NodeId(index), true);
            policy.handle(NOW, Event::Node { node, offer, open });
        }
        policy.handle(NOW, Event::Bookings(&self.bookings));
        let request = Request {
            owner: "ada",
            resources,
            wishes,
            submitted_at: NOW,
            requeueable: true,
            was_preempted: false,
        };
        if let Err(misfit) = policy.admit(&request) {
            return assert!(!misfit.to_string().is_empty());
        }
        for job in [JobId(1), JobId(2)] {
            policy.handle(NOW, Event::Queued { job, request });
        }
        let (mut busy, mut started) = (vec![0; self.nodes.len()], 0);
        while let Some(Decision::Start { job, seats }) = policy.poll(NOW) {
            assert_eq!(
                seats.iter().map(|seat| seat.1).sum::<u32>(),
                resources.ranks
            );
            assert!((resources.nodes).is_none_or(|nodes| nodes as usize == seats.len()));
            for (NodeId(index), ranks) in seats {
                busy[index] += u64::from(ranks) * u64::from(resources.cpus_per_rank);
                assert!(busy[index] <= self.nodes[index].cpus.into());
                assert!(resources.memory_reserved(ranks) <= self.nodes[index].memory);
            }
            policy.handle(NOW, Event::Started { job });
            started += 1;
        }
        assert!(started > 0 || !self.bookings.is_empty(), "it waits in vain");
        assert_eq!(policy.forecast(NOW).len(), 2 - started);
    }
}
