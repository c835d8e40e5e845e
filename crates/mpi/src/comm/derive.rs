//! New communicators from old ones.

use std::rc::Rc;

use super::{Lane, State};
use crate::collective::Round;
use crate::{Buffer, Comm, Error, Group, Result};

impl Comm {
    /// `None` if this rank is not in `group`, or if there is to be another group and it is empty.
    fn derived(&self, context: u64, group: Group, remote: Option<Group>) -> Option<Self> {
        let rank = group.rank_of(self.port().world_rank())?;
        let state = State {
            remote,
            ..State::new(self.port().clone(), context, group, rank)
        };
        Some(Self(Rc::new(state))).filter(|comm| comm.peers().size() > 0)
    }

    pub async fn duplicate(&self) -> Result<Self> {
        let (duplicate, ready) = self.begin_duplicate();
        ready.await.map(|()| duplicate)
    }

    /// A duplicate, which carries no traffic until the future has finished.
    pub fn begin_duplicate(&self) -> (Self, impl Future<Output = Result<()>> + use<>) {
        const UNUSED: u64 = u64::MAX;
        let duplicate = Self(Rc::new(State {
            remote: self.0.remote.clone(),
            ..State::new(
                self.port().clone(),
                UNUSED,
                self.group().clone(),
                self.rank(),
            )
        }));
        let (all, unready) = (self.everyone(), duplicate.clone());
        let ready = async move {
            (unready.0.context).set(all.next_round().agree_on_context().await?);
            Ok(())
        };
        (duplicate, ready)
    }

    /// Begins a collective among all who hold this communicator.
    fn everyone(&self) -> Self {
        if self.is_inter() {
            self.both_sides()
        } else {
            self.own_side()
        }
    }

    /// Ranks of one colour form a communicator, ordered by key and then by rank. Those of an
    /// intercommunicator form another, if both its groups have some.
    pub async fn split(&self, colour: Option<u32>, key: i32) -> Result<Option<Self>> {
        const NO_COLOUR: i64 = -1;
        let everyone = self.everyone();
        let colour = colour.map_or(NO_COLOUR, i64::from);
        let mine = [colour, key.into(), self.port().new_context().cast_signed()];
        let all = everyone.collect(mine).await?;
        if colour == NO_COLOUR {
            return Ok(None);
        }
        let mut members: Vec<_> = (all.into_iter().enumerate())
            .filter(|(_, [theirs, ..])| *theirs == colour)
            .map(|(rank, [_, key, context])| (key, rank, context))
            .collect();
        members.sort_unstable();
        let context = members[0].2.cast_unsigned();
        let members = members.iter().map(|it| everyone.group().world_rank(it.1));
        let members = Group::of(members);
        Ok(match &self.0.remote {
            None => self.derived(context, members, None),
            Some(remote) => self.derived(
                context,
                members.difference(remote),
                Some(members.intersection(remote)),
            ),
        })
    }

    /// A communicator of `group`, for those in it. All ranks call this, with the same or disjoint groups.
    pub async fn create(&self, group: &Group) -> Result<Option<Self>> {
        self.check_subgroup(group)?;
        if self.is_inter() {
            let rank = group.rank_of(self.port().world_rank());
            return (self.split(rank.map(|_| 0), rank.unwrap_or(0) as i32)).await;
        }
        let tag = self.next_round().tag();
        self.create_among(group, Lane::Collective, tag).await
    }

    /// Like [`Self::create`], but only the members of `group` need call it.
    pub async fn create_group(&self, group: &Group, tag: i32) -> Result<Option<Self>> {
        self.check_subgroup(group)?;
        self.create_among(group, Lane::Subgroup, tag).await
    }

    fn check_subgroup(&self, group: &Group) -> Result<()> {
        match group.difference(self.group()).size() {
            0 => Ok(()),
            _ => Err(Error::NotASubgroup),
        }
    }

    async fn create_among(&self, group: &Group, lane: Lane, tag: i32) -> Result<Option<Self>> {
        let Some(rank) = group.rank_of(self.port().world_rank()) else {
            return Ok(None);
        };
        let round = Round::new(self.port(), group, rank, self.context(lane), tag);
        Ok(self.derived(round.agree_on_context().await?, group.clone(), None))
    }

    /// An intercommunicator between this group and another that calls this too. Only the `leader`
    /// has a `bridge`: a communicator, and the other group's leader among its peers.
    pub async fn connect(
        &self,
        leader: usize,
        bridge: Option<(&Self, usize)>,
        tag: i32,
    ) -> Result<Self> {
        let (heading, mut members) = (Buffer::zeroed(size_of::<[u64; 2]>())?, Buffer::EMPTY);
        if let Some((bridge, other)) = bridge {
            let context = bridge.context(Lane::Subgroup);
            let round = Round::new(self.port(), bridge.peers(), 0, context, tag);
            let proposal = self.port().new_context();
            let ours = Buffer::copy_of(&[proposal, self.size() as u64])?;
            round.exchange(other, &ours, other, &heading).await?;
            let [theirs, size] = heading.to_vec::<[u64; 2]>()[0];
            heading.copy_from(&Buffer::copy_of(&[proposal.min(theirs), size])?)?;
            members = self.room_for_ranks(size)?;
            let ours = Buffer::copy_of(self.group().world_ranks())?;
            round.exchange(other, &ours, other, &members).await?;
        }
        self.broadcast(&heading, leader).await?;
        let [context, size] = heading.to_vec::<[u64; 2]>()[0];
        if bridge.is_none() {
            members = self.room_for_ranks(size)?;
        }
        self.broadcast(&members, leader).await?;
        // Ranks that mix up their collectives could have sent anything.
        let world = &self.port().fabric().world;
        let remote = world.include(members.to_vec::<u32>().into_iter().map(i64::from))?;
        if remote.intersection(self.group()).size() > 0 {
            return Err(Error::GroupsOverlap);
        }
        (self.derived(context, self.group().clone(), Some(remote))).ok_or(Error::GroupsOverlap)
    }

    fn room_for_ranks(&self, count: u64) -> Result<Buffer> {
        let most = self.port().fabric().world.size();
        Buffer::zeroed(size_of::<u32>() * most.min(count as usize))
    }

    /// One communicator of an intercommunicator's two groups, with those that say `high` last.
    pub async fn merge(&self, high: bool) -> Result<Option<Self>> {
        self.both_sides().split(Some(0), high.into()).await
    }
}
