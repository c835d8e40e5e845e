//! How GPUs are named and described.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::units::Size;

/// The interface through which a device is driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Api {
    Cuda,
    OpenCl,
}

/// Names a device on its node, as `cuda:0` or `opencl:1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DeviceId {
    pub api: Api,
    pub index: u32,
}

/// A device that a node has found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceInfo {
    pub id: DeviceId,
    pub name: String,
    pub memory: Size,
    /// Whether `--gpu` may choose it. A processor behind OpenCL is not, nor a lesser GPU beside a better.
    pub is_gpu: bool,
}

impl DeviceInfo {
    /// Whether `word` is one of those in its name, as `h100` is in "NVIDIA H100-SXM".
    pub fn is_of_type(&self, word: &str) -> bool {
        let mut words = self.name.split(|c: char| !c.is_ascii_alphanumeric());
        words.any(|own| own.eq_ignore_ascii_case(word))
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let api = match self.api {
            Api::Cuda => "cuda",
            Api::OpenCl => "opencl",
        };
        write!(f, "{api}:{}", self.index)
    }
}

impl FromStr for DeviceId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected cuda:N or opencl:N, such as cuda:0";
        let (api, index) = text.trim().split_once(':').ok_or(EXPECTED)?;
        Ok(Self {
            api: match api.to_ascii_lowercase().as_str() {
                "cuda" => Api::Cuda,
                "opencl" => Api::OpenCl,
                _ => return Err(EXPECTED),
            },
            index: index.parse().map_err(|_| EXPECTED)?,
        })
    }
}
