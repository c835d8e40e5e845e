//! Times, time limits and sizes, in the forms that Slurm's users type.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Text that is not a time limit or a size.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnitError {
    #[error(
        "expected minutes, M:S, H:M:S, D-H, D-H:M, D-H:M:S, a number with s, m, h or d, \
         or UNLIMITED"
    )]
    TimeForm,
    #[error("a time limit can be at most 3650 days; use UNLIMITED for none")]
    TimeRange,
    #[error("expected a whole number above zero with K, M, G or T; alone it means M")]
    Size,
}

/// A moment, in milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Time {
    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_millisecond())
    }

    /// The time that passed since `earlier`, or zero if that is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }

    pub fn before(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(Self(0).after(span).0))
    }

    pub fn after(self, span: Duration) -> Self {
        let span = i64::try_from(span.as_millis()).unwrap_or(i64::MAX);
        Self(self.0.saturating_add(span))
    }
}

/// RFC 3339 in UTC, to the millisecond.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let moment = jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX);
        write!(f, "{moment:.3}")
    }
}

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// Shows a span as `squeue` does: `5:00`, `1:03:00`, `2-03:04:00`.
pub struct Clock(pub Duration);

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.0.as_secs();
        let (minutes, seconds) = (all % HOUR / MINUTE, all % MINUTE);
        match (all / DAY, all % DAY / HOUR) {
            (0, 0) => write!(f, "{minutes}:{seconds:02}"),
            (0, hours) => write!(f, "{hours}:{minutes:02}:{seconds:02}"),
            (days, hours) => write!(f, "{days}-{hours:02}:{minutes:02}:{seconds:02}"),
        }
    }
}

/// A job's time limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Walltime {
    Limited(Duration),
    Unlimited,
}

impl Walltime {
    /// Keeps every deadline far from what clocks can hold.
    pub const LONGEST: Duration = Duration::from_secs(3650 * DAY);

    pub fn limit(self) -> Option<Duration> {
        match self {
            Self::Limited(limit) => Some(limit),
            Self::Unlimited => None,
        }
    }
}

impl FromStr for Walltime {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        if ["unlimited", "infinite", "-1"].contains(&text.to_ascii_lowercase().as_str()) {
            return Ok(Self::Unlimited);
        }
        let suffixed = [('s', 1), ('m', MINUTE), ('h', HOUR), ('d', DAY)]
            .into_iter()
            .find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)));
        let fields: Vec<(&str, u64)> = if let Some(field) = suffixed {
            vec![field]
        } else {
            let (days, clock) = match text.split_once('-') {
                Some((days, clock)) => (Some((days, DAY)), clock),
                None => (None, text),
            };
            let units: &[u64] = match (days, clock.split(':').count()) {
                (None, 1 | 2) => &[MINUTE, 1],
                (_, 1..=3) => &[HOUR, MINUTE, 1],
                _ => return Err(UnitError::TimeForm),
            };
            let clock = clock.split(':').zip(units.iter().copied());
            days.into_iter().chain(clock).collect()
        };
        let mut seconds = 0u64;
        for (digits, unit) in fields {
            let count = whole_number(digits).ok_or(UnitError::TimeForm)?;
            seconds = seconds.saturating_add(count.saturating_mul(unit));
        }
        match Duration::from_secs(seconds) {
            Duration::ZERO => Ok(Self::Unlimited),
            limit if limit > Self::LONGEST => Err(UnitError::TimeRange),
            limit => Ok(Self::Limited(limit)),
        }
    }
}

impl fmt::Display for Walltime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Limited(limit) => Clock(*limit).fmt(f),
            Self::Unlimited => f.write_str("UNLIMITED"),
        }
    }
}

/// A number of bytes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Size(pub u64);

const SIZE_UNITS: [(char, u64); 4] = [
    ('T', 1 << 40),
    ('G', 1 << 30),
    ('M', 1 << 20),
    ('K', 1 << 10),
];

impl FromStr for Size {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let text = text.to_ascii_uppercase();
        let (digits, unit) = SIZE_UNITS
            .into_iter()
            .find_map(|(letter, unit)| {
                let (digits, rest) = text.split_once(letter)?;
                matches!(rest, "" | "B" | "IB").then_some((digits, unit))
            })
            .unwrap_or((&text, 1 << 20));
        let bytes = whole_number(digits).and_then(|count| count.checked_mul(unit));
        bytes
            .filter(|&bytes| bytes > 0)
            .map(Self)
            .ok_or(UnitError::Size)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match SIZE_UNITS.into_iter().find(|&(_, unit)| self.0 >= unit) {
            Some((letter, unit)) if self.0.is_multiple_of(unit) => {
                write!(f, "{}{letter}", self.0 / unit)
            }
            Some((letter, unit)) => write!(f, "{:.1}{letter}", self.0 as f64 / unit as f64),
            None => write!(f, "{}B", self.0),
        }
    }
}

/// Digits only, with no sign. Too many saturate, so that the caller reports the range.
fn whole_number(digits: &str) -> Option<u64> {
    let valid = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    valid.then(|| digits.parse().unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_limits_take_slurms_forms_unrounded() {
        for (text, seconds) in [
            ("5", 300),
            ("0:02", 2),
            ("5:30", 330),
            ("1:02:03", 3723),
            ("2-3", 2 * DAY + 3 * HOUR),
            ("2-3:04", 2 * DAY + 3 * HOUR + 240),
            ("2-03:04:05", 2 * DAY + 3 * HOUR + 245),
            ("90s", 90),
            ("2h", 2 * HOUR),
        ] {
            let limit = Walltime::Limited(Duration::from_secs(seconds));
            assert_eq!(text.parse(), Ok(limit), "{text}");
            assert_eq!(limit.to_string().parse(), Ok(limit), "{limit}");
        }
        for text in ["0", "-1", "UNLIMITED"] {
            assert_eq!(text.parse(), Ok(Walltime::Unlimited), "{text}");
        }
    }

    #[test]
    fn malformed_time_limits_are_refused() {
        for text in [
            "", "1.5", "+5", "-5", "1:2:3:4", "1-", "1:", "h", "1h30m", "1-2-3",
        ] {
            assert_eq!(text.parse::<Walltime>(), Err(UnitError::TimeForm), "{text}");
        }
        let endless = "99999999999999999999999d".parse::<Walltime>();
        assert_eq!(endless, Err(UnitError::TimeRange));
    }

    #[test]
    fn sizes_are_binary_and_default_to_megabytes() {
        for (text, bytes) in [
            ("512", 512 << 20),
            ("64k", 64 << 10),
            ("2GB", 2 << 30),
            ("1TiB", 1 << 40),
        ] {
            assert_eq!(text.parse(), Ok(Size(bytes)), "{text}");
        }
        for text in ["", "0", "G", "1.5G", "-1", "5X", "99999999999T"] {
            assert_eq!(text.parse::<Size>(), Err(UnitError::Size), "{text}");
        }
    }

    #[test]
    fn moments_always_show_milliseconds() {
        assert_eq!(Time(1000).to_string(), "1970-01-01T00:00:01.000Z");
    }
}
