//! What the policy is told, and what it answers.

use std::time::Duration;

use gangway_wire::job::JobId;
use gangway_wire::node::{Booking, NodeOffer};
use gangway_wire::spec::Resources;
use gangway_wire::units::Time;
use gangway_wire::wishes::Wishes;

use super::NodeId;

/// A job, as far as the policy cares.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub owner: &'a str,
    pub resources: Resources,
    pub wishes: &'a Wishes,
    pub submitted_at: Time,
    /// Whether it may be stopped and run again.
    pub requeueable: bool,
    pub was_preempted: bool,
}

/// Something that happened to the cluster.
#[derive(Clone, Debug)]
pub enum Event<'a> {
    /// A node is new, or has changed. One that is not open takes no jobs, but those on it stay.
    Node {
        node: NodeId,
        offer: &'a NodeOffer,
        open: bool,
    },
    NodeRemoved {
        node: NodeId,
    },
    /// These replace all earlier bookings.
    Bookings(&'a [Booking]),
    /// The job waits. Its place depends on when it was submitted, not on when it was queued.
    Queued {
        job: JobId,
        request: Request<'a>,
    },
    /// The job has held these seats since before the policy began.
    Resumed {
        job: JobId,
        request: Request<'a>,
        seats: Vec<(NodeId, u32)>,
        since: Time,
    },
    /// A job ran before the policy began. These come first, oldest first.
    Past {
        request: Request<'a>,
        ran: Duration,
        ended_at: Time,
    },
    /// The gang is past its preparation, and its walltime counts from now.
    Started {
        job: JobId,
    },
    /// The job's time limit is now this, from its start.
    Extended {
        job: JobId,
        limit: Option<Duration>,
    },
    /// The job neither waits nor holds anything any more.
    Ended {
        job: JobId,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Ranks are numbered through the nodes in this order.
    Start {
        job: JobId,
        seats: Vec<(NodeId, u32)>,
    },
    /// `victim` is to be stopped and requeued.
    Preempt { victim: JobId, by: JobId },
}
