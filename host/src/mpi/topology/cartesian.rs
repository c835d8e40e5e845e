//! Grids, whose ranks run in row-major order.

use std::rc::Rc;

use gangway_abi::constants::*;
use gangway_mpi::Comm;

use super::{Neighbours, Topology, balance, place_among_first, wrong_topology};
use crate::mpi::call::{Call, Pointer};
use crate::mpi::fault::{Fault, Result, require};

const MAX_DIMENSIONS: usize = 1024;

#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    is_periodic: bool,
}

#[derive(Clone)]
pub(in crate::mpi) struct Grid(Rc<[Axis]>);

impl Grid {
    fn size(axes: &[Axis]) -> usize {
        (axes.iter()).fold(1, |size, axis| size.saturating_mul(axis.len))
    }

    /// The difference in rank that one step along an axis makes.
    fn stride(&self, axis: usize) -> usize {
        Self::size(&self.0[axis + 1..])
    }

    fn coordinate(&self, rank: usize, axis: usize) -> usize {
        rank / self.stride(axis) % self.0[axis].len
    }

    fn coordinates(&self, rank: usize) -> Vec<i32> {
        (0..self.0.len())
            .map(|axis| self.coordinate(rank, axis) as i32)
            .collect()
    }

    /// The rank `steps` along an axis from `rank`, unless that is over the edge.
    fn moved(&self, rank: usize, axis: usize, steps: i64) -> Option<usize> {
        let (Axis { len, is_periodic }, from) = (self.0[axis], self.coordinate(rank, axis));
        let to = from as i64 + steps;
        let wrapped = to.rem_euclid(len as i64);
        let stride = self.stride(axis);
        (is_periodic || wrapped == to).then(|| rank - from * stride + wrapped as usize * stride)
    }

    pub(super) fn neighbours(&self, rank: usize) -> Neighbours {
        let along = |axis| [-1, 1].map(|steps| self.moved(rank, axis, steps));
        (0..self.0.len()).flat_map(along).collect()
    }
}

fn checked_count(dimensions: i32) -> Result<usize> {
    let cause = format_args!("a grid has 0 to {MAX_DIMENSIONS} dimensions, not {dimensions}");
    require(dimensions as usize <= MAX_DIMENSIONS, MPI_ERR_DIMS, cause)?;
    Ok(dimensions as usize)
}

impl Call<'_> {
    fn read_grid(&self, dimensions: i32, lens: Pointer, periods: Pointer) -> Result<Grid> {
        let count = checked_count(dimensions)?;
        let (lens, periods) = (
            self.read_array::<i32>(lens, count)?,
            self.read_array::<i32>(periods, count)?,
        );
        require(
            lens.iter().all(|&len| len > 0),
            MPI_ERR_DIMS,
            "a dimension is not positive",
        )?;
        let axis = |(len, period)| Axis {
            len: len as usize,
            is_periodic: period != 0,
        };
        Ok(Grid(lens.into_iter().zip(periods).map(axis).collect()))
    }

    fn grid(&mut self, comm: i32) -> Result<(Comm, Grid)> {
        let (comm, topology) = self.topology(comm)?;
        match &*topology {
            Topology::Cartesian(grid) => Ok((comm, grid.clone())),
            _ => Err(wrong_topology("Cartesian topology")),
        }
    }
}

pub(in crate::mpi) fn create(
    call: &mut Call,
    comm: i32,
    dimensions: i32,
    lens: Pointer,
    periods: Pointer,
    _reorder: i32,
    new: Pointer,
) -> Result {
    let comm = call.intracomm(comm)?;
    let grid = call.read_grid(dimensions, lens, periods)?;
    call.found(&comm, Grid::size(&grid.0), Topology::Cartesian(grid), new)
}

pub(in crate::mpi) fn map(
    call: &mut Call,
    comm: i32,
    dimensions: i32,
    lens: Pointer,
    periods: Pointer,
    rank: Pointer,
) -> Result {
    let comm = call.intracomm(comm)?;
    let grid = call.read_grid(dimensions, lens, periods)?;
    call.write_or_undefined(rank, place_among_first(&comm, Grid::size(&grid.0))?)
}

