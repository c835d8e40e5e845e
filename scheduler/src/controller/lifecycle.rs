//! Takes a job from submit to end. Each move reaches the disk before anyone hears of it.

use std::sync::Arc;

use gangway_wire::job::{Attempt, End, Ending, JobId, Progress, Run, StepId, StepInfo};
use gangway_wire::protocol::StepKey;
use gangway_wire::spec::JobSpec;
use gangway_wire::units::Time;

use super::gang::{Gang, Unready};
use super::output::JobOutput;
use super::queue::{Foreground, Launch, Queue};
use super::{Core, StoreError};

/// How often a job is given nodes that then vanish or hang before its gang starts.
const LAST_ATTEMPT: Attempt = Attempt(3);

impl Core {
    /// Changes the queue, and launches whatever the policy then decides.
    pub(super) fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = self.queue.lock();
        let result = change(&mut queue);
        while let Some(launch) = queue.poll_launch() {
            tokio::spawn(Arc::clone(self).attempt(launch));
        }
        result
    }

    /// Queues the jobs that waited when the controller last stopped, and ends the others.
    pub(super) async fn recover(&self) -> Result<(), StoreError> {
        for record in self.store.unfinished_jobs().await? {
            let ending = match record.progress {
                Progress::Running(_) => Ending::Interrupted,
                _ if record.foreground => Ending::Abandoned,
                _ => {
                    self.queue.lock().on_submitted(record, None);
                    continue;
                }
            };
            self.store
                .end_job(
                    record.id,
                    End {
                        at: Time::now(),
                        ending,
                    },
                )
                .await?;
        }
        Ok(())
    }

    pub(super) async fn submit(
        self: &Arc<Self>,
        owner: &str,
        spec: JobSpec,
        foreground: Option<Foreground>,
    ) -> Result<JobId, StoreError> {
        let record = self
            .store
            .add_job(owner.into(), spec, foreground.is_some())
            .await?;
        let id = record.id;
        self.update(|queue| queue.on_submitted(record, foreground));
        Ok(id)
    }

    /// Begins to end a job, whether it waits or runs.
    pub(super) fn stop(self: &Arc<Self>, job: JobId, ending: Ending) {
        if let Some(ending) = self.update(|queue| queue.on_stop(job, ending)) {
            let core = Arc::clone(self);
            tokio::spawn(async move { core.finish(job, ending).await });
        }
    }

    pub(super) async fn interrupt_all(self: &Arc<Self>) {
        let jobs = self.update(Queue::close);
        for &job in &jobs {
            self.stop(job, Ending::Interrupted);
        }
        for job in jobs {
            let end = self.queue.lock().watch_end(job);
            if let Some(end) = end {
                // A failure was logged, and the next start ends the job again.
                let _ = end.recorded().await;
            }
        }
    }

    async fn finish(self: &Arc<Self>, job: JobId, ending: Ending) {
        tracing::info!("job {job} ended as {}", ending.state());
        let end = End {
            at: Time::now(),
            ending,
        };
        let recorded = self.store.end_job(job, end.clone()).await;
        if let Err(error) = &recorded {
            tracing::error!("cannot record the end of job {job}: {error}");
        }
        self.update(|queue| queue.on_ended(job, end, recorded));
    }

    async fn attempt(self: Arc<Self>, launch: Launch) {
        let job = launch.job;
        let viewer = launch
            .foreground
            .as_ref()
            .map(|client| client.viewer.clone());
        let output = Arc::new(JobOutput::new(job, self.logs.as_ref(), viewer));
        let key = StepKey {
            job,
            attempt: launch.attempt,
            step: StepId(0),
        };
        let mut gang = Gang::summon(key, &launch, Arc::clone(&output));

        let ending = match gang.ready().await {
            Ok(()) => match self.record_start(key, gang.node_names()).await {
                Ok(()) => {
                    let input = launch.foreground.map(|client| client.input);
                    gang.run(launch.spec.resources.walltime, input).await
                }
                Err(error) => {
                    gang.release().await;
                    Ending::NotStarted {
                        node: "the controller".into(),
                        reason: error.to_string(),
                    }
                }
            },
            Err(unready) => {
                gang.release().await;
                match unready {
                    Unready::Passing(cause) if key.attempt < LAST_ATTEMPT => {
                        tracing::warn!("job {job} goes back in the queue: {cause}");
                        match self.update(|queue| queue.on_attempt_failed(launch)) {
                            Ok(()) => return,
                            Err(stopped) => stopped,
                        }
                    }
                    Unready::Passing(ending) | Unready::Final(ending) => ending,
                }
            }
        };
        output.sync().await;
        self.finish(job, ending).await;
    }

    /// Comes before the start itself, so that no crash can make a job run twice.
    async fn record_start(
        self: &Arc<Self>,
        key: StepKey,
        nodes: Vec<String>,
    ) -> Result<(), StoreError> {
        tracing::info!("job {} starts on {}", key.job, nodes.join(","));
        let started_at = Time::now();
        let steps = vec![StepInfo {
            id: key.step,
            started_at,
            end: None,
        }];
        let run = Run {
            attempt: key.attempt,
            nodes,
            started_at,
            steps,
        };
        self.store.start_job(key.job, run.clone()).await?;
        self.update(|queue| queue.on_started(key.job, run));
        Ok(())
    }
}
