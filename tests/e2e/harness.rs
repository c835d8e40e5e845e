//! Builds guests, runs `gangway` in a directory of its own, and waits for conditions.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use gangway_wire::blob::BlobHash;
use rustix::process::{Pid, Signal};
use serde_json::Value;
use tempfile::TempDir;

const GANGWAY: &str = env!("CARGO_BIN_EXE_gangway");
/// Reached only by a test that has hung, however busy the machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `condition` gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, condition: impl FnMut() -> Option<T>) -> T {
    wait_up_to(PATIENCE, what, condition)
}

#[track_caller]
fn wait_up_to<T>(patience: Duration, what: &str, mut condition: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + patience;
    loop {
        if let Some(found) = condition() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A directory that outlives the test run.
fn kept_dir(name: &str) -> PathBuf {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&dir).unwrap();
    dir
}

/// The path of the module that `key` describes, which `build` makes if no test has yet.
fn cached_module(key: &[u8], build: impl FnOnce(&Path)) -> String {
    let module = kept_dir("guests").join(format!("{}.wasm", BlobHash::of(key)));
    let lock = File::create(module.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !module.exists() {
        let partial = module.with_extension("partial.wasm");
        build(&partial);
        fs::rename(partial, &module).unwrap();
    }
    module.to_str().unwrap().to_owned()
}

/// Assembles WebAssembly text, and gives the module's path.
pub fn wat_module(text: &str) -> String {
    let bytes = wat::parse_str(text).unwrap();
    cached_module(&bytes, |module| fs::write(module, &bytes).unwrap())
}

/// Compiles C source text with `gangway cc -O2`, and gives the module's path.
pub fn c_module(source: &str) -> String {
    // A new binary may carry a new mpi.h or runtime.
    let built = fs::metadata(GANGWAY).unwrap().modified().unwrap();
    cached_module(format!("{built:?} {source}").as_bytes(), |module| {
        let file = module.with_extension("c");
        fs::write(&file, source).unwrap();
        let mut cc = Command::new(GANGWAY);
        cc.args(["cc", "-O2", "-o"])
            .arg(module)
            .arg(file)
            .arg("-lm");
        let output = cc.output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    })
}

/// Runs `gangway run ARGS` with no cluster, in an empty directory.
pub fn run(args: &[&str]) -> Finished {
    Workspace::new().gangway(&[&["run"], args].concat())
}

/// A working directory, and perhaps a cluster, for one test.
pub struct Workspace {
    root: TempDir,
    cluster_file: Option<PathBuf>,
}

impl Workspace {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("work")).unwrap();
        Self {
            root,
            cluster_file: None,
        }
    }

    /// Where commands run.
    pub fn dir(&self) -> PathBuf {
        self.root.path().canonicalize().unwrap().join("work")
    }

    /// `gangway ARGS`, untouched by the cluster and cache of whoever runs the tests.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(GANGWAY);
        command.args(args).current_dir(self.dir());
        command.env("GANGWAY_CACHE", kept_dir("cache"));
        command.env("POCL_CACHE_DIR", kept_dir("pocl"));
        command.env("XDG_CONFIG_HOME", self.root.path().join("config"));
        match &self.cluster_file {
            Some(file) => command.env("GANGWAY_CLUSTER", file),
            None => command.env_remove("GANGWAY_CLUSTER"),
        };
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(self.command(args))
    }

    /// Runs `gangway ARGS` to its end, with empty input.
    pub fn gangway(&self, args: &[&str]) -> Finished {
        self.spawn(args).finish()
    }
}

/// A running command with all three streams piped. It is killed when dropped.
pub struct Process {
    pub child: Child,
    /// How long it may take to finish.
    pub patience: Duration,
    stdout: Option<BufReader<std::process::ChildStdout>>,
}

impl Process {
    pub fn spawn(mut command: Command) -> Self {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let stdout = child.stdout.take().map(BufReader::new);
        Self {
            child,
            patience: PATIENCE,
            stdout,
        }
    }

