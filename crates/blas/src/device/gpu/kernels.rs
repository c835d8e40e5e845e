//! The host's side of `kernels.cl`: names, sizes and arguments.

use std::ffi::CStr;

use crate::device::Tile;

/// The threads of a group. Groups, and the threads in them, are numbered in one dimension.
pub const THREADS: usize = 256;
/// The rows that a thread copies.
const BAND: usize = 8;
/// The side of what a group transposes.
const SQUARE: usize = 32;
/// Lists of rows travel as arguments, so that no buffer must outlive a launch. OpenCL promises
/// room for 1024 bytes of arguments.
pub const PAIRS: usize = 112;

pub fn source() -> String {
    format!(
        "#define THREADS {THREADS}\n#define BAND {BAND}\n#define SQUARE {SQUARE}\n\
         #define PAIRS {PAIRS}\n#line 1\n{}",
        include_str!("kernels.cl")
    )
}

#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    CopyTile,
    CopyRows,
    SwapRows,
    Transpose,
    MultiplyVector,
    Substitute,
}

impl Kernel {
    /// In the order of their discriminants.
    pub const ALL: [Self; 6] = [
        Self::CopyTile,
        Self::CopyRows,
        Self::SwapRows,
        Self::Transpose,
        Self::MultiplyVector,
        Self::Substitute,
    ];

    pub fn name(self) -> &'static CStr {
        match self {
            Self::CopyTile => c"copy_tile",
            Self::CopyRows => c"copy_rows",
            Self::SwapRows => c"swap_rows",
            Self::Transpose => c"transpose",
            Self::MultiplyVector => c"multiply_vector",
            Self::Substitute => c"substitute",
        }
    }
}

/// A kernel's arguments are each tile's array, offset and stride, then the shape, then any pairs.
pub struct Launch<'a> {
    pub kernel: Kernel,
    pub tiles: &'a [Tile],
    pub shape: (usize, usize),
    pub pairs: Option<[[u32; 2]; PAIRS]>,
}

impl<'a> Launch<'a> {
    pub fn new(kernel: Kernel, tiles: &'a [Tile], shape: (usize, usize)) -> Self {
        Self {
            kernel,
            tiles,
            shape,
            pairs: None,
        }
    }

    /// As many launches as a list of rows needs. Their shapes count pairs in place of rows.
    pub fn batches(
        kernel: Kernel,
        tiles: &'a [Tile],
        list: &'a [[u32; 2]],
    ) -> impl Iterator<Item = Self> {
        list.chunks(PAIRS).map(move |batch| {
            let mut pairs = [[0; 2]; PAIRS];
            pairs[..batch.len()].copy_from_slice(batch);
            Self {
                kernel,
                tiles,
                shape: (batch.len(), tiles[0].columns),
                pairs: Some(pairs),
            }
        })
    }

    pub fn groups(&self) -> usize {
        let (rows, columns) = self.shape;
        match self.kernel {
            Kernel::CopyTile | Kernel::CopyRows => rows.div_ceil(BAND) * columns.div_ceil(THREADS),
            Kernel::SwapRows | Kernel::Substitute => columns.div_ceil(THREADS),
            Kernel::Transpose => rows.div_ceil(SQUARE) * columns.div_ceil(SQUARE),
            Kernel::MultiplyVector => rows,
        }
    }
}
