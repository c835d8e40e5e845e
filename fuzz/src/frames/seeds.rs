//! One of each of the larger messages. A fuzzer finds the small ones by itself.

use std::time::Duration;

use gangway_hpl::dat;
use gangway_wire::blob::BlobHash;
use gangway_wire::frame;
use gangway_wire::gang::PeerCard;
use gangway_wire::hpl::{HplSpec, Tests};
use gangway_wire::job::{
    ArrayInfo, Attempt, Details, End, Ending, JobId, JobInfo, Progress, Run, StepId, Usage,
};
use gangway_wire::limits::Limit;
use gangway_wire::manifest::{Entry, Manifest};
use gangway_wire::member::Token;
use gangway_wire::native::Kernel;
use gangway_wire::node::{Booking, NodeInfo};
use gangway_wire::protocol::*;
use gangway_wire::spec::{Files, JobSpec, Mode, Program, Script, StepSpec};
use gangway_wire::units::{Size, Time};
use gangway_wire::wishes::Wishes;
use serde::Serialize;

use super::Kind;
use crate::{cluster, hpl_dat};

const KEY: StepKey = StepKey {
    job: JobId(7),
    attempt: Attempt(1),
    step: StepId(0),
};

pub fn seeds() -> Vec<Vec<u8>> {
    let fingerprint = "ab".repeat(32).parse().expect("a fingerprint");
    let card = PeerCard {
        address: ([127, 0, 0, 1], 7500).into(),
        fingerprint,
    };
    let token = Token {
        address: "127.0.0.1:7420".into(),
        controller: fingerprint,
        secret: postcard::from_bytes(&[7; 16]).expect("a secret"),
    };
    let start = Cue::Start {
        peers: vec![card],
        time_left: Some(Duration::from_secs(60)),
        revision: 1,
    };
    let ended = Report::Ended {
        end: ShareEnd::TimedOut,
        ago: Duration::ZERO,
        usage: Usage::default(),
    };
    let who = frame::encode(&Request::Client(ClientRequest::WhoAmI)).expect("a frame");
    let (first, second) = (manifest(["a", "d/b", "e"]), manifest(["a", "a.b", "e/f"]));
    let layout: &[(i64, u64, u64, i64)] = &[(8, 4, 100, 16), (-64, 1 << 40, 1, 0)];
    let mut seeds = vec![
        encoded(Kind::Reply, Reply::Job(Box::new(job_info()))),
        encoded(Kind::Reply, Reply::Nodes(vec![node_info()])),
        encoded(Kind::Reply, Reply::Token(token.clone())),
        encoded(Kind::Order, Order::Discard(KEY)),
        encoded(Kind::Cue, start),
        encoded(Kind::Report, ended),
        encoded(Kind::Card, Ok::<_, String>(card)),
        encoded(Kind::Speed, Err::<LinkSpeed, _>("no route")),
        plain(Kind::Stream, &who),
        [encoded(Kind::Manifests, first), second].concat(),
        plain(Kind::Token, token.to_string().as_bytes()),
        plain(Kind::RankHeader, &[0; 40]),
        encoded(Kind::Layout, layout),
    ];
    seeds.extend(requests().map(|request| encoded(Kind::Request, request)));
    seeds
}

fn plain(kind: Kind, bytes: &[u8]) -> Vec<u8> {
    [&[kind as u8], bytes].concat()
}

fn encoded(kind: Kind, message: impl Serialize) -> Vec<u8> {
    plain(kind, &postcard::to_stdvec(&message).expect("a message"))
}

