//! Squares a matrix that is spread over a grid of ranks, and finds the greatest cell of the result.
//!
//! Usage: `gangway run -n 4 summa.wasm [ORDER]`

use gangway_sdk::blas::{self, Matrix};
use gangway_sdk::op::Custom;
use gangway_sdk::{Dimension, Element, balanced_dimensions};

#[derive(Clone, Copy, PartialEq, PartialOrd, Element)]
#[repr(C)]
struct Cell {
    value: f64,
    place: [usize; 2],
}

fn greater(one: Cell, other: Cell) -> Cell {
    if one > other { one } else { other }
}

fn entry(i: usize, j: usize) -> f64 {
    ((i * 7 + j * 13 + i * j) % 31) as f64 - 15.0
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let world = gangway_sdk::init()?;
    let order: usize = std::env::args().nth(1).map_or(Ok(1440), |it| it.parse())?;
    if order == 0 || !order.is_multiple_of(world.size()) {
        return Err("the order must be a multiple of the number of ranks".into());
    }
    let sizes: [usize; 2] = balanced_dimensions(world.size())?;
    let periodic = false;
    let grid = world.cartesian(&sizes.map(|size| Dimension { size, periodic }))?;
    let grid = grid.ok_or("the grid has a place for every rank")?;
    let (row, column) = (grid.subgrid(&[false, true])?, grid.subgrid(&[true, false])?);

    // This rank's block of the matrix and of its square, by rows.
    let (height, width) = (order / sizes[0], order / sizes[1]);
    let (top, left) = (column.rank() * height, row.rank() * width);
    let place = |index| [top + index / width, left + index % width];
    let places = (0..height * width).map(place);
    let block: Vec<f64> = places.clone().map(|[i, j]| entry(i, j)).collect();
    let mut square = vec![0.0; block.len()];

    // Each step shares a panel of columns along the grid's rows, and one of rows down its columns.
    let panel = order / world.size();
    for first in (0..order).step_by(panel) {
        let pieces = block.chunks(width).map(|it| &it[first % width..][..panel]);
        let mut columns: Vec<f64> = pieces.flatten().copied().collect();
        let mut rows = block[first % height * width..][..panel * width].to_vec();
        row.broadcast(&mut columns, first / width)?;
        column.broadcast(&mut rows, first / height)?;
        blas::gemm(
            1.0,
            Matrix::by_rows(&columns[..], height, panel)?,
            Matrix::by_rows(&rows[..], panel, width)?,
            1.0,
            Matrix::by_rows(&mut square[..], height, width)?,
        )?;
    }

    let cells = places
        .zip(square)
        .map(|(place, value)| Cell { value, place });
    let mine = cells.reduce(greater).ok_or("no block is empty")?;
    let best = grid.all_reduce_one(mine, Custom::commutative(greater))?;
    if grid.rank() == 0 {
        let [i, j] = best.place;
        println!("the greatest cell is {} at ({i}, {j})", best.value);
    }
    Ok(())
}
