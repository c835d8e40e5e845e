//! A peer that keeps its connection, and says what no command would.

use std::fs;

use gangway_wire::blob::BlobHash;
use gangway_wire::cluster::Credentials;
use gangway_wire::frame;
use gangway_wire::link::{self, Connection, Patience};
use gangway_wire::manifest::Entry;
use gangway_wire::native::Gpus;
use gangway_wire::protocol::{ClientRequest, Reply, Request};
use gangway_wire::spec::{Files, JobSpec, Memory, Mode, Place, Program, Resources, StepSpec};

use crate::harness::{Site, Workspace, c_module, wat_module};

pub struct Peer(pub Connection);

/// A user's machine, and the key that its commands use.
pub fn user(site: &Site, name: &str) -> (Workspace, Credentials) {
    let machine = site.log_in(&[name]);
    let key = Credentials::load(&machine.dir().join("../config/gangway/cluster.toml"));
    (machine, key.unwrap())
}

pub fn idler() -> String {
    wat_module(r#"(module (memory (export "memory") 1) (func (export "_start")))"#)
}

pub fn scribe() -> String {
    c_module(include_str!("../guests/scribe.c"))
}

/// An encoded manifest of one entry, whatever its path.
pub fn manifest_of(path: &str, entry: Entry) -> Vec<u8> {
    let framed = frame::encode(&[(path, entry)].as_slice()).unwrap();
    [&[1], &framed[size_of::<u32>()..]].concat()
}

pub fn file(bytes: &[u8]) -> Entry {
    let (hash, size) = (BlobHash::of(bytes), bytes.len() as u64);
    Entry::File { hash, size }
}

#[track_caller]
pub fn assert_says(reply: Reply, cause: &str) {
    let says = matches!(&reply, Reply::Refused(why) | Reply::Busy(why) if why.contains(cause));
    assert!(says, "no {cause:?} in {reply:?}");
}

impl Peer {
    pub async fn dial(who: &Credentials) -> Self {
        Self(link::dial(who, Patience::Network).await.unwrap())
    }

    pub async fn ask(&self, request: ClientRequest) -> Reply {
        let opened = link::open(&self.0, &Request::Client(request)).await;
        frame::read(&mut opened.unwrap().1).await.unwrap()
    }

    /// Sends `bytes` on a stream of their own, and then neither writes nor reads while this is kept.
    pub async fn stall(&self, bytes: &[u8]) -> Box<dyn Send> {
        let (mut send, recv) = self.0.open_bi().await.unwrap();
        send.write_all(bytes).await.unwrap();
        Box::new((send, recv))
    }

    pub async fn stall_on(&self, request: ClientRequest) -> Box<dyn Send> {
        (self.stall(&frame::encode(&Request::Client(request)).unwrap())).await
    }

    pub async fn put(&self, bytes: &[u8]) -> BlobHash {
        let (hash, size) = (BlobHash::of(bytes), bytes.len() as u64);
        let request = Request::Client(ClientRequest::PutBlob { hash, size });
        let (mut send, mut recv) = link::open(&self.0, &request).await.unwrap();
        send.write_all(bytes).await.unwrap();
        let reply = frame::read(&mut recv).await.unwrap();
        assert!(matches!(reply, Reply::Done), "{reply:?}");
        hash
    }

    /// Submits `module` with the encoded `manifest` as its inputs, after `edit` has had its way.
    pub async fn submit(
        &self,
        module: &str,
        manifest: Option<&[u8]>,
        edit: impl FnOnce(&mut JobSpec),
    ) -> Reply {
        let inputs = match manifest {
            Some(bytes) => Some(self.put(bytes).await),
            None => None,
        };
        let mut spec = Box::new(JobSpec {
            name: "odd".into(),
            mode: Mode::Batch { requeue: false },
            resources: Resources {
                ranks: 1,
                nodes: None,
                max_ranks_per_node: None,
                cpus_per_rank: 1,
                memory: Memory::Unreserved,
                gpus: Gpus::None,
                kernel: None,
                walltime: "5".parse().unwrap(),
            },
            wishes: Default::default(),
            files: Files {
                submit_dir: "/work".into(),
                place: Place::Staged { inputs },
                ..Files::default()
            },
            step: StepSpec {
                program: Program::Module(self.put(&fs::read(module).unwrap()).await),
                args: vec!["odd".into()],
                env: Vec::new(),
                reproducible: false,
                limits: Default::default(),
                manner: Default::default(),
            },
        });
        edit(&mut spec);
        let nonce = getrandom::u64().unwrap().into();
        self.ask(ClientRequest::Submit { nonce, spec }).await
    }
}