    /// The next line of standard output, without its newline.
    pub fn read_line(&mut self) -> String {
        let mut line = String::new();
        self.stdout.as_mut().unwrap().read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    pub fn close_stdout(&mut self) {
        self.stdout = None;
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// The processes that this one started and that still run: its runners and compilers.
    pub fn children(&self) -> Vec<Pid> {
        let parent = self.child.id().to_string();
        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries
            .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
            .filter(|&pid| parent_while_alive(pid).as_ref() == Some(&parent))
            .collect()
    }

    pub fn finish(self) -> Finished {
        self.finish_with_input(Vec::new())
    }

    /// Feeds `input`, and collects the output that was not read yet.
    pub fn finish_with_input(mut self, input: Vec<u8>) -> Finished {
        let stdin = self.child.stdin.take();
        // A command may well exit without reading its input.
        std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
        let (stdout, stderr) = (
            collect(self.stdout.take()),
            collect(self.child.stderr.take()),
        );
        let status = wait_up_to(self.patience, "the command to exit", || {
            self.child.try_wait().unwrap()
        });
        Finished {
            code: status.code(),
            stdout: stdout.join().unwrap(),
            stderr: stderr.join().unwrap(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn collect(stream: Option<impl Read + Send + 'static>) -> std::thread::JoinHandle<String> {
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut stream) = stream {
            stream.read_to_end(&mut bytes).unwrap();
        }
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

fn parent_while_alive(pid: Pid) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    (fields.next()? != "Z").then(|| fields.next().map(str::to_owned))?
}

pub fn is_alive(pid: Pid) -> bool {
    parent_while_alive(pid).is_some()
}

/// What a command left behind.
#[derive(Debug)]
pub struct Finished {
    /// Absent if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} in stderr:\n{}",
            self.stderr
        );
        self
    }

    /// Standard output in an order that does not depend on which rank ran first.
    pub fn sorted_lines(&self) -> Vec<&str> {
        let mut lines: Vec<_> = self.stdout.lines().collect();
        lines.sort_unstable();
        lines
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success().stdout).unwrap()
    }
}

/// A `gangway up` on loopback, and a [`Workspace`] whose commands use it.
pub struct Cluster {
    // First, so that it is killed before its directory is removed.
    pub up: Process,
    workspace: Workspace,
}

impl std::ops::Deref for Cluster {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl Cluster {
    pub fn start(nodes: u32, cpus: u32) -> Self {
        Self::start_with(nodes, cpus, &[])
    }

    /// `flags` are more of `up`'s.
    pub fn start_with(nodes: u32, cpus: u32, flags: &[&str]) -> Self {
        let mut workspace = Workspace::new();
        workspace.cluster_file = Some(workspace.root.path().join("cluster/admin.toml"));
        Self {
            up: Self::up(&workspace, nodes, cpus, flags),
            workspace,
        }
    }

    /// Kills `up` with no warning, and starts it again on the same directory.
    pub fn crash_and_restart(&mut self, nodes: u32, cpus: u32) {
        let _ = self.up.child.kill();
        self.up.child.wait().unwrap();
        fs::remove_file(self.state_dir().join("admin.toml")).unwrap();
        self.up = Self::up(&self.workspace, nodes, cpus, &[]);
    }

    fn up(workspace: &Workspace, nodes: u32, cpus: u32, flags: &[&str]) -> Process {
        let (nodes, cpus) = (nodes.to_string(), cpus.to_string());
        let usual = [
            "up",
            "--dir",
            "../cluster",
            "--nodes",
            &nodes,
            "--cpus",
            &cpus,
        ];
        let mut up = workspace.spawn(&[&usual, flags].concat());
        let file = workspace.cluster_file.as_ref().unwrap();
        let ready = wait_for("admin.toml", || match up.child.try_wait().unwrap() {
            Some(_) => Some(false),
            None => file.exists().then_some(true),
        });
        assert!(ready, "`up` exited: {:?}", up.finish());
        // Its log would fill the pipe in the end.
        collect(up.child.stderr.take());
        up
    }

    /// The directory given to `up --dir`.
    pub fn state_dir(&self) -> PathBuf {
        self.root.path().join("cluster")
    }

    /// Runs `gangway submit ARGS`, and gives the job's id.
    #[track_caller]
    pub fn submit(&self, args: &[&str]) -> String {
        let submitted = self.gangway(&[&["submit"], args].concat()).success();
        submitted.stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn status(&self, job: &str) -> Value {
        self.gangway(&["status", "--json", job]).json()
    }

    #[track_caller]
    pub fn wait_for_state(&self, job: &str, state: &str) -> Value {
        wait_for(state, || {
            Some(self.status(job)).filter(|job| job["state"] == state)
        })
    }
}
