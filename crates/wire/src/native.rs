//! The native escape: the kernels that a node may allow, and the devices that a job may ask for.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::gpu::{Api, DeviceId};

/// Native code that is built into Gangway.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kernel {
    Hpl,
    /// The BLAS routines that a module may import.
    Blas,
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hpl => "hpl",
            Self::Blas => "blas",
        })
    }
}

/// The kernels that a node's operator allows, written as `--allow-native` takes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernels {
    hpl: bool,
    #[serde(default)]
    blas: bool,
}

impl Kernels {
    pub const NONE: Self = Self {
        hpl: false,
        blas: false,
    };
    pub const ALL: Self = Self {
        hpl: true,
        blas: true,
    };

    pub fn contains(self, kernel: Kernel) -> bool {
        match kernel {
            Kernel::Hpl => self.hpl,
            Kernel::Blas => self.blas,
        }
    }

    pub fn iter(self) -> impl Iterator<Item = Kernel> {
        let all = [Kernel::Hpl, Kernel::Blas].into_iter();
        all.filter(move |&kernel| self.contains(kernel))
    }
}

impl FromStr for Kernels {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut kernels = Self::NONE;
        for name in text.split(',').map(str::trim) {
            match name {
                "hpl" => kernels.hpl = true,
                "blas" => kernels.blas = true,
                _ if text == "none" => {}
                _ => return Err("expected hpl, blas, both with a comma between, or none"),
            }
        }
        Ok(kernels)
    }
}

impl fmt::Display for Kernels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.iter().map(|kernel| kernel.to_string()).collect();
        match names.is_empty() {
            true => f.write_str("none"),
            false => f.write_str(&names.join(",")),
        }
    }
}

/// The devices that a job asks for on each of its nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Gpus {
    None,
    /// Each rank has a GPU to itself.
    PerRank,
    /// This many on each node, dealt to its ranks in turn. A module only keeps them from others.
    PerNode(u32),
    /// These are dealt to a node's ranks in turn. One card may go by two names, so the job holds
    /// every GPU of the node.
    Named(DeviceSet),
}

impl Gpus {
    /// How many of a node's `all` GPUs are held by `ranks` of the job.
    pub fn held(self, ranks: u32, all: u32) -> u32 {
        match self {
            Self::None => 0,
            Self::PerRank => ranks,
            Self::PerNode(count) => count,
            Self::Named(_) => all,
        }
    }
}

/// Some of a node's devices, as one bit for each index of each [`Api`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DeviceSet {
    cuda: u64,
    opencl: u64,
}

impl DeviceSet {
    /// A device with a higher index is in no set.
    pub const MAX_INDEX: u32 = u64::BITS - 1;

    pub fn contains(self, id: DeviceId) -> bool {
        self.iter().any(|member| member == id)
    }

    pub fn includes(self, other: Self) -> bool {
        other.cuda & !self.cuda == 0 && other.opencl & !self.opencl == 0
    }

    pub fn count(self) -> u32 {
        self.cuda.count_ones() + self.opencl.count_ones()
    }

    /// In ascending order.
    pub fn iter(self) -> impl Iterator<Item = DeviceId> + Clone {
        let members = |(api, bits): (Api, u64)| {
            let indices = (0..u64::BITS).filter(move |index| bits >> index & 1 == 1);
            indices.map(move |index| DeviceId { api, index })
        };
        let apis = [(Api::Cuda, self.cuda), (Api::OpenCl, self.opencl)];
        apis.into_iter().flat_map(members)
    }
}

impl FromIterator<DeviceId> for DeviceSet {
    fn from_iter<I: IntoIterator<Item = DeviceId>>(ids: I) -> Self {
        let mut set = Self::default();
        for DeviceId { api, index } in ids {
            let bits = match api {
                Api::Cuda => &mut set.cuda,
                Api::OpenCl => &mut set.opencl,
            };
            *bits |= 1u64.checked_shl(index).unwrap_or(0);
        }
        set
    }
}

/// As `--device` takes it.
impl fmt::Display for DeviceSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.iter().map(|id| id.to_string()).collect();
        f.write_str(&names.join(","))
    }
}
