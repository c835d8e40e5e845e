//! What a step's ranks are doing, where their time went, and who sent to whom.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::job::StepId;
use crate::units::Size;

/// The most rows and columns of a map of traffic.
pub const MAX_BINS: u32 = 128;

/// How many neighbouring ranks share a row and a column of the map, as a power of two.
pub fn bin_shift(ranks: u32) -> u32 {
    ranks.div_ceil(MAX_BINS).next_power_of_two().ilog2()
}

/// One step's. It holds a guest's text, so escape that before it reaches a terminal or a page.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// 0 is the job's own.
    pub step: StepId,
    /// How many ranks the step has. Those of a node that was lost are missing from `nodes`.
    pub size: u32,
    pub is_live: bool,
    pub nodes: Vec<NodeProfile>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeProfile {
    pub node: String,
    pub ranks: Vec<RankProfile>,
    pub traffic: Vec<Flow>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RankProfile {
    pub rank: u32,
    pub times: Times,
    /// Of its linear memory. A native rank has none.
    pub peak_memory: Option<Size>,
    pub sent: Size,
    /// In a step that is over: what it did last.
    pub doing: Doing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Times {
    /// Outside MPI.
    pub compute: Duration,
    /// Inside MPI, with something to do.
    pub communication: Duration,
    /// Inside MPI, with nothing to do until another rank or the network acts.
    pub waiting: Duration,
}

impl Times {
    pub fn total(self) -> Duration {
        (self.compute.saturating_add(self.communication)).saturating_add(self.waiting)
    }
}

/// The bytes that one bin of ranks sent to another. See [`bin_shift`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flow {
    pub from: u32,
    pub to: u32,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doing {
    Computing,
    Calling(Call),
    Ended,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub function: String,
    pub is_waiting: bool,
    pub errand: Option<Errand>,
    /// Known once the rank has been stopped in a deadlock.
    pub site: Option<Site>,
}

/// The send or receive that a call waits for. `None` is a wildcard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Errand {
    pub is_send: bool,
    /// As a rank of the world.
    pub peer: Option<u32>,
    pub tag: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// The caller, with its file and line if the module has them.
    pub place: Option<String>,
    /// Unless it is the world.
    pub communicator: Option<String>,
    /// The tag of a message from the receive's peer that nothing has matched.
    pub stray_tag: Option<i32>,
}

impl Profile {
    /// Each with its node, in order of rank.
    pub fn ranks(&self) -> Vec<(&str, &RankProfile)> {
        let mut all = Vec::new();
        for part in &self.nodes {
            all.extend(part.ranks.iter().map(|rank| (part.node.as_str(), rank)));
        }
        all.sort_by_key(|(_, it)| it.rank);
        all
    }

    /// With one entry at most for each pair of bins.
    pub fn traffic(&self) -> Vec<Flow> {
        let mut sums = BTreeMap::<_, u64>::new();
        for flow in self.nodes.iter().flat_map(|part| &part.traffic) {
            let sum = sums.entry((flow.from, flow.to)).or_default();
            *sum = sum.saturating_add(flow.bytes);
        }
        let flow = |((from, to), bytes)| Flow { from, to, bytes };
        sums.into_iter().map(flow).collect()
    }

    /// By what share the busiest rank computes longer than the mean. 0 is perfect balance.
    pub fn imbalance(&self) -> Option<f64> {
        let ranks = self.nodes.iter().flat_map(|part| &part.ranks);
        let times: Vec<_> = ranks.map(|it| it.times.compute.as_secs_f64()).collect();
        let mean = times.iter().sum::<f64>() / times.len() as f64;
        (mean > 0.0).then(|| (times.into_iter().fold(0.0, f64::max) / mean - 1.0).max(0.0))
    }
}

impl fmt::Display for Doing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let call = match self {
            Self::Computing => return f.write_str("computing"),
            Self::Ended => return f.write_str("ended"),
            Self::Calling(call) => call,
        };
        let verb = if call.is_waiting { "waiting in" } else { "in" };
        write!(f, "{verb} {}", call.function)?;
        match call.errand {
            Some(errand) => write!(f, ", {errand}"),
            None => Ok(()),
        }
    }
}

impl Errand {
    /// With `peer` as the name of the other side.
    pub fn describe(self, peer: &str) -> String {
        let way = if self.is_send { "to" } else { "from" };
        match self.tag {
            Some(tag) => format!("{way} {peer}, tag {tag}"),
            None => format!("{way} {peer}, any tag"),
        }
    }
}

impl fmt::Display for Errand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let peer = self.peer.map(|rank| format!("rank {rank}"));
        f.write_str(&self.describe(peer.as_deref().unwrap_or("any rank")))
    }
}
