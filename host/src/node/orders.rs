//! The node's half of each conversation that the controller opens. Any may be dropped half-way.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use gangway_wire::blob::{BlobHash, CHUNK_BYTES};
use gangway_wire::frame;
use gangway_wire::protocol::{Order, Report, Share, StepKey};
use quinn::{RecvStream, SendStream};
use tokio::io::{AsyncReadExt, BufReader};

use super::held::{Ended, Held};
use super::shared_root::SharedDir;
use super::{Site, measure, off_thread, share};

pub(super) async fn obey(site: Arc<Site>, mut send: SendStream, recv: RecvStream) {
    if let Err(error) = converse(site, &mut send, recv).await {
        tracing::debug!("an order was cut short: {error}");
    }
}

async fn converse(site: Arc<Site>, send: &mut SendStream, mut recv: RecvStream) -> io::Result<()> {
    match frame::read(&mut recv).await? {
        Order::Follow { key, share, from } => follow(&site, key, share, from, send, recv).await,
        Order::Input { key, chunk } => {
            let take = async {
                match site.shares.get(key) {
                    Some(held) => held.input.lock().await.take(&chunk).await,
                    None => false,
                }
            };
            // Or a rank that does not read would keep the stream of each order that was given up.
            tokio::select! {
                taken = take => frame::write(send, &taken).await,
                _ = send.stopped() => Ok(()),
            }
        }
        Order::GetResult { key, hash } => send_result(&site, key, hash, send).await,
        Order::Discard(key) => {
            site.shares.get(key).inspect(|held| held.discard());
            Ok(())
        }
        Order::Locate { user, dir, marker } => {
            let look = move || SharedDir::on(&site, &user, &dir)?.confirm(&marker);
            let answer = off_thread(look).await.map_err(|error| error.to_string());
            frame::write(send, &answer).await
        }
        Order::Profile(key) => {
            let held = site.shares.get(key);
            let sighting = held.and_then(|held| match held.look(|it| it.window.clone()) {
                Some(window) => window.sighting(),
                None => held.look(|it| it.collected.as_ref()?.sighting.as_deref().cloned()),
            });
            frame::write(send, &sighting.map(|it| it.profile)).await
        }
        Order::Measure => measure::take_part(&site, send, recv).await,
    }
}

async fn follow(
    site: &Arc<Site>,
    key: StepKey,
    share: Option<Box<Share>>,
    from: u64,
    reports: &mut SendStream,
    cues: RecvStream,
) -> io::Result<()> {
    let held = match (site.shares.find(key).await, share) {
        (Some(held), _) => held,
        (None, Some(share)) if share.key == key => {
            (site.shares).get_or_begin(key, || share::begin(site, share))?
        }
        (None, _) => return frame::write(reports, &Report::Unknown).await,
    };
    let unheard = reports.stopped();
    tokio::select! {
        reported = report(&held, from, reports) => reported,
        never = take_cues(&held, cues) => match never {},
        _ = unheard => Ok(()),
    }
}

async fn take_cues(held: &Held, mut cues: RecvStream) -> Infallible {
    while let Ok(cue) = frame::read(&mut cues).await {
        held.cue(cue);
    }
    std::future::pending().await
}

async fn report(held: &Held, mut cursor: u64, reports: &mut SendStream) -> io::Result<()> {
    (held.until(|state| state.ready.is_some() || state.ended.is_some())).await;
    if let Some(card) = held.look(|state| state.ready) {
        frame::write(reports, &Report::Ready(card)).await?;
    }
    let mut notes = Vec::new();
    // A spool that cannot be read must not keep the job from ending.
    let mut lost = |error| {
        notes.push(format!(
            "some output was lost: cannot read the node's spool: {error}"
        ));
        None
    };
    while let Some((output, next)) = held.journal.read(cursor).await.unwrap_or_else(&mut lost) {
        frame::write(reports, &Report::Output { output, next }).await?;
        cursor = next;
    }
    let Ended { end, at, usage } = held.when(|state| state.ended.clone()).await;
    let ago = at.elapsed();
    frame::write(reports, &Report::Ended { end, ago, usage }).await?;

    let collected = held.when(|state| state.collected.clone()).await;
    notes.extend_from_slice(&collected.notes);
    for timeline in &collected.timelines {
        frame::write(reports, &Report::Timeline(Box::new(timeline.clone()))).await?;
    }
    let last = Report::Collected {
        results: collected.results.as_ref().map(|results| results.hash),
        notes,
        unopened: collected.unopened.clone(),
        sighting: collected.sighting.clone(),
    };
    frame::write(reports, &last).await
}

async fn send_result(
    site: &Site,
    key: StepKey,
    hash: BlobHash,
    send: &mut SendStream,
) -> io::Result<()> {
    let header = |size: Result<u64, String>| frame::encode(&size);
    let held = site.shares.get(key);
    let collected = held.and_then(|held| held.look(|state| state.collected.clone()));
    let Some(results) = collected.as_ref().and_then(|it| it.results.as_ref()) else {
        let cause = "the node no longer has the job's results".into();
        return Ok(send.write_all(&header(Err(cause))?).await?);
    };
    if hash == results.hash {
        let manifest = &results.manifest;
        send.write_all(&header(Ok(manifest.len() as u64))?).await?;
        return Ok(send.write_all(manifest).await?);
    }
    let (file, size) = match results.open(hash).await {
        Ok(opened) => opened,
        Err(cause) => return Ok(send.write_all(&header(Err(cause.to_string()))?).await?),
    };
    send.write_all(&header(Ok(size))?).await?;
    let file = tokio::fs::File::from_std(file).take(size);
    let mut file = BufReader::with_capacity(CHUNK_BYTES, file);
    tokio::io::copy_buf(&mut file, send).await.map(drop)
}
