//! Moves a job from stage to stage, and tells the policy.
//!
//! A record that is handed in brings only its state. Its tweaks are the queue's, and may be newer.

use gangway_wire::job::{Ending, JobId};
use gangway_wire::units::Time;
use tokio::sync::watch;

use super::{Job, Queue, Stage, footprint};
use crate::policy::{Event, Misfit, Request};
use crate::store::{JobRecord, Tweaks};

impl Queue {
    /// Lets the policy learn from a job that ended before this controller started.
    pub fn recall(&mut self, record: &JobRecord) {
        let progress = &record.state.progress;
        if let Some((run, end)) = progress
            .run()
            .zip(progress.end())
            .filter(|(run, _)| !run.nodes.is_empty())
        {
            let (ran, ended_at) = (end.at.since(run.started_at), end.at);
            self.tell_policy(Event::Past {
                request: record.request(),
                ran,
                ended_at,
            });
        }
    }

    /// Takes in a job that is new, or that the last controller left. It is gated until it is released.
    pub fn add(&mut self, record: JobRecord) {
        self.tasks
            .extend(record.task.map(|(array, _)| (array, record.id)));
        if record.task.is_none() {
            *self.footprints.entry(record.owner.clone()).or_default() += footprint(&record.spec);
        }
        let runs = record
            .state
            .earlier
            .iter()
            .chain(record.state.progress.run());
        let job = Job {
            attempts: runs.map(|run| run.attempt.0).max().unwrap_or(0),
            unfit: (!self.open).then(|| self.recheck(&record)).flatten(),
            record,
            stage: Stage::Gated("None: it has just been queued".into()),
            news: watch::Sender::new(None),
            followers: watch::Sender::new(0),
            feeder: Default::default(),
        };
        let id = job.record.id;
        self.jobs.insert(id, job);
        self.offer_tasks(id);
    }

    /// Nodes come and go, so only the settings count here. An admin may have passed a limit on time.
    fn recheck(&self, record: &JobRecord) -> Option<Misfit> {
        let request = Request {
            resources: record.spec.resources,
            ..record.request()
        };
        self.policy
            .admit(&request)
            .err()
            .filter(Misfit::is_by_settings)
    }

    /// Has an array's waiting tasks follow its hold or its release.
    fn offer_tasks(&mut self, array: JobId) {
        let free_since = self.record(array).and_then(|array| array.tweaks.free_since);
        for id in self.tasks_of(array) {
            if self
                .jobs
                .get(&id)
                .is_some_and(|task| matches!(task.stage, Stage::Held | Stage::Waiting))
            {
                self.on_freed(id, free_since);
                self.offer(id);
            }
        }
    }

    /// The job could not have started before `time`.
    pub fn on_freed(&mut self, id: JobId, time: Option<Time>) {
        if let Some(record) = self.jobs.get_mut(&id).map(|job| &mut job.record) {
            record.tweaks.free_since = record
                .tweaks
                .free_since
                .max(time.filter(|&time| time > record.submitted_at));
        }
    }

    fn gated(&mut self, id: JobId) -> Option<&mut Job> {
        self.jobs
            .get_mut(&id)
            .filter(|job| matches!(job.stage, Stage::Gated(_)))
    }

    /// With no `reason` left to wait for, a gated job goes to the policy.
    pub fn on_gate(&mut self, id: JobId, reason: Option<String>) {
        match (self.gated(id), reason) {
            (Some(job), Some(reason)) => job.stage = Stage::Gated(reason),
            (Some(_), None) => self.offer(id),
            (None, _) => {}
        }
    }

    /// Gives the job to the policy as it now is, or takes it away if it is held.
    fn offer(&mut self, id: JobId) {
        let is_held = self.is_held(id);
        let Some(job) = self.jobs.get_mut(&id) else {
            return;
        };
        let record = job.record.clone();
        let event;
        (job.stage, event) = match is_held {
            true => (Stage::Held, Event::Ended { job: id }),
            false => (
                Stage::Waiting,
                Event::Queued {
                    job: id,
                    request: record.request(),
                },
            ),
        };
        self.tell_policy(event);
    }

