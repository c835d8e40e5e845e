//! The runner: one process per step per node, in which each rank is a thread.
//!
//! In the node, [`Runner`] gives a `blank` process a [`Plan`] and hears from it through `inbox`
//! and `lines`. In the process itself, `process` runs the ranks, as a `guest`, a `script` or `hpl`, and
//! speaks through `uplink`. `protocol` is what passes between the two. `unopened` and `usage`
//! are what can be learnt even of a runner that was killed. So is the `window`, in which its `watch`
//! shows what the ranks do. `allotment` is what it may spend.
//!
//! A runner may be kept for an array's next task: `series` is then its life, `reuse` the node's side
//! of that, and `gauge` counts what each task used.

mod allotment;
mod blank;
mod gauge;
mod guest;
mod hpl;
mod inbox;
mod lines;
mod plan;
mod process;
mod protocol;
mod reuse;
pub(crate) mod script;
mod series;
mod unopened;
mod uplink;
mod usage;
mod watch;
mod window;

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use gangway_wire::gang::{Outcome, PeerCard, Stream};
use gangway_wire::job::Usage;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::{Child, ChildStderr, ChildStdin};
use tokio::task::JoinHandle;

pub use self::blank::Blank;
use self::gauge::Gauge;
use self::inbox::{Garbled, Inbox};
pub use self::plan::{Grant, GuestPlan, Handover, HplPlan, Plan, ScriptPlan, Work};
pub(crate) use self::process::child_main;
use self::protocol::{Order, Report, Start};
pub use self::reuse::Parting;
pub use self::window::Window;
use crate::budget::Spent;

/// How much of a crashed runner's stderr goes into the reason for its end.
const MAX_LAST_WORDS: usize = 2048;
/// How long to wait for the end of that, which a program started by a GPU driver may hold open.
const LAST_WORDS_TIMEOUT: Duration = Duration::from_secs(1);

/// Why a runner did not become ready.
#[derive(Debug, thiserror::Error)]
pub enum PrepareError {
    /// The plan gives this node nothing to run.
    #[error("the gang has no rank on this node")]
    NoRanks,
    /// The process did not start.
    #[error("cannot start a runner: {0}")]
    Spawn(#[from] io::Error),
    /// The process started, and could not open a directory, or load or link the module.
    #[error("{0}")]
    Refused(String),
}

/// Something that a runner did.
#[derive(Debug)]
pub enum Event {
    /// Lines that ranks wrote, each from one rank. Only a very long line, or one that was never
    /// finished, may lack its end.
    Output { stream: Stream, bytes: Bytes },
    /// The process is gone or idle, and all of its output has been given.
    Ended(Outcome),
}

/// A node's handle on a runner process. Dropping it kills the process.
pub struct Runner {
    child: Child,
    stdin: Option<ChildStdin>,
    last_words: JoinHandle<Vec<u8>>,
    link: UnixStream,
    link_open: bool,
    inbox: Inbox,
    outcome: Option<Outcome>,
    plan: Plan,
    /// Whether the node is why it died, if it died of SIGKILL.
    was_killed: bool,
    unopened: Option<File>,
    window: Option<Arc<Window>>,
    usage: Usage,
    is_ready: bool,
    /// Whether it is kept, and its task is over.
    is_idle: bool,
    /// Without one, it is not kept after all.
    gauge: Option<Gauge>,
}

impl Runner {
    pub fn spawn(
        mut plan: Plan,
        handover: Handover,
        spare: Option<Blank>,
    ) -> Result<Self, PrepareError> {
        if plan.local_ranks().is_empty() {
            return Err(PrepareError::NoRanks);
        }
        if let Work::Guest(GuestPlan { dirs, .. }) | Work::Script(ScriptPlan { dirs, .. }) =
            &mut plan.work
        {
            for grant in dirs {
                grant.host = std::path::absolute(&grant.host)?;
            }
        }
        let is_guest = matches!(plan.work, Work::Guest(_));
        let unopened = is_guest.then(unopened::create).transpose()?;
        let Blank { mut child, link } = Blank::for_work(&plan.work, spare)?;
        protocol::send_descriptor(&link, handover.socket.as_ref().map(AsFd::as_fd))?;
        protocol::send_descriptor(&link, handover.working_dir)?;
        protocol::send_descriptor(&link, unopened.as_ref().map(AsFd::as_fd))?;
        let has_ranks = !matches!(plan.work, Work::Script(_));
        let window = has_ranks.then(|| Window::create(&plan)).transpose()?;
        protocol::send_descriptor(&link, window.as_ref().map(|it| it.file.as_fd()))?;
        link.set_nonblocking(true)?;
        Ok(Self {
            gauge: (child.id().filter(|_| plan.is_kept())).and_then(|pid| Gauge::attach(pid).ok()),
            is_ready: false,
            is_idle: false,
            stdin: child.stdin.take(),
            last_words: tokio::spawn(last_words(child.stderr.take())),
            child,
            link: UnixStream::from_std(link)?,
            link_open: true,
            inbox: Inbox::new(plan.placement.len(), plan.manner.label),
            outcome: None,
            plan,
            was_killed: false,
            unopened,
            window: window.map(Arc::new),
            usage: Usage::default(),
        })
    }

