//! What `--strict` adds: datatypes are compared, and no rank leaves a collective before all have come.

use gangway_abi::constants::*;
use gangway_mpi::{Comm, Mark, Status};

use super::call::Call;
use super::fault::{Fault, Result, require};

impl Call<'_> {
    /// Outside a strict job, it matches anything.
    #[inline]
    pub(super) fn mark(&self, datatype: i32) -> Mark {
        match self.rank.is_strict {
            true => (self.datatype(datatype)).map_or(Mark::ANY, |it| Mark::of(&it)),
            false => Mark::ANY,
        }
    }

    /// `datatypes` are those that this rank sends and receives.
    #[cold]
    pub(super) fn meet(&mut self, comm: &Comm, datatypes: [i32; 2]) -> Result {
        if comm.is_inter() {
            return self.finish(comm.barrier());
        }
        let all = self.finish(comm.collect(datatypes.map(|it| self.mark(it).0)))?;
        let marks = (0..)
            .zip(all)
            .flat_map(|(rank, both)| both.map(|it| (rank, Mark(it))));
        let mut marks = marks.filter(|&(_, mark)| mark != Mark::ANY);
        let Some((first, one)) = marks.next() else {
            return Ok(());
        };
        marks.try_for_each(|(rank, other): (u32, _)| {
            let (ours, theirs) = (one.name(), other.name());
            let cause = format_args!("rank {first} has {ours}, and rank {rank} has {theirs}");
            require(one == other, MPI_ERR_TYPE, cause)
        })
    }
}

/// Holds a message that has arrived against what its receive `expected`.
#[inline(always)]
pub(super) fn check_type(status: Status, expected: Mark) -> Result<Status> {
    match status.mark.clashes_with(expected) && status.len > 0 {
        true => Err(clash(status, expected)),
        false => Ok(status),
    }
}

#[cold]
fn clash(status: Status, expected: Mark) -> Fault {
    let (sender, tag) = status.origin.unwrap_or_default();
    let (sent, expected) = (status.mark.name(), expected.name());
    let cause =
        format!("rank {sender} sent {sent} with tag {tag}, and they are received as {expected}");
    Fault::new(MPI_ERR_TYPE, cause)
}
