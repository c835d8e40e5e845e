//! Runs one step on its nodes: all prepare, then all start, and all end together.

use std::sync::Arc;
use std::time::Duration;

use gangway_wire::gang::PeerCard;
use gangway_wire::job::{End, Ending, Usage};
use gangway_wire::protocol::{Cue, Share, ShareEnd, StepKey};
use gangway_wire::units::{Clock, Time};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::lifecycle::RETRY;
use super::logs::Log;
use super::profiles::Observations;
use super::refusal::Refusal;
use super::roster::Line;
use super::share::{Follower, Harvest, News};
use super::verdict::Verdict;
use super::{Core, deadlock};
use crate::store::{JobRecord, Tweaks};

/// Long enough to stage large inputs, and compile the largest module on a busy node.
const PREPARE_TIMEOUT: Duration = Duration::from_secs(3600);
/// How long the true cause may lag behind a report that a peer went away.
const CAUSE_GRACE: Duration = Duration::from_millis(100);

/// Why a gang did not get ready.
pub(super) enum Unready {
    /// Another attempt may well succeed.
    Passing(Ending),
    Final(Ending),
}

/// What is left once a gang is gone from every node that can be reached.
pub(super) struct Aftermath {
    pub end: End,
    pub usage: Usage,
    /// From each node that reported to the last.
    pub harvests: Vec<(String, Harvest)>,
    pub observations: Observations,
    /// The nodes that did not confirm that their runner is gone.
    pub lost: Vec<String>,
}

#[derive(Default)]
struct Seat {
    name: String,
    ready: Option<Option<PeerCard>>,
    ended: Option<(Time, Usage)>,
    /// Set once nothing more will be heard.
    last: Option<Option<Harvest>>,
}

pub(super) struct Gang {
    seats: Vec<Seat>,
    log: Arc<Log>,
    verdict: Verdict,
    stop: watch::Receiver<Option<Ending>>,
    /// The latest word for the whole gang. With none, it prepares.
    cue: watch::Sender<Option<Cue>>,
    tell: mpsc::UnboundedSender<(usize, News)>,
    news: mpsc::UnboundedReceiver<(usize, News)>,
    _followers: JoinSet<()>,
}

/// Whom to summon, and for what.
pub(super) struct Muster<'a> {
    pub key: StepKey,
    pub record: &'a JobRecord,
    pub lines: Vec<Line>,
    pub log: Arc<Log>,
    pub stop: watch::Receiver<Option<Ending>>,
}

/// An inner step's hold on its job's own gang.
pub(super) struct Reins {
    tell: mpsc::UnboundedSender<(usize, News)>,
    cue: watch::Receiver<Option<Cue>>,
}

impl Reins {
    pub fn halt(&self, ending: Ending) {
        let _ = self.tell.send((0, News::Halt(ending)));
    }

    pub fn is_stopping(&self) -> bool {
        matches!(*self.cue.borrow(), Some(Cue::Stop))
    }

    pub async fn stopping(&self) {
        let is_stop = |cue: &Option<Cue>| matches!(cue, Some(Cue::Stop));
        drop(self.cue.clone().wait_for(is_stop).await);
    }
}

impl Aftermath {
    /// Of a gang that could not be summoned.
    pub fn of_refusal(refusal: &Refusal) -> Self {
        let (node, reason) = ("the controller".into(), refusal.to_string());
        let (at, ending) = (Time::now(), Ending::NotStarted { node, reason });
        Self {
            end: End { at, ending },
            usage: Usage::default(),
            harvests: Vec::new(),
            observations: Observations::default(),
            lost: Vec::new(),
        }
    }
}

/// The index of each rank's node, given each node's number of ranks.
pub(super) fn placement(ranks: &[u32]) -> Vec<u32> {
    let homes = |(node, &ranks)| std::iter::repeat_n(node, ranks as usize);
    (0..).zip(ranks).flat_map(homes).collect()
}

