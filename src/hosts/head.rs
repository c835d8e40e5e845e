//! A controller in this process and a node on each host, for the length of one job.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{anyhow, bail, ensure};
use gangway_client::Client;
use gangway_scheduler::controller::{self, Controller, Scope, Settings};
use gangway_wire::job::Progress;
use gangway_wire::link::Patience;
use gangway_wire::member::{Member, Role};
use gangway_wire::node::NodeInfo;
use gangway_wire::spec::MAX_RANKS_PER_NODE;
use gangway_wire::units::Size;
use rustix::fs::Access;
use tokio::time::{Instant, sleep, timeout};

use super::address::Network;
use super::briefing::{Briefing, Hello, Seat};
use super::launchers::Launchers;
use super::swept_dir::SweptDir;
use super::{Hosts, Shape, Way, node, pods};
use crate::directories::Secrets;
use crate::resource_flags::ResourceFlags;
use crate::{embedded, keys, terminal, views};

/// How long the start may make no progress. A site's prolog may be slow.
const PATIENCE: Duration = Duration::from_secs(120);
const ROLL_CALL: Duration = Duration::from_millis(10);
const HEALTH_CHECK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Module,
    Hpl,
}

pub struct TemporaryCluster {
    pub shape: Shape,
    client: Client,
    controller: Controller,
    launchers: Launchers,
    _dir: SweptDir,
}

impl TemporaryCluster {
    /// Returns once every node has joined. It gives `flags` the hosts' default for `-c`.
    pub async fn start(
        hosts: Hosts,
        flags: &mut ResourceFlags,
        work: Work,
    ) -> anyhow::Result<Self> {
        let (wanted, count) = (flags.nodes.unwrap_or(1), hosts.list.len());
        ensure!(
            wanted as usize <= count,
            "the job can never fit: it needs {wanted} nodes, and it has {count} host(s); lower -N"
        );
        flags.cpus_per_task = flags.cpus_per_task.or(hosts.cpus_per_task);
        let (network, dir) = (Network::named()?, SweptDir::new()?);
        let mut launchers = Launchers::start(&hosts)?;
        let gathered = async {
            let hellos = hear_from_all(&mut launchers, &hosts).await?;
            let network = network.unwrap_or_else(|| Network::of(&hellos));
            let (seats, ranks) = seats(&hosts, &hellos, flags.cpus_per_task.unwrap_or(1));
            let (secret, port) = match &hosts.way {
                Way::Pods { secret } => (secret.clone(), pods::PORT),
                Way::Slurm { .. } | Way::Ssh => (keys::new_secret()?, 0),
            };
            let mut briefing = Briefing {
                address: String::new(),
                secret,
                seats,
                interface: network.interface,
                shared_dir: (work == Work::Module).then(shareable_dir).flatten(),
                runs_hpl: work == Work::Hpl,
                may_pin: matches!(hosts.way, Way::Pods { .. })
                    || flags.ntasks.or(flags.ntasks_per_node).is_none(),
            };
            let controller = start_controller(&briefing, (network.head, port).into(), &dir).await?;
            briefing.address = controller.address().to_string();
            let client = Client::connect(&briefing.admin()?, Patience::Network).await?;
            launchers.brief(&briefing).await?;
            let nodes = await_nodes(&client, &mut launchers, &hosts).await?;
            let shape = Shape {
                ranks,
                spreads: !matches!(hosts.way, Way::Ssh),
                has_gpus: hellos.iter().all(|hello| hello.has_gpus)
                    && nodes.iter().all(|node| node.offer.gpu_count() > 0),
            };
            anyhow::Ok((shape, client, controller))
        };
        match gathered.await {
            Ok((shape, client, controller)) => Ok(Self {
                shape,
                client,
                controller,
                launchers,
                _dir: dir,
            }),
            Err(error) => {
                launchers.dismiss().await;
                Err(error)
            }
        }
    }

    /// Runs `job`, and then leaves nothing behind.
    pub async fn serve<T>(
        self,
        job: impl AsyncFnOnce(Client) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let outcome = tokio::select! {
            outcome = job(self.client.clone().persist(terminal::say_outage)) => outcome,
            error = stranded(&self.client) => Err(error),
        };
        tokio::join!(self.launchers.dismiss(), self.controller.shut_down());
        outcome
    }
}

async fn hear_from_all(launchers: &mut Launchers, hosts: &Hosts) -> anyhow::Result<Vec<Hello>> {
    let mut hellos = Vec::new();
    while hellos.len() < launchers.nodes {
        let Ok(hello) = timeout(PATIENCE, launchers.next()).await else {
            let heard = hellos.iter().map(|hello: &Hello| &hello.name);
            bail!(gave_up(hosts, heard.collect(), launchers));
        };
        hellos.push(hello?);
    }
    Ok(hellos)
}

