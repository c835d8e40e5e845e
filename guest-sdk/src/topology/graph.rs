//! Ranks with any neighbours.

use std::ops::Deref;
use std::ptr;

use gangway_abi::constants::{MPI_COMM_NULL, MPI_INFO_NULL, MPI_UNWEIGHTED};

use super::{Neighbourhood, to_ranks};
use crate::element::count;
use crate::error::check;
use crate::sys::{self, Handle};
use crate::{Communicator, Result};

const UNWEIGHTED: *mut i32 = ptr::without_provenance_mut(MPI_UNWEIGHTED as usize);

/// A communicator whose ranks are joined by edges. Two may have several between them.
#[derive(Debug)]
pub struct Graph<'parent> {
    neighbourhood: Neighbourhood<'parent>,
    sources: Vec<usize>,
    destinations: Vec<usize>,
}

/// Graphs. Every rank must call these, and keeps its number.
impl Communicator<'_> {
    /// A graph that every rank gives in full: rank `r` has the neighbours `lists[r]`, which must list
    /// it in turn. Ranks past the last list get `None`.
    pub fn graph(&self, lists: &[impl AsRef<[usize]>]) -> Result<Option<Graph<'_>>> {
        let (mut ends, mut edges) = (Vec::new(), Vec::new());
        for list in lists {
            edges.extend(self.peers(list.as_ref().iter().copied())?);
            ends.push(count(&edges)?);
        }
        let (nodes, mut new) = (count(&ends)?, MPI_COMM_NULL);
        // SAFETY: `ends` has `nodes` integers, of which the last is the length of `edges`.
        check(unsafe {
            sys::MPI_Graph_create(
                self.handle,
                nodes,
                ends.as_ptr(),
                edges.as_ptr(),
                0,
                &mut new,
            )
        })?;
        if new == MPI_COMM_NULL {
            return Ok(None);
        }
        let (comm, mut degree) = (Communicator::adopt(new)?, 0);
        let rank = comm.rank() as i32;
        // SAFETY: writes one integer, to a local.
        check(unsafe { sys::MPI_Graph_neighbors_count(new, rank, &mut degree) })?;
        let mut neighbours = vec![0; degree as usize];
        // SAFETY: `neighbours` has `degree` integers.
        check(unsafe { sys::MPI_Graph_neighbors(new, rank, degree, neighbours.as_mut_ptr()) })?;
        Ok(Some(Graph::new(comm, neighbours.clone(), neighbours)))
    }

    /// A graph of which each rank gives its own neighbours. Both ends of an edge must list it.
    pub fn distributed_graph(
        &self,
        sources: &[usize],
        destinations: &[usize],
    ) -> Result<Graph<'_>> {
        let sources = self.peers(sources.iter().copied())?;
        let destinations = self.peers(destinations.iter().copied())?;
        let mut new = MPI_COMM_NULL;
        // SAFETY: each vector comes with its length, and the handle is a local.
        check(unsafe {
            sys::MPI_Dist_graph_create_adjacent(
                self.handle,
                count(&sources)?,
                sources.as_ptr(),
                UNWEIGHTED,
                count(&destinations)?,
                destinations.as_ptr(),
                UNWEIGHTED,
                MPI_INFO_NULL,
                0,
                &mut new,
            )
        })?;
        Graph::adopt_distributed(new)
    }

    /// A graph of all the `(from, to)` edges that any rank gives. Each then learns its own.
    pub fn distributed_graph_of_edges(&self, edges: &[(usize, usize)]) -> Result<Graph<'_>> {
        let tails = self.peers(edges.iter().map(|edge| edge.0))?;
        let heads = self.peers(edges.iter().map(|edge| edge.1))?;
        let (degrees, mut new) = (vec![1; edges.len()], MPI_COMM_NULL);
        // SAFETY: each vector has an integer for each edge, and the handle is a local.
        check(unsafe {
            sys::MPI_Dist_graph_create(
                self.handle,
                count(edges)?,
                tails.as_ptr(),
                degrees.as_ptr(),
                heads.as_ptr(),
                UNWEIGHTED,
                MPI_INFO_NULL,
                0,
                &mut new,
            )
        })?;
        Graph::adopt_distributed(new)
    }

    fn peers(&self, ranks: impl Iterator<Item = usize>) -> Result<Vec<i32>> {
        ranks.map(|rank| self.peer(rank)).collect()
    }
}

impl<'parent> Graph<'parent> {
    fn new(comm: Communicator<'parent>, sources: Vec<i32>, destinations: Vec<i32>) -> Self {
        Self {
            neighbourhood: Neighbourhood {
                comm,
                sources: sources.len(),
                destinations: destinations.len(),
            },
            sources: to_ranks(sources),
            destinations: to_ranks(destinations),
        }
    }

    fn adopt_distributed(handle: Handle) -> Result<Self> {
        let (comm, mut ins, mut outs) = (Communicator::adopt(handle)?, 0, 0);
        // SAFETY: writes three integers, to locals.
        check(unsafe { sys::MPI_Dist_graph_neighbors_count(handle, &mut ins, &mut outs, &mut 0) })?;
        let (mut sources, mut destinations) = (vec![0; ins as usize], vec![0; outs as usize]);
        let (from, to) = (sources.as_mut_ptr(), destinations.as_mut_ptr());
        // SAFETY: each vector comes with its length, and there are no weights to write.
        check(unsafe {
            sys::MPI_Dist_graph_neighbors(handle, ins, from, UNWEIGHTED, outs, to, UNWEIGHTED)
        })?;
        Ok(Self::new(comm, sources, destinations))
    }

    /// The ranks that this one hears from, in the order of their blocks.
    pub fn sources(&self) -> &[usize] {
        &self.sources
    }

    /// The ranks that this one speaks to, in the order of their blocks.
    pub fn destinations(&self) -> &[usize] {
        &self.destinations
    }
}

impl<'parent> Deref for Graph<'parent> {
    type Target = Neighbourhood<'parent>;

    fn deref(&self) -> &Self::Target {
        &self.neighbourhood
    }
}
