//! Runs the real policy over a recorded workload.
//!
//! | Module | Holds |
//! |---|---|
//! | `trace` | the Standard Workload Format |
//! | `figures` | what a replay is judged by |
//! | `tune` | a search for the weights with the least loss |

mod figures;
mod trace;
mod tune;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use gangway_wire::job::JobId;
use gangway_wire::native::{Gpus, Kernels};
use gangway_wire::node::NodeOffer;
use gangway_wire::spec::{Memory, Resources};
use gangway_wire::units::{Size, Time, Walltime};
use gangway_wire::wishes::Wishes;

pub use self::figures::{Figures, LossWeights, SizeClass};
pub use self::trace::{Trace, TraceError, TraceJob};
pub use self::tune::{Tuning, tune};
use crate::policy::{Decision, Event, NodeId, Policy, Request, Settings};

/// Plays `jobs`, which are in order of submission, on a pool of `cpus` processors. Gives the second
/// at which each started, unless a limit kept it from ever starting.
///
/// The policy learns a job's run time only when the job ends. A trace says nothing of nodes,
/// partitions or queues, so those settings are left out.
pub fn play(jobs: &[TraceJob], cpus: u32, settings: &Settings) -> Vec<Option<i64>> {
    let mut policy = Policy::new(Settings {
        order: settings.order,
        weights: settings.weights,
        user_limits: settings.user_limits,
        ..Settings::default()
    });
    let at = |second: i64| Time(second * 1000);
    let offer = &pool(cpus);
    let first = jobs.first().map_or(0, |job| job.submitted);
    policy.handle(
        at(first),
        Event::Node {
            node: NodeId(0),
            offer,
            open: true,
        },
    );

    let (mut starts, wishes) = (vec![None; jobs.len()], Wishes::default());
    let mut arrivals = (0..).map(JobId).zip(jobs).peekable();
    let mut ends = BinaryHeap::new();
    loop {
        let next_end = ends.peek().map(|&Reverse((end, _))| end);
        let Some(now) = arrivals
            .peek()
            .map(|(_, job)| job.submitted)
            .into_iter()
            .chain(next_end)
            .min()
        else {
            return starts;
        };
        while let Some(&Reverse((end, job))) = ends.peek()
            && end == now
        {
            ends.pop();
            policy.handle(at(now), Event::Ended { job });
        }
        while let Some((job, traced)) = arrivals.next_if(|(_, job)| job.submitted == now) {
            let request = Request {
                owner: &traced.user.to_string(),
                resources: resources(traced),
                wishes: &wishes,
                submitted_at: at(now),
                requeueable: false,
                was_preempted: false,
            };
            if policy.admit(&request).is_ok() {
                policy.handle(at(now), Event::Queued { job, request });
            }
        }
        while let Some(decision) = policy.poll(at(now)) {
            if let Decision::Start { job, .. } = decision {
                policy.handle(at(now), Event::Started { job });
                starts[job.0 as usize] = Some(now);
                ends.push(Reverse((now + jobs[job.0 as usize].ran, job)));
            }
        }
    }
}

fn pool(cpus: u32) -> NodeOffer {
    NodeOffer {
        name: "pool".into(),
        cpus,
        memory: Size(0),
        architecture: String::new(),
        features: Vec::new(),
        kernels: Kernels::NONE,
        devices: Vec::new(),
        shared_root: None,
    }
}

fn resources(job: &TraceJob) -> Resources {
    Resources {
        ranks: 1,
        nodes: None,
        max_ranks_per_node: None,
        cpus_per_rank: job.width,
        memory: Memory::Unreserved,
        gpus: Gpus::None,
        kernel: None,
        walltime: Walltime::Limited(Duration::from_secs(job.limit as u64)),
    }
}
