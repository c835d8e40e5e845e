//! `[[partition]]`.

use std::str::FromStr;

use gangway_scheduler::policy::Partition;
use gangway_wire::member::check_name;
use gangway_wire::units::{Clock, Walltime};
use gangway_wire::wishes::Constraint;
use serde::{Deserialize, Deserializer};
use toml::{Spanned, Value};

use super::Mistake;
use super::readers::{filled_list, limit, priority, text, with_unit};
use crate::values::Span;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[partition]] section")]
pub(super) struct PartitionSection {
    name: Spanned<String>,
    #[serde(default, deserialize_with = "filled_list")]
    nodes: Vec<NodePattern>,
    #[serde(default, deserialize_with = "text")]
    constraint: Option<Constraint>,
    max_time: Option<TimeLimit>,
    default_time: Option<Spanned<TimeLimit>>,
    #[serde(default, deserialize_with = "limit")]
    max_nodes: Option<u32>,
    #[serde(default, deserialize_with = "limit")]
    max_jobs: Option<u32>,
    #[serde(default, deserialize_with = "priority")]
    priority: i32,
    default: Option<Spanned<bool>>,
}

#[derive(Debug)]
struct NodePattern(String);

impl FromStr for NodePattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let expected = "expected one node's name, in which * stands for any text, as in gpu*";
        check_name(&text.replace('*', "x")).map_err(|_| expected)?;
        Ok(Self(text.into()))
    }
}

#[derive(Debug)]
struct TimeLimit(Walltime);

impl<'de> Deserialize<'de> for TimeLimit {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(from)?;
        let word = value.as_str().map(str::to_ascii_lowercase);
        if matches!(word.as_deref(), Some("unlimited" | "infinite")) {
            return Ok(Self(Walltime::Unlimited));
        }
        let span = with_unit(&value, r#""30m", "2d" or "unlimited""#);
        span.map(|Span(span)| Self(Walltime::Limited(span)))
    }
}

/// Puts the default one first.
pub(super) fn assemble(sections: Vec<PartitionSection>) -> Result<Vec<Partition>, Mistake> {
    let (mut partitions, mut has_default) = (Vec::<Partition>::new(), false);
    for section in sections {
        let name = section.name.get_ref();
        let at_name = |cause| Mistake::at(&section.name, cause);
        check_name(name).map_err(|cause| at_name(format!("{name:?}: {cause}")))?;
        if partitions.iter().any(|it| it.name == *name) {
            return Err(at_name(format!(
                "there is already a partition {name}; rename or remove one"
            )));
        }
        let place = match &section.default {
            Some(default) if *default.get_ref() && has_default => {
                let first = &partitions[0].name;
                let cause =
                    format!("partition {first} is already the default; keep one `default = true`");
                return Err(Mistake::at(default, cause));
            }
            Some(default) if *default.get_ref() => {
                has_default = true;
                0
            }
            _ => partitions.len(),
        };
        partitions.insert(place, section.into_partition()?);
    }
    Ok(partitions)
}

impl PartitionSection {
    fn into_partition(self) -> Result<Partition, Mistake> {
        let max_time = self.max_time.and_then(|time| time.0.limit());
        if let Some((given, most)) = self.default_time.as_ref().zip(max_time)
            && let TimeLimit(time) = given.get_ref()
            && time.limit().is_none_or(|time| time > most)
        {
            let cause = format!(
                "default_time {time} exceeds max_time {}; lower it, or raise max_time",
                Clock(most)
            );
            return Err(Mistake::at(given, cause));
        }
        Ok(Partition {
            name: self.name.into_inner(),
            nodes: self.nodes.into_iter().map(|pattern| pattern.0).collect(),
            constraint: self.constraint,
            max_time,
            default_time: self.default_time.map(|time| time.into_inner().0),
            max_nodes: self.max_nodes,
            max_jobs: self.max_jobs,
            priority: self.priority,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::config::Config;

    #[test]
    fn the_default_partition_comes_first_with_all_its_keys() {
        let config = Config::parse(
            "[[partition]]\nname = 'long'\nmax_time = 'UNLIMITED'\ndefault = false\n\
             [[partition]]\nname = 'short'\nnodes = ['gpu*', 'a1']\nconstraint = 'ib|roce'\n\
             max_time = '30m'\ndefault_time = '30:00'\nmax_nodes = 2\nmax_jobs = 3\n\
             priority = -4\ndefault = true\n",
        );
        let half_an_hour = Duration::from_secs(1800);
        let short = Partition {
            name: "short".into(),
            nodes: vec!["gpu*".into(), "a1".into()],
            constraint: "ib|roce".parse().ok(),
            max_time: Some(half_an_hour),
            default_time: Some(Walltime::Limited(half_an_hour)),
            max_nodes: Some(2),
            max_jobs: Some(3),
            priority: -4,
        };
        let long = Partition {
            name: "long".into(),
            ..Partition::default()
        };
        assert_eq!(config.unwrap().scheduling.partitions, [short, long]);
    }
}
