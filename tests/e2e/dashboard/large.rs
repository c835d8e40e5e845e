//! The page of a real cluster with 200 nodes and 10,000 jobs. With `--nocapture` it prints its times.

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Instant;

use gangway_client::{Blobs, Client, Module};
use gangway_wire::cluster::Credentials;
use gangway_wire::link::Patience;
use gangway_wire::native::Gpus;
use gangway_wire::spec::{Files, JobSpec, Memory, Mode, Place, Program, Resources, StepSpec};
use tokio::task::JoinSet;

use super::browser::Browser;
use super::http::get;
use super::{Dashboard, sleeper};
use crate::harness::{Cluster, wait_for};

const NODES: usize = 200;
const CPUS: u32 = 64;
const JOBS: u32 = 10_000;
/// The first jobs take four whole nodes each, and fill the cluster.
const RUNNING: u32 = NODES as u32 / 4;
const SUBMITTERS: u32 = 8;

/// Killed when dropped. They have no pipes, of which so many could use up the open files.
struct Nodes(Vec<Child>);

impl Drop for Nodes {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|node| _ = node.kill());
        self.0.iter_mut().for_each(|node| _ = node.wait());
    }
}

/// All but the one that `up` has.
fn join_nodes(cluster: &Cluster) -> Nodes {
    let invited = cluster.gangway(&["invite", "node", "--count", &NODES.to_string()]);
    let (token, cpus) = (invited.success().stdout, CPUS.to_string());
    let mut nodes = Nodes(Vec::new());
    for name in (2..=NODES).map(|number| format!("node{number}")) {
        let mut node = cluster.command(&["node", "--no-pin", "--cpus", &cpus]);
        node.args(["--join", token.trim(), "--name", &name, "--dir", &name]);
        node.stdout(Stdio::null()).stderr(Stdio::null());
        nodes.0.push(node.spawn().unwrap());
    }
    wait_for("the nodes to join", || {
        let listed = cluster.gangway(&["nodes", "--json"]).json();
        (listed.as_array()?.len() == NODES).then_some(())
    });
    nodes
}

fn spec(number: u32, module: &Module) -> JobSpec {
    let (ranks, cpus_per_rank) = match number < RUNNING {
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
    for number in 0..RUNNING {
        let (spec, mut blobs) = (spec(number, &module), Blobs::default());
        blobs.add_module(read());
        client.submit(&spec, blobs, &()).await.unwrap();
    }
    let mut submitters = JoinSet::new();
    for first in RUNNING..RUNNING + SUBMITTERS {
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
    println!("{what}: {:.0?}", began.elapsed());
    outcome
}

#[test]
fn two_hundred_nodes_and_ten_thousand_jobs_can_be_browsed_searched_and_cancelled() {
    let Some(mut browser) = Browser::start() else {
        return;
    };
    let cluster = Cluster::start(1, CPUS);
    let _nodes = timed("joining", || join_nodes(&cluster));
    let admin = Credentials::load(&cluster.state_dir().join("admin.toml")).unwrap();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().unwrap();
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
