//! Groups.

use gangway_abi::constants::*;
use gangway_mpi::{Group, Likeness};

use super::call::{Call, Pointer};
use super::fault::{Fault, Result, natural};

impl Call<'_> {
    pub(super) fn group(&self, handle: i32) -> Result<Group> {
        if handle == MPI_GROUP_EMPTY {
            Ok(Group::default())
        } else {
            self.rank.groups.get(handle)
        }
    }

    pub(super) fn hand_out_group(&self, at: Pointer, group: Group) -> Result {
        self.write(
            at,
            if group.size() == 0 {
                MPI_GROUP_EMPTY
            } else {
                self.rank.groups.insert(group)?
            },
        )
    }

    fn listed_ranks(
        &self,
        count: i32,
        ranks: Pointer,
    ) -> Result<impl Iterator<Item = i64> + use<>> {
        Ok(self
            .read_array::<i32>(ranks, natural(count)?)?
            .into_iter()
            .map(i64::from))
    }

    /// Expands `(first, last, stride)` triples lazily: a wild range fails at its first bad rank.
    fn ranged_ranks(
        &self,
        count: i32,
        ranges: Pointer,
    ) -> Result<impl Iterator<Item = i64> + use<>> {
        let ranges = self.read_array::<[i32; 3]>(ranges, natural(count)?)?;
        let goes_nowhere = |&&[first, last, stride]: &&[i32; 3]| {
            stride == 0 || first != last && (first < last) != (stride > 0)
        };
        if let Some([first, last, stride]) = ranges.iter().find(goes_nowhere) {
            return Err(Fault::new(
                MPI_ERR_ARG,
                format_args!("steps of {stride} do not lead from {first} to {last}"),
            ));
        }
        Ok(ranges.into_iter().flat_map(|range| {
            let [first, last, stride] = range.map(i64::from);
            (0..=(last - first) / stride).map(move |step| first + step * stride)
        }))
    }
}

pub(super) fn likeness_code(likeness: Likeness) -> i32 {
    match likeness {
        Likeness::Identical => MPI_IDENT,
        Likeness::Similar => MPI_SIMILAR,
        Likeness::Unequal => MPI_UNEQUAL,
    }
}

pub(super) fn size(call: &mut Call, group: i32, size: Pointer) -> Result {
    call.write(size, call.group(group)?.size() as i32)
}

pub(super) fn rank(call: &mut Call, group: i32, rank: Pointer) -> Result {
    call.write_or_undefined(
        rank,
        call.group(group)?.rank_of(call.rank.port.world_rank()),
    )
}

pub(super) fn incl(
    call: &mut Call,
    group: i32,
    count: i32,
    ranks: Pointer,
    new: Pointer,
) -> Result {
    call.hand_out_group(
        new,
        call.group(group)?
            .include(call.listed_ranks(count, ranks)?)?,
    )
}

pub(super) fn excl(
    call: &mut Call,
    group: i32,
    count: i32,
    ranks: Pointer,
    new: Pointer,
) -> Result {
    call.hand_out_group(
        new,
        call.group(group)?
            .exclude(call.listed_ranks(count, ranks)?)?,
    )
}

pub(super) fn range_incl(
    call: &mut Call,
    group: i32,
    count: i32,
    ranges: Pointer,
    new: Pointer,
) -> Result {
    call.hand_out_group(
        new,
        call.group(group)?
            .include(call.ranged_ranks(count, ranges)?)?,
    )
}

pub(super) fn range_excl(
    call: &mut Call,
    group: i32,
    count: i32,
    ranges: Pointer,
    new: Pointer,
) -> Result {
    call.hand_out_group(
        new,
        call.group(group)?
            .exclude(call.ranged_ranks(count, ranges)?)?,
    )
}

pub(super) fn union(call: &mut Call, first: i32, second: i32, new: Pointer) -> Result {
    call.hand_out_group(new, call.group(first)?.union(&call.group(second)?))
}

pub(super) fn intersection(call: &mut Call, first: i32, second: i32, new: Pointer) -> Result {
    call.hand_out_group(new, call.group(first)?.intersection(&call.group(second)?))
}

pub(super) fn difference(call: &mut Call, first: i32, second: i32, new: Pointer) -> Result {
    call.hand_out_group(new, call.group(first)?.difference(&call.group(second)?))
}

pub(super) fn translate_ranks(
    call: &mut Call,
    from: i32,
    count: i32,
    ranks: Pointer,
    to: i32,
    translated: Pointer,
) -> Result {
    let from = call.group(from)?;
    let table = from.ranks_in(&call.group(to)?);
    let translate = |rank| match rank {
        _ if rank == i64::from(MPI_PROC_NULL) => Ok(MPI_PROC_NULL),
        _ => Ok(table[from.check(rank)?].map_or(MPI_UNDEFINED, |rank| rank as i32)),
    };
    call.write_array(
        translated,
        &call
            .listed_ranks(count, ranks)?
            .map(translate)
            .collect::<Result<Vec<_>>>()?,
    )
}

pub(super) fn compare(call: &mut Call, first: i32, second: i32, result: Pointer) -> Result {
    call.write(
        result,
        likeness_code(call.group(first)?.compare(&call.group(second)?)),
    )
}

pub(super) fn free(call: &mut Call, group: Pointer) -> Result {
    let handle = call.read(group)?;
    if handle != MPI_GROUP_EMPTY {
        call.rank.groups.remove(handle)?;
    }
    call.write(group, MPI_GROUP_NULL)
}
