//! The evaluator. It trusts nothing about a script, not even that it was checked.

mod control;
pub mod files;
mod pipeline;
mod simple;
mod step;
pub mod streams;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Instant;

use self::files::Files;
use self::streams::{Capture, Stream, Table};
use crate::expand::{self, Scope, Stop, Values, Variables, one};
use crate::syntax::{self, List};
use crate::{Invocation, Remark, Site, Streams, builtins, scratch};

/// A command's exit code, or what it does in place of giving one.
pub type Outcome = Result<u8, Stop>;

const SYNTAX_ERROR: u8 = 2;
const NOT_FOUND: u8 = 127;
/// As if by `SIGPIPE`.
const BROKEN_PIPE: u8 = 141;

/// Runs a script to its end, and gives its exit code.
pub fn evaluate(script: &Invocation, site: &dyn Site, streams: Streams<'_>) -> u8 {
    let mut shell = Shell::new(script, site, streams);
    match syntax::parse(script) {
        Ok(commands) => {
            for letter in syntax::shebang_flags(&script.text) {
                shell.flags.set(&letter.to_string(), true);
            }
            let job = shell.variables.get("SLURM_JOB_ID").unwrap_or_default();
            let Some(scratch) = scratch::path(script, job) else {
                return shell.finish(|shell| shell.list(&commands));
            };
            let mut janitor = shell.clone();
            let code = shell.finish(|shell| {
                shell.perform(&["mkdir".into(), "-p".into(), scratch.clone()])?;
                for name in scratch::VARIABLES {
                    shell.variables.set(name, &scratch)?;
                    shell.variables.export(name, true)?;
                }
                shell.list(&commands)
            });
            // It says so itself if it fails.
            let _ = janitor.perform(&["rm".into(), "-rf".into(), scratch]);
            code
        }
        Err(refusal) => {
            shell.say(&format!("{refusal}\n"));
            SYNTAX_ERROR
        }
    }
}

/// Runs one rank of a step such as `srun hostname`, in `subdirectory` of the job's directory `dir`.
pub fn run_builtin(
    args: &[String],
    env: &[(String, String)],
    dir: &Path,
    subdirectory: &Path,
    site: &dyn Site,
    streams: Streams<'_>,
) -> u8 {
    let script = Invocation {
        env: env.to_vec(),
        dir: dir.to_owned(),
        ..Invocation::default()
    };
    let mut shell = Shell::new(&script, site, streams);
    shell.files.current = shell.files.absolute(&subdirectory.to_string_lossy());
    let (name, rest) = args.split_first().map_or(("", args), |it| (it.0, it.1));
    let Some(builtin) = builtins::find(name).filter(|_| builtins::is_builtin(name)) else {
        shell.complain(&format!("{name}: command not found"));
        return NOT_FOUND;
    };
    shell.finish(|shell| builtin.run(shell, &builtin.parse(rest)?))
}

/// What `set` turns on.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    exits_on_error: bool,
    refuses_unset: bool,
    traces: bool,
    fails_with_pipe: bool,
    never_globs: bool,
}

impl Flags {
    /// Takes a letter or a long name, and says whether there is such a flag.
    pub fn set(&mut self, name: &str, is_on: bool) -> bool {
        match name {
            "e" | "errexit" => self.exits_on_error = is_on,
            "u" | "nounset" => self.refuses_unset = is_on,
            "x" | "xtrace" => self.traces = is_on,
            "f" | "noglob" => self.never_globs = is_on,
            "pipefail" => self.fails_with_pipe = is_on,
            // It concerns traps, and there are none.
            "E" | "errtrace" => {}
            _ => return false,
        }
        true
    }
}

/// What all the subshells of a script have in common.
struct Shared {
    started: Instant,
    is_in_step: AtomicBool,
    steps_run: AtomicUsize,
    threads: AtomicUsize,
}

/// A clone is a subshell.
#[derive(Clone)]
pub struct Shell<'a> {
    pub variables: Variables,
    pub files: Files<'a>,
    pub streams: Table<'a>,
    pub flags: Flags,
    /// `$?`
    pub status: u8,
    /// How many loops are around the current command.
    pub loops: usize,
    /// What the last `read` in a loop read from. A step would take all the lines that are left.
    pub loop_input: Stream<'a>,
    name: &'a str,
    line: usize,
    /// Whether something looks at the current command's failure, so that `set -e` does not.
    pub is_tested: bool,
    /// The exit code of the current command's last substitution.
    substituted: u8,
    shared: Arc<Shared>,
}

