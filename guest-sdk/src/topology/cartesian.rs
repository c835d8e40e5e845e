//! Ranks on a grid.

use std::ops::Deref;

use gangway_abi::constants::MPI_COMM_NULL;

use super::{Neighbourhood, to_ranks};
use crate::element::count;
use crate::error::{check, expect_length, to_int};
use crate::sys::{self, Handle};
use crate::{Communicator, Result};

/// One direction of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    /// How many ranks lie along it.
    pub size: usize,
    /// Whether its ends meet.
    pub periodic: bool,
}

/// This rank's partners when all move the same way. There is none past the edge of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shift {
    /// The rank that moves here.
    pub source: Option<usize>,
    /// The rank that this one moves to.
    pub destination: Option<usize>,
}

/// A communicator whose ranks lie on a grid, with the last coordinate changing fastest.
///
/// A rank's neighbours are the one before it and the one after it in each dimension in turn. Past an
/// edge, a block is neither sent nor changed.
#[derive(Debug)]
pub struct Cartesian<'parent> {
    neighbourhood: Neighbourhood<'parent>,
    dimensions: Vec<Dimension>,
}

/// The sizes of a grid of `ranks` that is as near to a cube as can be, largest first.
pub fn balanced_dimensions<const N: usize>(ranks: usize) -> Result<[usize; N]> {
    let (ranks, mut sizes) = (to_int("count", ranks as u64)?, [0; N]);
    // SAFETY: `sizes` has as many integers as it is said to.
    check(unsafe { sys::MPI_Dims_create(ranks, count(&sizes)?, sizes.as_mut_ptr()) })?;
    Ok(sizes.map(|size| size as usize))
}

impl Communicator<'_> {
    /// Lays the first ranks on a grid, and gives any that are left over `None`. Every rank must call
    /// it, with the same dimensions.
    pub fn cartesian(&self, dimensions: &[Dimension]) -> Result<Option<Cartesian<'_>>> {
        let sizes = dimensions.iter().map(|it| to_int("size", it.size as u64));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        let periods: Vec<i32> = dimensions.iter().map(|it| it.periodic.into()).collect();
        let (count, mut new) = (count(dimensions)?, MPI_COMM_NULL);
        // SAFETY: reads `count` integers of each vector, and writes one handle, to a local.
        check(unsafe {
            sys::MPI_Cart_create(
                self.handle,
                count,
                sizes.as_ptr(),
                periods.as_ptr(),
                0,
                &mut new,
            )
        })?;
        let is_on_grid = new != MPI_COMM_NULL;
        (is_on_grid.then(|| Cartesian::adopt(new, dimensions.to_vec()))).transpose()
    }
}

impl Cartesian<'_> {
    fn adopt(handle: Handle, dimensions: Vec<Dimension>) -> Result<Self> {
        let neighbourhood = Neighbourhood {
            comm: Communicator::adopt(handle)?,
            sources: 2 * dimensions.len(),
            destinations: 2 * dimensions.len(),
        };
        Ok(Self {
            neighbourhood,
            dimensions,
        })
    }

    /// The grid's shape.
    pub fn dimensions(&self) -> &[Dimension] {
        &self.dimensions
    }

    /// Where `rank` lies.
    pub fn coordinates(&self, rank: usize) -> Result<Vec<usize>> {
        let (rank, mut place) = (self.peer(rank)?, vec![0; self.dimensions.len()]);
        // SAFETY: `place` has as many integers as it is said to.
        check(unsafe {
            sys::MPI_Cart_coords(self.handle, rank, count(&place)?, place.as_mut_ptr())
        })?;
        Ok(to_ranks(place))
    }

    /// The rank at `coordinates`, which wrap around in a periodic dimension. Off the grid there is
    /// none.
    pub fn rank_at(&self, coordinates: &[isize]) -> Result<Option<usize>> {
        expect_length("coordinates", coordinates, self.dimensions.len())?;
        let mut axes = self.dimensions.iter().zip(coordinates);
        Ok(axes.try_fold(0, |rank, (dimension, &coordinate)| {
            let wrapped = coordinate.rem_euclid(dimension.size as isize);
            (dimension.periodic || wrapped == coordinate)
                .then_some(rank * dimension.size + wrapped as usize)
        }))
    }

    /// This rank's partners in a move of `steps` along `dimension`.
    pub fn shift(&self, dimension: usize, steps: i32) -> Result<Shift> {
        let (dimension, mut from, mut to) = (to_int("dimension", dimension as u64)?, 0, 0);
        // SAFETY: writes two integers, to locals.
        check(unsafe { sys::MPI_Cart_shift(self.handle, dimension, steps, &mut from, &mut to) })?;
        Ok(Shift {
            source: from.try_into().ok(),
            destination: to.try_into().ok(),
        })
    }

    /// The row, plane or other part of the grid that runs through this rank along the dimensions that
    /// are kept. Every rank must call it.
    pub fn subgrid(&self, keep: &[bool]) -> Result<Cartesian<'_>> {
        expect_length("keep", keep, self.dimensions.len())?;
        let flags: Vec<i32> = keep.iter().map(|&kept| kept.into()).collect();
        let mut new = MPI_COMM_NULL;
        // SAFETY: reads an integer for each dimension, and writes one handle, to a local.
        check(unsafe { sys::MPI_Cart_sub(self.handle, flags.as_ptr(), &mut new) })?;
        let kept = self.dimensions.iter().zip(keep).filter(|(_, kept)| **kept);
        Cartesian::adopt(new, kept.map(|(dimension, _)| *dimension).collect())
    }
}

impl<'parent> Deref for Cartesian<'parent> {
    type Target = Neighbourhood<'parent>;

    fn deref(&self) -> &Self::Target {
        &self.neighbourhood
    }
}
