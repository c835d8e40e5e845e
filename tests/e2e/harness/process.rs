//! Running commands, the processes that they start, and what they leave behind.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use serde_json::Value;

use super::{PATIENCE, wait_up_to};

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
        children_of(&self.child)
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

pub(super) fn collect(
    stream: Option<impl Read + Send + 'static>,
) -> std::thread::JoinHandle<String> {
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut stream) = stream {
            stream.read_to_end(&mut bytes).unwrap();
        }
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

pub(super) fn children_of(parent: &Child) -> Vec<Pid> {
    let parent = parent.id().to_string();
    let entries = fs::read_dir("/proc").unwrap().flatten();
    entries
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
        .filter(|&pid| parent_while_alive(pid).as_ref() == Some(&parent))
        .collect()
}

/// A line of `/proc/PID/status`, while there is such a process or thread.
pub fn proc_field(pid: Pid, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{}/status", pid.as_raw_nonzero())).ok()?;
    let value = |line: &str| {
        Some(
            line.strip_prefix(name)?
                .strip_prefix(':')?
                .trim()
                .to_owned(),
        )
    };
    status.lines().find_map(value)
}

/// The threads of `runner` that run a rank.
pub fn rank_threads(runner: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{}/task", runner.as_raw_nonzero()));
    (threads.into_iter().flatten().flatten())
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
        .filter(|&thread| proc_field(thread, "Name").is_some_and(|name| name.starts_with("rank ")))
        .collect()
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
