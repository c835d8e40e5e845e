//! The `[controller]` section.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;

use gangway_scheduler::controller::Settings;
use gangway_wire::limits::Limits;
use gangway_wire::link::IDLE_TIMEOUT;
use gangway_wire::units::Size;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::readers::{limit, size, text, time, whole};
use crate::values::{HostAndPort, Listen, Span};

/// Where metrics are served. A port alone is on loopback.
#[derive(Clone, Copy, Debug)]
pub struct MetricsAddress(pub SocketAddr);

impl FromStr for MetricsAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let on_loopback = |port: u16| (Ipv4Addr::LOCALHOST, port).into();
        let address = text.parse().map(on_loopback).or_else(|_| text.parse());
        let expected = "expected a port, or an IP address and a port, such as 0.0.0.0:7421";
        address.map(Self).map_err(|_| expected)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [controller] section")]
pub struct ControllerSection {
    #[serde(deserialize_with = "text")]
    pub listen: Option<Listen>,
    #[serde(deserialize_with = "text")]
    pub advertise: Option<HostAndPort>,
    #[serde(deserialize_with = "text")]
    pub metrics: Option<MetricsAddress>,
    #[serde(deserialize_with = "node_timeout")]
    node_timeout: Option<Span>,
    #[serde(deserialize_with = "time")]
    run_timeout: Option<Span>,
    #[serde(deserialize_with = "max_requeues")]
    max_requeues: Option<u32>,
    #[serde(deserialize_with = "time")]
    keep_for: Option<Span>,
    #[serde(deserialize_with = "size")]
    min_free: Option<Size>,
    #[serde(deserialize_with = "size")]
    default_mem_per_cpu: Option<Size>,
    #[serde(deserialize_with = "sendmail")]
    sendmail: Option<PathBuf>,
    #[serde(skip)]
    pub(super) ceilings: Limits,
    #[serde(deserialize_with = "limit")]
    max_strangers: Option<usize>,
    #[serde(deserialize_with = "limit")]
    max_connections_per_user: Option<usize>,
    #[serde(deserialize_with = "limit")]
    max_requests_per_user: Option<usize>,
    #[serde(deserialize_with = "size")]
    max_stored_per_user: Option<Size>,
    #[serde(deserialize_with = "size")]
    max_queue_memory_per_user: Option<Size>,
}

impl ControllerSection {
    pub fn settings(&self) -> Settings {
        let usual = Settings::default();
        Settings {
            node_timeout: self.node_timeout.map_or(usual.node_timeout, |span| span.0),
            run_timeout: self.run_timeout.map_or(usual.run_timeout, |span| span.0),
            max_requeues: self.max_requeues.unwrap_or(usual.max_requeues),
            keep_for: self.keep_for.map_or(usual.keep_for, |span| span.0),
            min_free: self.min_free.unwrap_or(usual.min_free),
            default_mem_per_cpu: self.default_mem_per_cpu,
            sendmail: self.sendmail.clone(),
            ceilings: self.ceilings.clone(),
            max_connections_per_user: (self.max_connections_per_user)
                .unwrap_or(usual.max_connections_per_user),
            max_requests_per_user: (self.max_requests_per_user)
                .unwrap_or(usual.max_requests_per_user),
            max_stored_per_user: (self.max_stored_per_user).unwrap_or(usual.max_stored_per_user),
            max_queue_memory_per_user: (self.max_queue_memory_per_user)
                .unwrap_or(usual.max_queue_memory_per_user),
            max_strangers: self.max_strangers.unwrap_or(usual.max_strangers),
        }
    }
}

fn max_requeues<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    whole(from, 0..=1000).map(Some)
}

/// Nodes read the same file, so the program need not be on this machine.
fn sendmail<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
    match text::<_, PathBuf>(from)? {
        Some(path) if !path.is_absolute() => Err(Error::custom(
            r#"expected a program's full path, such as "/usr/sbin/sendmail""#,
        )),
        path => Ok(path),
    }
}

fn node_timeout<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Span>, D::Error> {
    match time(from)? {
        Some(Span(timeout)) if timeout < IDLE_TIMEOUT => Err(Error::custom(format!(
            "node_timeout must be at least {}s, the time that it takes to notice silence",
            IDLE_TIMEOUT.as_secs()
        ))),
        timeout => Ok(timeout),
    }
}