fn requests() -> [Request; 6] {
    let spec = Box::new(module_job());
    let booking = Booking {
        name: "repair".into(),
        nodes: vec!["b".into()],
        start: Time(0),
        end: Time(1 << 42),
    };
    let (offer, holds) = (cluster::node("d", 16), vec![KEY]);
    let call = Box::new(StepCall {
        name: "step".into(),
        shape: StepShape::default(),
        spec: module_job().step,
        time: None,
        inputs: Some(BlobHash::of(b"")),
        has_input: true,
    });
    let (job, nonce, request) = (KEY.job, 2, StepRequest::Run { call, from: 0 });
    [
        Request::Client(ClientRequest::Submit { nonce: 1, spec }),
        Request::Client(ClientRequest::Test(Box::new(hpl_job()))),
        Request::Client(ClientRequest::Test(Box::new(script_job()))),
        Request::Client(ClientRequest::Step {
            job,
            nonce,
            request,
        }),
        Request::Admin(AdminRequest::Book(booking)),
        Request::Node(NodeRequest::Join { offer, holds }),
    ]
}

pub(super) fn module_job() -> JobSpec {
    let flags = gangway::fuzzing::ResourceFlags {
        ntasks: Some(12),
        mem_per_cpu: Some(Size(1 << 30)),
        ..Default::default()
    };
    JobSpec {
        name: "job".into(),
        mode: Mode::Batch { requeue: true },
        resources: flags.resources(gangway::fuzzing::Venue::Cluster),
        wishes: Wishes {
            constraint: "avx2&(b|d)".parse().ok(),
            array: "1-9:2%3".parse().ok(),
            ..Wishes::default()
        },
        files: Files::default(),
        step: StepSpec {
            program: Program::Module(BlobHash::of(b"")),
            args: vec!["a.wasm".into()],
            env: vec![("A".into(), "b".into())],
            reproducible: false,
            limits: [Limit::Disk.at(1 << 20)].into_iter().collect(),
            manner: Default::default(),
        },
    }
}

fn hpl_job() -> JobSpec {
    let dat = dat::parse(&hpl_dat::seeds()[0]).expect("an HPL.dat");
    let mut job = module_job();
    job.resources.kernel = Some(Kernel::Hpl);
    job.step.program = Program::Hpl(HplSpec {
        tests: Tests::Listed(Box::new(dat.input)),
        blas: None,
        json: false,
    });
    job
}

fn script_job() -> JobSpec {
    let mut job = module_job();
    job.step.program = Program::Script(Script {
        text: "srun ./a".into(),
        modules: vec![("/job/a".into(), BlobHash::of(b""))],
    });
    job
}

fn job_info() -> JobInfo {
    let job = module_job();
    let run = Run {
        attempt: KEY.attempt,
        nodes: vec!["a".into()],
        started_at: Time(2000),
        steps: Vec::new(),
    };
    let end = End {
        at: Time(9000),
        ending: Ending::Cancelled { by: "ada".into() },
    };
    JobInfo {
        id: KEY.job,
        name: job.name,
        kind: gangway_wire::job::JobKind::Program,
        owner: "ada".into(),
        partition: "all".into(),
        account: String::new(),
        resources: job.resources,
        array: (job.wishes.array).map(|tasks| ArrayInfo { tasks, issued: 2 }),
        task: None,
        submitted_at: Time(1000),
        progress: Progress::Ended {
            run: Some(run),
            end,
        },
        requeues: 1,
        usage: Usage::default(),
        details: Some(Details {
            args: job.step.args,
            files: job.files,
            dependencies: job.wishes.dependencies,
            constraint: job.wishes.constraint,
            results: None,
            notes: vec!["a note".into()],
            trace: None,
            unopened: Vec::new(),
            expires_at: None,
        }),
    }
}

fn node_info() -> NodeInfo {
    NodeInfo {
        offer: cluster::node("a", 8),
        up: true,
        drained: Some("a fan".into()),
        partitions: vec!["all".into()],
        cpus_used: 2,
        memory_reserved: Size(1 << 30),
        gpus_used: 0,
        jobs: vec![KEY.job],
        job_cpus: vec![2],
    }
}

/// Each file differs from any in another list.
fn manifest(paths: [&str; 3]) -> Vec<u8> {
    let (mut manifest, hash) = (Manifest::default(), BlobHash::of(paths.concat().as_bytes()));
    for path in paths {
        let file = Entry::File { hash, size: 1 };
        manifest.insert(path.into(), file).expect("a plain path");
    }
    manifest.encode().expect("a small manifest")
}
