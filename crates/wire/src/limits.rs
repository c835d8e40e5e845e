//! What a job may make a node spend, beside its CPUs, memory and time.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::units::{Clock, Size, Walltime};

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Limit {
    /// The bytes by which the job's files may grow, on each node.
    Disk,
    /// The files and directories that the job has made or written and not removed, on each node.
    Files,
    /// For each rank.
    OpenFiles,
    /// The MPI objects of each kind, for each rank.
    Handles,
    /// The bytes of native frames, for each rank.
    Stack,
    /// The elements of each WebAssembly table.
    Table,
    /// The bytes that the job prints, on each node.
    Log,
    /// In seconds.
    CompileTime,
    CompileMemory,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Bytes,
    Count,
    Seconds,
}

struct Terms {
    name: &'static str,
    unit: Unit,
    default: u64,
    /// The most that a cluster grants unless its operator says otherwise.
    ceiling: u64,
    /// The most that can work at all.
    most: u64,
}

impl Limit {
    pub const ALL: [Self; 9] = [
        Self::Disk,
        Self::Files,
        Self::OpenFiles,
        Self::Handles,
        Self::Stack,
        Self::Table,
        Self::Log,
        Self::CompileTime,
        Self::CompileMemory,
    ];

    const fn terms(self) -> Terms {
        use Unit::{Bytes, Count, Seconds};
        const ANY: u64 = 1 << 60;
        let (name, unit, default, ceiling, most) = match self {
            Self::Disk => ("disk", Bytes, 100 * GIB, 1024 * GIB, ANY),
            Self::Files => ("files", Count, 1_000_000, 10_000_000, ANY),
            Self::OpenFiles => ("open-files", Count, 1024, 16_384, 1 << 20),
            Self::Handles => ("handles", Count, 1_000_000, 4_000_000, 4_000_000),
            Self::Stack => ("stack", Bytes, 16 * MIB, 256 * MIB, GIB),
            Self::Table => ("table", Count, 1_000_000, 10_000_000, 10_000_000),
            Self::Log => ("log", Bytes, GIB, 16 * GIB, ANY),
            Self::CompileTime => ("compile-time", Seconds, 300, 1800, 3000),
            Self::CompileMemory => ("compile-memory", Bytes, 4 * GIB, 8 * GIB, ANY),
        };
        Terms {
            name,
            unit,
            default,
            ceiling,
            most,
        }
    }

    pub fn unit(self) -> Unit {
        self.terms().unit
    }

    pub const fn default(self) -> u64 {
        self.terms().default
    }

    pub const fn usual_ceiling(self) -> u64 {
        self.terms().ceiling
    }

    pub const fn most(self) -> u64 {
        self.terms().most
    }

    pub fn at(self, value: u64) -> Bound {
        Bound { limit: self, value }
    }

    pub fn parse(self, text: &str) -> Result<Bound, LimitError> {
        let value = match self.unit() {
            Unit::Bytes => text.parse().ok().map(|Size(bytes)| bytes),
            Unit::Count => text.parse().ok(),
            Unit::Seconds => (text.parse().ok())
                .and_then(Walltime::limit)
                .map(|time| time.as_secs()),
        };
        self.at(value.ok_or(LimitError::Form(self))?).checked()
    }

    /// The words that tell a user how to raise it.
    pub fn remedy(self) -> String {
        let placeholder = match self.unit() {
            Unit::Bytes => "SIZE",
            Unit::Count => "N",
            Unit::Seconds => "TIME",
        };
        format!("raise it with --limit {self}={placeholder}")
    }

    fn example(self) -> &'static str {
        match self.unit() {
            Unit::Bytes => "a size such as 64M or 2G",
            Unit::Count => "a whole number",
            Unit::Seconds => "a time such as 90s or 10m",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.terms().name)
    }
}

impl FromStr for Limit {
    type Err = LimitError;

    fn from_str(text: &str) -> Result<Self, LimitError> {
        let name = text.trim().to_ascii_lowercase().replace('_', "-");
        let mut all = Self::ALL.into_iter();
        (all.find(|limit| limit.terms().name == name)).ok_or(LimitError::Name)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitError {
    #[error(
        "expected NAME=VALUE, where the names are {}",
        Limit::ALL.map(|limit| limit.terms().name).join(", ")
    )]
    Name,
    #[error("the {0} limit is {example}", example = .0.example())]
    Form(Limit),
    #[error("the {0} limit must be above zero, and at most {most}", most = .0.at(.0.most()).amount())]
    Range(Limit),
    #[error(
        "--limit {limit}={} is over this cluster's ceiling of {}; an admin can raise that under [limits]",
        .limit.at(*.asked).amount(),
        .limit.at(*.ceiling).amount()
    )]
    Ceiling {
        limit: Limit,
        asked: u64,
        ceiling: u64,
    },
    #[error(
        "the compile-time limit may be over a minute only if the job's time limit is as long; raise -t too"
    )]
    LongCompile,
}

/// A limit with its value. It is written `disk=2G`, and reads as "disk limit of 2G".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bound {
    pub limit: Limit,
    pub value: u64,
}

impl Bound {
    fn checked(self) -> Result<Self, LimitError> {
        let is_possible = (1..=self.limit.most()).contains(&self.value);
        (is_possible.then_some(self)).ok_or(LimitError::Range(self.limit))
    }

    pub fn amount(self) -> String {
        match self.limit.unit() {
            Unit::Bytes => Size(self.value).to_string(),
            Unit::Count => self.value.to_string(),
            Unit::Seconds => Clock(Duration::from_secs(self.value)).to_string(),
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} limit of {}", self.limit, self.amount())
    }
}

