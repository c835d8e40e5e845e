//! Calls into a library, whose Fortran interface takes everything by address.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr;

use super::matrix::{Half, Matrix, Storage, Triangle};
use super::vector::{Real, Vector};
use crate::host::{Blas, Gate};

/// GEMM's 13 arguments, and the hidden lengths of its two flags.
const MOST_WORDS: usize = 15;

/// A routine in a library that stays loaded.
#[derive(Clone, Copy)]
pub(super) struct Function {
    address: unsafe extern "C" fn(),
    gate: Option<&'static Gate>,
}

impl Function {
    pub fn find(blas: &Blas, name: &str, takes_matrix: bool) -> Option<Self> {
        Some(Self {
            address: blas.symbol(&format!("{name}_"))?,
            gate: blas.gate().filter(|_| takes_matrix),
        })
    }

    /// # Safety
    /// `operands` and `R` must be the routine's arguments and result, and the sizes among them must
    /// be those of the vectors and matrices, of which none may be empty.
    pub unsafe fn call<T: Real, R>(self, operands: &[&dyn Operand<T>]) -> R {
        let mut arguments = Arguments {
            values: [Argument::Letter(0); MOST_WORDS],
            len: 0,
        };
        for operand in operands {
            operand.pass(&mut arguments);
        }
        // After the addresses comes the length of each letter, which Fortran takes for a string.
        let mut words = [ptr::without_provenance::<c_void>(1); MOST_WORDS];
        let mut count = arguments.len;
        for (word, value) in words.iter_mut().zip(&arguments.values[..arguments.len]) {
            count += usize::from(matches!(value, Argument::Letter(_)));
            *word = match value {
                Argument::Letter(letter) => ptr::from_ref(letter).cast(),
                Argument::Int(int) => ptr::from_ref(int).cast(),
                Argument::Real(real) => ptr::from_ref(real).cast(),
                Argument::Array(array) => array.cast_const().cast(),
            };
        }
        macro_rules! word {
            ($index:literal) => { *const c_void };
        }
        macro_rules! with_count {
            ([$($taken:literal)*] $next:literal $($rest:literal)*) => {
                if count == $next {
                    type Exact<R> = unsafe extern "C" fn($(word!($taken)),*) -> R;
                    // SAFETY: the caller's promise. A length is passed as a pointer would be.
                    unsafe { transmute::<unsafe extern "C" fn(), Exact<R>>(self.address)($(words[$taken]),*) }
                } else {
                    with_count!([$($taken)* $next] $($rest)*)
                }
            };
            ([$($taken:literal)*]) => { unreachable!("no routine takes {count} arguments") };
        }
        Gate::pass(
            self.gate,
            || with_count!([0 1 2] 3 4 5 6 7 8 9 10 11 12 13 14 15),
        )
    }
}

#[derive(Clone, Copy)]
enum Argument<T> {
    Letter(u8),
    Int(c_int),
    Real(T),
    Array(*mut T),
}

pub(super) struct Arguments<T> {
    values: [Argument<T>; MOST_WORDS],
    len: usize,
}

impl<T> Arguments<T> {
    fn push(&mut self, value: Argument<T>) {
        self.values[self.len] = value;
        self.len += 1;
    }

    fn push_int(&mut self, value: impl TryInto<c_int>) {
        let value = value.try_into().ok().expect("it arrived in 32 bits");
        self.push(Argument::Int(value));
    }
}

/// What stands for some of a routine's arguments.
pub(super) trait Operand<T> {
    fn pass(&self, to: &mut Arguments<T>);
}

pub(super) fn transposition(transposed: bool) -> u8 {
    if transposed { b'T' } else { b'N' }
}

pub(super) fn side(on_left: bool) -> u8 {
    if on_left { b'L' } else { b'R' }
}

impl<T> Operand<T> for u8 {
    fn pass(&self, to: &mut Arguments<T>) {
        to.push(Argument::Letter(*self));
    }
}

impl<T> Operand<T> for Half {
    fn pass(&self, to: &mut Arguments<T>) {
        (if *self == Half::Upper { b'U' } else { b'L' }).pass(to);
    }
}

impl<T> Operand<T> for Triangle {
    fn pass(&self, to: &mut Arguments<T>) {
        self.half.pass(to);
        transposition(self.transposed).pass(to);
        (if self.unit { b'U' } else { b'N' }).pass(to);
    }
}

impl<T> Operand<T> for usize {
    fn pass(&self, to: &mut Arguments<T>) {
        to.push_int(*self);
    }
}

impl<T: Real> Operand<T> for f64 {
    fn pass(&self, to: &mut Arguments<T>) {
        to.push(Argument::Real(T::narrow(*self)));
    }
}

impl<T: Real> Operand<T> for Vector<T> {
    fn pass(&self, to: &mut Arguments<T>) {
        to.push(Argument::Array(self.lowest()));
        to.push_int(self.step());
    }
}

impl<T: Real> Operand<T> for Matrix<T> {
    fn pass(&self, to: &mut Arguments<T>) {
        to.push(Argument::Array(self.cells.lowest()));
        if !matches!(self.storage, Storage::Packed(_)) {
            to.push_int(self.stride);
        }
    }
}

impl<T, O: Operand<T>> Operand<T> for Option<O> {
    fn pass(&self, to: &mut Arguments<T>) {
        self.iter().for_each(|operand| operand.pass(to));
    }
}

impl<T, O: Operand<T>> Operand<T> for (O, O) {
    fn pass(&self, to: &mut Arguments<T>) {
        self.0.pass(to);
        self.1.pass(to);
    }
}
