//! Keeps a share to its time limit, and stops it when told to.

use std::pin::pin;

use gangway_wire::gang::Outcome;
use gangway_wire::protocol::ShareEnd;
use tokio::time::timeout_at;

use super::held::{Held, Start};
use super::output::Recorder;
use crate::runner::{Event, Runner};

/// Runs nothing until the job's end, while its steps come and go.
pub(super) async fn hold(held: &Held) -> ShareEnd {
    held.update(|state| state.ready = Some(None));
    let Some(mut watch) = Watch::from_cue(held).await else {
        return ShareEnd::Stopped;
    };
    loop {
        match watch.alarm().await {
            Alarm::Halt(why) => return why,
            Alarm::Revised(start) => watch.start = start,
        }
    }
}

/// Kills a runner when it must die. The node keeps the time, so a controller's absence cannot lengthen it.
pub(super) struct Watch<'a> {
    held: &'a Held,
    pub start: Start,
    halted: Option<ShareEnd>,
}

enum Alarm {
    Halt(ShareEnd),
    Revised(Start),
}

impl<'a> Watch<'a> {
    /// Waits for the start. Gives nothing if the share is stopped first.
    pub async fn from_cue(held: &'a Held) -> Option<Self> {
        let start = tokio::select! {
            biased;
            () = held.until(|state| state.stopped) => return None,
            start = held.when(|state| state.start.clone()) => start,
        };
        Some(Self {
            held,
            start,
            halted: None,
        })
    }

    /// Records output until the runner is gone.
    pub async fn supervise(mut self, runner: &mut Runner, recorder: &mut Recorder<'_>) -> ShareEnd {
        loop {
            let event = tokio::select! {
                biased;
                alarm = self.alarm() => {
                    self.heed(runner, alarm);
                    continue;
                }
                event = runner.next_event() => event,
            };
            match (event, &self.halted) {
                (Event::Output { stream, bytes }, _) => {
                    self.over(runner, recorder.record(stream, bytes)).await;
                    if let (Some(breach), None) = (recorder.breach(), &self.halted) {
                        let why = ShareEnd::Finished(Outcome::OverLimit(breach));
                        self.heed(runner, Alarm::Halt(why));
                    }
                }
                // Output was lost, even if the ranks finished before the kill.
                (Event::Ended(_), Some(why @ ShareEnd::Finished(_))) => return why.clone(),
                (Event::Ended(Outcome::Broken { .. } | Outcome::PeerLost { .. }), Some(why)) => {
                    return why.clone();
                }
                // The ranks had their say before the kill, if there was one.
                (Event::Ended(outcome), _) => return ShareEnd::Finished(outcome),
            }
        }
    }

    /// Keeps watch while `work` waits for a reader or a disk.
    pub async fn over(&mut self, runner: &mut Runner, work: impl Future<Output = ()>) {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                () = &mut work => return,
                alarm = self.alarm() => self.heed(runner, alarm),
            }
        }
    }

    async fn alarm(&self) -> Alarm {
        let news = self.held.when(|state| match &state.start {
            _ if state.stopped => Some(Alarm::Halt(ShareEnd::Stopped)),
            Some(start) if start.revision > self.start.revision => {
                Some(Alarm::Revised(start.clone()))
            }
            _ => None,
        });
        match self.start.deadline {
            _ if self.halted.is_some() => std::future::pending().await,
            Some(deadline) => {
                (timeout_at(deadline, news).await).unwrap_or(Alarm::Halt(ShareEnd::TimedOut))
            }
            None => news.await,
        }
    }

    fn heed(&mut self, runner: &mut Runner, alarm: Alarm) {
        match alarm {
            Alarm::Halt(why) => {
                runner.kill();
                self.held.journal.stop_blocking();
                self.halted = Some(why);
            }
            Alarm::Revised(start) => {
                runner.revise(start.time_left());
                self.start = start;
            }
        }
    }
}
