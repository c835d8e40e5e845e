//! The values that an operator types, checked in the same way as flags and in the configuration.

use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use gangway_wire::member::{BadName, check_name};
use gangway_wire::units::{UnitError, Walltime};

/// The CPUs that one node may offer.
pub const CPUS: RangeInclusive<i64> = 1..=4096;

/// A time as `-t` takes it, but never endless.
#[derive(Clone, Copy, Debug)]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(Walltime::Limited(span)) => Ok(Self(span)),
            Ok(Walltime::Unlimited) | Err(UnitError::TimeRange) => {
                Err("expected a time from 1s to 3650d")
            }
            Err(_) => Err("expected a whole number with s, m, h or d, or a time such as 1:30:00"),
        }
    }
}

/// The name of a user, a node or a feature.
#[derive(Clone, Debug)]
pub struct Name(pub String);

impl FromStr for Name {
    type Err = BadName;

    fn from_str(text: &str) -> Result<Self, BadName> {
        check_name(text).map(|()| Self(text.into()))
    }
}

/// An address to listen on.
#[derive(Clone, Copy, Debug)]
pub struct Listen(pub SocketAddr);

impl FromStr for Listen {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let expected = "expected an IP address and a port, such as 0.0.0.0:7420";
        text.parse().map(Self).map_err(|_| expected)
    }
}

/// An address that others can dial.
#[derive(Clone, Debug)]
pub struct HostAndPort(pub String);

impl FromStr for HostAndPort {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        let is_dialable = match text.parse::<SocketAddr>() {
            Ok(address) => !address.ip().is_unspecified() && address.port() != 0,
            Err(_) => text.rsplit_once(':').is_some_and(|(host, port)| {
                (1..=253).contains(&host.len())
                    && host.bytes().all(is_plain)
                    && port_of(port).is_some()
            }),
        };
        let expected = "expected a host and a port that others can dial, such as head.example:7420";
        is_dialable.then(|| Self(text.into())).ok_or(expected)
    }
}

/// An absolute path, in which `{user}` stands for a job's owner.
#[derive(Clone, Debug)]
pub struct SharedRoot(pub String);

impl FromStr for SharedRoot {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if !text.starts_with('/') || text.split('/').any(|part| part == "..") {
            Err("expected an absolute path without `..`, such as /home/{user}")
        } else if text.replace("{user}", "").contains(['{', '}', '$']) {
            Err("only {user} is filled in, as in /home/{user}")
        } else {
            Ok(Self(text.into()))
        }
    }
}

/// Where a node's ranks are reached.
#[derive(Clone, Debug)]
pub enum RankAddress {
    Ip(IpAddr),
    Interface(String),
}

impl FromStr for RankAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse::<IpAddr>() {
            Ok(ip) if !ip.is_unspecified() && !ip.is_multicast() => Ok(Self::Ip(ip)),
            Err(_) if text.starts_with(|first: char| first.is_ascii_alphabetic()) => {
                Ok(Self::Interface(text.into()))
            }
            _ => Err("expected one IP address of this machine, or an interface such as ib0"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Ports(pub RangeInclusive<u16>);

impl FromStr for Ports {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (port_of(first.trim()), port_of(last.trim())) {
            (Some(first), Some(last)) if first <= last => Ok(Self(first..=last)),
            _ => Err("expected ports from 1 to 65535, the lower first, such as 7500-7599"),
        }
    }
}

fn port_of(text: &str) -> Option<u16> {
    text.parse().ok().filter(|&port| port != 0)
}
