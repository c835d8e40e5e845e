//! The life of the runner process: load, confine, report ready, run the ranks, report the end.

use std::io;
use std::net::UdpSocket;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use gangway_mpi::{Fabric, FabricConfig, Gauge, NetworkConfig, Port, Socket};
use gangway_wire::gang::{Outcome, PeerCard};
use gangway_wire::identity::Identity;
use rustix::event::PollFlags;
use rustix::thread::{CpuSet, sched_setaffinity};

use super::guest::Guest;
use super::hpl::Hpl;
use super::protocol::{self, Order, Start};
use super::script::Evaluator;
use super::uplink::Uplink;
use super::window::Painter;
use super::{Plan, Work, series};
use crate::sandbox::{self, Deadline, Failure};
use crate::{child, confine};

/// How long the other ranks live on after one has failed. Often all give up together, and only rank 0
/// says why.
const LAST_WORDS: Duration = Duration::from_millis(100);
/// How long after the walltime a runner ends itself, in case its node is suspended.
const OVERTIME: Duration = Duration::from_millis(100);

/// A program that is loaded, and ready to be run by any number of ranks.
pub(super) trait Body: Send + Sync {
    /// Starts whatever else it needs of the fabric, before any rank runs.
    fn prepare(&self, _: &Fabric) -> io::Result<()> {
        Ok(())
    }

    /// Runs the port's rank to its end on this thread.
    fn run(&self, port: Port, deadline: Deadline) -> Result<(), Failure>;
}

pub(crate) fn child_main() -> ! {
    let Ok(uplink) = take_uplink() else {
        child::exit(1)
    };
    match launch(uplink) {
        Ok(deadline) => keep_time(uplink, &deadline),
        Err(error) => uplink.end(broken(&error)),
    }
}

pub(super) fn broken(error: &wasmtime::Error) -> Outcome {
    let reason = format!("{error:#}");
    Outcome::Broken { reason }
}

/// Watches the ranks, follows changes to the deadline, and ends the process once that has passed or
/// the node has gone.
fn keep_time(uplink: &Uplink, deadline: &Deadline) -> ! {
    while await_order(uplink, deadline, || false)
        && let Ok(Order::Revise { time_left }) = protocol::read_order(uplink.socket())
    {
        deadline.set(time_left);
    }
    child::exit(1)
}

/// Gives false if the time is up first. `is_due` says whether a step is about to begin.
pub(super) fn await_order(uplink: &Uplink, deadline: &Deadline, is_due: impl Fn() -> bool) -> bool {
    let last_moment = deadline.get().and_then(|it| it.checked_add(OVERTIME));
    while last_moment.is_none_or(|it| Instant::now() < it) {
        let wake = (uplink
            .watch
            .next_look(is_due())
            .into_iter()
            .chain(last_moment))
        .min();
        if child::wait_for_parent(uplink.socket(), PollFlags::IN, wake) {
            return true;
        }
        uplink.watch.look();
    }
    // The order may be the one that moves the deadline.
    child::wait_for_parent(uplink.socket(), PollFlags::IN, last_moment)
}

/// How the rank's end bears on its runner's.
pub(super) fn judge(rank: u32, gauge: &Gauge, result: Result<(), Failure>) -> Outcome {
    gauge.end();
    let place = || result.as_ref().err().and_then(Failure::place);
    match (gauge.describe_site(|site| site.place = place()), result) {
        (true, _) => Outcome::Deadlock,
        (false, Ok(())) => Outcome::Success,
        (false, Err(failure)) => Outcome::RankFailed {
            rank,
            exit_code: failure.exit_code,
            summary: failure.summary,
            backtrace: failure.backtrace,
        },
    }
}

/// The link arrives as stdout.
fn take_uplink() -> io::Result<&'static Uplink> {
    let socket = child::take_stdout()?;
    Ok(Box::leak(Box::new(Uplink::new(socket.into())?)))
}

