//! Follows one node's share of a gang, over as many connections as it takes.

use std::io;
use std::sync::Arc;

use gangway_wire::gang::PeerCard;
use gangway_wire::job::{Ending, Usage};
use gangway_wire::manifest::Manifest;
use gangway_wire::protocol::{Cue, Order, Report, Share, ShareEnd, Sighting, StepKey};
use gangway_wire::timeline::{MAX_SPANS, Timeline};
use gangway_wire::units::Time;
use gangway_wire::{frame, link};
use quinn::{Connection, RecvStream};
use tokio::sync::{mpsc, watch};

use super::courier::Courier;
use super::lifecycle::RETRY;
use super::logs::Log;
use super::quota::Claim;
use super::roster::Line;
use super::{Core, admin};

pub(super) enum News {
    Ready(Option<PeerCard>),
    Ended(ShareEnd, Time, Usage),
    /// With no harvest, the node was lost, or no longer knows of the share.
    Last(Option<Harvest>),
    /// From an inner step, whose end is its job's too.
    Halt(Ending),
}

/// What a share left behind. Every file in it is in the controller's store.
#[derive(Default)]
pub(super) struct Harvest {
    pub results: Manifest,
    pub notes: Vec<String>,
    pub unopened: Vec<String>,
    pub sighting: Option<Box<Sighting>>,
    pub timelines: Vec<Timeline>,
}

pub(super) struct Follower {
    pub core: Arc<Core>,
    pub line: Line,
    pub key: StepKey,
    /// The node's index in the gang.
    pub node: u32,
    pub owner: String,
    /// Sent until the node has been ready once, since after that the gang knows its card.
    pub share: Option<Box<Share>>,
    pub log: Arc<Log>,
    pub cue: watch::Receiver<Option<Cue>>,
    pub stop: watch::Receiver<Option<Ending>>,
    pub tell: mpsc::UnboundedSender<(usize, News)>,
}

impl Follower {
    pub async fn follow(mut self) {
        let mut warned = false;
        let harvest = loop {
            let Some(connection) = self.line.connection().await else {
                break None;
            };
            match self.converse(&connection).await {
                Ok(harvest) => break harvest,
                Err(_) if connection.close_reason().is_some() => {}
                // The node keeps what it has until it can be taken.
                Err(error) => {
                    if !std::mem::replace(&mut warned, true) {
                        tracing::error!(
                            "job {} waits on {}: {error}",
                            self.key.job,
                            self.line.name
                        );
                    }
                    tokio::time::sleep(RETRY).await;
                }
            }
        };
        self.tell(News::Last(harvest));
    }

    fn tell(&self, news: News) {
        let _ = self.tell.send((self.node as usize, news));
    }

    fn courier(&self, connection: &Connection) -> Courier {
        Courier {
            core: Arc::clone(&self.core),
            connection: connection.clone(),
            key: self.key,
            owner: self.owner.clone(),
            stop: self.stop.clone(),
        }
    }

    async fn converse(&mut self, connection: &Connection) -> io::Result<Option<Harvest>> {
        let order = Order::Follow {
            key: self.key,
            share: self.share.clone(),
            from: self.log.cursor_of((self.key.attempt, self.node)).await,
        };
        let (mut send, recv) = link::open(connection, &order).await?;
        let mut cues = self.cue.clone();
        let give_cues = async {
            loop {
                let cue = cues.borrow_and_update().clone();
                if let Some(cue) = cue {
                    // If the node no longer listens, its last report says why.
                    let _ = frame::write(&mut send, &cue).await;
                }
                if cues.changed().await.is_err() {
                    return std::future::pending().await;
                }
            }
        };
        tokio::select! {
            harvest = self.listen(connection, recv) => harvest,
            never = give_cues => never,
        }
    }

    async fn listen(
        &mut self,
        connection: &Connection,
        mut reports: RecvStream,
    ) -> io::Result<Option<Harvest>> {
        let (mut dropped, mut timelines, mut spans) = (None, Vec::new(), 0);
        loop {
            match frame::read(&mut reports).await? {
                Report::Unknown => return Ok(None),
                Report::Ready(card) => {
                    self.share = None;
                    self.tell(News::Ready(card));
                }
                Report::Output { output, next } => {
                    let size = output.bytes.len() as u64;
                    if let Err(over) = self.core.quotas.check(&self.owner, size, Claim::Outcome) {
                        dropped = Some(format!("some output was lost: {over}"));
                        continue;
                    }
                    let keep = async {
                        self.core.blobs.check_room(size)?;
                        let writer = (self.key.attempt, self.node);
                        self.log.push(writer, output, next).await
                    };
                    match keep.await {
                        Ok(bytes) => self.core.quotas.add(&self.owner, bytes),
                        Err(error) => {
                            let cause = self.courier(connection).give_up(error)?;
                            dropped = Some(format!("some output was lost: {cause}"));
                        }
                    }
                }
                Report::Ended { end, ago, usage } => {
                    self.share = None;
                    if let ShareEnd::Unfit { reason } = &end {
                        tracing::error!("draining {}: {reason}", self.line.name);
                        // If this fails, the job's next attempt finds the same fault.
                        let _ =
                            admin::drain(&self.core, self.line.name.clone(), Some(reason.clone()))
                                .await;
                    }
                    self.tell(News::Ended(end, Time::now().before(ago), usage));
                }
                Report::Timeline(timeline) => {
                    spans += timeline.spans.len() + 1;
                    timelines.extend((spans <= 2 * MAX_SPANS).then_some(*timeline));
                }
                Report::Collected {
                    results,
                    mut notes,
                    unopened,
                    sighting,
                } => {
                    notes.extend(dropped);
                    let results = match results {
                        Some(hash) => self.courier(connection).bring_in(hash, &mut notes).await?,
                        None => Manifest::default(),
                    };
                    return Ok(Some(Harvest {
                        results,
                        notes,
                        unopened,
                        sighting,
                        timelines,
                    }));
                }
            }
        }
    }
}

/// A node that misses this discards the share when it next joins.
pub(super) async fn discard(line: &Line, key: StepKey) {
    if let Some(connection) = line.now() {
        let _ = link::open(&connection, &Order::Discard(key)).await;
    }
}

/// Whether the node confirms that it runs nothing of this share.
pub(super) async fn is_gone(line: &Line, key: StepKey) -> bool {
    discard(line, key).await;
    let Some(connection) = line.now() else {
        return false;
    };
    let ask = async {
        let order = Order::Follow {
            key,
            share: None,
            from: u64::MAX,
        };
        frame::read(&mut link::open(&connection, &order).await?.1).await
    };
    matches!(ask.await, Ok(Report::Unknown))
}
