//! Streams a job's output and news to a client, and the client's input to rank 0.

use std::io;
use std::time::Duration;

use gangway_wire::job::JobId;
use gangway_wire::protocol::{InputChunk, Order, Reply, StepKey, Until};
use gangway_wire::{frame, link};
use quinn::SendStream;
use tokio::sync::watch;

use super::Core;
use super::allowance::Allowance;
use super::refusal::{Refusal, Result};
use super::roster::Line;
use crate::store::JobRecord;

/// Counts among a job's followers for as long as it lasts.
pub(super) struct Attendance(watch::Sender<usize>);

impl Attendance {
    pub fn new(followers: watch::Sender<usize>) -> Self {
        followers.send_modify(|count| *count += 1);
        Self(followers)
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

/// Returns once there has been no follower for as long as `patience`.
pub(super) async fn unattended(followers: &watch::Sender<usize>, patience: Duration) {
    let mut followers = followers.subscribe();
    loop {
        let back = async { followers.wait_for(|&count| count > 0).await.map(drop) };
        if tokio::time::timeout(patience, back).await.is_err() {
            return;
        }
        let _ = followers.wait_for(|&count| count == 0).await.map(drop);
    }
}

/// Gives the last reply, unless the client has gone.
pub(super) async fn send_log(
    core: &Core,
    allowance: &Allowance,
    id: JobId,
    is_owner: bool,
    mut cursor: u64,
    until: Until,
    send: &mut SendStream,
) -> Result<Option<Reply>> {
    let log = core.logs.get(id)?;
    let (mut news, followers) = {
        let queue = core.queue.lock();
        (queue.news(id), queue.followers(id))
    };
    let is_attending = until == Until::End && is_owner;
    let _attendance = followers.filter(|_| is_attending).map(Attendance::new);
    let end = match until {
        Until::Now => log.journal.end(),
        Until::End => u64::MAX,
    };
    news.take_if(|_| until == Until::Now);
    news.iter_mut().for_each(watch::Receiver::mark_changed);
    let mut gone = std::pin::pin!(send.stopped());
    let mut awaited_room = None;
    while cursor < end {
        let changed = async { news.as_mut()?.changed().await.ok() };
        tokio::select! {
            biased;
            _ = &mut gone => return Ok(None),
            Some(()) = changed => {
                let is_starting = core.queue.lock().is_starting(id);
                if !is_starting && let Some(job) = core.live_job(allowance, id).await {
                    allowance.reply(send, Reply::Job(Box::new(job))).await?;
                }
            }
            entry = log.journal.read(cursor) => {
                let Some((entry, next)) = entry? else { break };
                let frame = frame::encode(&Reply::Output { output: entry.output, next })?;
                let length = frame.len();
                if let Ok(_room) = awaited_room.take().map_or_else(|| allowance.room_for(length), Ok) {
                    send.write_all(&frame).await.map_err(io::Error::from)?;
                    cursor = next;
                    continue;
                }
                // The user's other readers are behind. The entry waits on the disk, not in memory.
                drop(frame);
                tokio::select! {
                    room = allowance.wait_for_room(length) => awaited_room = Some(room),
                    _ = &mut gone => return Ok(None),
                }
            }
        }
    }
    Ok(Some(match until {
        Until::Now => Reply::Done,
        Until::End => Reply::Job(Box::new(core.end_of(id).await?)),
    }))
}

pub(super) async fn pass_input(
    core: &Core,
    record: &JobRecord,
    chunk: InputChunk,
) -> Result<Reply> {
    let first = record
        .state
        .progress
        .run()
        .and_then(|run| run.nodes.first());
    let (key, node) = record.key().zip(first).ok_or(Refusal::NoInput(record.id))?;
    let line = core.queue.lock().roster.line(node);
    let feeder = core.queue.lock().feeder(record.id);
    let feeder = feeder.ok_or(Refusal::NoInput(record.id))?;
    feed(&line, key, &feeder, chunk).await
}

/// A rank that does not read keeps the order open, and its node takes only so many at a time.
/// So `feeder` is held meanwhile.
pub(super) async fn feed(
    line: &Line,
    key: StepKey,
    feeder: &tokio::sync::Mutex<()>,
    chunk: InputChunk,
) -> Result<Reply> {
    let (Some(connection), Ok(_turn)) = (line.now(), feeder.try_lock()) else {
        return Ok(Reply::Again);
    };
    let pass = async {
        frame::read(
            &mut link::open(&connection, &Order::Input { key, chunk })
                .await?
                .1,
        )
        .await
    };
    match pass.await {
        Ok(true) => Ok(Reply::Done),
        Ok(false) => Err(Refusal::NoInput(key.job)),
        Err(_) => Ok(Reply::Again),
    }
}
