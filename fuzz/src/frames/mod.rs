//! A message from the network, whose first byte says what the reader expects.

mod seeds;

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use gangway::fuzzing as views;
use gangway_mpi::fuzzing::{decode_layout, recode_header};
use gangway_wire::frame;
use gangway_wire::gang::PeerCard;
use gangway_wire::job::JobInfo;
use gangway_wire::manifest::{Entry, Manifest};
use gangway_wire::member::Token;
use gangway_wire::protocol::{
    AdminRequest, ClientRequest, Cue, LinkSpeed, NodeRequest, Order, Reply, Report, Request,
};
use gangway_wire::spec::{JobSpec, Program};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::seeds::seeds;
use crate::cluster::Cluster;
use crate::hpl_dat::check_sizing;
use crate::text::{assert_harmless, round_trip};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Request,
    Reply,
    Order,
    Cue,
    Report,
    Card,
    Speed,
    /// With its length before it, right or wrong.
    Stream,
    Manifests,
    Token,
    RankHeader,
    Layout,
}

/// Whether the bytes were accepted.
type Check = fn(&[u8]) -> bool;

const CHECKS: [(Kind, Check); 12] = [
    (Kind::Request, |body| decode(body).map(request).is_some()),
    (Kind::Reply, |body| decode(body).map(reply).is_some()),
    (Kind::Order, |body| decode::<Order>(body).is_some()),
    (Kind::Cue, |body| decode::<Cue>(body).is_some()),
    (Kind::Report, |body| decode::<Report>(body).is_some()),
    (Kind::Card, |body| {
        decode::<Result<PeerCard, String>>(body).is_some()
    }),
    (Kind::Speed, |body| {
        decode::<Result<LinkSpeed, String>>(body).is_some()
    }),
    (Kind::Stream, |bytes| read::<Request>(bytes).is_some()),
    (Kind::Manifests, |bytes| manifests(bytes).is_some()),
    (Kind::Token, |text| {
        round_trip::<Token>(&String::from_utf8_lossy(text)).is_some()
    }),
    (Kind::RankHeader, |bytes| rank_header(bytes).is_some()),
    (Kind::Layout, |bytes| layout(bytes).is_some()),
];

pub fn check(input: &[u8]) -> bool {
    let Some((&first, body)) = input.split_first() else {
        return false;
    };
    (CHECKS.iter()).any(|&(kind, check)| kind as u8 == first && check(body))
}

fn read<T: DeserializeOwned>(mut stream: &[u8]) -> Option<T> {
    match pin!(frame::read(&mut stream)).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(message) => message.ok(),
        Poll::Pending => panic!("the reader waits at the end of its stream"),
    }
}

/// Whatever is decoded can be passed on, and then arrives unchanged.
fn decode<T: Serialize + DeserializeOwned>(body: &[u8]) -> Option<T> {
    let message: T = read(&[&(body.len() as u32).to_le_bytes(), body].concat())?;
    let encode = |message: &T| frame::encode(message).expect("it fitted a frame");
    let passed_on = encode(&message);
    assert_eq!(read(&passed_on).as_ref().map(encode), Some(passed_on));
    Some(message)
}

fn request(request: Request) {
    let (mut cluster, mut job) = (Cluster::default(), seeds::module_job());
    match request {
        Request::Client(ClientRequest::Submit { spec, .. } | ClientRequest::Test(spec)) => {
            job = *spec;
        }
        Request::Admin(AdminRequest::Book(booking)) => cluster.bookings.push(booking),
        Request::Node(NodeRequest::Join { offer, .. }) => cluster.nodes.insert(0, offer),
        _ => return,
    }
    if job.validate().is_err() {
        return;
    }
    // The store keeps a job as JSON, and must be able to read it after a restart.
    let stored = serde_json::to_string(&job).expect("a valid job can be stored");
    let restored: JobSpec = serde_json::from_str(&stored).expect("a stored job can be read");
    assert_eq!(
        (restored.validate(), restored.resources),
        (Ok(()), job.resources)
    );
    if let Program::Hpl(hpl) = &job.step.program {
        check_sizing(&hpl.tests, job.resources.ranks);
    }
    cluster.check_job(job.resources, &job.wishes);
}

fn reply(reply: Reply) {
    match reply {
        Reply::Job(job) => show(&[*job]),
        Reply::Nodes(nodes) => assert_harmless(&views::nodes_table(&nodes)),
        Reply::Token(token) => assert_eq!(token.to_string().parse(), Ok(token)),
        _ => {}
    }
}

fn show(job: &[JobInfo; 1]) {
    assert_harmless(&views::status(&job[0], &[]));
    assert_harmless(&views::queue(job));
    assert_harmless(&views::history(job));
    assert_harmless(&views::swf(job, &[]));
}

/// The results of two nodes, merged: no path escapes, and no file is lost.
fn manifests(bytes: &[u8]) -> Option<()> {
    let (first, second) = postcard::take_from_bytes::<&[u8]>(bytes).ok()?;
    let (mut merged, second) = (
        Manifest::decode(first).ok()?,
        Manifest::decode(second).ok()?,
    );
    let first = merged.clone();
    let renamed = merged.absorb(&second, "b").ok()?;
    let place = |path: &str| {
        let moved = renamed.iter().find(|(from, _)| from == path);
        moved.map_or(path.to_owned(), |(_, to)| to.clone())
    };
    let kept = first.iter().map(|(path, entry)| (path.to_owned(), entry));
    let added = second.iter().map(|(path, entry)| (place(path), entry));
    for (path, entry) in kept.chain(added) {
        assert!(entry == Entry::Directory || merged.get(&path) == Some(entry));
        let mut parts = std::path::Path::new(&path).components();
        assert!(parts.all(|part| matches!(part, std::path::Component::Normal(_))));
    }
    assert_eq!(Manifest::decode(&merged.encode().ok()?), Ok(merged));
    Some(())
}

fn rank_header(bytes: &[u8]) -> Option<()> {
    let header = recode_header(bytes)?;
    assert_eq!(recode_header(&header), Some(header));
    Some(())
}

/// An agent checks the span against a window, so the span must hold every run.
fn layout(bytes: &[u8]) -> Option<()> {
    let datatype = decode_layout(bytes)?;
    let span = datatype.span(1).ok()?;
    let series: Vec<(i64, u64, u64, i64)> = postcard::from_bytes(bytes).expect("it is a layout");
    let mut size = 0;
    for (start, len, count, stride) in series.into_iter().filter(|it| it.1 > 0 && it.2 > 0) {
        size += u128::from(len) * u128::from(count);
        for run in [0, i128::from(count - 1)] {
            let start = i128::from(start) + run * i128::from(stride);
            assert!(start >= span.start.into() && start + i128::from(len) <= span.end.into());
        }
    }
    assert_eq!(size, datatype.size() as u128);
    Some(())
}
