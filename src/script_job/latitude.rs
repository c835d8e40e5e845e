//! What a script leaves open, until the cluster has been asked.

use gangway_client::{Client, ClientError};
use gangway_script::directives::Settings;
use gangway_wire::native::Gpus;
use gangway_wire::spec::{JobSpec, Memory, Resources};
use gangway_wire::units::Size;

use super::warn;

/// Whether the chunks of a PBS `select` share nodes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Packing {
    #[default]
    Never,
    IfNeedBe,
    OneNode,
}

#[derive(Default)]
pub(super) struct Latitude {
    /// In the order of preference.
    pub partitions: Vec<String>,
    pub most_nodes: Option<u32>,
    pub packing: Packing,
    /// `--mem=0`.
    pub takes_all_memory: bool,
}

impl Latitude {
    /// Takes the first choice that the controller would accept, or else leaves the first of all.
    pub async fn settle(
        &self,
        client: &Client,
        spec: &mut JobSpec,
        settings: &Settings,
    ) -> Result<(), ClientError> {
        if let Some(account) = settings.get("account")
            && !(client.terms(spec.wishes.account.clone()).await?).takes_account
        {
            warn(account.origin.notice(format_args!(
                "ignoring {account}: there is no such queue that you may use"
            )));
            spec.wishes.account = None;
        }
        let choices = self.choices(client, spec).await?;
        let mut chosen = choices.first();
        for choice in choices.iter().filter(|_| choices.len() > 1) {
            (spec.wishes.partition, spec.resources) = choice.clone();
            match client.test(spec).await {
                Err(ClientError::Refused(_)) => continue,
                answer => chosen = answer.map(|_| Some(choice))?,
            }
            break;
        }
        if let Some(choice) = chosen {
            (spec.wishes.partition, spec.resources) = choice.clone();
        }
        if spec.resources.max_ranks_per_node.is_none() {
            // It no longer holds once chunks share nodes.
            (spec.step.env).retain(|(name, _)| name != "SLURM_NTASKS_PER_NODE");
        }
        Ok(())
    }

    async fn choices(
        &self,
        client: &Client,
        spec: &JobSpec,
    ) -> Result<Vec<(Option<String>, Resources)>, ClientError> {
        let asked = spec.resources;
        let may_grow = self.most_nodes > asked.nodes;
        let nodes = match may_grow || self.takes_all_memory {
            true => client.nodes().await?,
            false => Vec::new(),
        };
        let named = self.partitions.iter().cloned().map(Some);
        let mut choices = Vec::new();
        for partition in named.chain(self.partitions.is_empty().then_some(None)) {
            let own = (nodes.iter())
                .filter(|node| partition.iter().all(|name| node.partitions.contains(name)));
            let mut first = asked;
            if self.takes_all_memory {
                let least = own.clone().map(|node| node.offer.memory).min();
                first.memory = least.map_or(first.memory, Memory::PerNode);
            }
            let most = self.most_nodes.unwrap_or(0).min(own.count() as u32);
            let more = (asked.nodes.unwrap_or(0)..=most).skip(1).map(Some);
            let grown = more.map(|nodes| Resources { nodes, ..first });
            let shapes = match self.packing {
                Packing::OneNode => vec![packed(first, Some(1))],
                Packing::IfNeedBe if first.nodes > Some(1) && first.gpus == Gpus::None => {
                    vec![first, packed(first, None)]
                }
                _ => [first].into_iter().chain(grown).collect(),
            };
            choices.extend(shapes.into_iter().map(|shape| (partition.clone(), shape)));
        }
        Ok(choices)
    }
}

/// Asks as much for each chunk as `apart`, in which each has a node.
fn packed(apart: Resources, nodes: Option<u32>) -> Resources {
    let chunks = apart.nodes.unwrap_or(1);
    let cpus_per_chunk = apart.cpus().div_ceil(chunks.into());
    Resources {
        nodes,
        max_ranks_per_node: None,
        memory: match apart.memory {
            Memory::PerNode(size) => Memory::PerCpu(Size(size.0.div_ceil(cpus_per_chunk))),
            other => other,
        },
        gpus: match apart.gpus {
            Gpus::PerNode(each) => Gpus::PerNode(each.saturating_mul(chunks)),
            other => other,
        },
        ..apart
    }
}
