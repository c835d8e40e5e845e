//! One rank's end of the fabric: it makes progress, and waits.

mod patience;
mod scratch;
mod transfers;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use patience::Patience;
use scratch::ScratchPool;
pub use transfers::Claimed;

use crate::local::Mailbox;
use crate::watch::Ledgers;
use crate::{
    Buffer, Comm, Error, Fabric, Function, Gauge, Group, Request, Result, Status, UserReduction,
};

/// Runs the user's reduction functions. It is called on the rank's thread with no lock held, and
/// may use the port itself.
pub trait Upcalls: Sized {
    type Error: From<Error>;

    fn reduce(&mut self, work: &UserReduction) -> Result<(), Self::Error>;

    /// How the engine's blocking calls wait.
    #[inline]
    fn wait<T>(&mut self, port: &Port, ready: impl FnMut() -> Option<T>) -> Result<T, Self::Error> {
        port.block_until(self, ready)
    }
}

/// For callers that use only the built-in reductions.
pub struct BuiltinOnly;

impl Upcalls for BuiltinOnly {
    type Error = Error;

    fn reduce(&mut self, _: &UserReduction) -> Result<()> {
        Err(Error::UndefinedReduction)
    }
}

type Task = Pin<Box<dyn Future<Output = ()>>>;

#[derive(Clone)]
pub struct Port(Rc<State>);

struct State {
    fabric: Fabric,
    world_rank: u32,
    mailbox: usize,
    gauge: Arc<Gauge>,
    ledgers: Ledgers,
    /// Non-blocking collectives, which advance whenever the rank makes progress.
    tasks: RefCell<Vec<Task>>,
    upcalls: RefCell<VecDeque<(UserReduction, Request)>>,
    /// Counts signs of life, after which a waiting rank spins afresh.
    activity: Cell<u64>,
    contexts_made: Cell<u64>,
    scratch: RefCell<ScratchPool>,
}

impl Port {
    pub(crate) fn new(fabric: Fabric, world_rank: u32, mailbox: usize) -> Self {
        Self(Rc::new(State {
            gauge: fabric.neighbours.gauge(mailbox).clone(),
            ledgers: Ledgers::default(),
            fabric,
            world_rank,
            mailbox,
            tasks: RefCell::default(),
            upcalls: RefCell::default(),
            activity: Cell::new(0),
            contexts_made: Cell::new(0),
            scratch: RefCell::default(),
        }))
    }

    #[inline]
    pub fn world_rank(&self) -> u32 {
        self.0.world_rank
    }

    /// The index of this rank's node in the gang.
    pub fn node(&self) -> u32 {
        self.0.fabric.node
    }

    #[inline]
    pub(crate) fn fabric(&self) -> &Fabric {
        &self.0.fabric
    }

    #[inline]
    pub fn gauge(&self) -> &Arc<Gauge> {
        &self.0.gauge
    }

    #[inline]
    pub(crate) fn ledgers(&self) -> &Ledgers {
        &self.0.ledgers
    }

