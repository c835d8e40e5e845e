//! Parts of many-dimensional arrays. Each is built from the fastest dimension outwards, and has
//! the extent of the whole array.

use gangway_abi::constants::*;
use gangway_mpi::{Block, Datatype, Error};

use crate::mpi::fault::{Fault, Result, require};

/// The indices that a type takes along one dimension: `width` of every `period`, from `first`.
struct Selection {
    len: i64,
    first: i64,
    width: i64,
    period: i64,
}

impl Selection {
    /// `row` spans one step along this dimension.
    fn of(&self, row: &Datatype) -> Result<Datatype> {
        let bytes = |steps: i64| steps.checked_mul(row.extent()).ok_or(Error::Overflow);
        let whole = ((self.len - self.first - self.width).div_euclid(self.period) + 1).max(0);
        let rest_from = (self.first + whole * self.period).min(self.len);
        let blocks = vec![
            Block {
                displacement: bytes(self.first.min(self.len))?,
                count: 1,
                datatype: row.strided(
                    whole as usize,
                    self.width as usize,
                    bytes(self.period.min(self.len))?,
                )?,
            },
            Block {
                displacement: bytes(rest_from)?,
                count: (self.len - rest_from) as usize,
                datatype: row.clone(),
            },
        ];
        Ok(Datatype::indexed(blocks)?.resized(0, bytes(self.len)?)?)
    }
}

fn select(mut dimensions: Vec<Selection>, order: i32, item: &Datatype) -> Result<Datatype> {
    match order {
        MPI_ORDER_C => dimensions.reverse(),
        MPI_ORDER_FORTRAN => {}
        _ => {
            return Err(Fault::new(
                MPI_ERR_ARG,
                format_args!("{order} is not an order"),
            ));
        }
    }
    (dimensions.iter()).try_fold(item.clone(), |row, selection| selection.of(&row))
}

/// `integers` are the dimensions' number, their lengths, the part's lengths and starts, and the order.
pub(super) fn subarray(integers: &[i32], item: &Datatype) -> Result<Datatype> {
    let count = integers[0] as usize;
    let selection = |dimension: usize| {
        let [len, width, first] =
            [0, 1, 2].map(|column| i64::from(integers[1 + column * count + dimension]));
        let cause =
            format_args!("{width} items from index {first} do not fit a dimension of {len}");
        require(
            len > 0 && width >= 0 && first >= 0 && first + width <= len,
            MPI_ERR_ARG,
            cause,
        )?;
        Ok(Selection {
            len,
            first,
            width,
            period: len + 1,
        })
    };
    select(
        (0..count).map(selection).collect::<Result<_>>()?,
        integers[1 + 3 * count],
        item,
    )
}

/// `integers` are the number of ranks, one of them, the dimensions' number, their lengths,
/// distributions, arguments and numbers of ranks, and the order.
pub(super) fn distributed(integers: &[i32], item: &Datatype) -> Result<Datatype> {
    let (size, rank, count) = (integers[0], integers[1], integers[2] as usize);
    let column = |column: usize| &integers[3 + column * count..][..count];
    let grid = (column(3).iter()).try_fold(1, |all: i32, &ranks| {
        all.checked_mul(ranks).filter(|_| ranks > 0)
    });
    let cause = format_args!("rank {rank} of {size} has no place in the grid of ranks");
    require(
        grid == Some(size) && (0..size).contains(&rank),
        MPI_ERR_ARG,
        cause,
    )?;
    let mut stride = i64::from(size);
    let selection = |dimension: usize| {
        let [len, distribution, argument, ranks] = [0, 1, 2, 3].map(|it| column(it)[dimension]);
        let (len, ranks) = (i64::from(len), i64::from(ranks));
        let width = match (distribution, argument) {
            (MPI_DISTRIBUTE_NONE, _) => len,
            (MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_DFLT_DARG) => (len + ranks - 1) / ranks,
            (MPI_DISTRIBUTE_BLOCK, _) if i64::from(argument) * ranks >= len => argument.into(),
            (MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_DFLT_DARG) => 1,
            (MPI_DISTRIBUTE_CYCLIC, _) => argument.into(),
            _ => 0,
        };
        let cause = format_args!("dimension {dimension} cannot be distributed as asked");
        require(len > 0 && width > 0, MPI_ERR_ARG, cause)?;
        stride /= ranks;
        Ok(Selection {
            len,
            first: i64::from(rank) / stride % ranks * width,
            width,
            period: ranks * width,
        })
    };
    select(
        (0..count).map(selection).collect::<Result<_>>()?,
        integers[3 + 4 * count],
        item,
    )
}
