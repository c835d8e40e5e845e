//! Reads a call's arguments in the order of its prototype, and refuses any that is wrong.

use std::cell::Cell;
use std::fmt::Display;

use gangway_abi::blas::{self, Parameter};

use super::Bound;
use super::fortran::Function;
use super::matrix::{Half, Matrix, Storage, Triangle, swapped_if};
use super::vector::{Arena, Misplaced, Real, Vector};
use crate::Team;

pub(super) type Result<T> = std::result::Result<T, Refusal>;

/// An argument or a result. An address is the `Int` with the same bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Int(i32),
    Real(f64),
}

/// What is wrong with an argument.
#[derive(Debug, thiserror::Error)]
#[error("{routine}: argument {argument} {fault}")]
pub struct Refusal {
    routine: &'static str,
    argument: &'static str,
    fault: String,
}

pub(super) struct Call<'a> {
    bound: &'a Bound,
    arena: Arena,
    pub team: &'a Team,
    arguments: &'a [Value],
    taken: usize,
    /// Whether the caller stores its matrices by rows.
    by_rows: bool,
    /// Whether an operand read so far must be kept from libraries.
    is_at_an_end: Cell<bool>,
}

impl<'a> Call<'a> {
    pub fn new(bound: &'a Bound, arena: Arena, team: &'a Team, arguments: &'a [Value]) -> Self {
        Self {
            bound,
            arena,
            team,
            arguments,
            taken: 0,
            by_rows: false,
            is_at_an_end: Cell::new(false),
        }
    }

    /// The library's routine of this name, if there is one. Ask after reading every operand.
    pub fn own(&self) -> Option<Function> {
        self.bound.own.filter(|_| !self.is_at_an_end.get())
    }

    pub fn gemm(&self) -> Option<Function> {
        self.bound.gemm.filter(|_| !self.is_at_an_end.get())
    }

    fn next(&mut self) -> (Value, &'static Parameter) {
        self.taken += 1;
        let index = self.taken - 1;
        (self.arguments[index], &self.bound.routine.params[index])
    }

    fn named_int(&mut self) -> (i32, &'static Parameter) {
        match self.next() {
            (Value::Int(value), param) => (value, param),
            (_, param) => panic!("{} is an integer", param.name),
        }
    }

    pub fn scalar(&mut self) -> f64 {
        match self.next() {
            (Value::Real(value), _) => value,
            (_, param) => panic!("{} is a real number", param.name),
        }
    }

    #[cold]
    fn refuse(&self, param: &'static Parameter, fault: impl Display) -> Refusal {
        Refusal {
            routine: &self.bound.routine.name,
            argument: &param.name,
            fault: fault.to_string(),
        }
    }

    fn flag(&mut self) -> Result<i32> {
        let (value, param) = self.named_int();
        if param.choices().any(|flag| flag.value == value) {
            return Ok(value);
        }
        let letters = param.choices().filter_map(|flag| flag.letter);
        let letters: Vec<_> = letters.map(|letter| format!("'{letter}'")).collect();
        let (found, wanted) = match u8::try_from(-i64::from(value)) {
            Ok(letter @ 1..) if !letters.is_empty() => {
                (format!("'{}'", letter.escape_ascii()), letters)
            }
            _ => {
                let names = param.choices().map(|flag| flag.name.to_owned());
                (value.to_string(), names.collect())
            }
        };
        let wanted = wanted.join(" or ");
        Err(self.refuse(param, format_args!("is {found}, but must be {wanted}")))
    }

    /// Whether the matrices are stored by rows. From here on, they are given as their transposes.
    pub fn layout(&mut self) -> Result<bool> {
        self.by_rows = self.flag()? == blas::ROW_MAJOR;
        Ok(self.by_rows)
    }

    pub fn transposed(&mut self) -> Result<bool> {
        Ok(self.flag()? != blas::NO_TRANSPOSE)
    }

    /// Whether the square matrix stands on the left, once all are stored by columns.
    pub fn on_left(&mut self) -> Result<bool> {
        Ok((self.flag()? == blas::LEFT) != self.by_rows)
    }

    pub fn half(&mut self) -> Result<Half> {
        Ok(Half::Upper.flipped_if((self.flag()? == blas::LOWER) != self.by_rows))
    }

    pub fn triangle(&mut self) -> Result<Triangle> {
        Ok(Triangle {
            half: self.half()?,
            transposed: self.transposed()?,
            unit: self.flag()? == blas::UNIT,
        })
    }

