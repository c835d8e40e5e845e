//! Graphs of which each rank knows its own edges.

use gangway_abi::constants::*;
use gangway_mpi::{Buffer, Comm};

use super::{Topology, wrong_topology};
use crate::mpi::call::{Call, Pointer};
use crate::mpi::fault::{Result, natural, require};

const UNWEIGHTED: Pointer = MPI_UNWEIGHTED as Pointer;

#[derive(Default)]
pub(in crate::mpi) struct Edges {
    pub(super) sources: Ends,
    pub(super) destinations: Ends,
    is_weighted: bool,
}

/// The far ends of some edges.
#[derive(Default)]
pub(super) struct Ends {
    pub ranks: Vec<i32>,
    weights: Vec<i32>,
}

/// An edge as one of its ranks is told of it: whether it leaves, its far end, and its weight.
type Notice = [i32; 3];

impl Call<'_> {
    fn read_ends(
        &self,
        comm: &Comm,
        count: usize,
        ranks: Pointer,
        weights: Pointer,
    ) -> Result<Ends> {
        let ranks = self.read_array::<i32>(ranks, count)?;
        for &rank in &ranks {
            comm.group().check(rank.into())?;
        }
        let weights = match weights {
            UNWEIGHTED => vec![1; count],
            _ => self.read_array(weights, count)?,
        };
        require(
            weights.iter().all(|&it| it >= 0),
            MPI_ERR_ARG,
            "a weight is negative",
        )?;
        Ok(Ends { ranks, weights })
    }

    fn with_edges(&mut self, comm: i32, act: impl FnOnce(&Self, &Edges) -> Result) -> Result {
        match &*self.topology(comm)?.1 {
            Topology::Distributed(edges) => act(self, edges),
            _ => Err(wrong_topology("distributed graph topology")),
        }
    }
}

pub(in crate::mpi) fn create_adjacent(
    call: &mut Call,
    comm: i32,
    in_degree: i32,
    sources: Pointer,
    source_weights: Pointer,
    out_degree: i32,
    destinations: Pointer,
    destination_weights: Pointer,
    _info: i32,
    _reorder: i32,
    new: Pointer,
) -> Result {
    let comm = call.intracomm(comm)?;
    let edges = Edges {
        sources: call.read_ends(&comm, natural(in_degree)?, sources, source_weights)?,
        destinations: call.read_ends(
            &comm,
            natural(out_degree)?,
            destinations,
            destination_weights,
        )?,
        is_weighted: source_weights != UNWEIGHTED && destination_weights != UNWEIGHTED,
    };
    call.found(&comm, comm.size(), Topology::Distributed(edges), new)
}

pub(in crate::mpi) fn create(
    call: &mut Call,
    comm: i32,
    count: i32,
    sources: Pointer,
    degrees: Pointer,
    destinations: Pointer,
    weights: Pointer,
    _info: i32,
    _reorder: i32,
    new: Pointer,
) -> Result {
    let comm = call.intracomm(comm)?;
    let sources = call
        .read_ends(&comm, natural(count)?, sources, UNWEIGHTED)?
        .ranks;
    let degrees = call
        .read_array(degrees, sources.len())?
        .into_iter()
        .map(natural);
    let degrees: Vec<_> = degrees.collect::<Result<_>>()?;
    let total = i32::try_from(degrees.iter().sum::<usize>()).unwrap_or(i32::MAX);
    let ends = call.read_ends(&comm, total as usize, destinations, weights)?;
    let starts = (sources.into_iter().zip(degrees))
        .flat_map(|(rank, degree)| std::iter::repeat_n(rank, degree));
    let mut notices = vec![Vec::new(); comm.size()];
    for ((from, to), weight) in starts.zip(ends.ranks).zip(ends.weights) {
        notices[from as usize].push([1, to, weight]);
        notices[to as usize].push([0, from, weight]);
    }
    let mut edges = Edges {
        is_weighted: weights != UNWEIGHTED,
        ..Edges::default()
    };
    for [leaves, rank, weight] in call.finish(deal(&comm, &notices))? {
        comm.group().check(rank.into())?;
        let ends = if leaves == 0 {
            &mut edges.sources
        } else {
            &mut edges.destinations
        };
        ends.ranks.push(rank);
        ends.weights.push(weight);
    }
    call.found(&comm, comm.size(), Topology::Distributed(edges), new)
}

/// Sends each rank its notices, and gives those that came for this one.
async fn deal(comm: &Comm, notices: &[Vec<Notice>]) -> gangway_mpi::Result<Vec<Notice>> {
    let counts: Vec<_> = notices.iter().map(|it| it.len() as u32).collect();
    let counts = Buffer::copy_of(&counts)?;
    comm.alltoall(None, &counts).await?;
    let room = |count: u32| Buffer::zeroed(count as usize * size_of::<Notice>());
    let incoming =
        (counts.to_vec().into_iter().map(room)).collect::<gangway_mpi::Result<Vec<_>>>()?;
    let outgoing =
        (notices.iter().map(|it| Buffer::copy_of(it))).collect::<gangway_mpi::Result<Vec<_>>>()?;
    comm.alltoall_varied(Some(&outgoing), &incoming).await?;
    Ok(incoming.iter().flat_map(Buffer::to_vec).collect())
}

pub(in crate::mpi) fn neighbors_count(
    call: &mut Call,
    comm: i32,
    in_degree: Pointer,
    out_degree: Pointer,
    is_weighted: Pointer,
) -> Result {
    call.with_edges(comm, |call, edges| {
        call.write(in_degree, edges.sources.ranks.len() as i32)?;
        call.write(out_degree, edges.destinations.ranks.len() as i32)?;
        call.write_flag(is_weighted, edges.is_weighted)
    })
}

pub(in crate::mpi) fn neighbors(
    call: &mut Call,
    comm: i32,
    room_for_sources: i32,
    sources: Pointer,
    source_weights: Pointer,
    room_for_destinations: i32,
    destinations: Pointer,
    destination_weights: Pointer,
) -> Result {
    call.with_edges(comm, |call, edges| {
        let write = |ends: &Ends, room, ranks, weights| {
            if edges.is_weighted && weights != UNWEIGHTED {
                call.write_some(weights, room, &ends.weights)?;
            }
            call.write_some(ranks, room, &ends.ranks)
        };
        write(&edges.sources, room_for_sources, sources, source_weights)?;
        write(
            &edges.destinations,
            room_for_destinations,
            destinations,
            destination_weights,
        )
    })
}
