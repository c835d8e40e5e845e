//! What an administrator decides about the queue.

use std::time::Duration;

use gangway_wire::units::Walltime;
use gangway_wire::wishes::Constraint;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub order: Order,
    pub weights: Weights,
    /// Whether a higher priority, or a queue that is owed its share, may have running jobs requeued.
    pub preempt: bool,
    /// The first is the default. With none, one named `all` has every node.
    pub partitions: Vec<Partition>,
    /// A parent comes before its children.
    pub queues: Vec<Queue>,
    pub user_limits: UserLimits,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Nothing passes a job that waits.
    Fcfs,
    /// In order of arrival, but a job may pass the first if it does not delay it.
    Easy,
    /// Backfill as in EASY, in the order that the [`Weights`] give.
    #[default]
    Default,
}

/// Jobs go in order of a score, least first. Each weight multiplies one of its terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weights {
    /// The logarithm of the predicted run time.
    pub run_time: f64,
    /// The logarithm of the CPUs.
    pub width: f64,
    /// Minus the hours waited.
    pub waiting: f64,
    /// The logarithm of the user's part of what their queue has lately used.
    pub fair_share: f64,
    /// The logarithm of the time that the user tends to ask for over the time that they use.
    pub overasking: f64,
    /// Minus one, for a job that holds a reservation, so that it does not lose it to a like job.
    pub standing: f64,
    /// After waiting this long, a job goes ahead of all that have not.
    pub overdue: Duration,
    /// How fast past use is forgotten.
    pub half_life: Duration,
}

impl Default for Weights {
    fn default() -> Self {
        Self {
            run_time: 1.0,
            width: 0.7,
            waiting: 0.2,
            fair_share: 0.7,
            overasking: 0.05,
            standing: 1.0,
            overdue: Duration::from_secs(32 * 3600),
            half_life: Duration::from_secs(7 * 24 * 3600),
        }
    }
}

/// A set of nodes, with limits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partition {
    pub name: String,
    /// Names, in which a `*` stands for any text. With none, every node.
    pub nodes: Vec<String>,
    /// What its nodes must have, besides.
    pub constraint: Option<Constraint>,
    pub max_time: Option<Duration>,
    /// For a job that gives no limit.
    pub default_time: Option<Walltime>,
    /// For one job.
    pub max_nodes: Option<u32>,
    /// Running at once.
    pub max_jobs: Option<u32>,
    pub priority: i32,
}

impl Partition {
    pub(super) fn includes(&self, node: &str, features: &[String]) -> bool {
        let is_named =
            self.nodes.is_empty() || self.nodes.iter().any(|pattern| matches(pattern, node));
        is_named
            && self
                .constraint
                .as_ref()
                .is_none_or(|it| it.is_met_by(features))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == name,
        Some((start, rest)) => (name.strip_prefix(start)).is_some_and(|tail| {
            (0..=tail.len()).any(|at| tail.get(at..).is_some_and(|tail| matches(rest, tail)))
        }),
    }
}

/// What `--account` names.
#[derive(Clone, Debug, PartialEq)]
pub struct Queue {
    /// `physics/lattice` lies inside `physics`.
    pub name: String,
    /// Its share, beside those of its siblings.
    pub weight: f64,
    /// The most CPUs that it and the queues inside it may hold.
    pub max_cpus: Option<u64>,
    /// Added to that of the queue that it lies in.
    pub priority: i32,
    /// Who may use it. With none, whoever may use the queue that it lies in.
    pub users: Vec<String>,
}

/// For each user.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UserLimits {
    pub max_running_cpus: Option<u64>,
    /// Jobs and array tasks that have not ended.
    pub max_queued_jobs: Option<u64>,
}
