//! The caps on users, queues and partitions, and the room under them that is kept for waiting jobs.

use std::collections::HashMap;

use super::{Job, Obstacle, Policy};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Capped {
    User(usize),
    Queue(usize),
    Partition(usize),
}

/// A cap, as it bears on one job. A partition's counts jobs, and the others CPUs.
#[derive(Clone, Copy)]
pub(super) struct Cap {
    pub on: Capped,
    limit: u64,
    held: i64,
    wanted: i64,
}

/// The room that a pass keeps for jobs that could not start, which later jobs must leave.
#[derive(Default)]
pub(super) struct Kept(HashMap<Capped, i64>);

impl Policy {
    fn caps(&self, job: &Job, cpus: i64) -> impl Iterator<Item = Cap> {
        let cap = |on, limit: Option<u64>, held, wanted| {
            limit.map(|limit| Cap {
                on,
                limit,
                held,
                wanted,
            })
        };
        let user = cap(
            Capped::User(self.ledger.user_id(job.payer)),
            self.settings.user_limits.max_running_cpus,
            self.ledger.user(job.payer).cpus,
            cpus,
        );
        let queues = self.ledger.path(job.payer).iter().filter_map(move |&it| {
            let limit = self.ledger.accounts[it].queue.max_cpus;
            cap(Capped::Queue(it), limit, self.ledger.cpus_of(it), cpus)
        });
        let index = self.shapes.get(job.shape).partition;
        let partition = cap(
            Capped::Partition(index),
            self.settings.partitions[index].max_jobs.map(u64::from),
            self.partition_jobs[index].into(),
            1,
        );
        user.into_iter().chain(queues).chain(partition)
    }

    /// The first cap that `cpus` more for this job would pass.
    pub(super) fn cap_in_way(&self, kept: &Kept, job: &Job, cpus: i64) -> Option<Cap> {
        self.caps(job, cpus).find(|cap| {
            let kept = kept.0.get(&cap.on).unwrap_or(&0);
            (cap.held + kept + cap.wanted) as u64 > cap.limit
        })
    }

    /// For a job with a reservation, which would lose it if others reached one of its caps.
    pub(super) fn keep_room(&self, kept: &mut Kept, job: &Job, cpus: i64) {
        for cap in self.caps(job, cpus) {
            *kept.0.entry(cap.on).or_default() += cap.wanted;
        }
    }

    /// For a job that `last` holds back. The caps before that one must not fill while it drains.
    pub(super) fn drain_to(&self, kept: &mut Kept, job: &Job, last: Cap, cpus: i64) {
        // A cap may have been lowered since the job was admitted, and then no draining will do.
        if self
            .caps(job, cpus)
            .any(|cap| cap.wanted as u64 > cap.limit)
        {
            return;
        }
        let before = self.caps(job, cpus).take_while(|cap| cap.on != last.on);
        for cap in before.chain([last]) {
            let room = kept.0.entry(cap.on).or_default();
            *room = cap.wanted.max(*room);
        }
    }

    pub(super) fn obstacle_of(&self, job: &Job, Cap { on, limit, .. }: Cap) -> Obstacle {
        match on {
            Capped::User(_) => Obstacle::UserCpus {
                user: self.ledger.user(job.payer).name.clone(),
                limit,
            },
            Capped::Queue(index) => Obstacle::QueueCpus {
                queue: self.ledger.accounts[index].queue.name.clone(),
                limit,
            },
            Capped::Partition(index) => Obstacle::PartitionJobs {
                partition: self.settings.partitions[index].name.clone(),
                limit: limit as u32,
            },
        }
    }
}
