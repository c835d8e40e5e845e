//! Communicators: a group with a context of its own, and the messages between its members.

use std::cell::Cell;
use std::rc::Rc;

use crate::collective::Round;
use crate::matching::{Envelope, Pattern};
use crate::{Buffer, Error, Group, Port, Request, Result, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendMode {
    /// May complete before it is received, if there is room to buffer it.
    Standard,
    /// Completes only once a receive has matched it.
    Synchronous,
}

/// The kinds of traffic on a communicator, which never match each other.
#[derive(Clone, Copy)]
enum Lane {
    PointToPoint,
    Collective,
    Subgroup,
    RollCall,
}

/// Ranks given to its methods must be members: see [`Group::check`].
#[derive(Clone)]
pub struct Comm(Rc<State>);

struct State {
    port: Port,
    context: u64,
    group: Group,
    rank: usize,
    /// Members start collectives in the same order, so this count tells concurrent ones apart.
    collectives: Cell<i32>,
}

impl Comm {
    pub(crate) fn new(port: Port, context: u64, group: Group, rank: usize) -> Self {
        Self(Rc::new(State {
            port,
            context,
            group,
            rank,
            collectives: Cell::new(0),
        }))
    }

    #[inline]
    pub fn port(&self) -> &Port {
        &self.0.port
    }

    #[inline]
    pub fn group(&self) -> &Group {
        &self.0.group
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.0.rank
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.0.group.size()
    }

    #[inline]
    fn context(&self, lane: Lane) -> u64 {
        self.0.context << 2 | lane as u64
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
    pub fn send(&self, to: usize, tag: i32, payload: &Buffer, mode: SendMode) -> Request {
        let envelope = Envelope {
            context: self.context(Lane::PointToPoint),
            source: self.rank() as u32,
            tag,
        };
        self.port()
            .send(self.group().world_rank(to), envelope, payload, mode)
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

    #[inline]
    pub(crate) fn next_round(&self) -> Round<'_> {
        let tag = self
            .0
            .collectives
            .replace(self.0.collectives.get().wrapping_add(1));
        Round::new(
            self.port(),
            self.group(),
            self.rank(),
            self.context(Lane::Collective),
            tag,
        )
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

    pub async fn duplicate(&self) -> Result<Self> {
        self.next_round().found_communicator().await
    }

    /// Ranks of one colour form a communicator, ordered by key and then by rank.
    pub async fn split(&self, colour: Option<u32>, key: i32) -> Result<Option<Self>> {
        const NO_COLOUR: i64 = -1;
        let colour = colour.map_or(NO_COLOUR, i64::from);
        let mine = [colour, key.into(), self.port().new_context().cast_signed()];
        let all = Buffer::zeroed(size_of_val(&mine) * self.size())?;
        self.allgather(Some(&Buffer::copy_of(&mine)?), &all.blocks(self.size()))
            .await?;
        if colour == NO_COLOUR {
            return Ok(None);
        }
        let mut members: Vec<_> = (all.to_vec::<[i64; 3]>().into_iter().enumerate())
            .filter(|(_, [theirs, ..])| *theirs == colour)
            .map(|(rank, [_, key, context])| (key, rank, context))
            .collect();
        members.sort_unstable();
        let group = Group::of(
            members
                .iter()
                .map(|&(_, rank, _)| self.group().world_rank(rank)),
        );
        let rank = group.rank_of(self.port().world_rank());
        Ok(rank.map(|rank| {
            Self::new(
                self.port().clone(),
                members[0].2.cast_unsigned(),
                group,
                rank,
            )
        }))
    }

    /// A communicator of `group`, for those in it. All ranks call this, with the same or disjoint groups.
    pub async fn create(&self, group: &Group) -> Result<Option<Self>> {
        let tag = self.next_round().tag();
        self.create_among(group, Lane::Collective, tag).await
    }

    /// Like [`Self::create`], but only the members of `group` need call it.
    pub async fn create_group(&self, group: &Group, tag: i32) -> Result<Option<Self>> {
        self.create_among(group, Lane::Subgroup, tag).await
    }

    async fn create_among(&self, group: &Group, lane: Lane, tag: i32) -> Result<Option<Self>> {
        if group.difference(self.group()).size() > 0 {
            return Err(Error::NotASubgroup);
        }
        let Some(rank) = group.rank_of(self.port().world_rank()) else {
            return Ok(None);
        };
        let round = Round::new(self.port(), group, rank, self.context(lane), tag);
        round.found_communicator().await.map(Some)
    }
}