    /// Whether this node's ranks outnumber its cores.
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.0.fabric.neighbours.crowded
    }

    /// The communicator of all ranks. Take it once, and clone it: it counts its collectives.
    pub fn world(&self) -> Comm {
        Comm::new(
            self.clone(),
            0,
            self.0.fabric.world.clone(),
            self.world_rank() as usize,
        )
    }

    /// A new communicator of this rank alone.
    pub fn alone(&self) -> Comm {
        Comm::new(
            self.clone(),
            self.new_context(),
            Group::of([self.world_rank()]),
            0,
        )
    }

    /// A context that no other rank can make, so that communicators need not negotiate one.
    pub(crate) fn new_context(&self) -> u64 {
        self.0.contexts_made.update(|made| made + 1);
        self.0.contexts_made.get() * self.0.fabric.placement.len() as u64
            + u64::from(self.world_rank())
    }

    #[inline]
    fn mailbox(&self) -> &Mailbox {
        self.0.fabric.neighbours.mailbox(self.0.mailbox)
    }

    #[inline]
    fn note_activity(&self) {
        self.0.activity.update(|count| count + 1);
        self.0.gauge.set_waiting(false);
    }

    /// Work space for one operation. It holds zeros, or what this rank left in it.
    pub fn scratch(&self, len: usize) -> Result<Buffer> {
        self.0.scratch.borrow_mut().take(len)
    }

    /// Queues a call to the user's function, to be made when the rank next makes progress.
    pub(crate) fn upcall(&self, work: UserReduction) -> Request {
        self.note_activity();
        let request = Request::promised();
        (self.0.upcalls.borrow_mut()).push_back((work, request.clone()));
        request
    }

    /// Starts a collective, and lets it advance while the rank does other things.
    pub fn spawn(&self, collective: impl Future<Output = Result<()>> + 'static) -> Request {
        let request = Request::promised();
        let promise = request.clone();
        let mut task: Task = Box::pin(async move {
            let error = collective.await.err();
            promise.fulfil(Status {
                error,
                ..Status::default()
            });
        });
        if poll(task.as_mut()).is_none() {
            self.0.tasks.borrow_mut().push(task);
        }
        request
    }

    /// Whether anything that was spawned is still under way.
    #[inline]
    pub fn has_tasks(&self) -> bool {
        !self.0.tasks.borrow().is_empty()
    }

    /// Tasks hold the port, so it is never freed while one is unfinished.
    #[cfg(feature = "fuzzing")]
    pub fn drop_tasks(&self) {
        self.0.tasks.take();
    }

    /// Does the work that is ready now, for a caller that will not wait.
    pub fn progress<U: Upcalls>(&self, upcalls: &mut U) -> Result<(), U::Error> {
        // Bounded, or a flood of messages would never let the caller go.
        for _ in 0..64 {
            if !self.mailbox().collect() {
                break;
            }
        }
        self.step(upcalls)
    }

    /// For a caller whose test found nothing: if others need this core, they get it.
    pub fn relax(&self) {
        if self.0.fabric.neighbours.crowded {
            std::thread::yield_now();
        }
    }

    #[inline]
    fn step<U: Upcalls>(&self, upcalls: &mut U) -> Result<(), U::Error> {
        let mut busy = self.mailbox().collect();
        if let Some(copy) = self.mailbox().take_invitation() {
            self.note_activity();
            self.0.fabric.neighbours.work_on(self.0.mailbox, &copy);
            busy = true;
        }
        if !busy && let Some(network) = &self.0.fabric.network {
            busy = network.assist();
        }
        if busy {
            self.note_activity();
        }
        while self.has_tasks() || !self.0.upcalls.borrow().is_empty() {
            self.0
                .tasks
                .borrow_mut()
                .retain_mut(|task| poll(task.as_mut()).is_none());
            if self.0.upcalls.borrow().is_empty() {
                break;
            }
            while let Some((work, request)) = self.next_upcall() {
                upcalls.reduce(&work)?;
                request.fulfil(Status::default());
            }
        }
        Ok(())
    }

    fn next_upcall(&self) -> Option<(UserReduction, Request)> {
        self.0.upcalls.borrow_mut().pop_front()
    }

    /// Looks up to `times` times and does nothing else, if the rank has a core to itself.
    #[inline]
    pub(crate) fn spin(&self, times: u32, is_ready: &mut impl FnMut() -> bool) -> bool {
        let look = |_| {
            std::hint::spin_loop();
            is_ready()
        };
        !self.is_crowded() && (0..times).any(look)
    }

    /// Makes progress until `ready` gives a value: spinning at first, then asleep.
    #[inline]
    pub fn block_until<T, U: Upcalls>(
        &self,
        upcalls: &mut U,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Result<T, U::Error> {
        if let Some(value) = ready() {
            return Ok(value);
        }
        let gauge = &*self.0.gauge;
        let outer = (!gauge.is_in_call()).then(|| gauge.enter(Function::EXCHANGE));
        let value = self.keep_waiting(upcalls, ready);
        gauge.set_waiting(false);
        if let Some(outer) = outer {
            gauge.leave(outer);
        }
        value
    }

    #[inline]
    fn keep_waiting<T, U: Upcalls>(
        &self,
        upcalls: &mut U,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Result<T, U::Error> {
        let doorbell = self.mailbox().doorbell();
        // An agent has no core of its own.
        let is_agent = self.world_rank() as usize >= self.0.fabric.world.size();
        let fresh = Patience::new(
            self.0.fabric.neighbours.crowded || is_agent,
            self.0.fabric.network.is_some(),
        );
        let mut patience = fresh;
        loop {
            let activity = self.0.activity.get();
            let about_to_sleep = !patience.pause();
            if about_to_sleep {
                doorbell.arm();
            }
            self.step(upcalls)?;
            let value = ready();
            let idle = value.is_none() && self.0.activity.get() == activity;
            self.0.gauge.set_waiting(idle);
            if about_to_sleep && idle {
                self.sleep(is_agent)?;
            } else if about_to_sleep {
                doorbell.disarm();
            }
            match value {
                Some(value) => return Ok(value),
                None if about_to_sleep || !idle => patience = fresh,
                None => {}
            }
        }
    }

    #[cold]
    fn sleep(&self, is_agent: bool) -> Result<()> {
        if let Some(network) = &self.0.fabric.network {
            network.hand_back();
        }
        let is_halted = || !is_agent && self.0.fabric.neighbours.is_halted();
        if !is_halted() {
            self.mailbox().doorbell().sleep();
        }
        if !is_halted() {
            return Ok(());
        }
        let errand = self.0.gauge.quest().errand().filter(|it| !it.is_send);
        let stray_tag = errand.and_then(|it| self.mailbox().open().stray_tag(it));
        (self.0.gauge).stick(stray_tag, self.0.ledgers.histories(self.world_rank()));
        Err(Error::Deadlock)
    }

    /// Drives a request or a collective to its end.
    #[inline]
    pub fn block_on<F: Future, U: Upcalls>(
        &self,
        upcalls: &mut U,
        future: F,
    ) -> Result<F::Output, U::Error> {
        let mut future = pin!(future);
        upcalls.wait(self, || poll(future.as_mut()))
    }
}

/// Wakers play no part: the rank polls everything whenever its doorbell rings.
#[inline]
fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> Option<F::Output> {
    match future.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}
