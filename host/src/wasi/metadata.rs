//! File types, sizes and times, in WASI's layout.

use std::time::{Duration, SystemTime};

use cap_fs_ext::SystemTimeSpec;
use cap_std::fs::{Metadata, MetadataExt};
use rustix::fs::FileType;

use super::errno::{Errno, Result};
use super::table::Object;

/// `filestat`: device, inode, type, links, size, and the times of access, change and status change.
pub(super) type Filestat = [u64; 8];

pub(super) fn filetype(host: FileType) -> u64 {
    match host {
        FileType::BlockDevice => 1,
        FileType::CharacterDevice => 2,
        FileType::Directory => 3,
        FileType::RegularFile => 4,
        FileType::Socket => 6,
        FileType::Symlink => 7,
        FileType::Fifo | FileType::Unknown => 0,
    }
}

pub(super) fn filestat(metadata: &Metadata) -> Filestat {
    // WASI has no times before 1970.
    let time = |seconds: i64, nanoseconds: i64| {
        let whole = u64::try_from(seconds).unwrap_or(0);
        (whole.saturating_mul(1_000_000_000)).saturating_add(nanoseconds as u64)
    };
    [
        metadata.dev(),
        metadata.ino(),
        filetype(FileType::from_raw_mode(metadata.mode())),
        metadata.nlink(),
        metadata.size(),
        time(metadata.atime(), metadata.atime_nsec()),
        time(metadata.mtime(), metadata.mtime_nsec()),
        time(metadata.ctime(), metadata.ctime_nsec()),
    ]
}

pub(super) fn filestat_of(object: &Object) -> Result<Filestat> {
    let stream = |kind| [0, 0, filetype(kind), 1, 0, 0, 0, 0];
    Ok(match object {
        Object::Stdin | Object::EmptyInput => stream(FileType::Fifo),
        // To `isatty` this is a terminal, so C flushes each line and a kill loses none.
        Object::Output(_) => stream(FileType::CharacterDevice),
        Object::File(file) => filestat(&Metadata::from_file(file)?),
        Object::Directory(dir) => filestat(&dir.dir_metadata()?),
    })
}

/// What a guest asks to be done with one of a file's times.
#[derive(Clone, Copy)]
pub(super) enum NewTime {
    Keep,
    Now,
    At(Duration),
}

impl NewTime {
    /// The new times of access and modification, from WASI's `fstflags`.
    pub(super) fn pair(accessed: u64, modified: u64, flags: u32) -> Result<[Self; 2]> {
        let one = |nanoseconds, bits| match bits {
            0 => Ok(Self::Keep),
            1 => Ok(Self::At(Duration::from_nanos(nanoseconds))),
            2 => Ok(Self::Now),
            _ => Err(Errno::INVAL),
        };
        Ok([one(accessed, flags & 3)?, one(modified, flags >> 2)?])
    }

    pub(super) fn for_path(self) -> Option<SystemTimeSpec> {
        match self {
            Self::Keep => None,
            Self::Now => Some(SystemTimeSpec::SymbolicNow),
            Self::At(time) => {
                let time = cap_std::time::SystemTime::from_std(SystemTime::UNIX_EPOCH + time);
                Some(SystemTimeSpec::Absolute(time))
            }
        }
    }

    pub(super) fn for_descriptor(self) -> rustix::fs::Timespec {
        let (tv_sec, tv_nsec) = match self {
            Self::Keep => (0, rustix::fs::UTIME_OMIT),
            Self::Now => (0, rustix::fs::UTIME_NOW),
            Self::At(time) => (time.as_secs() as i64, time.subsec_nanos().into()),
        };
        rustix::fs::Timespec { tv_sec, tv_nsec }
    }
}
