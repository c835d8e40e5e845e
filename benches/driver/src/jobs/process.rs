//! Starts, times and stops the processes of every side, all on the same two cores.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::Result;
use crate::contenders::{Machine, SCRATCH, stdout_of};

/// Reached only by something that has hung.
const PATIENCE: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(50);

/// Whatever this process starts later inherits its cores, so no command pays for a `taskset`.
pub fn keep_to_two_cores(machine: &Machine) -> Result<()> {
    let [first, second] = machine.cores;
    let (cores, us) = (format!("{first},{second}"), std::process::id().to_string());
    stdout_of(Command::new("taskset").args(["-a", "-p", "-c", &cores, &us])).map(drop)
}

pub fn empty_dir(name: &str) -> Result<PathBuf> {
    let dir = Path::new(SCRATCH).join(name);
    if dir.exists() {
        fs::remove_dir_all(&dir)?;
    }
    fs::create_dir_all(&dir)?;
    Ok(dir)
}

/// Builds a C file of `benches` with the command `compiler`, and gives the program's path.
pub fn build(compiler: &[&OsStr], source: &str, name: &str) -> Result<String> {
    let source = format!("{}/../{source}", env!("CARGO_MANIFEST_DIR"));
    let program = format!("{SCRATCH}/{name}");
    let mut command = Command::new(compiler[0]);
    stdout_of((command.args(&compiler[1..])).args(["-O2", &source, "-o", &program]))?;
    Ok(program)
}

pub fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let started = Instant::now();
    work().map(|_| started.elapsed().as_secs_f64())
}

pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if let Some(found) = look()? {
            return Ok(found);
        }
        std::thread::sleep(POLL);
    }
    Err(format!("gave up waiting for {what}").into())
}

/// A child that is killed when this is dropped.
pub struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn start(command: &mut Command, log: PathBuf) -> Result<Self> {
        let file = File::create(&log)?;
        let command = command.stdin(Stdio::null()).stdout(file.try_clone()?);
        let child = command.stderr(file).spawn();
        let child = child.map_err(|error| format!("cannot start {command:?}: {error}"))?;
        Ok(Self { child, log })
    }

    pub fn check_alive(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            Some(status) => Err(format!("{status}; see {}", self.log.display()).into()),
            None => Ok(()),
        }
    }

    pub fn check_succeeded(&mut self) -> Result<()> {
        match self.child.wait()?.success() {
            true => Ok(()),
            false => self.check_alive(),
        }
    }

    /// The seconds for which its living threads have run.
    pub fn cpu_time(&self) -> Result<f64> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id()))?;
        let nanoseconds = |thread: fs::DirEntry| {
            let counts = fs::read_to_string(thread.path().join("schedstat")).ok()?;
            counts.split(' ').next()?.parse::<f64>().ok()
        };
        Ok(threads.flatten().filter_map(nanoseconds).sum::<f64>() / 1e9)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Both fail only if it is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
