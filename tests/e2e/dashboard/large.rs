//! The page of a real controller with 200 nodes and 10,000 jobs. With `--nocapture` it prints its times.

use std::path::Path;
use std::time::Instant;

use gangway_client::{Blobs, Client, Module};
use gangway_wire::cluster::Credentials;
use gangway_wire::identity::Identity;
use gangway_wire::link::Patience;
use gangway_wire::member::Token;
use gangway_wire::native::{Gpus, Kernels};
use gangway_wire::node::NodeOffer;
use gangway_wire::protocol::{NodeRequest, Reply, Request};
use gangway_wire::spec::{Files, JobSpec, Memory, Mode, Place, Program, Resources, StepSpec};
use gangway_wire::units::Size;
use tokio::task::JoinSet;

use super::browser::Browser;
use super::http::get;
use super::{Dashboard, sleeper};
use crate::harness::Cluster;

const NODES: usize = 200;
const CPUS: u32 = 64;
const JOBS: u32 = 10_000;
/// The first jobs take four whole nodes each, and fill the cluster.
const SEATED: u32 = NODES as u32 / 4;
const SUBMITTERS: u32 = 8;

/// Joins, and then obeys no order. The controller takes it for a node on which a job is getting
/// ready, and 200 of these cost less than 200 daemons with their runners.
async fn stand_in(token: Token, number: usize) -> Client {
    let credentials = Credentials {
        address: token.address,
        controller: token.controller,
        identity: Identity::generate().unwrap(),
    };
    let connect = || Client::connect(&credentials, Patience::Network);
    let offer = NodeOffer {
        name: format!("node{number}"),
        cpus: CPUS,
        memory: Size(256 << 30),
        architecture: std::env::consts::ARCH.into(),
        features: Vec::new(),
        kernels: Kernels::ALL,
        devices: Vec::new(),
        shared_root: None,
    };
    let (secret, name) = (token.secret, Some(offer.name.clone()));
    let stranger = connect().await.unwrap();
    stranger
        .request(Request::Enrol { secret, name })
        .await
        .unwrap();
    let (node, holds) = (connect().await.unwrap(), Vec::new());
    let reply = node.request(Request::Node(NodeRequest::Join { offer, holds }));
    assert!(matches!(reply.await.unwrap(), Reply::Joined { .. }));
    node
}

fn spec(number: u32, module: &Module) -> JobSpec {
    let (ranks, cpus_per_rank) = match number < SEATED {
        true => (4, CPUS),
        false => (1 << (number % 3), CPUS >> (number % 2)),
    };
    JobSpec {
        name: format!("case-{number}-of-many"),
        mode: Mode::Batch { requeue: false },
        resources: Resources {
            ranks,
            nodes: None,
            max_ranks_per_node: None,
            cpus_per_rank,
            memory: Memory::Unreserved,
            gpus: Gpus::None,
            kernel: None,
            walltime: format!("{}m", 30 + number % 7 * 15).parse().unwrap(),
        },
        wishes: Default::default(),
        files: Files {
            submit_dir: "/work".into(),
            place: Place::Staged { inputs: None },
            ..Files::default()
        },
        step: StepSpec {
            program: Program::Module(module.hash()),
            args: vec!["sleeper".into()],
            env: Vec::new(),
            reproducible: false,
            limits: Default::default(),
            manner: Default::default(),
        },
    }
}

/// Over one connection, since a command for each would take minutes.
async fn submit_jobs(admin: &Credentials) {
    let client = Client::connect(admin, Patience::Network).await.unwrap();
    let read = || Module::load(Path::new(&sleeper())).unwrap();
    let module = read();
    for number in 0..SEATED {
        let (spec, mut blobs) = (spec(number, &module), Blobs::default());
        blobs.add_module(read());
        client.submit(&spec, blobs, &()).await.unwrap();
    }
    let mut submitters = JoinSet::new();
    for first in SEATED..SEATED + SUBMITTERS {
        let numbers = (first..JOBS).step_by(SUBMITTERS as usize);
        let specs: Vec<_> = numbers.map(|number| spec(number, &module)).collect();
        let client = client.clone();
        submitters.spawn(async move {
            for spec in specs {
                client.submit(&spec, Blobs::default(), &()).await.unwrap();
            }
        });
    }
    submitters.join_all().await;
}

fn timed<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let outcome = work();
    println!("{what}: {:.2?}", began.elapsed());
    outcome
}

#[test]
fn two_hundred_nodes_and_ten_thousand_jobs_can_be_browsed_searched_and_cancelled() {
    let Some(mut browser) = Browser::start() else {
        return;
    };
    let cluster = Cluster::start(1, CPUS);
    let invited = cluster.gangway(&["invite", "node", "--count", &NODES.to_string()]);
    let token: Token = invited.success().stdout.parse().unwrap();
    let admin = Credentials::load(&cluster.state_dir().join("admin.toml")).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _nodes = runtime.block_on(async {
        let joining = (2..=NODES).map(|number| stand_in(token.clone(), number));
        joining.collect::<JoinSet<_>>().join_all().await
    });
    timed("submitting", || runtime.block_on(submit_jobs(&admin)));

    let dashboard = Dashboard::of(&cluster);
    let overview = format!("{}api/overview", dashboard.url);
    let bytes = timed("listing the cluster", || get(&overview).body.len());
    println!("its answer: {bytes} bytes");
    timed("loading the page", || {
        browser.open(&dashboard.url);
        browser.wait_for_text("#queue footer", "1–50 of 10,000");
    });
    browser.wait_for_text("#totals", "12,800 of 12,800");
    assert_eq!(browser.texts(".node").len(), NODES);
    let elements = browser.eval("document.querySelectorAll('*').length");
    println!("elements: {elements}");
    assert!(elements.as_u64().unwrap() < 3000, "{elements}");

    timed("drawing a week of the timeline", || {
        browser.eval(
            "{ const span = document.querySelector('#span'); span.value = 604800000; \
             span.onchange(); new Promise(done => requestAnimationFrame(() => setTimeout(done))) }",
        )
    });
    timed("turning a page", || {
        browser.click("#queue footer button:last-child");
        browser.wait_for_text("#queue footer", "51–100 of 10,000");
    });
    browser.wait_for_text("#queue tr", "PENDING");
    timed("searching", || {
        browser.type_in("#search", "case-9876-of");
        browser.wait_for_text("#queue tr", "case-9876-of-many");
    });
    assert_eq!(browser.texts("#queue tbody tr").len(), 1);
    timed("cancelling, until the row is gone", || {
        browser.click("#queue [data-cancel]");
        browser.click("#end");
        browser.wait_for_text("#queue", "No job matches");
    });
    let ended = cluster.gangway(&["history", "--json"]).json();
    assert_eq!(ended[0]["name"], "case-9876-of-many");
}
