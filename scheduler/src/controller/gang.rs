//! Launches one step on its nodes: all prepare, then all start, and all end together.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use gangway_wire::gang::PeerCard;
use gangway_wire::job::Ending;
use gangway_wire::protocol::{Cue, Order, Report, Share, ShareEnd, StepKey};
use gangway_wire::units::{Clock, Walltime};
use gangway_wire::{frame, link};
use quinn::{Connection, RecvStream};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::output::JobOutput;
use super::queue::Launch;
use super::verdict::Verdict;

/// Long enough to fetch and compile the largest module on a busy node.
const PREPARE_TIMEOUT: Duration = Duration::from_secs(600);
/// How long the true cause may lag behind a report that a peer went away.
const CAUSE_GRACE: Duration = Duration::from_millis(100);
/// How long a node may take to confirm that its runner is gone. Longer than the link's time-out.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// A node of the gang.
#[derive(Clone)]
pub(super) struct Seat {
    pub name: String,
    pub connection: Connection,
    pub ranks: u32,
}

/// Why a gang did not get ready.
pub(super) enum Unready {
    /// Another attempt may well succeed.
    Passing(Ending),
    Final(Ending),
}

/// Where the whole gang should be. It only moves forward.
#[derive(Clone)]
enum Phase {
    Prepare,
    Start {
        peers: Vec<PeerCard>,
        time_left: Option<Duration>,
    },
    Stop,
}

/// What was heard from the node with this index in the gang.
enum News {
    Ready(usize, Option<PeerCard>),
    /// With no end, the node was lost.
    Over(usize, Option<ShareEnd>),
}

/// Dropping it closes its streams, at which the nodes kill whatever is left.
pub(super) struct Gang {
    key: StepKey,
    seats: Vec<Seat>,
    output: Arc<JobOutput>,
    stop: watch::Receiver<Option<Ending>>,
    phase: watch::Sender<Phase>,
    news: mpsc::UnboundedReceiver<News>,
    /// Filled in as the nodes get ready. A gang on one node has none.
    cards: Vec<Option<PeerCard>>,
    /// Which nodes are still to say that their share is over.
    busy: Vec<bool>,
    tasks: JoinSet<()>,
}

impl Gang {
    /// Orders every node to prepare its share.
    pub fn summon(key: StepKey, launch: &Launch, output: Arc<JobOutput>) -> Self {
        let (spec, seats) = (&launch.spec, launch.seats.clone());
        let placement: Vec<u32> = (0..)
            .zip(&seats)
            .flat_map(|(node, seat)| std::iter::repeat_n(node, seat.ranks as usize))
            .collect();
        let phase = watch::Sender::new(Phase::Prepare);
        let (tell, news) = mpsc::unbounded_channel();
        let mut tasks = JoinSet::new();
        for (index, seat) in seats.iter().enumerate() {
            let share = Share {
                key,
                step: spec.step.clone(),
                files: spec.files.clone(),
                node: index as u32,
                placement: placement.clone(),
                cpus_per_rank: spec.resources.cpus_per_rank,
                memory_per_rank: spec.resources.memory_per_rank(seat.ranks),
                gpus: spec.resources.gpus,
                has_input: index == 0 && launch.foreground.is_some(),
            };
            let (connection, phase) = (seat.connection.clone(), phase.subscribe());
            let (output, tell) = (Arc::clone(&output), tell.clone());
            tasks.spawn(async move {
                let end = follow_share(&connection, share, phase, &output, &tell).await;
                let _ = tell.send(News::Over(index, end.ok()));
            });
        }
        Self {
            key,
            cards: vec![None; seats.len()],
            busy: vec![true; seats.len()],
            seats,
            output,
            stop: launch.stop.clone(),
            phase,
            news,
            tasks,
        }
    }

    pub fn node_names(&self) -> Vec<String> {
        self.seats.iter().map(|seat| seat.name.clone()).collect()
    }

    /// Waits until every node is ready.
    pub async fn ready(&mut self) -> Result<(), Unready> {
        let deadline = Instant::now() + PREPARE_TIMEOUT;
        let mut ready = vec![false; self.seats.len()];
        while let Some(laggard) = ready.iter().position(|ready| !ready) {
            let news = tokio::select! {
                biased;
                ending = stop_requested(&mut self.stop) => return Err(Unready::Final(ending)),
                news = timeout_at(deadline, self.news.recv()) => news.ok().flatten(),
            };
            match news {
                Some(News::Ready(index, card)) => (ready[index], self.cards[index]) = (true, card),
                Some(News::Over(index, end)) => {
                    self.busy[index] = false;
                    let node = self.seats[index].name.clone();
                    return Err(match end {
                        Some(ShareEnd::NotReady { reason }) => {
                            Unready::Final(Ending::NotStarted { node, reason })
                        }
                        _ => Unready::Passing(Ending::NodeLost { node }),
                    });
                }
                None => {
                    let node = self.seats[laggard].name.clone();
                    let reason = format!("it was not ready after {}", Clock(PREPARE_TIMEOUT));
                    return Err(Unready::Passing(Ending::NotStarted { node, reason }));
                }
            }
        }
        Ok(())
    }

