//! The latest collectives that ranks called, by which a disagreement among them is named.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What some ranks, which all did the same, called on one communicator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    pub communicator: CommunicatorId,
    /// As ranks of the world.
    pub ranks: Vec<u32>,
    /// How many collectives they called in all.
    pub count: u64,
    /// The latest of those. Each is repeated from its number, which counts from 0, up to the next.
    pub runs: Vec<(u64, Signature)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CommunicatorId {
    /// 0 is the world's.
    pub context: u64,
    /// The world rank of its first member.
    pub first: u32,
    pub size: u32,
}

/// All that the ranks of a collective must agree on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Signature {
    pub function: String,
    pub root: Option<u32>,
    /// For each rank.
    pub bytes: Option<u32>,
    pub operation: Option<String>,
}

impl History {
    /// Unless it has been forgotten, or was never called.
    pub fn signature_of(&self, number: u64) -> Option<&Signature> {
        let run = self.runs.iter().rfind(|(first, _)| *first <= number);
        run.filter(|_| number < self.count).map(|(_, it)| it)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.function)?;
        if let Some(operation) = &self.operation {
            write!(f, " with {operation}")?;
        }
        if let Some(bytes) = self.bytes {
            write!(f, ", {bytes} bytes")?;
        }
        match self.root {
            Some(root) => write!(f, ", root {root}"),
            None => Ok(()),
        }
    }
}
