//! The operator's configuration file. docs/operating.md lists its keys.
//!
//! Each value is checked as it is read, so that the parser can say on which line a mistake is.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{anyhow, bail};
use gangway_scheduler::controller::Settings;
use gangway_wire::link::IDLE_TIMEOUT;
use gangway_wire::native::Kernels;
use gangway_wire::units::Size;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Value;

use crate::values::{CPUS, HostAndPort, Listen, Name, Ports, RankAddress, SharedRoot, Span};

const DEFAULT_FILE: &str = "gangway.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub controller: ControllerSection,
    pub node: NodeSection,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [controller] section")]
pub struct ControllerSection {
    #[serde(deserialize_with = "text")]
    pub listen: Option<Listen>,
    #[serde(deserialize_with = "text")]
    pub advertise: Option<HostAndPort>,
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
    log_limit: Option<Size>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [node] section")]
pub struct NodeSection {
    #[serde(deserialize_with = "text")]
    pub name: Option<Name>,
    #[serde(deserialize_with = "cpus")]
    pub cpus: Option<u32>,
    #[serde(deserialize_with = "size")]
    pub mem: Option<Size>,
    #[serde(deserialize_with = "names")]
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
    #[serde(deserialize_with = "time")]
    pub keep_for: Option<Span>,
}

impl Config {
    /// Reads the `chosen` file, or else the one in `dir` if there is one.
    pub fn load(chosen: Option<&Path>, dir: &Path) -> anyhow::Result<Self> {
        let path = chosen.map_or_else(|| dir.join(DEFAULT_FILE), PathBuf::from);
        let name = path.display();
        match std::fs::read_to_string(&path) {
            Ok(text) => {
                Self::parse(&text).map_err(|(line, cause)| anyhow!("{name}:{line}: {cause}"))
            }
            Err(error) => match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory if chosen.is_none() => {
                    Ok(Self::default())
                }
                ErrorKind::InvalidData => bail!("{name} is not UTF-8 text; save it as UTF-8"),
                _ => bail!("cannot read the configuration {name}: {error}"),
            },
        }
    }

    fn parse(text: &str) -> Result<Self, (usize, String)> {
        toml::from_str(text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = before.filter(|&byte| byte == b'\n').count() + 1;
            (
                line,
                error.message().replace("unknown field", "unknown key"),
            )
        })
    }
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
            log_limit: self.log_limit.unwrap_or(usual.log_limit),
        }
    }
}

fn parsed<T: FromStr<Err: Display>, E: Error>(value: &Value) -> Result<T, E> {
    let text = value
        .as_str()
        .ok_or_else(|| E::custom(format!("expected text in quotes, not {value}")))?;
    text.parse()
        .map_err(|cause| E::custom(format!("{text:?}: {cause}")))
}

/// A flag reads a bare number as minutes or megabytes, which nobody would guess from a file.
fn with_unit<T: FromStr<Err: Display>, E: Error>(value: &Value, examples: &str) -> Result<T, E> {
    let is_number = |text: &str| text.trim().parse::<f64>().is_ok();
    if value.is_integer() || value.is_float() || value.as_str().is_some_and(is_number) {
        return Err(E::custom(format!(
            "{value} needs a unit, and quotes, as in {examples}"
        )));
    }
    parsed(value)
}

fn within<E: Error>(value: &Value, least: i64, most: i64) -> Result<u32, E> {
    let number = value
        .as_integer()
        .filter(|number| (least..=most).contains(number));
    let number = number.and_then(|number| number.try_into().ok());
    number.ok_or_else(|| {
        E::custom(format!(
            "expected a whole number from {least} to {most}, not {value}"
        ))
    })
}

fn text<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    parsed(&Value::deserialize(from)?).map(Some)
}

fn names<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Name>, D::Error> {
    match Value::deserialize(from)? {
        Value::Array(names) => names.iter().map(parsed).collect(),
        other => Err(Error::custom(format!(
            r#"expected a list such as ["fast", "ib"], not {other}"#
        ))),
    }
}

fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Span>, D::Error> {
    with_unit(&Value::deserialize(from)?, r#""8s", "10m", "2h" or "28d""#).map(Some)
}

fn size<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Size>, D::Error> {
    with_unit(&Value::deserialize(from)?, r#""128M" or "16G""#).map(Some)
}

fn cpus<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    within(&Value::deserialize(from)?, *CPUS.start(), *CPUS.end()).map(Some)
}

fn max_requeues<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    within(&Value::deserialize(from)?, 0, 1000).map(Some)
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_documented_example_survives_a_windows_editor() {
        let page = include_str!("../docs/operating.md");
        let (example, _) = page
            .split_once("```toml\n")
            .unwrap()
            .1
            .split_once("```")
            .unwrap();
        let config = Config::parse(&format!("\u{feff}{}", example.replace('\n', "\r\n"))).unwrap();
        assert_eq!(
            config.controller.settings().keep_for,
            Duration::from_secs(90 * 24 * 3600)
        );
        assert_eq!(config.node.rank_ports.unwrap().0, 7500..=7599);
    }

    #[test]
    fn a_mistake_is_named_by_its_line_and_cause() {
        for (section, setting, cause) in [
            ("controller", "keep_fro = '1d'", "unknown key `keep_fro`"),
            ("controller", "[nodes]", "unknown key `nodes`"),
            ("controller", "keep_for = 28", "needs a unit"),
            ("controller", "keep_for = '28'", "needs a unit"),
            ("controller", "keep_for = '0s'", "from 1s to 3650d"),
            ("controller", "keep_for = '4w'", "with s, m, h or d"),
            ("controller", "node_timeout = '4s'", "at least 5s"),
            ("controller", "max_requeues = -1", "from 0 to 1000"),
            ("controller", "listen = 7420", "in quotes"),
            (
                "controller",
                "listen = 'head:7420'",
                "an IP address and a port",
            ),
            ("controller", "advertise = 'head'", "a host and a port"),
            (
                "controller",
                "advertise = '0.0.0.0:7420'",
                "others can dial",
            ),
            ("node", "mem = 1.5", "needs a unit"),
            ("node", "cpus = 0", "from 1 to 4096"),
            ("node", "name = '../x'", "a name has"),
            ("node", "features = 'ib'", "expected a list"),
            ("node", "shared_root = 'home'", "absolute path"),
            ("node", "shared_root = '/home/$USER'", "only {user}"),
            ("node", "rank_address = '10.0.0'", "IP address"),
            ("node", "rank_ports = '9-8'", "the lower first"),
            ("node", "pin = 'no'", "boolean"),
        ] {
            let text = format!("# Ours.\n[{section}]\n\n{setting}\n");
            let (line, message) = Config::parse(&text).unwrap_err();
            assert!(
                line == 4 && message.contains(cause),
                "{setting}: {line}: {message}"
            );
        }
    }
}
