//! Graphs that every rank knows in full.

use gangway_abi::constants::*;
use gangway_mpi::Comm;

use super::{Topology, place_among_first, wrong_topology};
use crate::mpi::call::{Call, Pointer};
use crate::mpi::fault::{Result, natural, require};

pub(in crate::mpi) struct Graph {
    /// Where the edges of each rank end.
    ends: Vec<i32>,
    edges: Vec<i32>,
}

impl Graph {
    pub(super) fn neighbours(&self, rank: usize) -> &[i32] {
        let start = rank.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.edges[start as usize..self.ends[rank] as usize]
    }
}

impl Call<'_> {
    fn read_graph(&self, ranks: i32, ends: Pointer, edges: Pointer) -> Result<Graph> {
        let ends = self.read_array::<i32>(ends, natural(ranks)?)?;
        let is_sound = ends.is_sorted() && ends.first().is_none_or(|&end| end >= 0);
        require(
            is_sound,
            MPI_ERR_ARG,
            "the index must not be negative or go down",
        )?;
        let edges = self.read_array(edges, ends.last().map_or(0, |&end| end as usize))?;
        let is_sound = edges.iter().all(|to| (0..ranks).contains(to));
        require(
            is_sound,
            MPI_ERR_TOPOLOGY,
            "an edge leads to no rank of the graph",
        )?;
        Ok(Graph { ends, edges })
    }

    fn with_graph(
        &mut self,
        comm: i32,
        act: impl FnOnce(&Self, &Comm, &Graph) -> Result,
    ) -> Result {
        let (comm, topology) = self.topology(comm)?;
        match &*topology {
            Topology::Graph(graph) => act(self, &comm, graph),
            _ => Err(wrong_topology("graph topology")),
        }
    }
}

pub(in crate::mpi) fn create(
    call: &mut Call,
    comm: i32,
    ranks: i32,
    ends: Pointer,
    edges: Pointer,
    _reorder: i32,
    new: Pointer,
) -> Result {
    let comm = call.intracomm(comm)?;
    let graph = call.read_graph(ranks, ends, edges)?;
    call.found(&comm, graph.ends.len(), Topology::Graph(graph), new)
}

pub(in crate::mpi) fn map(
    call: &mut Call,
    comm: i32,
    ranks: i32,
    _ends: Pointer,
    _edges: Pointer,
    rank: Pointer,
) -> Result {
    let comm = call.intracomm(comm)?;
    call.write_or_undefined(rank, place_among_first(&comm, natural(ranks)?)?)
}

pub(in crate::mpi) fn dims(call: &mut Call, comm: i32, ranks: Pointer, edges: Pointer) -> Result {
    call.with_graph(comm, |call, _, graph| {
        call.write(ranks, graph.ends.len() as i32)?;
        call.write(edges, graph.edges.len() as i32)
    })
}

pub(in crate::mpi) fn get(
    call: &mut Call,
    comm: i32,
    room_for_ends: i32,
    room_for_edges: i32,
    ends: Pointer,
    edges: Pointer,
) -> Result {
    call.with_graph(comm, |call, _, graph| {
        call.write_some(ends, room_for_ends, &graph.ends)?;
        call.write_some(edges, room_for_edges, &graph.edges)
    })
}

pub(in crate::mpi) fn neighbors_count(
    call: &mut Call,
    comm: i32,
    rank: i32,
    at: Pointer,
) -> Result {
    call.with_graph(comm, |call, comm, graph| {
        call.write(
            at,
            graph.neighbours(comm.group().check(rank.into())?).len() as i32,
        )
    })
}

pub(in crate::mpi) fn neighbors(
    call: &mut Call,
    comm: i32,
    rank: i32,
    room: i32,
    at: Pointer,
) -> Result {
    call.with_graph(comm, |call, comm, graph| {
        call.write_some(at, room, graph.neighbours(comm.group().check(rank.into())?))
    })
}
