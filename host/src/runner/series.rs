//! The life of a runner that is kept: it runs one task of an array after another, each in a new store.

use std::convert::Infallible;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use gangway_mpi::{Fabric, FabricConfig};
use gangway_wire::gang::Outcome;
use rustix::thread::{sched_getaffinity, sched_setaffinity, set_name};

use super::guest::Guest;
use super::process::{self, Body};
use super::protocol::{self, Order};
use super::uplink::Uplink;
use super::{Plan, Work};
use crate::budget::heap;
use crate::child;
use crate::sandbox::{self, Deadline};

/// With more of the heap left over than this, the next task would not have all its memory.
const MAX_LEFT_OVER: u64 = 1 << 20;

/// `ground` is the directory that holds the working directory of every task.
pub(super) fn serve(
    guest: Guest,
    ground: Option<OwnedFd>,
    first: &Plan,
    uplink: &'static Uplink,
) -> wasmtime::Result<Infallible> {
    let (tasks, next_task) = mpsc::channel::<(Box<Plan>, Deadline)>();
    let is_running = Arc::new(AtomicBool::new(false));
    let (busy, all_cores) = (Arc::clone(&is_running), sched_getaffinity(None)?);
    let thread = std::thread::Builder::new().stack_size(sandbox::thread_stack(&first.limits));
    thread.spawn(move || {
        let (most_heap, mut cores) = (heap::used() + MAX_LEFT_OVER, Vec::new());
        for (plan, deadline) in next_task {
            if plan.cores != cores {
                cores.clone_from(&plan.cores);
                let _ = sched_setaffinity(None, &all_cores);
                process::pin(&cores.concat());
            }
            let _ = set_name(c"rank 0");
            match run(&guest, ground.as_ref(), &plan, deadline, uplink) {
                Ok(Outcome::Success) if heap::used() <= most_heap => {}
                Ok(outcome) => uplink.end(outcome),
                Err(error) => uplink.end(process::broken(&error)),
            }
            let _ = set_name(c"idle");
            busy.store(false, Ordering::Release);
            uplink.idle();
        }
    })?;
    uplink.ready(None);

    let mut deadline = Deadline::default();
    loop {
        if !process::await_order(uplink, &deadline, || is_running.load(Ordering::Acquire)) {
            if is_running.load(Ordering::Acquire) {
                child::exit(1);
            }
            deadline.set(None);
            continue;
        }
        match protocol::read_order(uplink.socket()) {
            Ok(Order::Revise { time_left }) => deadline.set(time_left),
            Ok(Order::Run { plan, time_left }) => {
                deadline = Deadline::default();
                deadline.set(time_left);
                is_running.store(true, Ordering::Release);
                tasks.send((plan, deadline.clone()))?;
            }
            Err(_) => child::exit(1),
        }
    }
}

fn run(
    loaded: &Guest,
    ground: Option<&OwnedFd>,
    plan: &Plan,
    deadline: Deadline,
    uplink: &Uplink,
) -> wasmtime::Result<Outcome> {
    let Work::Guest(task) = &plan.work else {
        wasmtime::bail!("only a module's runner can be kept");
    };
    let guest = loaded.for_task(task, ground)?;
    let fabric = Fabric::new(FabricConfig {
        placement: vec![plan.node],
        node: plan.node,
        crowded: plan.crowded,
        reproducible: plan.reproducible,
        network: None,
    })?;
    guest.prepare(&fabric)?;
    uplink.watch.begin(&fabric, plan);
    let port = fabric.port(0);
    let gauge = port.gauge().clone();
    drop(fabric);
    // SAFETY: the fabric has no other rank and no network, and only the port and the watch hold it.
    let outcome = process::judge(0, &gauge, unsafe { guest.run_alone(port, deadline) });
    uplink.watch.end();
    Ok(outcome)
}
