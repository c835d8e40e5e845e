//! The collectives among the neighbours of a topology.

use gangway_mpi::Buffer;

use super::blocks::Blocks;
use super::{Addressed, Collective, Plan};
use crate::mpi::call::Call;
use crate::mpi::fault::Result;
use crate::mpi::topology::Topology;

/// `outgoing` gives a buffer for each of so many neighbours.
pub(super) fn exchange(
    call: &mut Call,
    comm: i32,
    outgoing: impl FnOnce(&Call, usize) -> Result<Vec<Buffer>>,
    incoming: Blocks,
) -> Result<Collective> {
    let (comm, topology) = call.topology(comm)?;
    let (sources, destinations) = topology.neighbours(comm.rank());
    let outgoing = outgoing(call, destinations.len())?;
    let incoming = incoming.each(call, sources.len())?;
    let mut incoming: Vec<_> = sources.into_iter().zip(incoming).collect();
    if let Topology::Cartesian(_) = *topology {
        // In a ring of one or two, both neighbours are one rank. What it sends downwards, which it
        // sends first, arrives from above.
        incoming.chunks_mut(2).for_each(<[_]>::reverse);
    }
    let outgoing = destinations.into_iter().zip(outgoing);
    Plan::Swap(present(outgoing), present(incoming)).on(comm)
}

fn present(blocks: impl IntoIterator<Item = (Option<usize>, Buffer)>) -> Addressed {
    let blocks = blocks.into_iter();
    blocks
        .filter_map(|(peer, block)| Some((peer?, block)))
        .collect()
}
