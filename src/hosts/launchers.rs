//! The commands that start the nodes: one `srun`, or an `ssh` for each host.
//!
//! A node ends when its input does, so none outlives the head, however that ends.

use std::collections::VecDeque;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, anyhow};
use rustix::process::{Pid, Resource, Signal, getrlimit, kill_process, setrlimit};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::briefing::{Briefing, Hello, Report};
use super::{Hosts, Way, node, slurm, ssh};

/// How long nodes get to clean up, and then how long their commands get to obey a signal.
const CLEANING: Duration = Duration::from_secs(10);
const OBEYING: Duration = Duration::from_secs(2);
/// A shared ssh connection keeps a command's output open after it has ended.
const LAST_WORDS: Duration = Duration::from_millis(200);
const LINES_KEPT: usize = 8;
/// Bounds what a login script that never stops talking can make the head hold.
const MAX_OUTPUT_BYTES: u64 = 8 << 20;

pub(super) struct Launchers {
    /// How many nodes they start.
    pub nodes: usize,
    inputs: Vec<ChildStdin>,
    events: mpsc::UnboundedReceiver<Event>,
    watchers: JoinSet<()>,
    hurry: watch::Sender<()>,
    is_briefed: bool,
    /// The last lines that each wrote.
    said: Vec<VecDeque<String>>,
    labels: Vec<String>,
    gangway: String,
}

enum Event {
    Line(usize, String),
    Ended(usize, String),
}

impl Launchers {
    pub fn start(hosts: &Hosts) -> anyhow::Result<Self> {
        let gangway = std::env::current_exe().context("cannot tell where gangway is installed")?;
        let gangway = (gangway.to_str()).context("gangway's own path is not UTF-8")?;
        let (labels, commands): (Vec<_>, Vec<_>) = commands(hosts, gangway)?.into_iter().unzip();
        // Each command takes four descriptors.
        let mut limit = getrlimit(Resource::Nofile);
        limit.current = limit.maximum;
        let _ = setrlimit(Resource::Nofile, limit);

        let (teller, events) = mpsc::unbounded_channel();
        let (mut inputs, mut watchers, hurry) =
            (Vec::new(), JoinSet::new(), watch::Sender::new(()));
        for (index, mut command) in commands.into_iter().enumerate() {
            let program = command.as_std().get_program().to_owned();
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                // Ctrl-C reaches only the head, which then ends the job in good order.
                .process_group(0)
                .kill_on_drop(true)
                .spawn()
                .with_context(|| format!("cannot run {}", program.display()))?;
            inputs.extend(child.stdin.take());
            watchers.spawn(watch_over(index, child, teller.clone(), hurry.subscribe()));
        }
        Ok(Self {
            nodes: match hosts.way {
                Way::Slurm { .. } => hosts.list.len(),
                Way::Ssh | Way::Pods { .. } => labels.len(),
            },
            inputs,
            events,
            watchers,
            hurry,
            is_briefed: false,
            said: vec![VecDeque::new(); labels.len()],
            labels,
            gangway: gangway.into(),
        })
    }

    /// Waits for a node to speak, or fail. It is cancel-safe.
    pub async fn next(&mut self) -> anyhow::Result<Hello> {
        loop {
            let (index, line) = match self.events.recv().await.context("no node is left")? {
                Event::Line(index, line) => (index, line),
                Event::Ended(index, how) => return Err(self.failure(index, &how)),
            };
            match Report::find_in(&line) {
                Some(Ok(Report::Hello(hello))) => return Ok(hello),
                Some(Ok(Report::Failed { name, cause })) => {
                    return Err(anyhow!("cannot start a node on {name}: {cause}"));
                }
                Some(Err(_)) => return Err(self.failure(index, "ran another version of gangway")),
                None => {}
            }
            // It carries on when one of its tasks has ended, and tells of that as `NODE: task 1: …`.
            let lost_task = line.starts_with("srun: error: ") && line.contains(": task");
            let said = &mut self.said[index];
            said.push_back(line);
            said.drain(..said.len().saturating_sub(LINES_KEPT));
            if lost_task {
                return Err(self.failure(index, "lost a task"));
            }
        }
    }

