//! The operator's configuration file. docs/operating.md and docs/scheduling.md list its keys.
//!
//! | Module | Holds |
//! |---|---|
//! | `readers` | the checks of single values |
//! | `controller`, `node`, `limits` | `[controller]`, `[node]` and `[limits]` |
//! | `scheduling` | `[scheduling]`, with its weights and its loss |
//! | `partitions`, `queues` | `[[partition]]` and `[[queue]]` |

mod controller;
mod limits;
mod node;
mod partitions;
mod queues;
mod readers;
mod scheduling;

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{anyhow, bail};
use gangway_scheduler::policy;
use gangway_scheduler::replay::LossWeights;
use serde::Deserialize;
use toml::Spanned;

pub use self::controller::{ControllerSection, MetricsAddress};
use self::limits::LimitsSection;
pub use self::node::NodeSection;
use self::partitions::PartitionSection;
use self::queues::QueueSection;
use self::scheduling::SchedulingSection;
pub use self::scheduling::{PolicyName, weights_section};

const DEFAULT_FILE: &str = "gangway.toml";

#[derive(Debug, Default)]
pub struct Config {
    pub controller: ControllerSection,
    pub node: NodeSection,
    pub scheduling: policy::Settings,
    pub loss: LossWeights,
}

/// Where in the text a mistake is, in bytes, and its cause.
#[derive(Debug)]
struct Mistake(usize, String);

impl Mistake {
    fn at<T>(value: &Spanned<T>, cause: String) -> Self {
        Self(value.span().start, cause)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sections {
    controller: ControllerSection,
    node: NodeSection,
    limits: LimitsSection,
    scheduling: SchedulingSection,
    partition: Vec<PartitionSection>,
    queue: Vec<QueueSection>,
}

impl Config {
    /// Reads the `chosen` file, or else the one in `dir` if there is one.
    pub fn load(chosen: Option<&Path>, dir: &Path) -> anyhow::Result<Self> {
        let usual = dir.join(DEFAULT_FILE);
        let absence = [ErrorKind::NotFound, ErrorKind::NotADirectory];
        match chosen {
            None if usual
                .metadata()
                .is_err_and(|error| absence.contains(&error.kind())) =>
            {
                Ok(Self::default())
            }
            _ => Self::read(chosen.unwrap_or(&usual)),
        }
    }

    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let name = path.display();
        match std::fs::read_to_string(path) {
            Ok(text) => {
                Self::parse(&text).map_err(|(line, cause)| anyhow!("{name}:{line}: {cause}"))
            }
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                bail!("{name} is not UTF-8 text; save it as UTF-8")
            }
            Err(error) => bail!("cannot read the configuration {name}: {error}"),
        }
    }

    fn parse(text: &str) -> Result<Self, (usize, String)> {
        let sections = toml::from_str(text).map_err(|error| {
            let cause = match error.message() {
                "invalid type: map, expected a sequence" => "there may be several of these, so the heading needs double brackets, as in [[queue]]".into(),
                message => message.replace("unknown field", "unknown key").replace("missing field", "missing key"),
            };
            Mistake(error.span().map_or(0, |span| span.start), cause)
        });
        sections
            .and_then(Self::assemble)
            .map_err(|Mistake(at, cause)| {
                let before = text.bytes().take(at);
                (before.filter(|&byte| byte == b'\n').count() + 1, cause)
            })
    }

    fn assemble(sections: Sections) -> Result<Self, Mistake> {
        let mut controller = sections.controller;
        controller.ceilings = limits::assemble(sections.limits)?;
        Ok(Self {
            controller,
            node: sections.node,
            loss: sections.scheduling.loss(),
            scheduling: policy::Settings {
                partitions: partitions::assemble(sections.partition)?,
                queues: queues::assemble(sections.queue)?,
                ..sections.scheduling.settings()
            },
        })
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
    fn the_scheduling_page_gives_a_sound_example_and_the_true_weights() {
        let page = include_str!("../docs/scheduling.md");
        let example = page.split("```toml\n").nth(1).unwrap().split("```").next();
        let config = Config::parse(example.unwrap()).unwrap();
        assert_eq!(config.scheduling.queues.len(), 2);
        let weights = weights_section(policy::Weights::default());
        for (key, value) in weights.lines().filter_map(|line| line.split_once(" = ")) {
            let (start, end) = (format!("| `{key}` |"), format!("| `{value}` |"));
            let is_its_row = |row: &str| row.starts_with(&start) && row.ends_with(&end);
            assert!(page.lines().any(is_its_row), "{key} is {value}");
        }
    }

    #[test]
    fn a_mistake_in_a_partition_or_a_queue_is_named_by_its_line() {
        let before = "[[queue]]\nname = 'q'\n[[partition]]\nname = 'p'\ndefault = true\n";
        for (section, settings, cause) in [
            ("partition", "name = 'p'", "already a partition p"),
            ("partition", "name = 'a b'", "a name has"),
            (
                "partition",
                "name = 'b'\ndefault = true",
                "p is already the default",
            ),
            (
                "partition",
                "name = 'b'\nmax_time = '1h'\ndefault_time = '61m'",
                "exceeds max_time",
            ),
            (
                "partition",
                "name = 'b'\nmax_time = '1h'\ndefault_time = 'unlimited'",
                "exceeds max_time",
            ),
            ("partition", "name = 'b'\nmax_time = 60", "needs a unit"),
            (
                "partition",
                "name = 'b'\nnodes = ['n[1-4]']",
                "one node's name",
            ),
            (
                "partition",
                "name = 'b'\nconstraint = 'ib&'",
                "features joined",
            ),
            ("partition", "name = 'b'\nmax_jobs = 0", "from 1 to"),
            ("partition", "", "missing key `name`"),
            ("queue", "name = 'q'", "already a queue q"),
            (
                "queue",
                "name = 'q/a/b'",
                "inside q/a, which does not exist",
            ),
            ("queue", "name = 'q/'", "a name has"),
            ("queue", "name = 'b'\nweight = 0", "from 0.001"),
            ("queue", "name = 'b'\nusers = []", "the list is empty"),
        ] {
            let text = format!("{before}[[{section}]]\n{settings}");
            let (line, message) = Config::parse(&text).unwrap_err();
            assert!(
                line == text.lines().count() && message.contains(cause),
                "{settings}: {line}: {message}"
            );
        }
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
            ("controller", "metrics = 'head:7421'", "expected a port"),
            ("controller", "metrics = '70000'", "expected a port"),
            ("limits", "dsk = '1G'", "unknown key `dsk`"),
            ("limits", "disk = 100", "needs a unit"),
            ("limits", "open_files = -1", "a whole number"),
            ("limits", "stack = '2G'", "at most 1G"),
            ("node", "mem = 1.5", "needs a unit"),
            ("node", "cpus = 0", "from 1 to 4096"),
            ("node", "name = '../x'", "a name has"),
            ("node", "features = 'ib'", "expected a list"),
            ("node", "shared_root = 'home'", "absolute path"),
            ("node", "shared_root = '/home/$USER'", "only {user}"),
            ("node", "rank_address = '10.0.0'", "IP address"),
            ("node", "rank_ports = '9-8'", "the lower first"),
            ("node", "[queue]", "double brackets"),
            ("scheduling", "policy = 'best'", "fcfs, easy or default"),
            ("scheduling.weights", "width = nan", "from 0 to 1000"),
            ("scheduling.weights", "width = -1", "from 0 to 1000"),
            ("scheduling.weights", "overdue = 32", "needs a unit"),
            ("scheduling.loss", "idle = inf", "from 0 to 1000"),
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
