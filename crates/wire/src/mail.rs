//! When a job's owner wants mail, and where.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_RECIPIENTS: usize = 8;
/// With that many recipients, the `To` header still fits the 998 bytes of a line.
const MAX_ADDRESS_BYTES: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mail {
    pub occasions: Occasions,
    /// Otherwise the owner's name, for the mail system to complete.
    pub to: Option<Recipients>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum MailError {
    #[error(
        "expected NONE, ALL, or some of BEGIN, END, FAIL, REQUEUE, TIME_LIMIT, INVALID_DEPEND and \
         ARRAY_TASKS, with commas between"
    )]
    Occasions,
    #[error(
        "expected up to {MAX_RECIPIENTS} addresses such as ann@example.org, with commas between"
    )]
    Recipients,
}

/// A set of the values of `--mail-type`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occasions(u8);

impl Occasions {
    pub const NONE: Self = Self(0);
    pub const BEGIN: Self = Self(1);
    pub const END: Self = Self(1 << 1);
    pub const FAIL: Self = Self(1 << 2);
    pub const REQUEUE: Self = Self(1 << 3);
    pub const INVALID_DEPEND: Self = Self(1 << 4);
    const ALL: Self = Self((1 << 5) - 1);
    pub const TIME_LIMIT: Self = Self(1 << 5);
    /// Each task of an array has mail of its own, instead of the whole.
    pub const ARRAY_TASKS: Self = Self(1 << 6);
    /// Asked for, but never sent.
    pub const PART_OF_TIME_LIMIT: Self = Self(1 << 7);

    pub fn has(self, one: Self) -> bool {
        self.0 & one.0 != 0
    }
}

impl FromStr for Occasions {
    type Err = MailError;

    fn from_str(text: &str) -> Result<Self, MailError> {
        let mut all = Self::NONE;
        for name in text.to_ascii_uppercase().split(',') {
            let more = match name.trim() {
                "NONE" | "STAGE_OUT" => Self::NONE,
                "ALL" => Self::ALL,
                "BEGIN" => Self::BEGIN,
                "END" => Self::END,
                "FAIL" => Self::FAIL,
                "REQUEUE" => Self::REQUEUE,
                "INVALID_DEPEND" => Self::INVALID_DEPEND,
                "TIME_LIMIT" => Self::TIME_LIMIT,
                "ARRAY_TASKS" => Self::ARRAY_TASKS,
                "TIME_LIMIT_50" | "TIME_LIMIT_80" | "TIME_LIMIT_90" => Self::PART_OF_TIME_LIMIT,
                _ => return Err(MailError::Occasions),
            };
            all.0 |= more.0;
        }
        Ok(all)
    }
}

/// Addresses that sendmail cannot take for an option, a file, a program, a route or another header.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Recipients(Vec<String>);

impl Recipients {
    pub fn addresses(&self) -> &[String] {
        &self.0
    }
}

impl FromStr for Recipients {
    type Err = MailError;

    fn from_str(text: &str) -> Result<Self, MailError> {
        let is_plain = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && (part.chars()).all(|it| it.is_ascii_alphanumeric() || "._+-'".contains(it))
        };
        let is_address = |address: &String| {
            address.len() <= MAX_ADDRESS_BYTES && address.splitn(2, '@').all(is_plain)
        };
        let all = text.splitn(MAX_RECIPIENTS, ',');
        let all: Vec<_> = all.map(|it| it.trim_matches(' ').to_owned()).collect();
        match all.iter().all(is_address) {
            true => Ok(Self(all)),
            false => Err(MailError::Recipients),
        }
    }
}

impl fmt::Display for Recipients {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(", "))
    }
}

impl TryFrom<String> for Recipients {
    type Error = MailError;

    fn try_from(text: String) -> Result<Self, MailError> {
        text.parse()
    }
}

impl From<Recipients> for String {
    fn from(recipients: Recipients) -> Self {
        recipients.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_addresses_are_taken() {
        let two: Recipients = "ann, o'neil+jobs@mail.example.org".parse().unwrap();
        assert_eq!(two.addresses(), ["ann", "o'neil+jobs@mail.example.org"]);
        let nine = ["a"; 9].join(",");
        for text in [
            "",
            "-oQ/tmp",
            "a,-f",
            "/tmp/a",
            "|a",
            "a\nBcc: b",
            "a\n",
            "a@b@c",
            "a%b@c",
            "a@",
            &nine,
        ] {
            assert_eq!(text.parse::<Recipients>(), Err(MailError::Recipients));
        }
    }
}
