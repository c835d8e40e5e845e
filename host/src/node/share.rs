//! The task that sees a share from its order to its discarding, with or without a controller.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use gangway_wire::gang::Outcome;
use gangway_wire::job::Usage;
use gangway_wire::limits::Limit;
use gangway_wire::protocol::{Share, ShareEnd};
use tokio::time::{Instant, timeout_at};

use super::held::{Collected, Ended, Held, Start};
use super::input::Input;
use super::output::Recorder;
use super::prepare::{self, Launched, NotReady, Workplace};
use super::{Site, collect, off_thread};
use crate::runner::{Event, Runner};

/// These keep every report well inside a frame, whatever a guest names its functions.
const MAX_TEXT_BYTES: usize = 4096;
const MAX_BACKTRACE_LINES: usize = 256;

pub(super) fn begin(site: &Arc<Site>, share: Box<Share>) -> io::Result<Arc<Held>> {
    let spool = (site.premises.as_ref()).map(|premises| premises.new_spool(share.key));
    let held = Arc::new(Held::new(spool.clone())?);
    let life = Life {
        site: Arc::clone(site),
        share,
        held: Arc::clone(&held),
        workplace: Workplace::Granted,
        usage: Usage::default(),
        collected: Collected::default(),
    };
    let over = Arc::clone(&held);
    tokio::spawn(async move {
        life.live().await;
        // There is no file unless there was output.
        if let Some(spool) = spool.filter(|_| over.journal.end() > 0) {
            let _ = tokio::fs::remove_file(spool).await;
        }
    });
    Ok(held)
}

struct Life {
    site: Arc<Site>,
    share: Box<Share>,
    held: Arc<Held>,
    workplace: Workplace,
    usage: Usage,
    collected: Collected,
}

impl Life {
    async fn live(mut self) {
        let end = match self.run().await {
            Ok(end) => end,
            Err(cause) => {
                let site = Arc::clone(&self.site);
                let probe = move || site.premises.as_ref().map_or(Ok(()), |it| it.probe());
                match tokio::task::spawn_blocking(probe).await {
                    Ok(Err(fault)) => ShareEnd::Unfit {
                        reason: format!("its directory cannot be written: {fault}"),
                    },
                    _ => ShareEnd::NotReady {
                        reason: cause.to_string(),
                    },
                }
            }
        };
        let (held, mut collected) = (&self.held, self.collected);
        let (end, at, usage) = (clipped(end), Instant::now(), self.usage);
        held.journal.close();
        held.update(|state| state.ended = Some(Ended { end, at, usage }));

        let discarded = || held.until(|state| state.discarded);
        if let Workplace::Staged(staged) = &self.workplace
            && held.look(|state| state.start.is_some())
        {
            let (scratch, inputs) = (staged.scratch.share(), Arc::clone(&staged.inputs));
            tokio::select! {
                found = off_thread(move || collect::collect(scratch, &inputs)) => match found {
                    Ok((results, notes)) => {
                        if results.is_none() && notes.is_empty() && self.share.inputs.is_empty() {
                            staged.scratch.mark_clean();
                        }
                        collected.results = results;
                        collected.notes.extend(notes);
                    }
                    Err(error) => collected.notes.push(format!("the results were lost: {error}")),
                },
                () = discarded() => {}
            }
        }
        held.update(|state| state.collected = Some(Arc::new(collected)));
        discarded().await;
        self.site.shares.forget(self.share.key, held).await;
    }

    /// Returns once the runner, if there was one, is dead or idle, and its lease given back.
    async fn run(&mut self) -> Result<ShareEnd, NotReady> {
        let (site, held) = (Arc::clone(&self.site), Arc::clone(&self.held));
        let stopped = || held.until(|state| state.stopped);
        let caches = site.caches.read().await;
        let module;
        (module, self.workplace) = tokio::select! {
            biased;
            () = stopped() => return Ok(ShareEnd::Stopped),
            gathered = prepare::gather(&site, &self.share) => gathered?,
        };
        let Launched {
            mut runner,
            lease,
            kinship,
        } = prepare::launch(&site, &self.share, module, &self.workplace)?;
        let ready = tokio::select! {
            ready = runner.ready() => Some(ready),
            () = stopped() => None,
        };
        drop(caches);
        let end = match ready {
            Some(Ok(card)) => {
                let pipe = runner.take_stdin().filter(|_| self.share.has_input);
                *held.input.lock().await = Input::new(pipe);
                held.update(|state| state.ready = Some(card));
                Ok(self.start_on_cue(&mut runner).await)
            }
            Some(Err(cause)) => Err(cause.into()),
            None => Ok(ShareEnd::Stopped),
        };
        let parting = runner.part().await;
        (self.usage, self.collected.unopened) = (parting.usage, parting.unopened);
        if let Some((runner, kinship)) = parting.idle.zip(kinship) {
            (site.kept).keep(runner, kinship, site.config.offer.cpus as usize);
        }
        drop(lease);
        end
    }

    async fn start_on_cue(&mut self, runner: &mut Runner) -> ShareEnd {
        let held = &*self.held;
        let start = tokio::select! {
            biased;
            () = held.until(|state| state.stopped) => return ShareEnd::Stopped,
            start = held.when(|state| state.start.clone()) => start,
        };
        // It fails only if the runner has died, and its last event says how.
        if runner
            .start(start.peers.clone(), start.time_left())
            .await
            .is_err()
        {
            runner.kill();
        }
        let limits = &self.share.step.limits;
        // An embedded node stores none of it.
        let log_limit = match self.site.premises {
            Some(_) => limits.get(Limit::Log),
            None => limits.chosen(Limit::Log).unwrap_or(u64::MAX),
        };
        let mut recorder = Recorder::new(&held.journal, log_limit);
        let mut watch = Watch {
            held,
            start,
            halted: None,
        };
        if let Workplace::Shared(dir) = &self.workplace {
            watch
                .over(runner, recorder.open_files(dir, &self.share))
                .await;
        }
        let end = watch.supervise(runner, &mut recorder).await;
        self.collected.notes = recorder.into_notes();
        end
    }
}

/// Kills a runner when it must die. The node keeps the time, so a controller's absence cannot lengthen it.
struct Watch<'a> {
    held: &'a Held,
    start: Start,
    halted: Option<ShareEnd>,
}

enum Alarm {
    Halt(ShareEnd),
    Revised(Start),
}

impl Watch<'_> {
    /// Records output until the runner is gone.
    async fn supervise(mut self, runner: &mut Runner, recorder: &mut Recorder<'_>) -> ShareEnd {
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
    async fn over(&mut self, runner: &mut Runner, work: impl Future<Output = ()>) {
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

fn clipped(mut end: ShareEnd) -> ShareEnd {
    let clip = |text: &mut String| text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    match &mut end {
        ShareEnd::NotReady { reason } | ShareEnd::Finished(Outcome::Broken { reason }) => {
            clip(reason)
        }
        ShareEnd::Finished(Outcome::RankFailed {
            summary, backtrace, ..
        }) => {
            clip(summary);
            backtrace.truncate(MAX_BACKTRACE_LINES);
            backtrace.iter_mut().for_each(clip);
        }
        _ => {}
    }
    end
}