    /// Lets a gated array issue its tasks, and gives what wakes it.
    pub fn open_array(&mut self, id: JobId) -> Option<watch::Receiver<()>> {
        let (wake, woken) = watch::channel(());
        self.gated(id)?.stage = Stage::Issuing {
            stop: None,
            wake,
            has_launched: false,
        };
        Some(woken)
    }

    pub fn on_state_changed(&mut self, record: JobRecord) {
        if let Some(job) = self.jobs.get_mut(&record.id) {
            job.record.state = record.state;
            job.news.send_replace(None);
        }
    }

    pub fn can_hold(&self, id: JobId) -> bool {
        (self.jobs.get(&id))
            .is_some_and(|job| !matches!(job.stage, Stage::Launched { .. } | Stage::Ending))
    }

    /// Says whether the job is still there.
    pub fn on_tweaked(&mut self, id: JobId, new: Tweaks) -> bool {
        let Some(job) = self.jobs.get_mut(&id) else {
            return false;
        };
        job.record.tweaks = new;
        match &job.stage {
            Stage::Held | Stage::Waiting => self.offer(id),
            Stage::Launched { tweaks, .. } => {
                tweaks.send_replace(new);
                let limit = job.record.resources().walltime.limit();
                self.tell_policy(Event::Extended { job: id, limit });
            }
            _ => {
                self.offer_tasks(id);
                self.wake_array(id);
            }
        }
        true
    }

    pub fn on_started(&mut self, record: JobRecord) {
        let id = record.id;
        self.on_state_changed(record);
        self.tell_policy(Event::Started { job: id });
    }

    /// Puts back a job whose attempt is over, as gated, unless it was asked to end meanwhile.
    pub fn on_requeued(&mut self, record: JobRecord) -> Result<(), Ending> {
        let id = record.id;
        let Some(job) = self.jobs.get_mut(&id) else {
            return Ok(());
        };
        if let Stage::Launched { stop, .. } = &job.stage
            && let Some(ending) = stop
                .borrow()
                .clone()
                .filter(|ending| !ending.is_preemption())
        {
            return Err(ending);
        }
        job.stage = Stage::Gated("Requeued: it is going back into the queue".into());
        self.on_state_changed(record);
        self.tell_policy(Event::Ended { job: id });
        Ok(())
    }

    /// Gives the record back if nothing else has the job, so that the caller must end it.
    pub fn on_stop(&mut self, id: JobId, ending: &Ending) -> Option<JobRecord> {
        let job = self.jobs.get_mut(&id)?;
        match &mut job.stage {
            Stage::Gated(_) | Stage::Held | Stage::Waiting => {
                job.stage = Stage::Ending;
                let record = job.record.clone();
                self.tell_policy(Event::Ended { job: id });
                return Some(record);
            }
            Stage::Launched { stop, .. } => stop.send_modify(|first| {
                // Any real end outweighs being requeued.
                first.take_if(|first| first.is_preemption());
                first.get_or_insert_with(|| ending.clone());
            }),
            Stage::Issuing { stop, wake, .. } => {
                stop.get_or_insert_with(|| ending.clone());
                wake.send_replace(());
            }
            Stage::Ending => {}
        }
        None
    }

    /// The job has left its nodes for good, though its end is not on disk yet.
    pub fn on_vacated(&mut self, id: JobId) {
        self.tell_policy(Event::Ended { job: id });
    }

    /// Follows [`Queue::on_vacated`].
    pub fn on_ended(&mut self, record: JobRecord) {
        let id = record.id;
        self.wake_array(id);
        if let Some(mut job) = self.jobs.remove(&id) {
            if let (None, Some(total)) = (record.task, self.footprints.get_mut(&record.owner)) {
                *total = total.saturating_sub(footprint(&record.spec));
            }
            record
                .task
                .inspect(|&(array, _)| _ = self.tasks.remove(&(array, id)));
            job.record.state = record.state;
            job.news.send_replace(Some(job.record.info(&self.policy)));
        }
    }
}
