//! `gangway node`.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use gangway_host::node::{JoinError, Node};
use gangway_wire::member::Token;

use crate::config::{Config, NodeSection};
use crate::daemon::{self, ClaimedDir};
use crate::node_flags::NodeFlags;
use crate::node_plan::NodePlan;
use crate::signals::Interrupts;
use crate::values::{Name, Ports, RankAddress};
use crate::{keys, machine, membership};

#[derive(clap::Args)]
pub struct Args {
    /// Where the node keeps its key, its caches and its jobs' files; made if missing
    #[arg(long)]
    dir: PathBuf,
    /// A token from `gangway invite node`, or - to read it; needed only the first time
    #[arg(long, value_name = "TOKEN")]
    join: Option<String>,
    /// The name to join under [default: this machine's]
    #[arg(long)]
    name: Option<Name>,
    #[command(flatten)]
    node: NodeFlags,
    /// A feature to report beside the processor's; may be repeated
    #[arg(long = "feature", value_name = "F", value_delimiter = ',')]
    features: Vec<Name>,
    /// Where other nodes' ranks reach this one's [default: the address that leads to the controller]
    #[arg(long, value_name = "IP|INTERFACE")]
    rank_address: Option<RankAddress>,
    /// The UDP ports that ranks may use, one for each job that spans nodes [default: any]
    #[arg(long, value_name = "A-B")]
    rank_ports: Option<Ports>,
    /// Let ranks move between cores
    #[arg(long)]
    no_pin: bool,
    /// The configuration, which flags override [default: DIR/gangway.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    daemon::log_to_stderr();
    let file = args
        .node
        .over(Config::load(args.config.as_deref(), &args.dir)?.node);
    let settings = NodeSection {
        name: args.name.or(file.name),
        features: if args.features.is_empty() {
            file.features
        } else {
            args.features
        },
        rank_address: args.rank_address.or(file.rank_address),
        rank_ports: args.rank_ports.or(file.rank_ports),
        pin: if args.no_pin { Some(false) } else { file.pin },
        ..file
    };
    let token = args.join.as_deref().map(keys::read_token).transpose()?;
    let mut interrupts = Interrupts::catch()?;
    let dir = ClaimedDir::claim(&args.dir)?;
    tokio::select! {
        Err(error) = serve(&dir.path, token, &settings) => Err(error),
        () = interrupts.next() => Ok(ExitCode::SUCCESS),
    }
}

async fn serve(
    dir: &Path,
    token: Option<Token>,
    settings: &NodeSection,
) -> anyhow::Result<Infallible> {
    // First, so that a mistake in the settings does not spend the token.
    let mut plan = NodePlan::lasting(dir, settings, 1).await?.swap_remove(0);
    let Name(wanted) = match &settings.name {
        Some(name) => name.clone(),
        None => (machine::host_name().parse())
            .context("this machine's name will not do, so give --name")?,
    };
    let (credentials, name) = membership::establish(dir, token, &wanted).await?;
    if settings.name.is_some() && name != wanted {
        tracing::warn!(
            "this node keeps the name {name}; to call it {wanted}, remove it and invite it again"
        );
    }
    (plan.offer.name, plan.dir) = (name, dir.into());

    let join = async || Node::join(plan.config(credentials.clone())).await;
    let node = membership::patiently(join, |error: &JoinError| !error.is_final()).await?;
    let (address, offer) = (&credentials.address, &plan.offer);
    tracing::info!(
        "joined {address} as {} with {} CPU(s) and {}",
        offer.name,
        offer.cpus,
        offer.memory
    );
    Err(node.serve().await.into())
}
