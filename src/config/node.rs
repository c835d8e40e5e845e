//! The `[node]` section.

use gangway_wire::native::Kernels;
use gangway_wire::units::Size;
use serde::{Deserialize, Deserializer};

use super::readers::{list, size, text, time, whole};
use crate::values::{CPUS, Name, Ports, RankAddress, SharedRoot, Span};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [node] section")]
pub struct NodeSection {
    #[serde(deserialize_with = "text")]
    pub name: Option<Name>,
    #[serde(deserialize_with = "cpus")]
    pub cpus: Option<u32>,
    #[serde(deserialize_with = "size")]
    pub mem: Option<Size>,
    #[serde(deserialize_with = "list")]
    pub features: Vec<Name>,
    #[serde(deserialize_with = "text")]
    pub allow_native: Option<Kernels>,
    #[serde(deserialize_with = "text")]
    pub shared_root: Option<SharedRoot>,
    #[serde(deserialize_with = "text")]
    pub rank_address: Option<RankAddress>,
    #[serde(deserialize_with = "text")]
    pub rank_ports: Option<Ports>,
    pub pin: Option<bool>,
    pub require_confinement: bool,
    pub confine_drivers: Option<bool>,
    #[serde(deserialize_with = "time")]
    pub keep_for: Option<Span>,
}

fn cpus<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    whole(from, CPUS).map(Some)
}
