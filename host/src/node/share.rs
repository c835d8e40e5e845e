//! The task that sees a share from its order to its discarding, with or without a controller.

use std::io;
use std::sync::Arc;

use gangway_wire::gang::Outcome;
use gangway_wire::job::Usage;
use gangway_wire::limits::Limit;
use gangway_wire::protocol::{Share, ShareEnd};
use gangway_wire::spec::Program;
use tokio::time::Instant;

use super::held::{Collected, Ended, Held};
use super::input::Input;
use super::output::Recorder;
use super::prepare::{self, Launched, NotReady, Workplace};
use super::steps::Home;
use super::steps::caller::Caller;
use super::vigil::{Watch, hold};
use super::{Site, collect, off_thread};
use crate::runner::Runner;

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
        Home::close(&self.site, self.share.key, &self.held).await;
        let (held, mut collected) = (&self.held, self.collected);
        let (end, at, usage) = (clipped(end), Instant::now(), self.usage);
        held.journal.close();
        held.update(|state| state.ended = Some(Ended { end, at, usage }));

        let discarded = || held.until(|state| state.discarded);
        let origin = match &self.workplace {
            // Its steps have reported all that they made.
            _ if self.share.step.program == Program::Allocation => None,
            Workplace::Staged(it) => Some((it.scratch.share(), Arc::clone(&it.inputs))),
            Workplace::Lent(it) => Some(Arc::clone(&it.scratch)).zip(it.inputs.clone()),
            Workplace::Granted | Workplace::Shared(_) => None,
        };
        if let Some((scratch, inputs)) = origin.filter(|_| held.look(|it| it.start.is_some())) {
            tokio::select! {
                found = off_thread(move || collect::collect(scratch, &inputs)) => match found {
                    Ok((results, notes)) => {
                        if let Workplace::Staged(staged) = &self.workplace
                            && results.is_none() && notes.is_empty() && self.share.inputs.is_empty()
                        {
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
        let stay = match self.share.key.is_inner() {
            true => match Home::enter(&site, self.share.key).await {
                None => return Ok(ShareEnd::Stopped),
                stay => stay,
            },
            false => None,
        };
        let home = stay.as_ref().map(|(home, _turn)| &**home);
        let caches = site.caches.read().await;
        let module;
        (module, self.workplace) = tokio::select! {
            biased;
            () = stopped() => return Ok(ShareEnd::Stopped),
            gathered = prepare::gather(&site, &self.share, home) => gathered?,
        };
        let program = &self.share.step.program;
        if program.has_steps() {
            let home = Home::new(&self.workplace, *program != Program::Allocation);
            held.update(|state| state.home = Some(home));
        }
        if *program == Program::Allocation {
            drop(caches);
            return Ok(hold(&held).await);
        }
        let Launched {
            mut runner,
            lease,
            kinship,
            link,
        } = prepare::launch(&site, &self.share, module, &self.workplace)?;
        let mut calls = tokio::task::JoinSet::new();
        if let Some(link) = link {
            let caller = Caller::new(&site, &self.share, &self.workplace);
            calls.spawn(caller.map_err(NotReady::Staging)?.serve(link));
        }
        let ready = tokio::select! {
            ready = runner.ready() => Some(ready),
            () = stopped() => None,
        };
        drop(caches);
        let end = match ready {
            Some(Ok(card)) => {
                let pipe = runner.take_stdin().filter(|_| self.share.has_input);
                *held.input.lock().await = Input::new(pipe);
                held.update(|state| (state.ready, state.window) = (Some(card), runner.window()));
                Ok(self.start_on_cue(&mut runner).await)
            }
            Some(Err(cause)) => Err(cause.into()),
            None => Ok(ShareEnd::Stopped),
        };
        calls.shutdown().await;
        held.update(|state| state.window = None);
        let parting = runner.part().await;
        self.collected.sighting = parting.sighting.map(Box::new);
        self.collected.timelines = parting.timelines;
        (self.usage, self.collected.unopened) = (parting.usage, parting.unopened);
        if let Some((runner, kinship)) = parting.idle.zip(kinship) {
            (site.kept).keep(runner, kinship, site.config.offer.cpus as usize);
        }
        drop(lease);
        end
    }

    async fn start_on_cue(&mut self, runner: &mut Runner) -> ShareEnd {
        let held = &*self.held;
        let Some(mut watch) = Watch::from_cue(held).await else {
            return ShareEnd::Stopped;
        };
        let start = &watch.start;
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
