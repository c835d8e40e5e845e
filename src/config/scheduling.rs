//! `[scheduling]`, with its weights and its loss.

use std::str::FromStr;
use std::time::Duration;

use gangway_scheduler::policy::{Order, Settings, UserLimits, Weights};
use gangway_scheduler::replay::LossWeights;
use serde::{Deserialize, Deserializer};

use super::readers::{limit, number, text, time};
use crate::values::Span;

/// An order, as the configuration and `--policy` name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PolicyName(pub Order);

impl PolicyName {
    pub const ALL: [Self; 3] = [Self(Order::Fcfs), Self(Order::Easy), Self(Order::Default)];

    pub fn as_str(self) -> &'static str {
        match self.0 {
            Order::Fcfs => "fcfs",
            Order::Easy => "easy",
            Order::Default => "default",
        }
    }
}

impl FromStr for PolicyName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL
            .into_iter()
            .find(|name| name.as_str().eq_ignore_ascii_case(text));
        found.ok_or("expected fcfs, easy or default")
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [scheduling] section")]
pub(super) struct SchedulingSection {
    #[serde(deserialize_with = "text")]
    policy: Option<PolicyName>,
    preempt: Option<bool>,
    #[serde(deserialize_with = "limit")]
    max_running_cpus_per_user: Option<u64>,
    #[serde(deserialize_with = "limit")]
    max_queued_jobs_per_user: Option<u64>,
    weights: WeightsSection,
    loss: LossSection,
}

#[derive(Debug, Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a [scheduling.weights] section"
)]
struct WeightsSection {
    run_time: Weight,
    width: Weight,
    waiting: Weight,
    fair_share: Weight,
    overasking: Weight,
    standing: Weight,
    #[serde(deserialize_with = "time")]
    overdue: Option<Span>,
    #[serde(deserialize_with = "time")]
    half_life: Option<Span>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a [scheduling.loss] section"
)]
struct LossSection {
    slowdown: Weight,
    mean_wait: Weight,
    max_wait: Weight,
    size_wait: Weight,
    first_job_wait: Weight,
    idle: Weight,
    jobs_not_started: Weight,
    users_not_served: Weight,
}

#[derive(Clone, Copy, Debug, Default)]
struct Weight(Option<f64>);

impl Weight {
    fn or(self, usual: f64) -> f64 {
        self.0.unwrap_or(usual)
    }
}

impl<'de> Deserialize<'de> for Weight {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        number(from, 0.0..=1000.0).map(Some).map(Self)
    }
}

impl SchedulingSection {
    /// With no partitions or queues.
    pub(super) fn settings(&self) -> Settings {
        let usual = Settings::default();
        Settings {
            order: self.policy.map_or(usual.order, |name| name.0),
            weights: self.weights(),
            preempt: self.preempt.unwrap_or(usual.preempt),
            user_limits: UserLimits {
                max_running_cpus: self.max_running_cpus_per_user,
                max_queued_jobs: self.max_queued_jobs_per_user,
            },
            ..usual
        }
    }

    fn weights(&self) -> Weights {
        let (given, usual) = (&self.weights, Weights::default());
        Weights {
            run_time: given.run_time.or(usual.run_time),
            width: given.width.or(usual.width),
            waiting: given.waiting.or(usual.waiting),
            fair_share: given.fair_share.or(usual.fair_share),
            overasking: given.overasking.or(usual.overasking),
            standing: given.standing.or(usual.standing),
            overdue: given.overdue.map_or(usual.overdue, |span| span.0),
            half_life: given.half_life.map_or(usual.half_life, |span| span.0),
        }
    }

    pub(super) fn loss(&self) -> LossWeights {
        let (given, usual) = (&self.loss, LossWeights::default());
        LossWeights {
            slowdown: given.slowdown.or(usual.slowdown),
            mean_wait: given.mean_wait.or(usual.mean_wait),
            max_wait: given.max_wait.or(usual.max_wait),
            size_wait: given.size_wait.or(usual.size_wait),
            first_job_wait: given.first_job_wait.or(usual.first_job_wait),
            idle: given.idle.or(usual.idle),
            jobs_not_started: given.jobs_not_started.or(usual.jobs_not_started),
            users_not_served: given.users_not_served.or(usual.users_not_served),
        }
    }
}

/// The text that reads back as these weights.
pub fn weights_section(weights: Weights) -> String {
    let Weights {
        run_time,
        width,
        waiting,
        fair_share,
        overasking,
        standing,
        overdue,
        half_life,
    } = weights;
    let [overdue, half_life] = [overdue, half_life].map(in_largest_unit);
    format!(
        "[scheduling.weights]\n\
         run_time = {run_time:?}\n\
         width = {width:?}\n\
         waiting = {waiting:?}\n\
         fair_share = {fair_share:?}\n\
         overasking = {overasking:?}\n\
         standing = {standing:?}\n\
         overdue = \"{overdue}\"\n\
         half_life = \"{half_life}\"\n"
    )
}

fn in_largest_unit(span: Duration) -> String {
    let seconds = span.as_secs();
    let mut units = [('d', 24 * 3600), ('h', 3600), ('m', 60)].into_iter();
    let (suffix, unit) = units
        .find(|&(_, unit)| seconds.is_multiple_of(unit))
        .unwrap_or(('s', 1));
    format!("{}{suffix}", seconds / unit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn printed_weights_read_back_the_same() {
        let weights = Weights {
            run_time: 2.0,
            width: 0.1 + 0.2,
            waiting: 1e-9,
            fair_share: 0.0,
            overasking: 1000.0,
            standing: 3.5,
            overdue: Duration::from_secs(90),
            half_life: Duration::from_secs(36 * 3600),
        };
        let config = Config::parse(&weights_section(weights)).unwrap();
        assert_eq!(config.scheduling.weights, weights);
    }

    #[test]
    fn each_key_reaches_its_setting() {
        let config = Config::parse(
            "[scheduling]\npolicy = 'easy'\npreempt = true\n\
             max_running_cpus_per_user = 64\nmax_queued_jobs_per_user = 500\n\
             [scheduling.loss]\nslowdown = 11\nmean_wait = 12\nmax_wait = 13\nsize_wait = 14\n\
             first_job_wait = 15\nidle = 16\njobs_not_started = 17\nusers_not_served = 18.5\n",
        );
        let Config {
            scheduling, loss, ..
        } = config.unwrap();
        let expected = Settings {
            order: Order::Easy,
            preempt: true,
            user_limits: UserLimits {
                max_running_cpus: Some(64),
                max_queued_jobs: Some(500),
            },
            ..Settings::default()
        };
        assert_eq!(scheduling, expected);
        let expected = LossWeights {
            slowdown: 11.0,
            mean_wait: 12.0,
            max_wait: 13.0,
            size_wait: 14.0,
            first_job_wait: 15.0,
            idle: 16.0,
            jobs_not_started: 17.0,
            users_not_served: 18.5,
        };
        assert_eq!(loss, expected);
    }
}
