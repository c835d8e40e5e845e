//! Communicators: a group with a context of its own, and the messages between its members.

mod agreement;
mod derive;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use crate::collective::{ByNode, Round};
use crate::local::board::{Seat, Sitting};
use crate::matching::{Envelope, Pattern};
use crate::watch::Ledger;
use crate::{Buffer, Claimed, Group, Mark, Port, Request, Result, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendMode {
    /// May complete before it is received, if there is room to buffer it.
    Standard,
    /// Completes only once a receive has matched it.
    Synchronous,
}

/// The kinds of traffic on a communicator, which never match each other.
#[derive(Clone, Copy)]
pub(crate) enum Lane {
    PointToPoint,
    Collective,
    Subgroup,
    RollCall,
    /// With agents. This and the next use the world's context alone.
    Agent,
    LockGrant,
}

impl Lane {
    #[inline]
    pub fn of(self, context: u64) -> u64 {
        context << 3 | self as u64
    }

    pub fn holds(self, context: u64) -> bool {
        self.of(context >> 3) == context
    }
}

/// Ranks given to its methods must be among its [`Self::peers`]: see [`Group::check`].
#[derive(Clone)]
pub struct Comm(Rc<State>);

struct State {
    port: Port,
    /// A duplicate that is made without waiting learns this late.
    context: Cell<u64>,
    group: Group,
    /// The other group of an intercommunicator.
    remote: Option<Group>,
    rank: usize,
    /// Members start collectives in the same order, so this count tells concurrent ones apart.
    collectives: Cell<i32>,
    /// It lives for one collective call on another communicator, whose tag all its own ones share.
    is_stage: bool,
    by_node: OnceCell<Option<ByNode>>,
    seat: OnceCell<Option<Seat>>,
    ledger: OnceCell<Rc<Ledger>>,
    /// The same on all the members that have declared the same collectives.
    seal: Cell<u64>,
}

impl State {
    fn new(port: Port, context: u64, group: Group, rank: usize) -> Self {
        Self {
            port,
            context: Cell::new(context),
            group,
            remote: None,
            rank,
            collectives: Cell::new(0),
            is_stage: false,
            by_node: OnceCell::new(),
            seat: OnceCell::new(),
            ledger: OnceCell::new(),
            seal: Cell::new(0),
        }
    }
}

impl Comm {
    pub(crate) fn new(port: Port, context: u64, group: Group, rank: usize) -> Self {
        Self(Rc::new(State::new(port, context, group, rank)))
    }

    #[inline]
    pub fn port(&self) -> &Port {
        &self.0.port
    }

    /// The group that this rank is in.
    #[inline]
    pub fn group(&self) -> &Group {
        &self.0.group
    }

    /// The ranks that messages go to and come from: on an intercommunicator, the other group.
    #[inline]
    pub fn peers(&self) -> &Group {
        self.0.remote.as_ref().unwrap_or(&self.0.group)
    }

    #[inline]
    pub fn is_inter(&self) -> bool {
        self.0.remote.is_some()
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.0.group.size()
    }

    /// The same on every member, and different from that of any other communicator of theirs.
    #[inline]
    pub(crate) fn id(&self) -> u64 {
        self.0.context.get()
    }

    #[inline]
    fn context(&self, lane: Lane) -> u64 {
        lane.of(self.id())
    }

    #[inline]
    fn pattern(&self, from: Option<usize>, tag: Option<i32>) -> Pattern {
        Pattern {
            context: self.context(Lane::PointToPoint),
            source: from.map(|rank| rank as u32),
            tag,
        }
    }

    #[inline]
    fn envelope(&self, tag: i32) -> Envelope {
        Envelope {
            context: self.context(Lane::PointToPoint),
            source: self.rank() as u32,
            tag,
        }
    }

    #[inline]
    pub fn send(&self, to: usize, tag: i32, payload: &Buffer, mode: SendMode) -> Request {
        self.send_marked(to, (tag, Mark::ANY), payload, mode)
    }

    /// A send whose receiver learns its `mark`.
    #[inline]
    pub fn send_marked(
        &self,
        to: usize,
        (tag, mark): (i32, Mark),
        payload: &Buffer,
        mode: SendMode,
    ) -> Request {
        let (to, envelope) = (self.peers().world_rank(to), self.envelope(tag));
        self.port().send(to, envelope.marked(mark), payload, mode)
    }

    /// A standard send, if it can be over at once. Says whether it was made.
    #[inline]
    pub fn send_at_once(&self, to: usize, tag: i32, payload: &Buffer) -> bool {
        let to = self.peers().world_rank(to);
        self.port().send_at_once(to, self.envelope(tag), payload)
    }

    /// A receive, if its message comes within a moment. Otherwise it is as if it had not been tried.
    #[inline]
    pub fn receive_at_once(
        &self,
        from: usize,
        tag: Option<i32>,
        buffer: &Buffer,
    ) -> Option<Status> {
        let pattern = self.pattern(Some(from), tag);
        (self.port()).receive_at_once(self.peers().world_rank(from), &pattern, buffer)
    }

    /// `None` accepts any sender, or any tag.
    #[inline]
    pub fn receive(&self, from: Option<usize>, tag: Option<i32>, buffer: Buffer) -> Request {
        self.port().receive(self.pattern(from, tag), buffer)
    }

    /// The message that such a receive would get, if it has arrived. This makes no progress.
    pub fn probe(&self, from: Option<usize>, tag: Option<i32>) -> Option<Status> {
        self.port().probe(&self.pattern(from, tag))
    }

    /// Like [`Self::probe`], and keeps the message from every other receive.
    pub fn claim(&self, from: Option<usize>, tag: Option<i32>) -> Option<Claimed> {
        self.port().claim(&self.pattern(from, tag))
    }

    #[inline]
    pub(crate) fn next_round(&self) -> Round<'_> {
        let tag = self.0.collectives.get();
        (self.0.collectives).set(tag.wrapping_add((!self.0.is_stage).into()));
        Round::new(
            self.port(),
            self.group(),
            self.rank(),
            self.context(Lane::Collective) ^ self.seal(),
            tag,
        )
    }

    /// Begins a collective that is made of several among `group`, one after another.
    fn stage(&self, group: Group, rank: usize) -> Self {
        Self(Rc::new(State {
            collectives: Cell::new(self.next_round().tag()),
            is_stage: true,
            seal: self.0.seal.clone(),
            ..State::new(self.port().clone(), self.id(), group, rank)
        }))
    }

    /// Begins a collective among this rank's own group.
    pub(crate) fn own_side(&self) -> Self {
        self.stage(self.group().clone(), self.rank())
    }

    /// Begins a collective among every rank of both groups, in an order that both agree on.
    pub(crate) fn both_sides(&self) -> Self {
        let (ours, theirs) = (self.group(), self.peers());
        if ours.world_rank(0) <= theirs.world_rank(0) {
            self.stage(ours.union(theirs), self.rank())
        } else {
            self.stage(theirs.union(ours), theirs.size() + self.rank())
        }
    }

    #[inline]
    pub(crate) fn by_node(&self) -> Option<&ByNode> {
        (self.0.by_node.get_or_init(|| ByNode::of(self))).as_ref()
    }

    /// This rank's place at the board, if there are several ranks and all are on this node.
    #[inline]
    pub(crate) fn sit(&self) -> Option<Sitting<'_>> {
        let may_have_board = || self.size() > 1 && !self.is_inter() && !self.0.is_stage;
        let seat = (self.0.seat).get_or_init(|| may_have_board().then(|| Seat::take(self))?);
        seat.as_ref()?.sit(self.port())
    }

    /// Tells the next rank whether this one takes part. If some ranks do and some do not, one that
    /// does not will hear of it from [`Self::previous_takes_part`].
    pub fn announce(&self, takes_part: bool) {
        let envelope = Envelope {
            context: self.context(Lane::RollCall),
            source: self.rank() as u32,
            tag: takes_part.into(),
        };
        let next = self.group().world_rank((self.rank() + 1) % self.size());
        self.port()
            .send(next, envelope, &Buffer::EMPTY, SendMode::Standard);
    }

    /// What the previous rank said with [`Self::announce`].
    pub async fn previous_takes_part(&self) -> Result<bool> {
        let pattern = Pattern {
            context: self.context(Lane::RollCall),
            source: None,
            tag: None,
        };
        let status = self.port().receive(pattern, Buffer::EMPTY).await?;
        Ok(status.origin.is_some_and(|(_, tag)| tag != 0))
    }
}