/// What each node offers, and how many ranks it is meant to run.
fn seats(hosts: &Hosts, hellos: &[Hello], cpus_per_rank: u32) -> (Vec<Seat>, Vec<u32>) {
    let cores: HashMap<_, _> = hellos.iter().map(|it| (&it.name, it.cores)).collect();
    let seat = |host: &super::Host| {
        let for_slots = host.slots.map(|it| it.saturating_mul(cpus_per_rank));
        let cores = cores.get(&host.name).copied();
        let cpus = host.cpus.or(for_slots).or(cores).unwrap_or(1);
        let room = (cpus / cpus_per_rank).clamp(1, MAX_RANKS_PER_NODE);
        let seat = Seat {
            name: host.name.clone(),
            cpus: cpus.min(u16::MAX.into()),
            memory: host.memory,
        };
        (seat, host.slots.map_or(room, |slots| slots.min(room)))
    };
    hosts.list.iter().map(seat).unzip()
}

/// The current directory, unless the ranks must not have all of it.
fn shareable_dir() -> Option<String> {
    let here = std::env::current_dir().ok()?;
    if rustix::fs::access(&here, Access::WRITE_OK).is_err() {
        terminal::say(
            "you cannot write in this directory, so any files that the job makes are lost",
        );
    }
    if let Some(secret) = Secrets::within(&here).worst() {
        terminal::say(format_args!(
            "the job's files are staged, rather than shared from {}: it holds {secret}",
            here.display()
        ));
        return None;
    }
    here.into_os_string().into_string().ok()
}

async fn start_controller(
    briefing: &Briefing,
    listen: SocketAddr,
    dir: &SweptDir,
) -> anyhow::Result<Controller> {
    let mut founders = vec![Member {
        name: "you".into(),
        role: Role::Admin,
        key: briefing.admin()?.identity.fingerprint(),
    }];
    for Seat { name, .. } in &briefing.seats {
        founders.push(Member {
            name: name.clone(),
            role: Role::Node,
            key: briefing.node(name)?.identity.fingerprint(),
        });
    }
    let config = controller::Config {
        listen,
        advertise: None,
        identity: briefing.controller_key()?,
        founders,
        scope: Scope::Cluster {
            dir: dir.path().into(),
        },
        // Its one user crowds nobody out.
        settings: Settings {
            max_connections_per_user: 4 * super::MAX_HOSTS,
            max_requests_per_user: 4 * super::MAX_HOSTS,
            max_stored_per_user: Size(u64::MAX),
            ..Settings::default()
        },
        scheduling: embedded::without_time_limit(),
    };
    Ok(Controller::start(config).await?)
}

async fn await_nodes(
    client: &Client,
    launchers: &mut Launchers,
    hosts: &Hosts,
) -> anyhow::Result<Vec<NodeInfo>> {
    let patience = match hosts.way {
        Way::Pods { .. } => node::POD_PATIENCE,
        Way::Slurm { .. } | Way::Ssh => PATIENCE,
    };
    let (mut joined, mut since) = (0, Instant::now());
    loop {
        if let Ok(news) = timeout(ROLL_CALL, launchers.next()).await {
            news?;
        }
        let nodes = client.nodes().await?;
        if nodes.len() == hosts.list.len() {
            return Ok(nodes);
        }
        if nodes.len() > joined {
            (joined, since) = (nodes.len(), Instant::now());
        }
        if since.elapsed() > patience {
            let present = nodes.iter().map(|node| &node.offer.name);
            bail!(gave_up(hosts, present.collect(), launchers));
        }
    }
}

fn gave_up(hosts: &Hosts, present: HashSet<&String>, launchers: &Launchers) -> String {
    let names = hosts.list.iter().map(|host| &host.name);
    let missing: Vec<_> = names.filter(|name| !present.contains(name)).collect();
    format!(
        "gave up waiting for a node on {}{}",
        views::brief_list(&missing, ", "),
        launchers.last_words()
    )
}

/// Returns if the job waits for a node that was lost before it began, since none comes back.
async fn stranded(client: &Client) -> anyhow::Error {
    loop {
        sleep(HEALTH_CHECK).await;
        let jobs = client.queue().await.unwrap_or_default();
        if (jobs.iter()).any(|job| matches!(job.progress, Progress::Waiting { .. })) {
            let nodes = client.nodes().await.unwrap_or_default();
            if let Some(lost) = nodes.iter().find(|node| !node.up) {
                return anyhow!("lost {} before the job began", lost.offer.name);
            }
        }
    }
}
