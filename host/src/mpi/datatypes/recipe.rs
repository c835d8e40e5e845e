//! A constructor's arguments, in the order that `MPI_Type_get_contents` gives them.

use std::collections::HashMap;
use std::rc::Rc;

use gangway_abi::constants::*;
use gangway_mpi::{Block, Datatype, Error, MAX_DEPTH};

use super::{Origin, Type, arrays};
use crate::mpi::fault::{Result, natural};

pub(super) struct Recipe {
    pub combiner: i32,
    pub integers: Vec<i32>,
    pub addresses: Vec<i32>,
    types: Vec<Type>,
    /// Recipes are followed and dropped by recursion.
    depth: u32,
}

impl Type {
    /// The arrays must be as long as the combiner needs.
    pub(super) fn new(
        combiner: i32,
        integers: Vec<i32>,
        addresses: Vec<i32>,
        types: Vec<Self>,
    ) -> Result<Self> {
        let depth_of = |ty: &Self| match &ty.origin {
            Origin::Named(_) => 1,
            Origin::Made(recipe) => recipe.depth + 1,
        };
        let depth = types.iter().map(depth_of).max().unwrap_or(1);
        if depth > MAX_DEPTH {
            return Err(Error::TooDeep.into());
        }
        let parts: Vec<_> = types.iter().map(|ty| ty.layout.clone()).collect();
        let recipe = Recipe {
            combiner,
            integers,
            addresses,
            types,
            depth,
        };
        Ok(Self {
            layout: recipe.lay_out(&parts)?,
            origin: Origin::Made(Rc::new(recipe)),
        })
    }

    /// The layout that it has where each predefined type takes `size_of(handle)` bytes, unaligned.
    pub(in crate::mpi) fn stored(
        &self,
        size_of: &mut dyn FnMut(i32) -> Result<usize>,
    ) -> Result<Datatype> {
        self.stored_once(size_of, &mut HashMap::new())
    }

    /// A part may be used many times over, so each is laid out once only.
    fn stored_once(
        &self,
        size_of: &mut dyn FnMut(i32) -> Result<usize>,
        done: &mut HashMap<*const Recipe, Datatype>,
    ) -> Result<Datatype> {
        let recipe = match &self.origin {
            Origin::Named(_) if self.layout.size() == 0 => return Ok(self.layout.clone()),
            Origin::Named(handle) => return Ok(Datatype::bytes(size_of(*handle)?)?),
            Origin::Made(recipe) => recipe,
        };
        if let Some(layout) = done.get(&Rc::as_ptr(recipe)) {
            return Ok(layout.clone());
        }
        let parts = recipe.types.iter().map(|ty| ty.stored_once(size_of, done));
        let layout = recipe.lay_out(&parts.collect::<Result<Vec<_>>>()?)?;
        done.insert(Rc::as_ptr(recipe), layout.clone());
        Ok(layout)
    }

    /// Calls `visit(handle, count)` for each run of predefined values in `count` items, in order.
    pub(super) fn for_each_named(&self, count: usize, visit: &mut impl FnMut(i32, usize)) {
        match &self.origin {
            _ if count == 0 || self.layout.size() == 0 => {}
            Origin::Named(handle) => visit(*handle, count),
            Origin::Made(recipe) => match &recipe.types[..] {
                [item] => {
                    item.for_each_named(self.layout.size() / item.layout.size() * count, visit)
                }
                fields => {
                    for _ in 0..count {
                        for (field, &count) in fields.iter().zip(&recipe.integers[1..]) {
                            field.for_each_named(count as usize, visit);
                        }
                    }
                }
            },
        }
    }
}

impl Recipe {
    pub fn is_fortran_kind(&self) -> bool {
        matches!(
            self.combiner,
            MPI_COMBINER_F90_REAL | MPI_COMBINER_F90_COMPLEX | MPI_COMBINER_F90_INTEGER
        )
    }

