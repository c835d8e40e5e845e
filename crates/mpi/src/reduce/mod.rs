//! Reductions: how two buffers of values combine into one.

mod arithmetic;
mod kernels;

pub(crate) use kernels::Kernel;
use serde::{Deserialize, Serialize};

use crate::{Buffer, Datatype, Element, Error, Port, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Builtin {
    Sum,
    Product,
    Min,
    Max,
    LogicalAnd,
    LogicalOr,
    LogicalXor,
    BitAnd,
    BitOr,
    BitXor,
    MinLoc,
    MaxLoc,
}

impl Builtin {
    /// Combines `operand` into `target`, which is as long.
    pub(crate) fn update(self, element: Element, target: &Buffer, operand: &Buffer) -> Result<()> {
        let kernel = kernels::select(self, element).ok_or(Error::UndefinedReduction)?;
        kernels::apply(kernel, element.size(), target, operand, target);
        Ok(())
    }
}

/// As far as ranks can compare it: one user's function cannot be told from another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operation(Option<Builtin>);

impl Operation {
    #[rustfmt::skip]
    const NAMES: [&str; 12] = [
        "MPI_SUM", "MPI_PROD", "MPI_MIN", "MPI_MAX", "MPI_LAND", "MPI_LOR", "MPI_LXOR",
        "MPI_BAND", "MPI_BOR", "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC",
    ];

    /// Never 0.
    #[inline]
    pub(crate) fn code(self) -> u32 {
        self.0.map_or(1, |op| 2 + op as u32)
    }

    pub(crate) fn name(self) -> &'static str {
        (self.0).map_or("an operation of its own", |op| Self::NAMES[op as usize])
    }
}

/// An operation on a datatype. Every collective applies it in rank order, so it need not commute.
#[derive(Clone)]
pub struct Reduction(Kind);

#[derive(Clone)]
enum Kind {
    Builtin {
        op: Builtin,
        kernel: Kernel,
        item: usize,
    },
    User {
        token: u64,
        datatype: Datatype,
    },
}

/// A request to the user's function: set `out` to `left` combined with `right`.
///
/// The three hold the same number of whole items, and `out` may be either of the others.
pub struct UserReduction {
    /// As given to [`Reduction::user`].
    pub token: u64,
    pub datatype: Datatype,
    pub left: Buffer,
    pub right: Buffer,
    pub out: Buffer,
}

impl Reduction {
    #[inline]
    pub fn builtin(op: Builtin, datatype: &Datatype) -> Result<Self> {
        let element = datatype.element().ok_or(Error::UndefinedReduction)?;
        let kernel = kernels::select(op, element).ok_or(Error::UndefinedReduction)?;
        Ok(Self(Kind::Builtin {
            op,
            kernel,
            item: element.size(),
        }))
    }

    /// An operation that [`crate::Upcalls`] carries out. `token` tells it which.
    pub fn user(token: u64, datatype: &Datatype) -> Self {
        Self(Kind::User {
            token,
            datatype: datatype.clone(),
        })
    }

    #[inline]
    pub fn operation(&self) -> Operation {
        match self.0 {
            Kind::Builtin { op, .. } => Operation(Some(op)),
            Kind::User { .. } => Operation(None),
        }
    }

    /// `None` if only the user's function can combine values.
    #[inline]
    pub(crate) fn kernel(&self) -> Option<Kernel> {
        match self.0 {
            Kind::Builtin { kernel, .. } => Some(kernel),
            Kind::User { .. } => None,
        }
    }

    /// Buffers may be divided at multiples of this many bytes.
    #[inline]
    pub(crate) fn item(&self) -> usize {
        match &self.0 {
            Kind::Builtin { item, .. } => *item,
            Kind::User { datatype, .. } => datatype.size().max(1),
        }
    }

    /// Sets `out` to `left` combined with `right`. All are of one length; `out` may be either input.
    pub async fn combine(
        &self,
        port: &Port,
        left: &Buffer,
        right: &Buffer,
        out: &Buffer,
    ) -> Result<()> {
        match &self.0 {
            _ if out.is_empty() => {}
            Kind::Builtin { kernel, item, .. } => kernels::apply(*kernel, *item, left, right, out),
            Kind::User { token, datatype } => {
                let (left, right, out) = (left.clone(), right.clone(), out.clone());
                port.upcall(UserReduction {
                    token: *token,
                    datatype: datatype.clone(),
                    left,
                    right,
                    out,
                })
                .await?;
            }
        }
        Ok(())
    }
}