impl<'a> Shell<'a> {
    fn new(script: &'a Invocation, site: &'a dyn Site, streams: Streams<'a>) -> Self {
        Self {
            variables: Variables::of(script),
            files: Files {
                site,
                root: &script.dir,
                alias: script.other_name_of_dir(),
                current: script.dir.clone(),
            },
            streams: streams::table(streams),
            flags: Flags::default(),
            status: 0,
            loops: 0,
            loop_input: Stream::Closed,
            name: &script.name,
            line: 0,
            is_tested: false,
            substituted: 0,
            shared: Arc::new(Shared {
                started: Instant::now(),
                is_in_step: false.into(),
                steps_run: 0.into(),
                threads: 0.into(),
            }),
        }
    }

    /// Runs the last thing that this shell will, and closes its streams.
    fn finish(mut self, run: impl FnOnce(&mut Self) -> Outcome) -> u8 {
        match run(&mut self) {
            Ok(code) | Err(Stop::Exit(code)) => code,
            Err(Stop::Break(_) | Stop::Continue(_)) => 0,
            Err(Stop::Error(message) | Stop::Fatal(message)) => {
                self.complain(&message);
                1
            }
        }
    }

    pub fn stdout(&self) -> Stream<'a> {
        self.streams[1].clone()
    }

    pub fn print(&self, bytes: impl AsRef<[u8]>) -> Outcome {
        self.stdout().write_all(bytes.as_ref())?;
        Ok(0)
    }

    /// If standard error fails, there is nowhere left to say so.
    fn say(&self, text: &str) {
        let _ = self.streams[2].clone().write_all(text.as_bytes());
    }

    pub fn complain(&self, message: &str) {
        let remark = Remark::new(self.name, self.line, message);
        self.say(&if self.line == 0 {
            remark.message + "\n"
        } else {
            format!("{remark}\n")
        });
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::Exit(BROKEN_PIPE),
            _ => Self::Error(files::describe("", &error).split_off(2)),
        }
    }
}

impl Scope for Shell<'_> {
    fn variables(&mut self) -> &mut Variables {
        &mut self.variables
    }

    fn special(&mut self, name: &str) -> Option<Values> {
        let flags = [
            ('e', self.flags.exits_on_error),
            ('u', self.flags.refuses_unset),
            ('x', self.flags.traces),
        ];
        match name {
            "?" => one(self.status),
            "$" => one(std::process::id()),
            "-" => one(flags
                .iter()
                .filter(|it| it.1)
                .map(|it| it.0)
                .collect::<String>()),
            "0" | "BASH_SOURCE" => one(self.name),
            "HOSTNAME" => one(self.files.site.hostname()),
            "LINENO" => one(self.line),
            "RANDOM" => one(RandomState::new().hash_one(()) % 32768),
            "SECONDS" => one(self.shared.started.elapsed().as_secs()),
            _ => None,
        }
    }

    fn refuses_unset(&self) -> bool {
        self.flags.refuses_unset
    }

    fn output_of(&mut self, commands: &List) -> Result<String, Stop> {
        let capture = Capture::new();
        let mut subshell = self.clone();
        subshell.streams[1] = Stream::output(capture.clone());
        subshell.flags.exits_on_error = false;
        self.substituted = subshell.finish(|shell| match syntax::only_command(commands) {
            Some(command) if let Some(name) = command.only_input() => {
                let name = expand::file_name(shell, name)?;
                shell.perform(&["cat".to_owned(), "--".to_owned(), name])
            }
            _ => shell.list(commands),
        });
        self.status = self.substituted;
        capture.text().map_err(Stop::Fatal)
    }

    fn glob(&mut self, pattern: &str) -> Result<Vec<String>, String> {
        if self.flags.never_globs {
            Ok(Vec::new())
        } else {
            expand::pattern::glob(&self.files, pattern)
        }
    }
}
