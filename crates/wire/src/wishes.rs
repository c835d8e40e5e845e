//! Where and when a job wants to run, beyond its size, in the forms that Slurm's users type.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::job::JobId;
use crate::mail::Mail;

/// The most tasks in an array.
pub const MAX_TASKS: u64 = 1_000_000;
/// The most jobs that one job depends on.
pub const MAX_DEPENDENCIES: usize = 10_000;
const MAX_CONSTRAINT_BYTES: usize = 1024;
const MAX_NESTING: usize = 16;
const MAX_RANGES: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wishes {
    /// Otherwise the default one.
    pub partition: Option<String>,
    /// The queue that it is charged to. Otherwise its owner's first.
    pub account: Option<String>,
    pub constraint: Option<Constraint>,
    /// A word in the name of its GPUs, such as `h100`.
    pub gpu_type: Option<String>,
    /// Whether it has its nodes to itself.
    pub exclusive: bool,
    /// Added to its queue's and its partition's. Only an admin may go above zero.
    pub priority: i32,
    /// Whether it gave no time limit, so that its partition's default replaces the one in its resources.
    pub default_time: bool,
    /// Whether it waits to be released.
    pub hold: bool,
    /// All must be met.
    pub dependencies: Vec<Dependency>,
    pub array: Option<Array>,
    #[serde(default)]
    pub mail: Option<Mail>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WishError {
    #[error("expected features joined by & or | with optional brackets, as in 'avx2&(ib|roce)'")]
    Constraint,
    #[error(
        "expected afterok, afternotok or afterany, then :JOB for each job, with commas between"
    )]
    Dependency,
    #[error(
        "expected indices and ranges with commas between, then an optional %LIMIT, as in 1-1000:2%50"
    )]
    ArrayForm,
    #[error("an array has at most {MAX_TASKS} tasks, in at most {MAX_RANGES} ranges")]
    ArraySize,
    #[error("the array's ranges overlap, or are not in rising order")]
    ArrayOrder,
}

/// Features that a node must have. `&` and `,` mean and, and bind tighter than `|`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Constraint(String);

impl Constraint {
    /// Letter case does not count.
    pub fn is_met_by(&self, features: &[String]) -> bool {
        self.evaluate(&|name| features.iter().any(|it| it.eq_ignore_ascii_case(name))) == Some(true)
    }

    /// Gives nothing if the text is malformed.
    fn evaluate(&self, has: &dyn Fn(&str) -> bool) -> Option<bool> {
        let mut rest = self.0.as_str();
        any_of(&mut rest, has, 0).filter(|_| rest.is_empty())
    }
}

fn any_of(rest: &mut &str, has: &dyn Fn(&str) -> bool, depth: usize) -> Option<bool> {
    let (mut any, mut all) = (false, true);
    loop {
        if let Some(inside) = rest.strip_prefix('(').filter(|_| depth < MAX_NESTING) {
            *rest = inside;
            all &= any_of(rest, has, depth + 1)?;
            *rest = rest.strip_prefix(')')?;
        } else {
            let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
            let name;
            (name, *rest) = rest.split_at(end.unwrap_or(rest.len()));
            all &= has(Some(name).filter(|name| !name.is_empty())?);
        }
        match rest.as_bytes().first() {
            Some(b'&' | b',') => {}
            Some(b'|') => (any, all) = (any || all, true),
            _ => return Some(any || all),
        }
        *rest = &rest[1..];
    }
}

impl FromStr for Constraint {
    type Err = WishError;

    fn from_str(text: &str) -> Result<Self, WishError> {
        let is_name = |c: Option<char>| c.is_some_and(|c| !"&,|()".contains(c));
        let words: Vec<_> = text.split_whitespace().collect();
        let joins_names = words
            .windows(2)
            .any(|two| is_name(two[0].chars().last()) && is_name(two[1].chars().next()));
        let constraint = Self(words.concat());
        let is_sound = !joins_names
            && text.len() <= MAX_CONSTRAINT_BYTES
            && constraint.evaluate(&|_| true).is_some();
        is_sound.then_some(constraint).ok_or(WishError::Constraint)
    }
}

impl TryFrom<String> for Constraint {
    type Error = WishError;

    fn try_from(text: String) -> Result<Self, WishError> {
        text.parse()
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    pub after: After,
    pub job: JobId,
}

/// How the other job must end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum After {
    Ok,
    NotOk,
    Any,
}

impl Dependency {
    /// Reads `afterok:3:4,afterany:5`. A bare id means `afterany`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, WishError> {
        let mut all = Vec::new();
        for item in text.split(',') {
            let (kind, jobs) = item.split_once(':').unwrap_or(("afterany", item));
            let after = match kind.trim().to_ascii_lowercase().as_str() {
                "afterok" => After::Ok,
                "afternotok" => After::NotOk,
                "afterany" => After::Any,
                _ => return Err(WishError::Dependency),
            };
            for job in jobs.split(':') {
                let job = job.trim().parse().map_err(|_| WishError::Dependency)?;
                all.push(Self { after, job });
            }
        }
        Ok(all)
    }

    pub fn is_met(self, completed: bool) -> bool {
        self.after == After::Any || completed == (self.after == After::Ok)
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.after {
            After::Ok => "afterok",
            After::NotOk => "afternotok",
            After::Any => "afterany",
        };
        write!(f, "{kind}:{}", self.job)
    }
}

