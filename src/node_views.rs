//! Nodes as a table and as JSON. Scripts rely on the names in the JSON; docs/cluster.md lists them.

use gangway_wire::gpu::DeviceInfo;
use gangway_wire::node::NodeInfo;
use serde_json::{Value, json};

use crate::terminal;

pub fn table(nodes: &[NodeInfo]) -> String {
    let header = [
        "NODE",
        "STATE",
        "PARTITIONS",
        "CPUS",
        "MEMORY",
        "GPUS",
        "DEVICES",
        "NATIVE",
        "JOBS",
        "ARCH",
        "FEATURES",
        "REASON",
    ];
    let rows = nodes.iter().map(|node| {
        let offer = &node.offer;
        [
            offer.name.clone(),
            node.state().into(),
            list(&node.partitions),
            format!("{}/{}", node.cpus_used, offer.cpus),
            format!("{}/{}", node.memory_reserved, offer.memory),
            format!("{}/{}", node.gpus_used, offer.gpu_count()),
            list(offer.devices.iter().map(|device| device.id)),
            offer.kernels.to_string(),
            list(&node.jobs),
            offer.architecture.clone(),
            list(&offer.features),
            list(&node.drained),
        ]
    });
    terminal::table([header.map(String::from)].into_iter().chain(rows))
}

fn list(items: impl IntoIterator<Item: ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        "-".into()
    } else {
        items.join(",")
    }
}

pub fn json(node: &NodeInfo) -> Value {
    let offer = &node.offer;
    json!({
        "name": offer.name,
        "state": node.state(),
        "drained": node.drained,
        "partitions": node.partitions,
        "architecture": offer.architecture,
        "features": offer.features,
        "cpus": offer.cpus,
        "cpus_used": node.cpus_used,
        "memory_bytes": offer.memory,
        "memory_reserved_bytes": node.memory_reserved,
        "gpus": offer.gpu_count(),
        "gpus_used": node.gpus_used,
        "devices": offer.devices.iter().map(device).collect::<Value>(),
        "allow_native": offer.kernels.iter().map(|kernel| kernel.to_string()).collect::<Value>(),
        "shared_root": offer.shared_root,
        "jobs": node.jobs,
    })
}

fn device(device: &DeviceInfo) -> Value {
    json!({
        "id": device.id.to_string(),
        "name": device.name,
        "memory_bytes": device.memory,
        "is_gpu": device.is_gpu,
    })
}