    /// A Fortran kind stands for a named type, which the guest did not give.
    pub fn given_types(&self) -> &[Type] {
        if self.is_fortran_kind() {
            &[]
        } else {
            &self.types
        }
    }

    pub fn counts(&self) -> [usize; 3] {
        [
            self.integers.len(),
            self.addresses.len(),
            self.given_types().len(),
        ]
    }

    /// `parts` are the layouts of its types.
    fn lay_out(&self, parts: &[Datatype]) -> Result<Datatype> {
        if self.combiner == MPI_COMBINER_STRUCT {
            return self.structure(parts);
        }
        let (item, integers, addresses) = (&parts[0], &self.integers[..], &self.addresses[..]);
        let in_bytes = |items: i32| {
            i64::from(items)
                .checked_mul(item.extent())
                .ok_or(Error::Overflow)
        };
        let strided =
            |stride| Ok(item.strided(natural(integers[0])?, natural(integers[1])?, stride)?);
        let indexed = |count_of: &dyn Fn(usize) -> i32| {
            let blocks = natural(integers[0])?;
            let block = |index| {
                let displacement = match addresses.get(index) {
                    Some(&bytes) => i64::from(bytes),
                    None => in_bytes(integers[integers.len() - blocks + index])?,
                };
                block(displacement, count_of(index), item)
            };
            Ok(Datatype::indexed(
                (0..blocks).map(block).collect::<Result<_>>()?,
            )?)
        };
        match self.combiner {
            MPI_COMBINER_CONTIGUOUS => Ok(item.contiguous(natural(integers[0])?)?),
            MPI_COMBINER_VECTOR => strided(in_bytes(integers[2])?),
            MPI_COMBINER_HVECTOR => strided(addresses[0].into()),
            MPI_COMBINER_INDEXED | MPI_COMBINER_HINDEXED => indexed(&|index| integers[1 + index]),
            MPI_COMBINER_INDEXED_BLOCK | MPI_COMBINER_HINDEXED_BLOCK => indexed(&|_| integers[1]),
            MPI_COMBINER_SUBARRAY => arrays::subarray(integers, item),
            MPI_COMBINER_DARRAY => arrays::distributed(integers, item),
            MPI_COMBINER_RESIZED => Ok(item.resized(addresses[0].into(), addresses[1].into())?),
            _ => Ok(item.clone()),
        }
    }

    /// MPI-1's `MPI_LB` and `MPI_UB` set the bounds, as if it had been resized.
    fn structure(&self, parts: &[Datatype]) -> Result<Datatype> {
        let rows = || (self.addresses.iter().map(|&at| i64::from(at))).zip(&self.integers[1..]);
        let fields = rows()
            .zip(parts)
            .map(|((at, &count), part)| block(at, count, part));
        let whole = Datatype::structure(fields.collect::<Result<_>>()?)?;
        let marks = |marker| {
            let is_mark = move |ty: &Type| matches!(ty.origin, Origin::Named(it) if it == marker);
            let marked = rows()
                .zip(&self.types)
                .filter(move |((_, count), ty)| **count > 0 && is_mark(ty));
            marked.map(|((at, _), _)| at)
        };
        let (mut lower, mut upper) = (marks(MPI_LB).min(), marks(MPI_UB).max());
        if lower.or(upper).is_none() {
            return Ok(whole);
        }
        let (start, end) = (whole.lower_bound(), whole.lower_bound() + whole.extent());
        if whole.is_resized() {
            (lower, upper) = (lower.map(|it| it.min(start)), upper.map(|it| it.max(end)));
        }
        let (lower, upper) = (lower.unwrap_or(start), upper.unwrap_or(end));
        Ok(whole.resized(lower, upper - lower)?)
    }
}

fn block(displacement: i64, count: i32, item: &Datatype) -> Result<Block> {
    Ok(Block {
        displacement,
        count: natural(count)?,
        datatype: item.clone(),
    })
}
