//! Who belongs to a cluster, and the tokens by which they join it.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use crate::identity::Fingerprint;

const MAX_NAME_BYTES: usize = 64;
const TOKEN_PREFIX: &str = "gw1.";

/// What the holder of a key may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// All that a user may, to everyone's jobs; and manage members and nodes.
    Admin,
    /// Submit jobs, see the outline of everyone's, and reach and cancel their own.
    User,
    /// Run jobs, and fetch what they need.
    Node,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Admin => "admin",
            Self::User => "user",
            Self::Node => "node",
        })
    }
}

/// One key's holder. A user has a key for each machine that they logged in from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub role: Role,
    pub key: Fingerprint,
}

/// Whom a token admits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Invitee {
    User { name: String, admin: bool },
    Nodes { count: u32 },
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a name has 1 to {MAX_NAME_BYTES} ASCII letters, digits, dots, hyphens and underscores, \
     and starts with a letter or a digit"
)]
pub struct BadName;

/// The names of users and nodes end up in paths and tables, so they are kept plain.
pub fn check_name(name: &str) -> Result<(), BadName> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphanumeric());
    (starts_well && name.len() <= MAX_NAME_BYTES && name.bytes().all(is_plain))
        .then_some(())
        .ok_or(BadName)
}

/// Proves an invitation. The controller keeps only its hash.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret([u8; 16]);

impl Secret {
    pub fn generate() -> std::io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
        Ok(Self(bytes))
    }

    pub fn digest(self) -> String {
        blake3::hash(&self.0).to_string()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

/// All that a stranger needs to find a controller, know it, and be let in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    /// A host name or IP address, and a port.
    pub address: String,
    pub controller: Fingerprint,
    pub secret: Secret,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is not a whole token; paste all of the line that `gangway invite` printed")]
pub struct BadToken;

/// Tells a mistyped token from a wrong one.
fn checksum(body: &[u8]) -> [u8; 3] {
    let [first, second, third, ..] = *blake3::hash(body).as_bytes();
    [first, second, third]
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = postcard::to_stdvec(self).map_err(|_| fmt::Error)?;
        bytes.extend(checksum(&bytes));
        write!(f, "{TOKEN_PREFIX}{}", URL_SAFE_NO_PAD.encode(bytes))
    }
}

impl FromStr for Token {
    type Err = BadToken;

    /// Mail and chat programs wrap long lines, so white space is ignored.
    fn from_str(text: &str) -> Result<Self, BadToken> {
        let text: String = text
            .trim_start_matches('\u{feff}')
            .split_whitespace()
            .collect();
        let encoded = text.strip_prefix(TOKEN_PREFIX).ok_or(BadToken)?;
        let bytes = URL_SAFE_NO_PAD.decode(encoded).map_err(|_| BadToken)?;
        let intact = (bytes.split_last_chunk()).filter(|(body, sum)| checksum(body) == **sum);
        postcard::from_bytes(intact.ok_or(BadToken)?.0).map_err(|_| BadToken)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::identity::Identity;

    #[test]
    fn a_token_survives_wrapping_but_not_damage() {
        let token = Token {
            address: "head.example:7420".into(),
            controller: Identity::generate().unwrap().fingerprint(),
            secret: Secret::generate().unwrap(),
        };
        let text = token.to_string();
        let (start, end) = text.split_at(40);
        assert_eq!(format!(" {start}\r\n{end}\n").parse(), Ok(token));
        let other = if end.starts_with('A') { 'B' } else { 'A' };
        for damaged in [start.to_owned(), format!("{start}{other}{}", &end[1..])] {
            assert_eq!(damaged.parse::<Token>(), Err(BadToken));
        }
    }

    #[test]
    fn names_cannot_be_paths_or_flags() {
        assert_eq!(check_name("gpu-07.lab_2"), Ok(()));
        for name in ["", "..", "a/b", "-n", "a b", "é", &"x".repeat(65)] {
            assert_eq!(check_name(name), Err(BadName), "{name}");
        }
    }
}
