//! Follows this node's share of a gang from its order to its last report.

use std::io;
use std::pin::pin;
use std::time::Duration;

use gangway_wire::frame;
use gangway_wire::gang::{Outcome, Stream};
use gangway_wire::protocol::{Cue, Output, Report, Share, ShareEnd};
use quinn::{RecvStream, SendStream};

use super::Session;
use super::prepare::prepare;
use crate::runner::{Event, Runner};

/// These keep every report well inside a frame, whatever a guest writes or names its functions.
const MAX_OUTPUT_BYTES: usize = frame::MAX_FRAME_BYTES / 2;
const MAX_TEXT_BYTES: usize = 4096;
const MAX_BACKTRACE_LINES: usize = 256;

pub(super) async fn follow(
    session: &Session,
    share: &Share,
    mut reports: SendStream,
    mut cues: RecvStream,
) {
    let end = run(session, share, &mut reports, &mut cues).await;
    session.inputs.lock().remove(&share.key);
    // If the controller is gone, so is the runner by now, and there is nobody left to tell.
    if let Ok(end) = end {
        let _ = frame::write(&mut reports, &Report::Ended(clipped(end))).await;
    }
}

async fn run(
    session: &Session,
    share: &Share,
    reports: &mut SendStream,
    cues: &mut RecvStream,
) -> io::Result<ShareEnd> {
    let (mut prepared, cue) = {
        let mut cue = pin!(frame::read(cues));
        let prepared = tokio::select! {
            prepared = prepare(session, share) => prepared,
            _ = &mut cue => return Ok(ShareEnd::Stopped),
        };
        let mut prepared = match prepared {
            Ok(prepared) => prepared,
            Err(cause) => {
                return Ok(ShareEnd::NotReady {
                    reason: cause.to_string(),
                });
            }
        };
        if let Some(pipe) = prepared.runner.take_stdin().filter(|_| share.has_input) {
            session.inputs.lock().insert(share.key, pipe);
        }
        frame::write(reports, &Report::Ready(prepared.card)).await?;
        (prepared, cue.await?)
    };
    let Cue::Start { peers, time_left } = cue else {
        return Ok(ShareEnd::Stopped);
    };
    // It fails only if the runner has died, and its last event says how.
    if prepared.runner.start(peers, time_left).await.is_err() {
        prepared.runner.kill();
    }
    supervise(&mut prepared.runner, reports, halt(cues, time_left)).await
}

/// Resolves when the runner must die. The node keeps the time, so no controller can lengthen it.
async fn halt(cues: &mut RecvStream, time_left: Option<Duration>) -> ShareEnd {
    let stop = frame::read::<Cue>(cues);
    match tokio::time::timeout(time_left.unwrap_or(Duration::MAX), stop).await {
        Ok(_) => ShareEnd::Stopped,
        Err(_) => ShareEnd::TimedOut,
    }
}

/// Forwards output until the runner is gone. `halt` is heeded even while the output is held up.
async fn supervise(
    runner: &mut Runner,
    reports: &mut SendStream,
    halt: impl Future<Output = ShareEnd>,
) -> io::Result<ShareEnd> {
    let mut halt = pin!(halt);
    let mut halted = None;
    loop {
        let event = tokio::select! {
            biased;
            why = &mut halt, if halted.is_none() => {
                runner.kill();
                halted = Some(why);
                continue;
            }
            event = runner.next_event() => event,
        };
        let (stream, bytes) = match (event, &halted) {
            (Event::Output { stream, bytes }, _) => (stream, bytes),
            (Event::Ended(Outcome::Broken { .. } | Outcome::PeerLost { .. }), Some(why)) => {
                return Ok(why.clone());
            }
            // The ranks had their say before the kill, if there was one.
            (Event::Ended(outcome), _) => return Ok(ShareEnd::Finished(outcome)),
        };
        let mut forwarded = pin!(forward(reports, stream, bytes));
        tokio::select! {
            result = &mut forwarded => result?,
            why = &mut halt, if halted.is_none() => {
                runner.kill();
                halted = Some(why);
                forwarded.await?;
            }
        }
    }
}

async fn forward(
    reports: &mut SendStream,
    stream: Stream,
    mut rest: bytes::Bytes,
) -> io::Result<()> {
    while !rest.is_empty() {
        let bytes = rest.split_to(rest.len().min(MAX_OUTPUT_BYTES));
        frame::write(reports, &Report::Output(Output { stream, bytes })).await?;
    }
    Ok(())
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
