//! One rank's part of a panel, laid out to be sent whole.
//!
//! First come the pivots' global rows, then the square top, then this rank's rows below the top.
//! The last two are stored by columns, which to a device is their transposes stored by rows.

use std::ops::Range;

use faer::MatMut;
use gangway_blas::device::{Mirror, Tile};

use super::workspace::{self, Dimensions, padded};

pub(super) struct Panel {
    /// The first global column, and the first global row of the top.
    pub start: usize,
    pub width: usize,
    /// The local rows of the top, on the ranks that hold them. Every rank gets a copy of the top.
    pub top_rows: Option<Range<usize>>,
    pub rows_below: Range<usize>,
    pub slot: usize,
    pub memory: Mirror,
}

/// The numbers in a panel with this many rows below its top.
pub(super) fn len(rows_below: usize, width: usize) -> usize {
    padded(width) * (1 + width) + padded(rows_below) * width
}

impl Panel {
    pub fn new(share: &Dimensions, start: usize, slot: usize, memory: Mirror) -> Self {
        let end = share.size.min(start + share.columns.block);
        Self {
            start,
            width: end - start,
            top_rows: (share.rows.holds(start)).then(|| share.rows.locals(start..end)),
            rows_below: share.rows.locals(end..share.size),
            slot,
            memory,
        }
    }

    pub fn columns(&self) -> Range<usize> {
        self.start..self.start + self.width
    }

    pub fn span(&self) -> Range<usize> {
        0..len(self.rows_below.len(), self.width)
    }

    pub fn top_span(&self) -> Range<usize> {
        padded(self.width)..padded(self.width) * (1 + self.width)
    }

    pub fn top_transposed(&self) -> Tile {
        let (offset, width) = (self.top_span().start, self.width);
        self.memory.array.tile(offset, width, width, padded(width))
    }

    pub fn below_transposed(&self) -> Tile {
        let (offset, height) = (self.top_span().end, self.rows_below.len());
        (self.memory.array).tile(offset, self.width, height, padded(height))
    }

    /// The pivots, the top and the rows below.
    ///
    /// # Safety
    /// Nothing else may touch the panel's host side while they are in use.
    pub unsafe fn parts<'a>(&self) -> (&'a mut [f64], MatMut<'a, f64>, MatMut<'a, f64>) {
        // SAFETY: the caller's promise.
        let all = unsafe { workspace::on_host(self.memory, self.span()) };
        let (head, below) = all.split_at_mut(self.top_span().end);
        let (pivots, top) = head.split_at_mut(self.top_span().start);
        let matrix = |numbers, rows| {
            MatMut::from_column_major_slice_with_stride_mut(numbers, rows, self.width, padded(rows))
        };
        (
            &mut pivots[..self.width],
            matrix(top, self.width),
            matrix(below, self.rows_below.len()),
        )
    }

    /// For each column in turn, the global row that was exchanged with that row of the top.
    ///
    /// # Safety
    /// The panel must have been factored or received.
    pub unsafe fn pivots(&self) -> Vec<usize> {
        let start = workspace::start(self.memory, &(0..self.width));
        // SAFETY: a finished panel is only read.
        let pivots = unsafe { std::slice::from_raw_parts(start, self.width) };
        pivots.iter().map(|&row| row as usize).collect()
    }
}