impl FromStr for Bound {
    type Err = LimitError;

    fn from_str(text: &str) -> Result<Self, LimitError> {
        let (name, value) = text.split_once('=').ok_or(LimitError::Name)?;
        name.parse::<Limit>()?.parse(value.trim())
    }
}

/// The limits that were chosen. The others have their defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits(BTreeMap<Limit, u64>);

impl Limits {
    pub fn get(&self, limit: Limit) -> u64 {
        self.chosen(limit).unwrap_or(limit.default())
    }

    pub fn bound(&self, limit: Limit) -> Bound {
        limit.at(self.get(limit))
    }

    pub fn chosen(&self, limit: Limit) -> Option<u64> {
        self.0.get(&limit).copied()
    }

    pub fn validate(&self) -> Result<(), LimitError> {
        (self.0.keys()).try_for_each(|&limit| self.bound(limit).checked().map(drop))
    }

    /// Refuses a choice that is over a cluster's ceiling, and lowers a default that is.
    pub fn keep_under(&mut self, ceilings: &Self, walltime: Walltime) -> Result<(), LimitError> {
        // A job holds its CPUs while it compiles, so one that fits a short gap must be quick.
        let longest = walltime.limit().map_or(u64::MAX, |it| it.as_secs().max(60));
        if self.chosen(Limit::CompileTime) > Some(longest) {
            return Err(LimitError::LongCompile);
        }
        for limit in Limit::ALL {
            let mut ceiling = ceilings.chosen(limit).unwrap_or(limit.usual_ceiling());
            if limit == Limit::CompileTime {
                ceiling = ceiling.min(longest);
            }
            match self.chosen(limit) {
                Some(asked) if asked > ceiling => {
                    return Err(LimitError::Ceiling {
                        limit,
                        asked,
                        ceiling,
                    });
                }
                None if limit.default() > ceiling => _ = self.0.insert(limit, ceiling),
                _ => {}
            }
        }
        Ok(())
    }

    /// What each rank's stack takes from its memory.
    pub fn extra_stack(&self) -> Size {
        Size(
            self.get(Limit::Stack)
                .saturating_sub(Limit::Stack.default()),
        )
    }
}

/// Of two bounds on one limit, the later counts.
impl FromIterator<Bound> for Limits {
    fn from_iter<I: IntoIterator<Item = Bound>>(bounds: I) -> Self {
        Self(bounds.into_iter().map(|it| (it.limit, it.value)).collect())
    }
}

/// What a job's ranks on one node passed together, so that no one rank is to blame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Breach {
    /// What they were granted, which the host's memory for them comes out of too.
    Memory(Size),
    Bound(Bound),
    /// Within its limit, the job would have left no room for the others.
    FullDisk,
}

impl Breach {
    pub fn describe(self, node: &str) -> String {
        match self {
            Self::Memory(granted) => format!(
                "hit its memory limit of {granted} on {node}, counting the messages, work space, \
                 datatypes and other objects that the host keeps for it; raise it with --mem"
            ),
            Self::Bound(bound) => format!("hit its {bound} on {node}; {}", bound.limit.remedy()),
            Self::FullDisk => format!(
                "would have filled the disk of {node}; write less, or spread it over more nodes"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(text: &str) -> Limits {
        text.split(',').map(|it| it.parse().unwrap()).collect()
    }

    #[test]
    fn a_bound_is_read_as_people_type_it() {
        let read = limits("disk=1,Disk = 2g,OPEN_FILES=7,compile-time=1:30");
        assert_eq!(read.get(Limit::Disk), 2 * GIB);
        assert_eq!(read.get(Limit::OpenFiles), 7);
        assert_eq!(read.get(Limit::CompileTime), 90);
        assert_eq!(read.get(Limit::Stack), 16 * MIB);
        for (text, cause) in [
            ("disk", "NAME=VALUE"),
            ("dsk=1G", "disk, files, open-files"),
            ("files=1G", "a whole number"),
            ("files=0", "above zero"),
            ("stack=2G", "at most 1G"),
            ("compile-time=unlimited", "a time such as"),
        ] {
            let error = text.parse::<Bound>().unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn a_ceiling_refuses_a_choice_and_lowers_a_default() {
        let ceilings = limits("disk=1G,files=5000000");
        let mut asked = limits("log=16G");
        asked.keep_under(&ceilings, Walltime::Unlimited).unwrap();
        assert_eq!(asked, limits("log=16G,disk=1G"));
        for (over, words) in [("disk=2G", "ceiling of 1G"), ("log=17G", "ceiling of 16G")] {
            let error = limits(over)
                .keep_under(&ceilings, Walltime::Unlimited)
                .unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
        }
    }

    #[test]
    fn a_short_job_may_not_compile_for_long() {
        let (none, short) = (Limits::default(), "90s".parse().unwrap());
        let mut usual = Limits::default();
        usual.keep_under(&none, short).unwrap();
        assert_eq!(usual, limits("compile-time=90s"));
        let refused = limits("compile-time=2m").keep_under(&none, short);
        assert_eq!(refused, Err(LimitError::LongCompile));
    }

    #[test]
    fn the_manual_lists_the_true_defaults_and_ceilings() {
        let page = include_str!("../../../docs/sandbox.md");
        for limit in Limit::ALL {
            let [default, ceiling] =
                [limit.default(), limit.usual_ceiling()].map(|value| limit.at(value).amount());
            let (start, end) = (
                format!("| `{limit}` |"),
                format!("| {default} | {ceiling} |"),
            );
            let is_its_row = |row: &str| row.starts_with(&start) && row.ends_with(&end);
            assert!(page.lines().any(is_its_row), "{start} {end}");
        }
    }
}
