//! Holds a communicator's members to the same collectives, by way of its ledger.

use gangway_wire::collectives::CommunicatorId;

use crate::watch::Ledger;
use crate::{Buffer, Builtin, Comm, Datatype, Declaration, Element, Reduction, Result, Scalar};

impl Comm {
    /// Comes before a collective. From then on, it matches only ranks that have declared the same.
    #[inline]
    pub fn declare(&self, declaration: Declaration) {
        let new = || Ledger::new(self.name_for_all(), self.port().world_rank());
        let ledger = self.0.ledger.get_or_init(new);
        (self.0.seal).set(self.port().ledgers().declare(ledger, declaration));
    }

    #[inline]
    pub(crate) fn seal(&self) -> u64 {
        self.0.seal.get()
    }

    #[cold]
    fn name_for_all(&self) -> CommunicatorId {
        let others = self.0.remote.as_ref().map_or(0, |it| it.size());
        CommunicatorId {
            context: self.id(),
            first: (self.group().world_rank(0)).min(self.peers().world_rank(0)),
            size: (self.size() + others) as u32,
        }
    }

    /// For the world, once all else is over: whether the members of every communicator declared the
    /// same on it. Like a barrier, it ends only once all have begun it.
    pub async fn have_all_agreed(&self) -> Result<bool> {
        let sum = Buffer::copy_of(&[self.port().ledgers().balance.get()])?;
        let word = Datatype::of(Element::Scalar(Scalar::U64));
        (self.allreduce(&sum, &sum, &Reduction::builtin(Builtin::Sum, &word)?)).await?;
        Ok(sum.to_vec::<u64>() == [0])
    }
}
