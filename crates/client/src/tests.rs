//! A client against a controller that the test plays, and that hangs up at the worst moments.

use std::io::Cursor;
use std::net::Ipv4Addr;

use gangway_wire::blob::BlobHash;
use gangway_wire::cluster::Credentials;
use gangway_wire::gang::Stream;
use gangway_wire::identity::Identity;
use gangway_wire::job::JobId;
use gangway_wire::link::Patience;
use gangway_wire::native::Gpus;
use gangway_wire::protocol::{ClientRequest, Output, Reply, Request, Until};
use gangway_wire::spec::{Files, JobSpec, Memory, Mode, Program, Resources, StepSpec};
use gangway_wire::units::Walltime;
use gangway_wire::{frame, link};
use quinn::{Connection, Endpoint, RecvStream, SendStream};

use crate::{Blobs, Client, ClientError, Event};

const JOB: JobId = JobId(7);

struct Controller {
    endpoint: Endpoint,
    connection: Connection,
}

async fn meet() -> (Client, Controller) {
    let identity = Identity::generate().unwrap();
    let address = (Ipv4Addr::LOCALHOST, 0).into();
    let endpoint = link::listen(address, &identity, Patience::Network).unwrap();
    let credentials = Credentials {
        address: endpoint.local_addr().unwrap().to_string(),
        controller: identity.fingerprint(),
        identity: Identity::generate().unwrap(),
    };
    let (client, connection) = tokio::join!(
        Client::connect(&credentials, Patience::Network),
        accept(&endpoint)
    );
    (
        client.unwrap(),
        Controller {
            endpoint,
            connection,
        },
    )
}

async fn accept(endpoint: &Endpoint) -> Connection {
    let connection = endpoint.accept().await.unwrap().await.unwrap();
    link::greet(&connection).await.unwrap();
    connection
}

impl Controller {
    async fn hear(&self) -> (ClientRequest, SendStream, RecvStream) {
        let (send, mut recv) = self.connection.accept_bi().await.unwrap();
        match frame::read(&mut recv).await.unwrap() {
            Request::Client(request) => (request, send, recv),
            other => panic!("{other:?}"),
        }
    }

    async fn answer(&self, reply: Reply) -> (ClientRequest, SendStream) {
        let (request, mut send, _) = self.hear().await;
        frame::write(&mut send, &reply).await.unwrap();
        (request, send)
    }

    /// Gives the bytes of the blob that it answered.
    async fn take_blob(&self, reply: Reply) -> Vec<u8> {
        let (_, mut send, mut recv) = self.hear().await;
        let bytes = recv.read_to_end(usize::MAX).await.unwrap();
        frame::write(&mut send, &reply).await.unwrap();
        bytes
    }

    async fn restart(&mut self) {
        self.connection.close(0u32.into(), b"");
        self.connection = accept(&self.endpoint).await;
    }
}

fn spec() -> JobSpec {
    JobSpec {
        name: "test".into(),
        mode: Mode::Foreground,
        resources: Resources {
            ranks: 1,
            nodes: None,
            max_ranks_per_node: None,
            cpus_per_rank: 1,
            memory: Memory::Unreserved,
            gpus: Gpus::None,
            kernel: None,
            walltime: Walltime::Unlimited,
        },
        wishes: Default::default(),
        files: Files::default(),
        step: StepSpec {
            program: Program::Module(BlobHash::of(b"")),
            args: Vec::new(),
            env: Vec::new(),
            reproducible: false,
            limits: Default::default(),
            manner: Default::default(),
        },
    }
}

#[tokio::test]
async fn a_submit_keeps_its_nonce_and_goes_on_with_what_is_missing() {
    let (client, mut controller) = meet().await;
    let (spec, mut blobs) = (spec(), Blobs::default());
    let [first, second] =
        [b"first".to_vec(), b"second".to_vec()].map(|bytes| blobs.add_bytes(bytes));
    let play = async {
        let (opening, _) = controller.answer(Reply::Missing(vec![first])).await;
        let _cut_off = controller.hear().await;
        controller.restart().await;
        controller.answer(Reply::Missing(vec![second])).await;
        assert_eq!(controller.take_blob(Reply::Done).await, b"second");
        let _unanswered = controller.hear().await;
        controller.restart().await;
        let (closing, _) = controller.answer(Reply::Accepted(JOB)).await;
        assert_eq!(format!("{opening:?}"), format!("{closing:?}"));
    };
    assert_eq!(
        tokio::join!(client.submit(&spec, blobs, &()), play)
            .0
            .unwrap(),
        JOB
    );
}

#[tokio::test]
async fn a_file_that_changes_before_it_has_arrived_is_named() {
    let refusal = || Reply::Refused("those are other bytes".into());
    for (now, reply) in [
        ("AFTER!", refusal()),
        ("", refusal()),
        ("before, and more", Reply::Done),
    ] {
        let (client, controller) = meet().await;
        let (file, spec, mut blobs) = (
            tempfile::NamedTempFile::new().unwrap(),
            spec(),
            Blobs::default(),
        );
        std::fs::write(&file, "before").unwrap();
        let (hash, _) = blobs.add_file(file.path()).unwrap();
        std::fs::write(&file, now).unwrap();
        let play = async {
            controller.answer(Reply::Missing(vec![hash])).await;
            controller.take_blob(reply).await;
        };
        let (submitted, ()) = tokio::join!(client.submit(&spec, blobs, &()), play);
        assert!(matches!(submitted, Err(ClientError::Changed(path)) if path == file.path()));
    }
}

#[tokio::test]
async fn a_log_goes_on_from_its_cursor() {
    let (client, mut controller) = meet().await;
    let mut log = client.log(JOB, Until::Now);
    let (stream, bytes) = (Stream::Stdout, "line\n".into());
    let output = Output { stream, bytes };
    let (event, _held) = tokio::join!(
        log.next(),
        controller.answer(Reply::Output { output, next: 40 })
    );
    assert!(matches!(event, Ok(Some(Event::Output(_)))));
    let play = async {
        controller.restart().await;
        controller.answer(Reply::Done).await.0
    };
    let (event, request) = tokio::join!(log.next(), play);
    assert!(matches!(event, Ok(None)));
    assert!(matches!(request, ClientRequest::Logs { from: 40, .. }));
}

#[tokio::test]
async fn a_download_is_checked_against_its_hash() {
    let (client, controller) = meet().await;
    for (sent, is_good) in [(b"right", true), (b"wrong", false)] {
        let play = async {
            let (_, mut send) = controller.answer(Reply::Blob { size: 5 }).await;
            send.write_all(sent).await.unwrap();
        };
        let mut to = Cursor::new(Vec::new());
        let download = client.download(JOB, BlobHash::of(b"right"), 5, &mut to, &());
        assert_eq!(tokio::join!(download, play).0.is_ok(), is_good);
    }
}

#[tokio::test]
async fn a_revoked_key_ends_even_a_client_that_persists() {
    let (client, controller) = meet().await;
    let client = client.persist(|_| panic!("this is no outage"));
    let play = async {
        let _unanswered = controller.hear().await;
        controller
            .connection
            .close(0u32.into(), b"the key was revoked");
    };
    let (waited, ()) = tokio::join!(client.wait(JOB), play);
    assert!(waited.unwrap_err().to_string().contains("revoked"));
}
