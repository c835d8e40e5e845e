//! The files of a process that drives a GPU: the system's, the devices, and a cache of its own.

use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, open};

use super::{Allowance, Use};

const SYSTEM: [(&str, Use); 19] = [
    ("/bin", Use::Programs),
    ("/lib", Use::Programs),
    ("/lib64", Use::Programs),
    ("/usr", Use::Programs),
    ("/opt/intel", Use::Programs),
    ("/opt/nvidia", Use::Programs),
    ("/opt/rocm", Use::Programs),
    ("/etc/ld.so.cache", Use::Read),
    ("/etc/nvidia", Use::Read),
    ("/etc/OpenCL", Use::Read),
    // Landlock keeps the memory and descriptors of other processes closed all the same.
    ("/proc", Use::Read),
    ("/sys", Use::Read),
    // NVIDIA's driver names its threads there, and does not start if it cannot.
    ("/proc/self/task", Use::Devices),
    ("/dev/dri", Use::Devices),
    ("/dev/dxg", Use::Devices),
    ("/dev/kfd", Use::Devices),
    ("/dev/null", Use::Devices),
    ("/dev/urandom", Use::Read),
    ("/dev/zero", Use::Devices),
];

/// The operator's variables that list directories.
const NAMED: [(&str, Use); 6] = [
    ("LD_LIBRARY_PATH", Use::Programs),
    ("OCL_ICD_VENDORS", Use::Read),
    ("CUDA_CACHE_PATH", Use::Write),
    ("POCL_CACHE_DIR", Use::Write),
    ("XDG_CACHE_HOME", Use::Write),
    ("TMPDIR", Use::Write),
];

/// The variables that keep a driver's own files in `dir`.
pub(crate) fn environment(dir: &Path) -> [(&'static str, OsString); 3] {
    ["HOME", "TMPDIR", "XDG_CACHE_HOME"].map(|name| (name, dir.into()))
}

pub(crate) struct Places(Vec<(OwnedFd, Use)>);

impl Places {
    /// Those that this machine has. They stay open for good, since a rule in `/proc` lapses otherwise.
    pub(crate) fn open() -> &'static Self {
        let mut paths = Vec::from(SYSTEM.map(|(path, purpose)| (PathBuf::from(path), purpose)));
        for (variable, purpose) in NAMED {
            let list = std::env::var_os(variable).unwrap_or_default();
            let dirs = std::env::split_paths(&list).filter(|dir| dir.is_absolute());
            paths.extend(dirs.map(|dir| (dir, purpose)));
        }
        for entry in std::fs::read_dir("/dev").into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(b"nvidia") {
                paths.push((entry.path(), Use::Devices));
            }
        }
        let opened = paths.into_iter().filter_map(|(path, purpose)| {
            let place = open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
            Some((place.ok()?, purpose))
        });
        Box::leak(Box::new(Self(opened.collect())))
    }

    pub(crate) fn allowances(&self) -> Vec<Allowance<'_>> {
        let places = self.0.iter();
        (places.map(|&(ref place, purpose)| Allowance {
            place: place.as_fd(),
            purpose,
        }))
        .collect()
    }
}