    pub fn size(&mut self) -> Result<usize> {
        let (value, param) = self.named_int();
        usize::try_from(value)
            .map_err(|_| self.refuse(param, format_args!("is {value}, but must not be negative")))
    }

    /// Two sizes, for rows and for columns, as they are once the matrix is stored by columns.
    pub fn sizes(&mut self) -> Result<(usize, usize)> {
        Ok(swapped_if(self.by_rows, (self.size()?, self.size()?)))
    }

    /// Level 1 takes a negative length for none.
    pub fn length(&mut self) -> usize {
        self.named_int().0.try_into().unwrap_or(0)
    }

    fn locate<T>(
        &self,
        (address, param): (i32, &'static Parameter),
        len: u64,
    ) -> Result<Vector<T>> {
        let (address, width) = (address.cast_unsigned(), size_of::<T>());
        let is_at_an_end = self
            .arena
            .is_near_an_end(address, len.saturating_mul(width as u64));
        self.is_at_an_end.update(|earlier| earlier || is_at_an_end);
        self.arena.cells(address, len).map_err(|misplaced| {
            let fault = match misplaced {
                Misplaced::Unaligned => format!("is at {address:#x}, not at a multiple of {width}"),
                Misplaced::Outside => format!(
                    "spans {len} numbers from address {address:#x}, which passes the end of memory"
                ),
            };
            self.refuse(param, fault)
        })
    }

    /// A pointer to `len` neighbouring numbers.
    pub fn array<T>(&mut self, len: u64) -> Result<Vector<T>> {
        let pointer = self.named_int();
        self.locate(pointer, len)
    }

    /// A pointer and an increment, of which `len` makes a length or else a complaint.
    fn stepped<T: Real>(
        &mut self,
        len: impl FnOnce(i32) -> std::result::Result<usize, &'static str>,
    ) -> Result<Vector<T>> {
        let (pointer, (step, param)) = (self.named_int(), self.named_int());
        let len = len(step).map_err(|fault| self.refuse(param, fault))?;
        let cells = self.locate(pointer, span(len, step.unsigned_abs() as usize, 1))?;
        Ok(cells.every(step as isize, len))
    }

    /// Level 1 allows any increment.
    pub fn any_vector<T: Real>(&mut self, len: usize) -> Result<Vector<T>> {
        self.stepped(|_| Ok(len))
    }

    /// Some of level 1 takes a vector that does not run forwards for an empty one.
    pub fn forward_vector<T: Real>(&mut self, len: usize) -> Result<Vector<T>> {
        self.stepped(|step| Ok(if step > 0 { len } else { 0 }))
    }

    pub fn vector<T: Real>(&mut self, len: usize) -> Result<Vector<T>> {
        self.stepped(|step| (step != 0).then_some(len).ok_or("must not be 0"))
    }

    /// A pointer and, unless the matrix is packed, a leading dimension.
    pub fn matrix<T: Real>(
        &mut self,
        (rows, columns): (usize, usize),
        storage: Storage,
    ) -> Result<Matrix<T>> {
        let pointer = self.named_int();
        let (stride, len) = match storage {
            Storage::Full => self.leading_dimension(rows, columns)?,
            Storage::Band(below, above) => self.leading_dimension(below + above + 1, columns)?,
            Storage::Packed(_) => (0, rows as u64 * (rows as u64 + 1) / 2),
        };
        Ok(Matrix {
            cells: self.locate(pointer, if rows == 0 { 0 } else { len })?,
            rows,
            columns,
            stride,
            storage,
        })
    }

    /// The stride of `columns` that each store `height` cells, and how many cells they span.
    fn leading_dimension(&mut self, height: usize, columns: usize) -> Result<(usize, u64)> {
        let ((stride, param), least) = (self.named_int(), height.max(1));
        match usize::try_from(stride) {
            // One that is never used may be any number, and a library might overflow on it.
            Ok(stride) if stride >= least => Ok((
                if columns > 1 { stride } else { least },
                span(columns, stride, height),
            )),
            _ => Err(self.refuse(
                param,
                format_args!("is {stride}, but must be at least {least}"),
            )),
        }
    }
}

/// The cells from the first of `count` runs to the end of the last. Each number is under 2³³, and
/// two of them under 2³¹, so nothing overflows.
fn span(count: usize, step: usize, run: usize) -> u64 {
    count
        .checked_sub(1)
        .map_or(0, |gaps| gaps as u64 * step as u64 + run as u64)
}
