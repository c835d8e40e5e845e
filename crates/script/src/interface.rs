//! What the evaluator and its callers give each other.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

/// The most bytes in a script.
pub const MAX_SCRIPT_BYTES: usize = 256 << 10;

/// A script, and all that it starts with.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// What messages call it, and its `$0`.
    pub name: String,
    /// It may have CRLF line ends and a byte-order mark.
    pub text: String,
    pub args: Vec<String>,
    /// All are exported.
    pub env: Vec<(String, String)>,
    /// The absolute path under which the job sees its directory. The script starts there.
    pub dir: PathBuf,
}

/// Holds the submit directory as its user named it, if that was through a link.
pub const TYPED_DIR_VARIABLE: &str = "GANGWAY_SUBMIT_DIR";

impl Invocation {
    pub(crate) fn other_name_of_dir(&self) -> Option<&Path> {
        let found = self.env.iter().find(|it| it.0 == TYPED_DIR_VARIABLE);
        found.map(|it| Path::new(&it.1)).filter(|it| it.has_root())
    }
}

/// Why a script was refused, or a warning about it. It is shown as `job.sh:7: …`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{script}:{line}: {message}")]
pub struct Remark {
    pub script: String,
    pub line: usize,
    pub message: String,
}

impl Remark {
    /// The message quotes the script, so it is made safe for a terminal, and short.
    pub(crate) fn new(script: &str, line: usize, message: &str) -> Self {
        let mut shown = String::new();
        for character in message.chars().take(1000) {
            match character {
                crate::expand::UNKNOWN => shown.push('*'),
                _ if character.is_control() => shown.extend(character.escape_default()),
                _ => shown.push(character),
            }
        }
        Self {
            script: script.to_owned(),
            line,
            message: shown,
        }
    }
}

/// What a script will need, as far as its text tells.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// Its steps, in order. Where a word has several possible values, there is one for each.
    pub steps: Vec<SurveyedStep>,
    /// Absolute paths, with no `.` or `..`, of the existing files and directories that its words may name.
    pub files: Vec<PathBuf>,
    /// Absolute paths of the directories that must exist for it, though it needs nothing in them.
    pub dirs: Vec<PathBuf>,
    pub warnings: Vec<Remark>,
}

#[derive(Clone, Debug)]
pub struct SurveyedStep {
    pub line: usize,
    /// A count that is known only at run time is left out, and makes `is_exact` false.
    pub shape: Shape,
    pub is_exact: bool,
    /// Whether the script may pass it by.
    pub is_conditional: bool,
    pub runs: Runs<SurveyedModule>,
}

/// A program, found on the submitting machine. One that the script itself makes is listed as its source.
#[derive(Clone, Debug)]
pub struct SurveyedModule {
    /// As [`Step::runs`] will give it.
    pub name: PathBuf,
    /// Where it is now.
    pub path: PathBuf,
}

/// What the ranks of a step run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Runs<M> {
    Module(M),
    /// `xhpl`, under any path.
    Hpl,
    /// One of the evaluator's own commands, as in `srun hostname`. See [`crate::run_builtin`].
    Builtin,
}

/// How much of the allocation a step asks for. What is absent is as the job has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub ranks: Option<u32>,
    pub nodes: Option<u32>,
    pub ranks_per_node: Option<u32>,
    pub cpus_per_rank: Option<u32>,
}

/// A run of `srun`, `mpirun`, `mpiexec` or a bare program, which has one rank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub shape: Shape,
    /// A module is an absolute path with no `.` or `..`, or a bare name that `PATH` must supply.
    pub runs: Runs<PathBuf>,
    /// The whole of `argv`.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Where its ranks start, relative to the job's directory.
    pub subdirectory: PathBuf,
    /// Whether each line of output starts with its rank.
    pub label: bool,
    pub name: Option<String>,
    /// The step's own time limit, as it was written.
    pub time: Option<String>,
}

/// The three streams of a command. With no `stdin`, its input is empty.
pub struct Streams<'a> {
    pub stdin: Option<Box<dyn Read + Send + 'a>>,
    pub stdout: Box<dyn Write + Send + 'a>,
    pub stderr: Box<dyn Write + Send + 'a>,
}

/// The world outside the evaluator. Every path is relative to the job's directory.
pub trait Site: Sync {
    fn hostname(&self) -> &str;
    /// The job's directory, if it has one.
    fn dir(&self) -> Option<&Dir>;
    /// Takes a file that was just opened to be changed, so that its growth is charged for.
    fn meter(&self, file: File, appends: bool) -> io::Result<Box<dyn Write + Send>>;
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    /// Runs `unname`, which removes `path` or puts another file there.
    fn unname(&self, path: &Path, unname: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()>;
    /// Gives the step's exit code. An error means that it did not start, and is shown with its line.
    fn run_step(&self, step: Step, streams: Streams<'_>) -> Result<u8, String>;
    /// The contents of a read-only file such as `$PBS_NODEFILE`. This path alone is absolute.
    fn virtual_file(&self, _path: &Path) -> Option<Vec<u8>> {
        None
    }
}
