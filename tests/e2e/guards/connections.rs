//! Strangers, connections, requests, and clients that stall.

use std::fs;

use gangway_wire::blob::BlobHash;
use gangway_wire::cluster::Credentials;
use gangway_wire::frame::{self, MAX_FRAME_BYTES};
use gangway_wire::identity::Identity;
use gangway_wire::job::JobId;
use gangway_wire::link;
use gangway_wire::member::{Secret, Token};
use gangway_wire::protocol::{ClientRequest, InputChunk, Reply, Request, Until};
use tokio::task::JoinSet;

use super::peer::{Peer, assert_says, idler, user};
use crate::endings::stuck_module;
use crate::harness::protocol::key_of;
use crate::harness::{Site, wait_for};

async fn stranger(member: &Credentials) -> Peer {
    let identity = Identity::generate().unwrap();
    Peer::dial(&Credentials {
        identity,
        ..member.clone()
    })
    .await
}

async fn enrol(peer: &Peer, secret: Secret, name: &str) -> std::io::Result<Reply> {
    let name = Some(name.into());
    frame::read(
        &mut link::open(&peer.0, &Request::Enrol { secret, name })
            .await?
            .1,
    )
    .await
}

/// The answer to a request of `length` bytes of which none come.
async fn announce(peer: &Peer, length: u32) -> Reply {
    let (mut send, mut recv) = peer.0.open_bi().await.unwrap();
    send.write_all(&length.to_le_bytes()).await.unwrap();
    frame::read(&mut recv).await.unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_stranger_gets_one_short_request_and_a_crowd_of_them_keeps_nobody_out() {
    let site = Site::on_loopback("max_strangers = 4");
    let admin = key_of(&site.controller);
    let token: Token = site.invite(&["node"]).parse().unwrap();

    assert_says(announce(&stranger(&admin).await, 2000).await, "unknown");
    let guesser = stranger(&admin).await;
    let guessed = enrol(&guesser, Secret::generate().unwrap(), "n").await;
    assert_says(guessed.unwrap(), "not one that this cluster knows");
    assert!(enrol(&guesser, token.secret, "n").await.is_err());

    let mut crowd = Vec::new();
    for _ in 0..8 {
        crowd.push(stranger(&admin).await);
    }
    let cause = crowd[0].0.closed().await.to_string();
    assert!(cause.contains("max_strangers"), "{cause}");
    site.log_in(&["ada"]).gangway(&["queue"]).success();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn two_hundred_nodes_enrol_at_once_from_one_address() {
    let allowed = fs::read_to_string("/proc/sys/net/core/rmem_max").unwrap_or_default();
    if !allowed
        .trim()
        .parse()
        .is_ok_and(|bytes: u64| bytes >= 4 << 20)
    {
        return eprintln!("skipped: net.core.rmem_max is too low for so many first packets");
    }
    let site = Site::on_loopback("");
    let token: Token = site.invite(&["node", "--count=200"]).parse().unwrap();
    let (admin, mut nodes) = (key_of(&site.controller), JoinSet::new());
    for index in 0..200 {
        let (admin, name) = (admin.clone(), format!("n{index}"));
        nodes.spawn(async move { enrol(&stranger(&admin).await, token.secret, &name).await });
    }
    for reply in nodes.join_all().await {
        assert!(matches!(reply, Ok(Reply::Member(_))), "{reply:?}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_users_connections_and_requests_are_limited_and_others_do_not_notice() {
    let site = Site::on_loopback("max_connections_per_user = 2\nmax_requests_per_user = 3");
    let (ada, key) = user(&site, "ada");
    // Neither those that commands leave behind nor those that are idle keep her out.
    let idle = [Peer::dial(&key).await, Peer::dial(&key).await];
    ada.gangway(&["queue"]).success();
    let cause = idle[0].0.closed().await.to_string();
    assert!(cause.contains("idle"), "{cause}");

    let (first, second) = (Peer::dial(&key).await, Peer::dial(&key).await);
    let mut stalled = vec![first.stall(&[9]).await, second.stall(&[9]).await];
    for peer in [&first, &second] {
        // Streams are taken in order, so the stalled one counts by now.
        peer.ask(ClientRequest::WhoAmI).await;
    }
    (ada.gangway(&["queue"]).exits(2)).says("raise max_connections_per_user");
    stalled.push(first.stall(&[9]).await);
    assert_says(
        first.ask(ClientRequest::WhoAmI).await,
        "raise max_requests_per_user",
    );
    site.gangway(&["queue"]).success();

    drop(stalled);
    wait_for("her to be let in", || {
        (ada.gangway(&["queue"]).code == Some(0)).then_some(())
    });
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_client_that_stalls_in_every_way_holds_nobody_up() {
    let limited = "[scheduling]\nmax_queued_jobs_per_user = 100";
    let site = Site::on_loopback(limited).with_nodes(1, 2);
    let ((ada, key), job) = (user(&site, "ada"), JobId(1));
    let (big, long) = (vec![7; 4 << 20], "x".repeat(100_000));
    fs::write(ada.dir().join("big"), &big).unwrap();
    let stuck = stuck_module();
    let mut run = ada.spawn(&[&["run", &stuck, "big"][..], &[long.as_str(); 8]].concat());
    assert_eq!(run.read_line(), "stuck");

    // Its rank never reads, so one piece of input waits on the node, and no second joins it.
    let (feeder, bytes) = (Peer::dial(&key).await, big[..1 << 20].to_vec().into());
    let chunk = InputChunk { offset: 0, bytes };
    let input = ClientRequest::Input { job, chunk };
    let answered = tokio::select! {
        reply = feeder.ask(input.clone()) => reply,
        reply = feeder.ask(input.clone()) => reply,
    };
    assert!(matches!(answered, Reply::Again), "{answered:?}");

    let (peer, hash, from) = (Peer::dial(&key).await, BlobHash::of(&big), 0);
    let mut stalled = vec![feeder.stall_on(input).await];
    let until = Until::End;
    for request in [
        ClientRequest::GetBlob { job, hash },
        ClientRequest::PutBlob { hash, size: 9 },
        ClientRequest::Logs { job, from, until },
        ClientRequest::Queue,
    ] {
        for _ in 0..24 {
            stalled.push(peer.stall_on(request.clone()).await);
        }
    }
    let greedy = Peer::dial(&key).await;
    assert_says(announce(&greedy, u32::MAX).await, "over the limit");
    let longest = (MAX_FRAME_BYTES as u32).to_le_bytes();
    for _ in 0..16 {
        stalled.push(greedy.stall(&longest).await);
    }
    greedy.ask(ClientRequest::WhoAmI).await;
    assert_says(
        announce(&greedy, MAX_FRAME_BYTES as u32).await,
        "more than 64M",
    );

    site.gangway(&["run", &idler()]).success();
    assert_eq!(site.gangway(&["queue", "--json"]).json()[0]["owner"], "ada");
    site.gangway(&["cancel", "1"]).success();
}
