//! WASI preview 1, answered synchronously on the rank's own thread.
//!
//! - `imports`: every function, with its signature.
//! - `process`, `clocks`, `transfer`, `descriptors`, `paths`: the functions, by family.
//! - `grants`: the job's directories. `table`: a rank's descriptors.
//! - `shared_files`: the same directories, for MPI-IO.
//! - `errno`, `rights`, `metadata`: WASI's numbers and layouts.

mod clocks;
mod descriptors;
mod errno;
mod grants;
mod imports;
mod metadata;
mod paths;
mod process;
mod rights;
mod shared_files;
mod table;
mod transfer;

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use gangway_wire::gang::Stream;

pub(crate) use self::grants::Grants;
pub(crate) use self::imports::add_to_linker;
use self::table::Table;
use crate::budget::OnSpent;
use crate::sandbox::GuestMemory;

/// Where a rank's stdout and stderr go.
type Output = Box<dyn Fn(Stream, &[u8])>;
/// Told each path that a rank could not open, and the cause; and, with no cause, each that it made.
type OnUnopened = Box<dyn Fn(&str, Option<&str>)>;

/// All that a rank can see of the world through WASI.
pub(crate) struct Surroundings {
    pub(crate) args: Vec<String>,
    /// Each as `NAME=value`.
    pub(crate) environment: Vec<String>,
    pub(crate) grants: Arc<Grants>,
    /// Whether the rank reads the runner's standard input, or an empty one.
    pub(crate) has_stdin: bool,
    pub(crate) output: Output,
    pub(crate) on_unopened: OnUnopened,
    pub(crate) on_spent: OnSpent,
}

/// One rank's WASI state.
pub(crate) struct Wasi {
    memory: GuestMemory,
    args: Vec<String>,
    environment: Vec<String>,
    grants: Arc<Grants>,
    table: Table,
    output: Output,
    on_unopened: OnUnopened,
    on_spent: OnSpent,
    /// Whether the rank has used the working directory's full path, as it does to `chdir` there.
    knows_working_dir: Cell<bool>,
    /// The nanoseconds that the thread had run for, as it has in a kept runner.
    thread_time_before: u64,
}

impl Wasi {
    pub(crate) fn new(memory: GuestMemory, surroundings: Surroundings, open_files: usize) -> Self {
        Self {
            memory,
            args: surroundings.args,
            environment: surroundings.environment,
            table: Table::new(&surroundings.grants, surroundings.has_stdin, open_files),
            grants: surroundings.grants,
            output: surroundings.output,
            on_unopened: surroundings.on_unopened,
            on_spent: surroundings.on_spent,
            knows_working_dir: Cell::new(false),
            thread_time_before: clocks::thread_time(),
        }
    }

    /// For a file that MPI could not open.
    pub(crate) fn note_unopened(&self, path: &Path, cause: &str) {
        let path = self.grants.shortened(path).to_string_lossy();
        (self.on_unopened)(&path, Some(errno::without_number(cause)));
    }
}

/// How `proc_exit` comes out of `_start`.
#[derive(Debug, thiserror::Error)]
#[error("exited with code {0}")]
pub(crate) struct Exit(pub(crate) i32);