    fn failure(&self, index: usize, how: &str) -> anyhow::Error {
        let said = indented(self.said[index].iter());
        let is_missing = said.contains(&self.gangway)
            && (said.contains("No such file") || said.contains("not found"));
        let advice = match is_missing {
            true => format!("\nEvery host needs this gangway at {}", self.gangway),
            false => String::new(),
        };
        let label = &self.labels[index];
        anyhow!("cannot start a node: {label} {how}{said}{advice}")
    }

    /// The last of what the commands have said, with a line break before each line.
    pub fn last_words(&self) -> String {
        indented(self.said.iter().flatten().take(LINES_KEPT))
    }

    pub async fn brief(&mut self, briefing: &Briefing) -> anyhow::Result<()> {
        let line = serde_json::to_string(briefing)? + "\n";
        self.is_briefed = true;
        for input in &mut self.inputs {
            // If its command has ended, that is reported with the cause.
            let _ = input.write_all(line.as_bytes()).await;
        }
        Ok(())
    }

    /// Returns once the nodes have cleaned up.
    pub async fn dismiss(mut self) {
        self.inputs.clear();
        let mut all_end = async |patience| {
            let all = async { while self.watchers.join_next().await.is_some() {} };
            let _ = timeout(patience, all).await;
        };
        if self.is_briefed {
            all_end(CLEANING).await;
        }
        self.hurry.send_replace(());
        all_end(OBEYING).await;
        self.watchers.shutdown().await;
    }
}

fn indented<'a>(lines: impl Iterator<Item = &'a String>) -> String {
    (lines.map(|line| format!("\n  {:.300}", line.trim_end()))).collect()
}

/// Each with the words by which a message names it.
fn commands(hosts: &Hosts, gangway: &str) -> anyhow::Result<Vec<(String, Command)>> {
    let started = match &hosts.way {
        Way::Slurm { srun } => {
            let step = slurm::step(srun, &hosts.list, &[gangway, node::COMMAND, "slurm"]);
            return Ok(vec![(srun.display().to_string(), step)]);
        }
        Way::Ssh => &hosts.list[..],
        Way::Pods { .. } => &hosts.list[..1],
    };
    let mut commands = Vec::new();
    for host in started {
        let name = &host.name;
        commands.push(match hosts.way {
            Way::Ssh if !ssh::is_this_machine(host) => {
                let login = ssh::command(host, &[gangway, node::COMMAND, "ssh", name])?;
                (format!("the login to {name}"), login)
            }
            _ => {
                let mut command = Command::new(gangway);
                command.args([node::COMMAND, "local", name]);
                (format!("the process for {name}"), command)
            }
        });
    }
    Ok(commands)
}

async fn watch_over(
    index: usize,
    mut child: Child,
    teller: mpsc::UnboundedSender<Event>,
    mut hurry: watch::Receiver<()>,
) {
    let mut readers = JoinSet::new();
    if let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) {
        readers.spawn(pass_on(index, stdout, teller.clone()));
        readers.spawn(pass_on(index, stderr, teller.clone()));
    }
    let status = tokio::select! {
        status = child.wait() => status,
        _ = hurry.changed() => {
            if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id as i32)) {
                let _ = kill_process(pid, Signal::TERM);
            }
            child.wait().await
        }
    };
    let _ = timeout(LAST_WORDS, readers.join_all()).await;
    let how = status.map_or_else(|error| error.to_string(), |status| status.to_string());
    let _ = teller.send(Event::Ended(index, format!("ended ({how})")));
}

async fn pass_on(
    index: usize,
    stream: impl AsyncReadExt + Unpin,
    teller: mpsc::UnboundedSender<Event>,
) {
    let mut lines = BufReader::new(stream.take(MAX_OUTPUT_BYTES)).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        let _ = teller.send(Event::Line(index, String::from_utf8_lossy(&line).into()));
    }
}
