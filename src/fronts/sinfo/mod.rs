//! `sinfo`.

mod fields;

use std::collections::HashMap;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::ensure;
use gangway_wire::hostlist;
use gangway_wire::node::{NodeInfo, PartitionInfo};

pub use self::fields::{FIELDS, Group};
use super::listing::admits;
use super::listing::layout::{self, Layout};
use super::listing::spelling::{self, natural_order};
use crate::{cluster, terminal};

const PLAIN: &str = "%#P %.5a %.10l %.6D %.6t %N";
const LONG: &str = "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N";
const SUMMARY: &str = "%#P %.5a %.10l %.16F %N";
const BY_NODE: &str = "%#N %.6D %.#P %6t";
const BY_NODE_LONG: &str = "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E";
const REASONS: &str = "%20E %9u %19H %N";
const REASONS_LONG: &str = "%20E %12U %19H %6t %N";

#[derive(clap::Args)]
#[command(disable_help_flag = true, infer_long_args = true)]
#[command(args_override_self = true)]
pub struct Args {
    /// Give each node a line in each of its partitions
    #[arg(short = 'N', long = "Node")]
    by_node: bool,
    /// Show the date and more fields
    #[arg(short, long)]
    long: bool,
    /// Give each partition one line
    #[arg(short, long)]
    summarize: bool,
    /// Show why nodes are down or drained
    #[arg(short = 'R', long)]
    list_reasons: bool,
    /// Only these partitions
    #[arg(short, long, value_delimiter = ',')]
    partition: Vec<String>,
    /// Only these nodes
    #[arg(short, long)]
    nodes: Option<String>,
    /// Only nodes in these states: idle, mix, alloc, drain, drained, draining, down
    #[arg(short = 't', long, alias = "state", value_delimiter = ',', value_parser = fields::states_named)]
    states: Vec<&'static [&'static str]>,
    /// The fields by letter, as "%P %.6D"
    #[arg(short = 'o', long, allow_hyphen_values = true)]
    format: Option<String>,
    /// The fields by name, as Partition,Nodes:6
    #[arg(short = 'O', long = "Format", conflicts_with = "format")]
    fields: Option<String>,
    /// Leave out the titles
    #[arg(short = 'h', long)]
    noheader: bool,
    /// Changes nothing, since no partition is hidden
    #[arg(short, long)]
    all: bool,
    /// Changes nothing, since nodes that differ never share a line
    #[arg(short, long)]
    exact: bool,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: (),
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let layout = args.layout()?;
    let names = hostlist::expand(args.nodes.as_deref().unwrap_or_default())?;
    let client = cluster::connect().await?;
    let (mut partitions, mut nodes) = tokio::try_join!(client.partitions(), client.nodes())?;
    keep_partitions(&mut partitions, &args.partition)?;
    let count = nodes.len();
    nodes.retain(|node| {
        admits(&names, &node.offer.name)
            && (args.states.is_empty() || args.states.iter().any(|it| it.contains(&node.state())))
            && !(args.list_reasons && node.is_open())
    });
    let shows_all = nodes.len() == count && !args.by_node && !args.list_reasons;

    let mut groups = Vec::new();
    for whole in Group::of_partitions(partitions, nodes) {
        if whole.nodes.is_empty() && shows_all {
            groups.push(whole.clone());
        }
        groups.extend(whole.nodes.iter().map(|node| Group {
            partition: whole.partition.clone(),
            nodes: vec![Rc::clone(node)],
        }));
    }
    let mut groups = merge(groups, &layout, args.by_node);
    if args.by_node {
        groups.sort_by_cached_key(|it| (natural_order(&it.names()), it.partition.name.clone()));
    } else {
        let by_partition = |a: &Group, b: &Group| a.partition.name == b.partition.name;
        (groups.chunk_by_mut(by_partition)).for_each(|rows| rows.sort_by_key(Group::state_rank));
    }
    if args.long && !args.noheader {
        terminal::print(&spelling::date_line())?;
    }
    terminal::print(&layout.render(&groups, !args.noheader))?;
    Ok(ExitCode::SUCCESS)
}

/// Keeps those that are `wanted`, and refuses a name that none has.
pub fn keep_partitions(all: &mut Vec<PartitionInfo>, wanted: &[String]) -> anyhow::Result<()> {
    let names: Vec<_> = all.iter().map(|it| it.name.as_str()).collect();
    for name in wanted {
        ensure!(
            names.contains(&name.as_str()),
            "there is no partition {name}; there are: {}",
            names.join(", ")
        );
    }
    all.retain(|partition| admits(wanted, &partition.name));
    Ok(())
}

pub fn sort_nodes(nodes: &mut [NodeInfo]) {
    nodes.sort_by_cached_key(|node| natural_order(&node.offer.name));
}

/// Joins the groups that agree in every field but those that count or list nodes.
fn merge(groups: Vec<Group>, layout: &Layout<Group>, by_node: bool) -> Vec<Group> {
    let (mut merged, mut places) = (Vec::<Group>::new(), HashMap::new());
    for group in groups {
        let columns = layout.columns.iter();
        let shared = columns.filter(|column| !fields::TOTALS.contains(&column.title));
        let mut key: Vec<_> = shared.map(|column| (column.value)(&group)).collect();
        if by_node {
            key.extend([group.names(), group.partition.name.clone()]);
        }
        let place = *places.entry(key).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(earlier) => earlier.nodes.extend(group.nodes),
            None => merged.push(group),
        }
    }
    for group in &mut merged {
        (group.nodes).sort_by_cached_key(|node| natural_order(&node.offer.name));
        group.nodes.dedup_by(|a, b| Rc::ptr_eq(a, b));
    }
    merged
}

impl Args {
    fn layout(&self) -> anyhow::Result<Layout<Group>> {
        let usual = match (&self.format, &self.fields, self.long) {
            (Some(format), ..) => return Layout::from_letters(format, FIELDS),
            (_, Some(fields), _) => return Layout::from_names(fields, FIELDS),
            _ if self.summarize => SUMMARY,
            (.., true) if self.by_node => BY_NODE_LONG,
            (.., false) if self.by_node => BY_NODE,
            (.., true) if self.list_reasons => REASONS_LONG,
            (.., false) if self.list_reasons => REASONS,
            (.., true) => LONG,
            (.., false) => PLAIN,
        };
        Ok(Layout::from_letters(usual, FIELDS)?.uncut(layout::is_for_a_person()))
    }
}
