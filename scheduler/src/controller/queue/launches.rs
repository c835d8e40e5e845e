//! Turns the policy's decisions into attempts.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use gangway_wire::blob::BlobHash;
use gangway_wire::job::{Attempt, Ending, JobId, StepId};
use gangway_wire::protocol::StepKey;
use gangway_wire::units::Time;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::{Queue, Stage};
use crate::controller::roster::Line;
use crate::policy::{Decision, Event};
use crate::store::{JobRecord, Tweaks};

/// The blobs that an attempt's nodes may fetch.
pub struct Needs {
    pub owner: String,
    pub blobs: OnceLock<HashSet<BlobHash>>,
    /// For the inner step that prepares, or whose results a script's node takes.
    for_step: Mutex<HashSet<BlobHash>>,
}

impl Needs {
    pub fn includes(&self, hash: BlobHash) -> bool {
        self.blobs.get().is_some_and(|blobs| blobs.contains(&hash))
            || self.for_step.lock().contains(&hash)
    }

    pub fn set_for_step(&self, blobs: HashSet<BlobHash>) {
        *self.for_step.lock() = blobs;
    }
}

/// An attempt to run a job on the nodes that the policy chose. It has started if its record says so.
pub struct Launch {
    pub key: StepKey,
    pub record: JobRecord,
    /// Each node with its number of ranks.
    pub seats: Vec<(Line, u32)>,
    pub needs: Arc<Needs>,
    pub stop: watch::Receiver<Option<Ending>>,
    pub tweaks: watch::Receiver<Tweaks>,
}

impl Queue {
    /// Takes up a job that was running when the last controller stopped.
    pub fn resume(&mut self, id: JobId) -> Option<Launch> {
        let record = self.record(id)?.clone();
        let (key, run, gang) = (
            record.key()?,
            record.state.progress.run()?,
            record.state.gang.as_ref()?,
        );
        let seats = || run.nodes.iter().zip(gang.ranks.iter().copied());
        let known = seats()
            .filter_map(|(name, ranks)| Some((self.roster.find(name)?.0, ranks)))
            .collect();
        self.tell_policy(Event::Resumed {
            job: id,
            request: record.request(),
            seats: known,
            since: run.started_at,
        });
        self.launch(
            key,
            seats()
                .map(|(name, ranks)| (self.roster.line(name), ranks))
                .collect(),
        )
    }

    pub fn poll_launch(&mut self) -> Option<Launch> {
        loop {
            match self.open.then(|| self.policy.poll(Time::now()))?? {
                Decision::Preempt { victim, by } => {
                    _ = self.on_stop(victim, &Ending::Preempted { by })
                }
                Decision::Start { job: id, seats } => {
                    let job = self.jobs.get_mut(&id)?;
                    job.attempts += 1;
                    let key = StepKey {
                        job: id,
                        attempt: Attempt(job.attempts),
                        step: StepId(0),
                    };
                    let seat = |(node, ranks)| Some((self.roster.get(node)?.line(), ranks));
                    return self.launch(key, seats.into_iter().map(seat).collect::<Option<_>>()?);
                }
            }
        }
    }

    fn launch(&mut self, key: StepKey, seats: Vec<(Line, u32)>) -> Option<Launch> {
        let array = self
            .record(key.job)?
            .task
            .and_then(|(array, _)| self.jobs.get_mut(&array));
        if let Some(Stage::Issuing { has_launched, .. }) = array.map(|array| &mut array.stage) {
            *has_launched = true;
        }
        self.wake_array(key.job);
        let job = self.jobs.get_mut(&key.job)?;
        let (stop, tweaks) = (
            watch::Sender::new(None),
            watch::Sender::new(job.record.tweaks),
        );
        let launch = Launch {
            key,
            record: job.record.clone(),
            seats,
            needs: Arc::new(Needs {
                owner: job.record.owner.clone(),
                blobs: OnceLock::new(),
                for_step: Mutex::default(),
            }),
            stop: stop.subscribe(),
            tweaks: tweaks.subscribe(),
        };
        job.stage = Stage::Launched {
            key,
            nodes: launch
                .seats
                .iter()
                .map(|(line, _)| line.name.clone())
                .collect(),
            needs: Arc::clone(&launch.needs),
            stop,
            tweaks,
        };
        Some(launch)
    }

    /// What `node` may fetch for this share, if the share still counts.
    pub fn needs_of(&self, share: StepKey, node: &str) -> Option<Arc<Needs>> {
        match &self.jobs.get(&share.job)?.stage {
            Stage::Launched {
                key, nodes, needs, ..
            } if *key == share.outer() && nodes.iter().any(|it| it == node) => {
                Some(Arc::clone(needs))
            }
            _ => None,
        }
    }
}
