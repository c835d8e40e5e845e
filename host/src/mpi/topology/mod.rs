//! Cartesian and graph topologies. Ranks are never reordered.

mod balance;
pub(super) mod cartesian;
pub(super) mod distributed;
pub(super) mod graph;

use std::rc::Rc;

use gangway_abi::constants::*;
use gangway_mpi::Comm;

use self::cartesian::Grid;
use self::distributed::Edges;
use self::graph::Graph;
use super::call::{Call, Pointer};
use super::fault::{Fault, Result, natural, require};

pub(super) enum Topology {
    Cartesian(Grid),
    Graph(Graph),
    Distributed(Edges),
}

/// `None` is beyond the edge of a grid.
type Neighbours = Vec<Option<usize>>;

impl Topology {
    /// Those that `rank` receives from, and those that it sends to.
    pub fn neighbours(&self, rank: usize) -> (Neighbours, Neighbours) {
        let listed = |ranks: &[i32]| ranks.iter().map(|&rank| Some(rank as usize)).collect();
        match self {
            Self::Cartesian(grid) => (grid.neighbours(rank), grid.neighbours(rank)),
            Self::Graph(graph) => (
                listed(graph.neighbours(rank)),
                listed(graph.neighbours(rank)),
            ),
            Self::Distributed(edges) => (
                listed(&edges.sources.ranks),
                listed(&edges.destinations.ranks),
            ),
        }
    }
}

fn wrong_topology(wanted: &str) -> Fault {
    Fault::new(
        MPI_ERR_TOPOLOGY,
        format_args!("the communicator has no {wanted}"),
    )
}

impl Call<'_> {
    pub(super) fn topology(&mut self, comm: i32) -> Result<(Comm, Rc<Topology>)> {
        self.with_communicator(comm, |it| Some((it.comm.clone(), it.topology.clone()?)))?
            .ok_or_else(|| wrong_topology("topology"))
    }

    /// Writes as many of `values` as the guest has room for.
    fn write_some(&self, at: Pointer, room: i32, values: &[i32]) -> Result {
        self.write_array(at, &values[..values.len().min(natural(room)?)])
    }

    /// Makes a communicator of the first `ranks` ranks of `comm`.
    fn found(&mut self, comm: &Comm, ranks: usize, topology: Topology, new: Pointer) -> Result {
        let colour = place_among_first(comm, ranks)?.map(|_| 0);
        self.declare(comm);
        let made = self.finish(comm.split(colour, 0))?;
        self.hand_out_with_topology(made, ranks, topology, new)
    }

    /// `topology` is of `ranks` ranks. If they mixed up their collectives, `made` may not be.
    fn hand_out_with_topology(
        &mut self,
        made: Option<Comm>,
        ranks: usize,
        topology: Topology,
        new: Pointer,
    ) -> Result {
        let fits = made.as_ref().is_none_or(|made| made.size() == ranks);
        let cause = "the ranks did not all ask for the same topology";
        require(fits, MPI_ERR_NOT_SAME, cause)?;
        self.write(new, self.comm_handle(made, Some(Rc::new(topology)))?)
    }
}

fn place_among_first(comm: &Comm, ranks: usize) -> Result<Option<usize>> {
    let size = comm.size();
    let cause = format_args!("the topology needs {ranks} ranks, and the communicator has {size}");
    require(ranks <= size, MPI_ERR_ARG, cause)?;
    Ok(Some(comm.rank()).filter(|&rank| rank < ranks))
}

pub(super) fn test(call: &mut Call, comm: i32, at: Pointer) -> Result {
    let kind = call.with_communicator(comm, |it| match it.topology.as_deref() {
        Some(Topology::Cartesian(_)) => MPI_CART,
        Some(Topology::Graph(_)) => MPI_GRAPH,
        Some(Topology::Distributed(_)) => MPI_DIST_GRAPH,
        None => MPI_UNDEFINED,
    })?;
    call.write(at, kind)
}
