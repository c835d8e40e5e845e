//! How each side builds and starts `messages.c`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fmt, fs};

use crate::Result;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../messages.c");
pub const SCRATCH: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/bench");
/// Reached only by a run that has hung.
const PATIENCE: &str = "120s";

/// What all sides share.
#[derive(Clone)]
pub struct Machine {
    pub gangway: PathBuf,
    processor: String,
    pub cores: [usize; 2],
    /// The words that take a command to where it is to run, if that is not here.
    pub entry: Vec<String>,
    /// The file of the cluster that Gangway is to use, if not one of its own.
    pub cluster: Option<String>,
}

impl Machine {
    pub fn inspect() -> Result<Self> {
        let gangway =
            env::var_os("GANGWAY").ok_or("set GANGWAY to the binary, or use `make bench`")?;
        let allowed = field("/proc/self/status", "Cpus_allowed_list").unwrap_or_default();
        let mut cores = allowed
            .split(',')
            .filter_map(|span| {
                let (first, last) = span.split_once('-').unwrap_or((span, span));
                Some(first.parse::<usize>().ok()?..=last.parse().ok()?)
            })
            .flatten();
        let (first, second) = cores
            .next()
            .zip(cores.next())
            .ok_or("this takes two cores")?;
        fs::create_dir_all(SCRATCH)?;
        Ok(Self {
            gangway: gangway.into(),
            processor: field("/proc/cpuinfo", "model name").unwrap_or(env::consts::ARCH.to_owned()),
            cores: [first, second],
            entry: Vec::new(),
            cluster: None,
        })
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, CPUs {} and {}",
            self.processor, self.cores[0], self.cores[1]
        )
    }
}

/// The value on the first `name: value` line of a file.
fn field(path: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let line = text.lines().find(|line| line.starts_with(name))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    Gangway,
    OpenMpi,
    Mpich,
}

impl System {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gangway => "Gangway",
            Self::OpenMpi => "Open MPI",
            Self::Mpich => "MPICH",
        }
    }

    fn program(self) -> PathBuf {
        Path::new(SCRATCH).join(self.name().replace(' ', "-"))
    }

    pub fn build(self, machine: &Machine) -> Result<()> {
        let (compiler, first): (&Path, _) = match self {
            Self::Gangway => (&machine.gangway, "cc"),
            Self::OpenMpi => ("mpicc.openmpi".as_ref(), "-march=native"),
            Self::Mpich => ("mpicc.mpich".as_ref(), "-march=native"),
        };
        stdout_of(
            Command::new(compiler)
                .args([first, "-O3", SOURCE, "-o"])
                .arg(self.program()),
        )?;
        Ok(())
    }
}

/// A system with one choice of settings.
pub struct Contender {
    pub system: System,
    flags: String,
    pinned: bool,
}

impl Contender {
    pub fn new(system: System, flags: &str) -> Self {
        Self {
            system,
            flags: flags.to_owned(),
            pinned: false,
        }
    }

    /// Gives each of an `mpirun`'s two ranks a core of its own.
    pub fn pinned(self) -> Self {
        Self {
            pinned: true,
            ..self
        }
    }

    /// Runs the benchmark with `arguments`, and gives what it printed.
    pub fn run(&self, machine: &Machine, ranks: usize, arguments: &[String]) -> Result<String> {
        let [first, second] = machine.cores.map(|core| core.to_string());
        let mut command = Command::new("timeout");
        command.args([
            "--foreground",
            PATIENCE,
            "taskset",
            "-c",
            &format!("{first},{second}"),
        ]);
        command.args(&machine.entry);
        match self.system {
            System::Gangway => {
                command.arg(&machine.gangway).arg("run");
                match &machine.cluster {
                    Some(file) => command.env("GANGWAY_CLUSTER", file),
                    None => command.arg("--local"),
                }
            }
            // Its own binding would ignore taskset's choice of cores.
            System::OpenMpi => command
                .args(["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"])
                .args(["--bind-to", "none"]),
            System::Mpich => command.arg("mpirun.mpich"),
        };
        command
            .args(self.flags.split_whitespace())
            .current_dir(SCRATCH);
        let program = self.system.program();
        if self.pinned {
            command
                .args(["-n", "1", "taskset", "-c", &first])
                .arg(&program)
                .args(arguments);
            command.args([":", "-n", "1", "taskset", "-c", &second]);
        } else {
            command.args(["-n", &ranks.to_string()]);
        }
        stdout_of(command.arg(&program).args(arguments))
    }
}

pub fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?} failed ({}):\n{stderr}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
