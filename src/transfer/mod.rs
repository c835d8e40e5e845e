//! Takes a job's files to a cluster, and brings back what it wrote.
//!
//! | Module | Holds |
//! |---|---|
//! | `staging` | the flags for files, and whether a job's directory is shared or staged |
//! | `inputs` | which files are staged |
//! | `results`, `tally` | fetches what a job left, and says what became of each file |
//! | `destination` | writes files beneath one directory, and overwrites nobody's work |
//! | `output_files`, `trace_file` | the files that `-o`, `-e` and `--trace` name |
//! | `progress` | the progress bar |

mod destination;
mod inputs;
mod output_files;
mod progress;
mod results;
mod staging;
mod tally;
mod trace_file;

use std::path::{Component, Path, PathBuf};

pub use self::output_files::{OutputFiles, announce_output_files};
pub use self::results::{Log, conclude, fetch};
pub use self::staging::{Draft, FileFlags, NOT_QUEUED};
pub use self::trace_file::{USUAL_NAME as USUAL_TRACE, fetch_traces};

/// The way down from `dir` to `path`, going by their spelling alone. `path` may be relative to `dir`.
fn beneath(dir: &Path, path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for part in dir.join(path).components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            Component::CurDir => {}
            part => plain.push(part),
        }
    }
    Some(plain.strip_prefix(dir).ok()?.to_owned())
}