/// The indices of an array's tasks, and how many may run at once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Array {
    /// The first, the last and the step of each range.
    ranges: Vec<(u32, u32, u32)>,
    pub throttle: Option<u32>,
}

impl Array {
    pub fn count(&self) -> u32 {
        self.ranges
            .iter()
            .map(|(first, last, step)| (last - first) / step + 1)
            .sum()
    }

    /// The indices that are left after the first `taken`, if any.
    pub fn after(&self, mut taken: u32) -> Option<Self> {
        let rest = |&(first, last, step): &(u32, u32, u32)| {
            let count = (last - first) / step + 1;
            let skipped = taken.min(count);
            taken -= skipped;
            (skipped < count).then(|| (first + skipped * step, last, step))
        };
        let ranges: Vec<_> = self.ranges.iter().filter_map(rest).collect();
        (!ranges.is_empty()).then_some(Self { ranges, ..*self })
    }

    pub fn indices(&self) -> impl Iterator<Item = u32> {
        (self.ranges.iter()).flat_map(|&(first, last, step)| (first..=last).step_by(step as usize))
    }
}

impl FromStr for Array {
    type Err = WishError;

    fn from_str(text: &str) -> Result<Self, WishError> {
        let number = |text: &str| text.trim().parse::<u32>().map_err(|_| WishError::ArrayForm);
        let positive = |text| {
            number(text)
                .ok()
                .filter(|&it| it > 0)
                .ok_or(WishError::ArrayForm)
        };
        let (list, throttle) = text
            .split_once('%')
            .map_or((text, None), |(list, limit)| (list, Some(limit)));
        let (mut ranges, mut count) = (Vec::new(), 0);
        for item in list.split(',') {
            let (span, step) = item.split_once(':').unwrap_or((item, "1"));
            let (first, last) = span.split_once('-').unwrap_or((span, span));
            let (first, last, step) = (number(first)?, number(last)?, positive(step)?);
            let steps = last.checked_sub(first).ok_or(WishError::ArrayOrder)? / step;
            count += u64::from(steps) + 1;
            ranges.push((first, first + steps * step, step));
            if count > MAX_TASKS || ranges.len() > MAX_RANGES {
                return Err(WishError::ArraySize);
            }
        }
        ranges.sort_unstable();
        if ranges.windows(2).any(|two| two[0].1 >= two[1].0) {
            return Err(WishError::ArrayOrder);
        }
        let throttle = throttle.map(positive).transpose()?;
        Ok(Self { ranges, throttle })
    }
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let range = |&(first, last, step): &(u32, u32, u32)| match step {
            _ if first == last => first.to_string(),
            1 => format!("{first}-{last}"),
            _ => format!("{first}-{last}:{step}"),
        };
        f.write_str(&self.ranges.iter().map(range).collect::<Vec<_>>().join(","))?;
        self.throttle.map_or(Ok(()), |limit| write!(f, "%{limit}"))
    }
}

impl TryFrom<String> for Array {
    type Error = WishError;

    fn try_from(text: String) -> Result<Self, WishError> {
        text.parse()
    }
}

impl From<Array> for String {
    fn from(array: Array) -> Self {
        array.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn and_binds_tighter_than_or() {
        let features = ["avx2".into(), "IB".into()];
        for (text, met) in [
            ("avx2&ib", true),
            ("avx2, roce", false),
            ("roce&sve | ib", true),
            ("roce&(sve|ib)", false),
            ("(roce|ib)&((avx2))", true),
        ] {
            assert_eq!(
                text.parse::<Constraint>().unwrap().is_met_by(&features),
                met,
                "{text}"
            );
        }
        for text in [
            "",
            "a&",
            "(a",
            "a)",
            "a b",
            "a*2",
            "[a|b]",
            &"(".repeat(500),
        ] {
            assert_eq!(
                text.parse::<Constraint>(),
                Err(WishError::Constraint),
                "{text}"
            );
        }
    }

    #[test]
    fn an_array_is_kept_as_ranges() {
        let array: Array = "20,1-10:3,12-13%2".parse().unwrap();
        assert_eq!(
            array.indices().collect::<Vec<_>>(),
            [1, 4, 7, 10, 12, 13, 20]
        );
        assert_eq!((array.count(), array.throttle), (7, Some(2)));
        assert_eq!(array.after(2).unwrap().to_string(), "7-10:3,12-13,20%2");
        assert_eq!(array.after(7), None);
        for (text, error) in [
            ("1-5:0", WishError::ArrayForm),
            ("1-5%0", WishError::ArrayForm),
            ("5-1", WishError::ArrayOrder),
            ("1-5,5", WishError::ArrayOrder),
            ("0-4294967295", WishError::ArraySize),
        ] {
            assert_eq!(text.parse::<Array>(), Err(error), "{text}");
        }
    }

    #[test]
    fn dependencies_take_slurms_form() {
        let all = Dependency::parse_list("afterok:3:4,afternotok:5,6").unwrap();
        let met = |completed| {
            all.iter()
                .map(|it| it.is_met(completed))
                .collect::<Vec<_>>()
        };
        assert_eq!(met(true), [true, true, false, true]);
        assert_eq!(met(false), [false, false, true, true]);
        assert_eq!(
            Dependency::parse_list("after:3"),
            Err(WishError::Dependency)
        );
    }
}
