//! A node that serves one job, and leaves nothing on its host.

use std::net::IpAddr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow};
use gangway_client::Client;
use gangway_host::node::{JoinError, Node, usable_cores};
use gangway_wire::cluster::Credentials;
use gangway_wire::link::{self, Connection, LinkError, Patience};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::{Instant, sleep};

use super::briefing::{Briefing, Hello, Report, Seat};
use super::swept_dir::SweptDir;
use super::{INTERFACE, pods, variable};
use crate::config::NodeSection;
use crate::node_plan::NodePlan;
use crate::signals::Interrupts;
use crate::values::{RankAddress, SharedRoot};
use crate::{machine, membership, terminal};

/// The hidden command that runs one.
pub const COMMAND: &str = "temporary-node";
/// How long a pod waits for the others, which may have an image to pull.
pub(super) const POD_PATIENCE: Duration = Duration::from_secs(600);
/// How long any other node tries to reach a controller that is known to listen.
const FIRST_PATIENCE: Duration = Duration::from_secs(8);
/// How long a node outlasts a head that has fallen silent.
const LAST_PATIENCE: Duration = Duration::from_secs(60);
const REDIAL_PAUSE: Duration = Duration::from_millis(250);
/// About what a node takes to join.
const TURN: Duration = Duration::from_millis(5);
/// With more nodes than this, several share a turn.
const MAX_TURNS: usize = 64;

/// What started the node.
#[derive(clap::Subcommand)]
pub enum Starter {
    Slurm,
    Ssh { name: String },
    Local { name: String },
    Volcano,
}

pub async fn run(starter: Starter) -> anyhow::Result<ExitCode> {
    let mut interrupts = Interrupts::catch_with_hang_up()?;
    let life = async {
        match starter {
            Starter::Slurm => {
                let name = variable("SLURMD_NODENAME").context("srun did not start this")?;
                let has_gpus = variable("SLURM_GPUS_ON_NODE").is_some_and(|count| count != "0");
                obey(name, address_in("SLURM_LAUNCH_NODE_IPADDR"), has_gpus).await
            }
            Starter::Ssh { name } => obey(name, address_in("SSH_CONNECTION"), false).await,
            Starter::Local { name } => obey(name, Some([127, 0, 0, 1].into()), false).await,
            Starter::Volcano => {
                let (briefing, name) = pods::briefing()?;
                serve(&briefing, &name, POD_PATIENCE).await
            }
        }
    };
    tokio::select! {
        ended = life => ended?,
        () = interrupts.next() => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// The first word of that variable.
fn address_in(name: &str) -> Option<IpAddr> {
    let address = variable(name)?.split(' ').next()?.parse::<IpAddr>();
    address.ok().map(|address| address.to_canonical())
}

/// Serves as standard input says, until that ends.
async fn obey(name: String, reached_from: Option<IpAddr>, has_gpus: bool) -> anyhow::Result<()> {
    let hello = Hello {
        name: name.clone(),
        reached_from,
        cores: machine::cores(),
        has_gpus,
    };
    terminal::print(&Report::Hello(hello).line()?)?;
    let mut input = BufReader::new(tokio::io::stdin()).lines();
    let Some(line) = input.next_line().await? else {
        return Ok(());
    };
    // The parser's own report might quote the secret.
    let briefing = serde_json::from_str(&line)
        .map_err(|_| anyhow!("it was started by another version of gangway"))?;
    let served = tokio::select! {
        served = serve(&briefing, &name, FIRST_PATIENCE) => served,
        _ = input.next_line() => Ok(()),
    };
    if let Err(error) = &served {
        let cause = format!("{error:#}");
        terminal::print(&Report::Failed { name, cause }.line()?)?;
    }
    served
}

async fn serve(briefing: &Briefing, name: &str, patience: Duration) -> anyhow::Result<()> {
    let mut seats = briefing.seats.iter().enumerate();
    let (index, seat) = (seats.find(|(_, seat)| seat.name == name))
        .with_context(|| format!("{name} is not one of the job's hosts"))?;
    let dir = SweptDir::new()?;
    let settings = settings(briefing, seat)?;
    let mut plan = (NodePlan::lasting(dir.path(), &settings, 1).await?).swap_remove(0);
    (plan.offer.name, plan.dir) = (name.into(), dir.path().into());

    let (admin, own) = (briefing.admin()?, briefing.node(name)?);
    let line = dial(&admin, patience).await.with_context(|| {
        let address = &admin.address;
        format!("cannot reach the controller at {address} ({INTERFACE} names another network)")
    })?;
    let work = async {
        let together = briefing.seats.len().div_ceil(MAX_TURNS);
        await_turn(&admin, index - index % together).await?;
        let join = async || Node::join(plan.config(own.clone())).await;
        let node = membership::patiently(join, |error: &JoinError| !error.is_final()).await?;
        Err(node.serve().await.into())
    };
    tokio::select! {
        biased;
        ended = outlast(line, &admin) => ended,
        failed = work => failed,
    }
}

fn settings(briefing: &Briefing, seat: &Seat) -> anyhow::Result<NodeSection> {
    let memory = machine::memory()?;
    // A node that allows HPL looks for GPUs, which takes time.
    let kernels = if briefing.runs_hpl {
        "hpl,blas"
    } else {
        "blas"
    };
    Ok(NodeSection {
        cpus: Some(seat.cpus),
        mem: Some((seat.memory).map_or(memory.available, |given| given.min(memory.limit))),
        allow_native: Some(kernels.parse().map_err(anyhow::Error::msg)?),
        shared_root: briefing.shared_dir.clone().map(SharedRoot),
        rank_address: briefing.interface.clone().map(RankAddress::Interface),
        // Where there are more cores, nothing says which of them other jobs use.
        pin: Some(briefing.may_pin && usable_cores().len() == seat.cpus as usize),
        ..NodeSection::default()
    })
}

async fn dial(admin: &Credentials, patience: Duration) -> Result<Connection, LinkError> {
    let start = Instant::now();
    loop {
        match link::dial(admin, Patience::Network).await {
            Err(_) if start.elapsed() < patience => sleep(REDIAL_PAUSE).await,
            outcome => return outcome,
        }
    }
}

/// The controller numbers ranks in the order in which their nodes joined.
async fn await_turn(admin: &Credentials, earlier: usize) -> anyhow::Result<()> {
    if earlier == 0 {
        return Ok(());
    }
    let client = Client::connect(admin, Patience::Network).await?;
    loop {
        match earlier.saturating_sub(client.nodes().await?.len()) {
            0 => return Ok(()),
            ahead => sleep(TURN * ahead as u32).await,
        }
    }
}

/// Returns when the controller hangs up, or with an error if it stays silent.
async fn outlast(mut line: Connection, admin: &Credentials) -> anyhow::Result<()> {
    while matches!(LinkError::from(line.closed().await), LinkError::Silent) {
        line = (dial(admin, LAST_PATIENCE).await).context("lost the controller")?;
    }
    Ok(())
}