impl Gang {
    /// Orders every node to prepare its `share`, or to go on reporting if the gang has started.
    pub fn summon(core: &Arc<Core>, muster: Muster, share: Option<impl Fn(u32) -> Share>) -> Self {
        let Muster {
            key,
            record,
            lines,
            log,
            stop,
        } = muster;
        let (cue, (tell, news)) = (watch::Sender::new(None), mpsc::unbounded_channel());
        let mut followers = JoinSet::new();
        for (node, line) in (0..).zip(&lines) {
            let follower = Follower {
                core: Arc::clone(core),
                line: line.clone(),
                key,
                node,
                owner: record.owner.clone(),
                share: share.as_ref().map(|share| Box::new(share(node))),
                log: Arc::clone(&log),
                cue: cue.subscribe(),
                stop: stop.clone(),
                tell: tell.clone(),
            };
            followers.spawn(follower.follow());
        }
        let names = || lines.iter().map(|line| line.name.clone());
        let mut verdict = Verdict::new(names().collect(), record.spec.resources.walltime);
        verdict.is_script = !key.is_inner() && record.spec.step.program.has_steps();
        Self {
            seats: names()
                .map(|name| Seat {
                    name,
                    ..Seat::default()
                })
                .collect(),
            verdict,
            log,
            stop,
            cue,
            tell,
            news,
            _followers: followers,
        }
    }

    pub fn reins(&self) -> Reins {
        Reins {
            tell: self.tell.clone(),
            cue: self.cue.subscribe(),
        }
    }

    /// Waits until every node is ready, and gives their cards. A gang on one node has none.
    pub async fn ready(&mut self) -> Result<Vec<PeerCard>, Unready> {
        let deadline = Instant::now() + PREPARE_TIMEOUT;
        while let Some(laggard) = self.seats.iter().position(|seat| seat.ready.is_none()) {
            let news = tokio::select! {
                biased;
                ending = stop_requested(&mut self.stop) => return Err(Unready::Final(ending)),
                news = timeout_at(deadline, self.news.recv()) => news.ok().flatten(),
            };
            let Some((index, news)) = news else {
                let node = self.seats[laggard].name.clone();
                let reason = format!("it was not ready after {}", Clock(PREPARE_TIMEOUT));
                return Err(Unready::Passing(Ending::NotStarted { node, reason }));
            };
            let node = self.seats[index].name.clone();
            let unready = match &news {
                News::Ready(_) => None,
                News::Ended(ShareEnd::NotReady { reason }, ..) => {
                    Some(Unready::Final(Ending::NotStarted {
                        node,
                        reason: reason.clone(),
                    }))
                }
                News::Ended(ShareEnd::Unfit { reason }, ..) => {
                    Some(Unready::Passing(Ending::NotStarted {
                        node,
                        reason: reason.clone(),
                    }))
                }
                _ => Some(Unready::Passing(Ending::NodeLost { node })),
            };
            self.hear(index, news);
            unready.map_or(Ok(()), Err)?;
        }
        Ok(self
            .seats
            .iter()
            .filter_map(|seat| seat.ready.flatten())
            .collect())
    }

    /// Starts the gang, unless it runs already, and sees it to its end. Its job began at `started_at`.
    pub async fn run(
        mut self,
        started_at: Time,
        cards: Vec<PeerCard>,
        mut tweaks: watch::Receiver<Tweaks>,
    ) -> Aftermath {
        let mut deadline = self.give_time(&cards, started_at, *tweaks.borrow_and_update());
        let is_running = |seat: &Seat| seat.ended.is_none() && seat.last.is_none();
        while self.seats.iter().any(is_running) && !self.verdict.has_cause() {
            tokio::select! {
                ending = stop_requested(&mut self.stop) => self.verdict.on_stop(ending),
                Some((index, news)) = self.news.recv() => self.hear(index, news),
                Ok(()) = tweaks.changed() => deadline = self.give_time(&cards, started_at, *tweaks.borrow_and_update()),
                () = sleep_until(deadline) => break,
            }
            if self.verdict.has_symptom() {
                let grace = Instant::now() + CAUSE_GRACE;
                deadline = Some(deadline.map_or(grace, |deadline| deadline.min(grace)));
            }
        }
        let mut aftermath = self.release().await;
        aftermath.end.at = aftermath.end.at.max(started_at);
        aftermath
    }