    /// Starts a gang that is ready, and returns once it is gone from every node.
    pub async fn run(mut self, walltime: Walltime, input: Option<RecvStream>) -> Ending {
        self.output.announce_start();
        let peers = self.cards.iter().flatten().copied().collect();
        self.phase.send_replace(Phase::Start {
            peers,
            time_left: walltime.limit(),
        });
        if let Some(input) = input {
            self.tasks.spawn(relay_input(
                self.seats[0].connection.clone(),
                self.key,
                input,
            ));
        }

        let mut verdict = Verdict::new(self.node_names(), walltime);
        // The nodes hold the walltime. This later deadline is for when a client that does not
        // read keeps their reports from getting through.
        let mut deadline = walltime
            .limit()
            .map(|limit| Instant::now() + limit + CAUSE_GRACE);
        while self.busy.contains(&true) && !verdict.has_cause() {
            tokio::select! {
                ending = stop_requested(&mut self.stop) => verdict.on_stop(ending),
                Some(news) = self.news.recv() => if let News::Over(index, end) = news {
                    self.busy[index] = false;
                    verdict.on_share_end(index, end);
                },
                () = sleep_until(deadline) => break,
            }
            if verdict.has_symptom() {
                let grace = Instant::now() + CAUSE_GRACE;
                deadline = Some(deadline.map_or(grace, |deadline| deadline.min(grace)));
            }
        }
        for (index, end) in self.release().await {
            verdict.on_share_end(index, end);
        }
        verdict.ending()
    }

    /// Stops every share that is not over, and gives how each ended.
    pub async fn release(mut self) -> Vec<(usize, Option<ShareEnd>)> {
        self.phase.send_replace(Phase::Stop);
        self.output.stop_waiting_for_viewer();
        let deadline = Instant::now() + STOP_TIMEOUT;
        let mut ends = Vec::new();
        while self.busy.contains(&true)
            && let Ok(Some(news)) = timeout_at(deadline, self.news.recv()).await
        {
            if let News::Over(index, end) = news {
                self.busy[index] = false;
                ends.push((index, end));
            }
        }
        let silent = (0..self.seats.len()).filter(|&index| self.busy[index]);
        ends.extend(silent.map(|index| (index, None)));
        ends
    }
}

/// Holds the conversation with one node about its share.
async fn follow_share(
    connection: &Connection,
    share: Share,
    mut phase: watch::Receiver<Phase>,
    output: &JobOutput,
    tell: &mpsc::UnboundedSender<News>,
) -> io::Result<ShareEnd> {
    let index = share.node as usize;
    let (mut send, mut recv) = link::open(connection, &Order::Prepare(Box::new(share))).await?;
    let cue = async {
        while phase.changed().await.is_ok() {
            let cue = match phase.borrow_and_update().clone() {
                Phase::Prepare => continue,
                Phase::Start { peers, time_left } => Cue::Start { peers, time_left },
                Phase::Stop => Cue::Stop,
            };
            // If the node no longer listens, its last report says why.
            let _ = frame::write(&mut send, &cue).await;
        }
    };
    let listen = async {
        loop {
            match frame::read(&mut recv).await? {
                Report::Ready(card) => _ = tell.send(News::Ready(index, card)),
                Report::Output(lines) => output.push(index, lines).await,
                Report::Ended(end) => return Ok(end),
            }
        }
    };
    tokio::select! {
        end = listen => end,
        () = cue => Ok(ShareEnd::Stopped),
    }
}

/// A rank that closes its input ends this early, and that is no failure.
async fn relay_input(connection: Connection, key: StepKey, mut input: RecvStream) {
    if let Ok((mut send, _)) = link::open(&connection, &Order::Input(key)).await {
        let _ = tokio::io::copy(&mut input, &mut send).await;
    }
}

async fn stop_requested(stop: &mut watch::Receiver<Option<Ending>>) -> Ending {
    let requested = stop.wait_for(Option::is_some).await.ok();
    requested
        .and_then(|ending| ending.clone())
        .unwrap_or(Ending::Interrupted)
}

async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