    /// Waits until the runner is confined and ready. In a gang of several nodes, the card tells
    /// the other runners how to reach and recognise it.
    pub async fn ready(&mut self) -> Result<Option<PeerCard>, PrepareError> {
        if std::mem::replace(&mut self.is_ready, true) {
            return Ok(None);
        }
        let order = protocol::encode_order(&self.plan)?;
        self.link.write_all(&order).await?;
        while self.link_open {
            match self.receive().await {
                Some(Report::Ready(card)) => return Ok(card),
                Some(Report::Ended(outcome)) => self.outcome = Some(outcome),
                Some(Report::Idle) | None => {}
            }
        }
        Err(PrepareError::Refused(match self.reap().await {
            Outcome::Broken { reason } => reason,
            Outcome::OverLimit(breach) => format!("it {}", breach.describe(&self.plan.node_name)),
            _ => "the runner ended before it was ready".to_owned(),
        }))
    }

    /// Lets the ranks run. `peers` is in order of node index, and empty in a gang of one node.
    /// Ranks are told `time_left`, and the runner ends itself soon after it if the node has not.
    pub async fn start(
        &mut self,
        peers: Vec<PeerCard>,
        time_left: Option<Duration>,
    ) -> io::Result<()> {
        let order = if self.plan.is_kept() {
            let plan = Box::new(self.plan.clone());
            protocol::encode_order(&Order::Run { plan, time_left })?
        } else {
            protocol::encode_order(&Start { peers, time_left })?
        };
        self.link.write_all(&order).await
    }

    /// Replaces the `time_left` of a runner that has started.
    pub fn revise(&mut self, time_left: Option<Duration>) {
        // The node never waits for a runner. So few bytes go whole, unless it has stopped reading.
        if let Ok(order) = protocol::encode_order(&Order::Revise { time_left }) {
            let _ = self.link.try_write(&order);
        }
    }

    pub fn window(&self) -> Option<Arc<Window>> {
        self.window.clone()
    }

    /// The pipe to rank 0's standard input. Rank 0 reads its end once this is dropped.
    pub fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.stdin.take()
    }

    /// Waits for output or the end. Cancel-safe. After the end, it repeats [`Event::Ended`].
    pub async fn next_event(&mut self) -> Event {
        loop {
            if let Some((stream, batch)) = self.inbox.lines.next_batch() {
                let bytes = batch.into();
                return Event::Output { stream, bytes };
            }
            if self.is_idle {
                return Event::Ended(Outcome::Success);
            }
            if !self.link_open {
                return Event::Ended(self.reap().await);
            }
            match self.receive().await {
                Some(Report::Ended(outcome)) => _ = self.outcome.get_or_insert(outcome),
                Some(Report::Idle) if self.plan.is_kept() && self.outcome.is_none() => {
                    self.inbox.close();
                    self.is_idle = true;
                }
                _ => {}
            }
        }
    }

    /// Sends SIGKILL. [`Self::next_event`] then gives the output so far, and the end.
    pub fn kill(&mut self) {
        self.was_killed |= self.link_open;
        // It fails only if the process is already gone.
        let _ = self.child.start_kill();
    }

    /// Returns once the process is dead, with what it used and the paths that it failed to open.
    pub async fn bury(mut self) -> (Usage, Vec<String>) {
        self.kill();
        // It fails only if there is no process to wait for.
        let _ = self.wait().await;
        let unopened = self.unopened.as_ref().map(unopened::read);
        (self.usage, unopened.unwrap_or_default())
    }

    async fn wait(&mut self) -> io::Result<ExitStatus> {
        if let Some(pid) = self.child.id() {
            self.usage = usage::at_exit(pid).await.unwrap_or_default();
        }
        self.child.wait().await
    }

    /// Makes progress on the link: gives a report, takes in output, or finds it closed.
    async fn receive(&mut self) -> Option<Report> {
        if let Some(report) = self.parse() {
            return Some(report);
        }
        match self.link.read_buf(self.inbox.buffer()).await {
            Ok(1..) if self.link_open => return self.parse(),
            _ => self.close_link(),
        }
        None
    }

    fn parse(&mut self) -> Option<Report> {
        self.inbox.parse().unwrap_or_else(|Garbled| {
            let reason = "the runner sent its node nonsense, and was killed".to_owned();
            self.outcome = Some(Outcome::Broken { reason });
            self.close_link();
            None
        })
    }

    fn close_link(&mut self) {
        self.link_open = false;
        self.inbox.close();
        // An honest runner closes its link only by exiting, which this does not disturb.
        self.kill();
    }

    async fn reap(&mut self) -> Outcome {
        let status = self.wait().await;
        if let Some(outcome) = &self.outcome {
            return outcome.clone();
        }
        if let Some(spent) = status.as_ref().ok().copied().and_then(Spent::told_by) {
            let breach = allotment::breach(&self.plan, spent);
            return self.outcome.insert(Outcome::OverLimit(breach)).clone();
        }
        let mut reason = match status {
            Ok(status) if status.signal() == Some(libc::SIGKILL) && !self.was_killed => format!(
                "the runner ended with {status}; if the node ran out of memory, reserve some with --mem"
            ),
            Ok(status) => format!("the runner ended with {status}"),
            Err(error) => format!("the runner was lost: {error}"),
        };
        if let Ok(Ok(last_words)) =
            tokio::time::timeout(LAST_WORDS_TIMEOUT, &mut self.last_words).await
            && !last_words.is_empty()
        {
            reason = format!("{reason}: {}", String::from_utf8_lossy(&last_words).trim());
        }
        self.outcome.insert(Outcome::Broken { reason }).clone()
    }
}

/// Reads to the end and keeps only that, so that a talkative driver cannot fill the pipe and stall.
async fn last_words(mut stderr: Option<ChildStderr>) -> Vec<u8> {
    let mut words = Vec::with_capacity(2 * MAX_LAST_WORDS);
    while let Some(stderr) = &mut stderr
        && let Ok(1..) = stderr.read_buf(&mut words).await
    {
        words.drain(..words.len().saturating_sub(MAX_LAST_WORDS));
    }
    words
}