/// Starts the ranks, and gives the end of their walltime.
fn launch(uplink: &'static Uplink) -> wasmtime::Result<Deadline> {
    let mut socket = protocol::receive_descriptor(uplink.socket())?;
    let working_dir = protocol::receive_descriptor(uplink.socket())?;
    let unopened = protocol::receive_descriptor(uplink.socket())?;
    let window = protocol::receive_descriptor(uplink.socket())?;
    (uplink.watch).show_through(window.map(|file| Painter::new(file.into())));
    let plan: Plan = protocol::read_order(uplink.socket())?;
    confine::yield_memory_first(plan.memory_is_reserved);
    if let (Work::Guest(guest), true) = (&plan.work, plan.is_kept()) {
        let ground = working_dir.as_ref().map(OwnedFd::try_clone).transpose()?;
        let guest = Guest::load(&plan, guest, working_dir, unopened, uplink)?;
        match series::serve(guest, ground, &plan, uplink)? {}
    }
    let link = socket.take_if(|_| !plan.spans_nodes());
    let socket = socket.map(UdpSocket::from);
    let address = socket.as_ref().map(UdpSocket::local_addr).transpose()?;
    let socket = socket.map(Socket::new).transpose()?;
    pin(&plan.cores.concat());
    // Each confines the process. Landlock covers only the threads that start after that.
    let body: Box<dyn Body> = match &plan.work {
        Work::Guest(guest) => Box::new(Guest::load(&plan, guest, working_dir, unopened, uplink)?),
        Work::Hpl(hpl) => Box::new(Hpl::load(&plan, hpl, uplink)?),
        Work::Script(script) => {
            Box::new(Evaluator::load(&plan, script, working_dir, link, uplink)?)
        }
    };

    let identity = socket.is_some().then(Identity::generate).transpose()?;
    uplink.ready(
        address
            .zip(identity.as_ref())
            .map(|(address, identity)| PeerCard {
                address,
                fingerprint: identity.fingerprint(),
            }),
    );

    let Start { peers, time_left } = protocol::read_order(uplink.socket())?;
    let deadline = Deadline::default();
    deadline.set(time_left);
    let fabric = Fabric::new(FabricConfig {
        placement: plan.placement.clone(),
        node: plan.node,
        crowded: plan.crowded,
        reproducible: plan.reproducible,
        network: socket
            .zip(identity)
            .map(|(socket, identity)| NetworkConfig {
                socket,
                identity,
                peers,
                on_peer_lost: Box::new(|node| uplink.end(Outcome::PeerLost { node })),
            }),
    })?;

    body.prepare(&fabric)?;
    uplink.watch.begin(&fabric, &plan);
    let shared = deadline.clone();
    spawn_ranks(uplink, &fabric, &plan, move |port| {
        body.run(port, shared.clone())
    })?;
    Ok(deadline)
}

/// Runs `body` on a thread for each rank. The first to fail, or the last to succeed, ends the
/// process.
fn spawn_ranks(
    uplink: &'static Uplink,
    fabric: &Fabric,
    plan: &Plan,
    body: impl Fn(Port) -> Result<(), Failure> + Send + Sync + 'static,
) -> io::Result<()> {
    let (ranks, spans_nodes) = (plan.local_ranks(), plan.spans_nodes());
    let body = Arc::new(body);
    let running = Arc::new(AtomicUsize::new(ranks.len()));
    let is_deadlocked = Arc::new(AtomicBool::new(false));
    for (index, rank) in ranks.into_iter().enumerate() {
        let cores = plan.cores.get(index).cloned().unwrap_or_default();
        let (body, running, fabric) = (Arc::clone(&body), Arc::clone(&running), fabric.clone());
        let is_deadlocked = Arc::clone(&is_deadlocked);
        let thread = std::thread::Builder::new()
            .name(format!("rank {rank}"))
            .stack_size(sandbox::thread_stack(&plan.limits));
        thread.spawn(move || {
            pin(&cores);
            let port = fabric.port(rank);
            let gauge = port.gauge().clone();
            match judge(rank, &gauge, body(port)) {
                Outcome::Success => {}
                Outcome::Deadlock => is_deadlocked.store(true, Ordering::Release),
                failure => uplink.decide(failure),
            }
            let is_last = running.fetch_sub(1, Ordering::AcqRel) == 1;
            if uplink.is_decided() {
                if spans_nodes || !is_last {
                    std::thread::sleep(LAST_WORDS);
                }
                uplink.leave(|| fabric.abort());
            } else if is_last {
                // Before the goodbyes, so that a peer which is lost meanwhile does not hide it.
                if is_deadlocked.load(Ordering::Acquire) {
                    uplink.decide(Outcome::Deadlock);
                }
                fabric.finish();
                uplink.end(Outcome::Success);
            }
        })?;
    }
    Ok(())
}

/// Keeps this thread, and those that it starts later, to `cores` if there are any.
pub(super) fn pin(cores: &[usize]) {
    let mut set = CpuSet::new();
    for &core in cores.iter().filter(|&&core| core < CpuSet::MAX_CPU) {
        set.set(core);
    }
    if !cores.is_empty() {
        // If the cores have been taken from the node since it started, any will do.
        let _ = sched_setaffinity(None, &set);
    }
}