pub(in crate::mpi) fn dimensions(call: &mut Call, comm: i32, at: Pointer) -> Result {
    let (_, grid) = call.grid(comm)?;
    call.write(at, grid.0.len() as i32)
}

pub(in crate::mpi) fn get(
    call: &mut Call,
    comm: i32,
    room: i32,
    lens: Pointer,
    periods: Pointer,
    coordinates: Pointer,
) -> Result {
    let (comm, grid) = call.grid(comm)?;
    let column = |of: fn(&Axis) -> i32| grid.0.iter().map(of).collect::<Vec<_>>();
    call.write_some(lens, room, &column(|axis| axis.len as i32))?;
    call.write_some(periods, room, &column(|axis| axis.is_periodic.into()))?;
    call.write_some(coordinates, room, &grid.coordinates(comm.rank()))
}

pub(in crate::mpi) fn coords(
    call: &mut Call,
    comm: i32,
    rank: i32,
    room: i32,
    at: Pointer,
) -> Result {
    let (comm, grid) = call.grid(comm)?;
    call.write_some(
        at,
        room,
        &grid.coordinates(comm.group().check(rank.into())?),
    )
}

pub(in crate::mpi) fn rank(
    call: &mut Call,
    comm: i32,
    coordinates: Pointer,
    at: Pointer,
) -> Result {
    let (_, grid) = call.grid(comm)?;
    let mut steps = call
        .read_array::<i32>(coordinates, grid.0.len())?
        .into_iter()
        .enumerate();
    let rank = steps.try_fold(0, |rank, (axis, steps)| {
        grid.moved(rank, axis, steps.into())
    });
    let rank =
        rank.ok_or_else(|| Fault::new(MPI_ERR_ARG, "the coordinates are outside the grid"))?;
    call.write(at, rank as i32)
}

pub(in crate::mpi) fn shift(
    call: &mut Call,
    comm: i32,
    axis: i32,
    steps: i32,
    source: Pointer,
    destination: Pointer,
) -> Result {
    let (comm, grid) = call.grid(comm)?;
    let cause = format_args!("the grid has no dimension {axis}");
    require((axis as usize) < grid.0.len(), MPI_ERR_DIMS, cause)?;
    let moved = |steps| {
        grid.moved(comm.rank(), axis as usize, steps)
            .map_or(MPI_PROC_NULL, |rank| rank as i32)
    };
    call.write(source, moved(-i64::from(steps)))?;
    call.write(destination, moved(steps.into()))
}

pub(in crate::mpi) fn sub(call: &mut Call, comm: i32, kept: Pointer, new: Pointer) -> Result {
    let (comm, grid) = call.grid(comm)?;
    let kept = call.read_array::<i32>(kept, grid.0.len())?;
    let kept = || (0..kept.len()).filter(|&axis| kept[axis] != 0);
    let offset = |axis| grid.coordinate(comm.rank(), axis) * grid.stride(axis);
    let corner = comm.rank() - kept().map(offset).sum::<usize>();
    call.declare(&comm);
    let made = call.finish(comm.split(Some(corner as u32), 0))?;
    let part = Grid(kept().map(|axis| grid.0[axis]).collect());
    call.hand_out_with_topology(made, Grid::size(&part.0), Topology::Cartesian(part), new)
}

pub(in crate::mpi) fn dims_create(
    call: &mut Call,
    ranks: i32,
    dimensions: i32,
    at: Pointer,
) -> Result {
    let mut lens = call.read_array::<i32>(at, checked_count(dimensions)?)?;
    let divide = |rest: i32, &len| (len > 0 && rest % len == 0).then(|| rest / len);
    let rest = lens.iter().filter(|&&len| len != 0).try_fold(ranks, divide);
    let free: Vec<_> = lens.iter_mut().filter(|len| **len == 0).collect();
    let Some(rest) = rest.filter(|&rest| rest == 1 || rest > 1 && !free.is_empty()) else {
        let cause = format_args!("{ranks} ranks cannot fill a grid with the dimensions given");
        return Err(Fault::new(MPI_ERR_DIMS, cause));
    };
    let factors = balance::factors(rest as u32, free.len().max(1));
    for (len, factor) in free.into_iter().zip(factors) {
        *len = factor as i32;
    }
    call.write_array(at, &lens)
}
