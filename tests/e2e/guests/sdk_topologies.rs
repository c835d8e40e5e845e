//! A guest that checks the Rust SDK's grids and graphs, on any number of ranks.

use gangway_sdk::op::Sum;
use gangway_sdk::{Communicator, Dimension, Error, Graph, Result, balanced_dimensions, scope};

const UNTOUCHED: usize = 999;

fn main() -> Result<()> {
    let world = gangway_sdk::init()?;
    assert_eq!(balanced_dimensions(12)?, [3, 2, 2]);
    for check in [cylinder, whole_graph, distributed_graphs] {
        check(&world)?;
    }
    println!("ok");
    Ok(())
}

/// Rows of up to three ranks, whose ends meet. Ranks that fill no row are left out.
fn cylinder(comm: &Communicator) -> Result<()> {
    let width = comm.size().min(3);
    let height = comm.size() / width;
    let dimensions =
        [(height, false), (width, true)].map(|(size, periodic)| Dimension { size, periodic });
    let grid = comm.cartesian(&dimensions)?;
    assert_eq!(grid.is_some(), comm.rank() < height * width);
    let Some(grid) = grid else { return Ok(()) };
    let rank = grid.rank();
    assert_eq!(grid.coordinates(rank)?, [rank / width, rank % width]);

    let (i, j) = ((rank / width) as isize, (rank % width) as isize);
    let around = [[i - 1, j], [i + 1, j], [i, j - 1], [i, j + 1]];
    let around = around.map(|place| grid.rank_at(&place).unwrap());
    let (down, right) = (grid.shift(0, 1)?, grid.shift(1, 1)?);
    assert_eq!(
        around,
        [
            down.source,
            down.destination,
            right.source,
            right.destination
        ]
    );
    assert_eq!(down.source, rank.checked_sub(width));

    let mut heard = [UNTOUCHED; 4];
    grid.neighbour_all_gather(&[rank], &mut heard)?;
    assert_eq!(heard, around.map(|rank| rank.unwrap_or(UNTOUCHED)));
    let sides = [0, 1, 2, 3].map(|side| 10 * rank + side);
    scope(|scope| {
        scope
            .neighbour_all_to_all(&grid, &sides, &mut heard)
            .map(drop)
    })?;
    let facing = [0, 1, 2, 3].map(|side| around[side].map_or(UNTOUCHED, |it| 10 * it + (side ^ 1)));
    assert_eq!(heard, facing);
    let lengths = grid.neighbour_all_gather_varying(&vec![0_u8; rank + 1])?;
    assert!(
        lengths
            .iter()
            .map(Vec::len)
            .eq(around.map(|rank| rank.map_or(0, |it| it + 1)))
    );

    let row = grid.subgrid(&[false, true])?;
    assert_eq!(
        (row.dimensions(), row.rank()),
        (&dimensions[1..], rank % width)
    );
    assert_eq!(row.all_reduce_one(rank / width, Sum)?, rank / width * width);

    assert!(matches!(grid.shift(2, 1), Err(Error::Mpi { .. })));
    let short = grid.neighbour_all_to_all(&sides, &mut heard[..3]);
    assert!(matches!(short, Err(Error::Length { needed: 4, .. })));
    Ok(())
}

/// A star around rank 0.
fn whole_graph(comm: &Communicator) -> Result<()> {
    let mut lists = vec![vec![0]; comm.size()];
    lists[0] = (1..comm.size()).rev().collect();
    let star = comm.graph(&lists)?.unwrap();
    assert_eq!(star.sources(), lists[comm.rank()]);
    exchanges(&star)?;
    assert_eq!(comm.graph(&[[]])?.is_some(), comm.rank() == 0);
    assert!(matches!(
        comm.graph(&[[comm.size()]]),
        Err(Error::NoSuchRank { .. })
    ));
    Ok(())
}

/// Each rank speaks to all those after it, so the first hears nobody and the last tells nobody.
fn distributed_graphs(comm: &Communicator) -> Result<()> {
    let (rank, size) = (comm.rank(), comm.size());
    let (before, after) = (Vec::from_iter(0..rank), Vec::from_iter(rank + 1..size));
    let adjacent = comm.distributed_graph(&before, &after)?;
    assert_eq!(
        (adjacent.sources(), adjacent.destinations()),
        (&*before, &*after)
    );
    exchanges(&adjacent)?;

    let edges = (0..size).flat_map(|to| (0..to).map(move |from| (from, to)));
    let gathered = comm.distributed_graph_of_edges(&Vec::from_iter(edges.filter(|_| rank == 0)))?;
    let mut sources = gathered.sources().to_vec();
    sources.sort_unstable();
    assert_eq!(
        (sources, gathered.destinations().len()),
        (before, after.len())
    );
    exchanges(&gathered)
}

fn exchanges(graph: &Graph) -> Result<()> {
    let (rank, sources, destinations) = (graph.rank(), graph.sources(), graph.destinations());
    let (mine, mut heard) = ([rank], vec![UNTOUCHED; sources.len()]);
    scope(|scope| {
        scope
            .neighbour_all_gather(graph, &mine, &mut heard)
            .map(drop)
    })?;
    assert_eq!(heard, sources);

    let outgoing = Vec::from_iter(destinations.iter().map(|&to| [rank, to]));
    let mut incoming = vec![[UNTOUCHED; 2]; sources.len()];
    graph.neighbour_all_to_all(&outgoing, &mut incoming)?;
    assert!(
        incoming
            .into_iter()
            .eq(sources.iter().map(|&from| [from, rank]))
    );

    // Each destination gets as many copies of this rank's number as its own.
    let copies = vec![rank; destinations.iter().sum()];
    let (joined, lengths) = graph.neighbour_all_to_all_varying(&copies, destinations)?;
    assert_eq!(lengths, vec![rank; sources.len()]);
    assert!(
        joined
            .into_iter()
            .eq(sources.iter().flat_map(|&from| vec![from; rank]))
    );
    Ok(())
}
