//! `gangway up`.

use std::process::ExitCode;

use gangway_wire::native::Kernels;

use crate::controller_site::{ControllerFlags, ControllerSite};
use crate::local_cluster::MAX_NODES;
use crate::node_flags::NodeFlags;
use crate::node_plan::NodePlan;
use crate::values::RankAddress;
use crate::{daemon, machine, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    controller: ControllerFlags,
    /// How many nodes to start
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_NODES)))]
    nodes: u32,
    #[command(flatten)]
    node: NodeFlags,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    daemon::log_to_stderr();
    let (site, settings) = ControllerSite::claim(args.controller)?;
    let mut settings = args.node.over(settings);
    settings.allow_native.get_or_insert(Kernels::ALL);
    let cpus = *settings.cpus.get_or_insert_with(machine::cores);
    // These nodes dial the controller over loopback, where ranks on other machines cannot follow.
    if let (None, Some(outward)) = (&settings.rank_address, site.outward_address()) {
        let route = machine::address_towards(&outward).filter(|ip| !ip.is_loopback());
        settings.rank_address = route.map(RankAddress::Ip);
        if route.is_none() {
            terminal::say(
                "other machines cannot reach the ranks of these nodes; \
                 set rank_address under [node] in the configuration",
            );
        }
    }
    let nodes = NodePlan::lasting(site.dir(), &settings, args.nodes).await?;
    let contents = format!(" with {} node(s) of {cpus} CPU(s)", args.nodes);
    site.serve(nodes, &contents).await?;
    Ok(ExitCode::SUCCESS)
}