    /// Starts the gang, or tells it of a new limit. The nodes hold the walltime: the later deadline
    /// that this gives is for when a client that does not read keeps their reports from getting through.
    fn give_time(
        &mut self,
        cards: &[PeerCard],
        started_at: Time,
        tweaks: Tweaks,
    ) -> Option<Instant> {
        let walltime = tweaks.limit.unwrap_or(self.verdict.walltime);
        let time_left = walltime
            .limit()
            .map(|limit| limit.saturating_sub(Time::now().since(started_at)));
        self.verdict.walltime = walltime;
        self.cue.send_replace(Some(Cue::Start {
            peers: cards.into(),
            time_left,
            revision: tweaks.revision,
        }));
        time_left.map(|left| Instant::now() + left + CAUSE_GRACE)
    }

    /// Lets go of a gang that never started.
    pub async fn disband(self, ending: Ending) -> Aftermath {
        let mut aftermath = self.release().await;
        aftermath.end.ending = ending;
        aftermath
    }

    /// Stops every share that is not over, and takes in all that the nodes have left to say.
    async fn release(mut self) -> Aftermath {
        self.cue.send_replace(Some(Cue::Stop));
        self.log.journal.stop_blocking();
        while self.seats.iter().any(|seat| seat.last.is_none())
            && let Some((index, news)) = self.news.recv().await
        {
            self.hear(index, news);
        }
        // A job that is cancelled while its results come in may have lost some.
        if let Some(ending) = self
            .stop
            .borrow()
            .clone()
            .filter(|ending| !ending.is_preemption())
        {
            self.verdict.on_stop(ending);
        }
        while let Err(error) = self.log.journal.sync().await {
            tracing::error!("cannot write a job's log: {error}");
            tokio::time::sleep(RETRY).await;
        }
        let (mut observations, mut histories) = (Observations::default(), Vec::new());
        for harvest in (self.seats.iter_mut()).filter_map(|seat| seat.last.as_mut()?.as_mut()) {
            observations.timelines.append(&mut harvest.timelines);
            if let Some(sighting) = harvest.sighting.take() {
                observations.nodes.push(sighting.profile);
                histories.extend(sighting.histories);
            }
        }
        let ends = || self.seats.iter().map(|seat| seat.ended);
        let lost = self.seats.iter().filter(|seat| seat.ended.is_none());
        Aftermath {
            usage: ends()
                .flatten()
                .map(|(_, usage)| usage)
                .fold(Usage::default(), Usage::and),
            lost: lost.map(|seat| seat.name.clone()).collect(),
            end: End {
                at: (ends()
                    .map(|end| end.map_or_else(Time::now, |(at, _)| at))
                    .max())
                .unwrap_or_else(Time::now),
                ending: (self.verdict).ending(|| deadlock::report(&observations.nodes, &histories)),
            },
            observations,
            harvests: (self.seats.into_iter())
                .filter_map(|seat| Some((seat.name, seat.last??)))
                .collect(),
        }
    }

    /// A node says each thing again when it is followed again.
    fn hear(&mut self, index: usize, news: News) {
        let seat = &mut self.seats[index];
        match news {
            News::Ready(card) => seat.ready = Some(card),
            News::Ended(end, at, usage) => {
                seat.ended.get_or_insert((at, usage));
                self.verdict.on_share_end(index, Some(end));
            }
            News::Last(harvest) => {
                if harvest.is_none() {
                    self.verdict.on_share_end(index, None);
                }
                seat.last = Some(harvest);
            }
            News::Halt(ending) => self.verdict.on_stop(ending),
        }
    }
}

async fn stop_requested(stop: &mut watch::Receiver<Option<Ending>>) -> Ending {
    let requested = stop
        .wait_for(Option::is_some)
        .await
        .ok()
        .and_then(|ending| ending.clone());
    match requested {
        Some(ending) => ending,
        None => std::future::pending().await,
    }
}

async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
