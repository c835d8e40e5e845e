//! The runs that a study would make, and the most that they could cost.

use std::time::Duration;

use anyhow::{Context, ensure};
use gangway_wire::spec::JobSpec;
use gangway_wire::units::{Clock, Walltime};

use super::{Study, budget, is_loss};
use crate::job_flags::Venue;
use crate::machine;

/// The largest size that is tried unasked on a cluster, which others share.
const MOST_RANKS_UNASKED: u32 = 64;

pub struct Plan {
    pub title: String,
    pub has_queue: bool,
    pub sizes: Vec<Planned>,
    pub repeats: u32,
    pub budget: Option<Duration>,
}

pub struct Planned {
    pub spec: JobSpec,
    pub cpus: u64,
    pub is_crowded: bool,
    /// The longest that it could be given. Absent if the whole budget would not give it a second.
    pub limit: Option<Walltime>,
    pub wait: Option<Duration>,
}

impl Plan {
    /// Absent if nothing bounds it.
    pub fn greatest_cost(&self) -> Option<Duration> {
        let mut limited = self
            .sizes
            .iter()
            .filter_map(|it| Some((it.cpus, it.limit?)));
        let round = limited.try_fold(Duration::ZERO, |sum, (cpus, limit)| {
            Some(sum.saturating_add(budget::cost(cpus, limit.limit()?)))
        });
        budget::least(round.map(|it| it.saturating_mul(self.repeats)), self.budget)
    }
}

impl Study {
    /// Refuses a listed size that could never run, before anything is spent.
    pub(super) async fn plan(&mut self) -> anyhow::Result<Plan> {
        self.budget.partition_limit = self.site.longest_limit(self.subject.wishes());
        let has_queue = self.site.venue() == Venue::Cluster;
        let most = if has_queue {
            MOST_RANKS_UNASKED
        } else {
            machine::cores()
        };
        let (mut sizes, mut first_refusal) = (Vec::new(), None);
        let are_listed = !self.sizes.listed.is_empty();
        for ranks in self.sizes.or_up_to(most) {
            match self
                .plan_size(ranks)
                .await
                .with_context(|| format!("-n {ranks}"))
            {
                Ok(size) if size.is_crowded && !are_listed && !sizes.is_empty() => {}
                Ok(size) => sizes.push(size),
                Err(error) if are_listed || is_loss(&error) => return Err(error),
                Err(refusal) => _ = first_refusal.get_or_insert(refusal),
            }
        }
        if let (Some(refusal), true) = (first_refusal, sizes.is_empty()) {
            return Err(refusal);
        }
        ensure!(
            sizes.iter().any(|size| size.limit.is_some()),
            "a budget of {} would not run even the smallest size for a second; raise --budget",
            Clock(self.budget.total.unwrap_or_default())
        );
        Ok(Plan {
            title: self.subject.title(),
            has_queue,
            sizes,
            repeats: self.repeats,
            budget: self.budget.total,
        })
    }

    async fn plan_size(&mut self, ranks: u32) -> anyhow::Result<Planned> {
        let spec = self.spec(ranks).await?;
        let cpus = self.site.cpus_held(&spec);
        let limit = self.budget.limit(ranks, cpus, &[]).ok();
        let shortest = Walltime::Limited(Duration::from_secs(1));
        let wait = self.site.wait(&spec, limit.unwrap_or(shortest)).await?;
        Ok(Planned {
            is_crowded: self.site.is_crowded(&spec.resources),
            wait: limit.and(wait),
            spec,
            cpus,
            limit,
        })
    }

    pub(super) async fn spec(&mut self, ranks: u32) -> anyhow::Result<JobSpec> {
        let nodes = self.sizes.nodes(ranks);
        self.subject.spec(&self.site, ranks, nodes).await
    }
}
