//! The `mpi` import module: checks a guest's arguments, and hands them to the message engine.
//!
//! - `imports` names each function; `call` is what they all work through; `fault` is how they fail.
//! - `handles` and `predefined` turn a guest's integers into objects; `status` writes results back.
//! - `callbacks` calls into the guest.
//! - The rest are chapters of the standard.

#![allow(clippy::too_many_arguments, reason = "the signatures are MPI's")]

mod call;
mod callbacks;
mod collectives;
mod communicators;
mod completion;
mod datatypes;
mod environment;
mod fault;
mod groups;
mod handles;
mod imports;
mod point_to_point;
mod predefined;
mod reductions;
mod status;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use gangway_abi::constants::{
    MPI_ERR_COMM, MPI_ERR_GROUP, MPI_ERR_OP, MPI_ERR_REQUEST, MPI_ERR_TYPE,
};
use gangway_mpi::{BuiltinOnly, Group, Port};

use self::communicators::Communicator;
use self::completion::Pending;
use self::datatypes::Derived;
pub(crate) use self::fault::Fatal;
use self::handles::Table;
pub(crate) use self::imports::add_to_linker;
use self::reductions::UserOp;

/// One rank's MPI. Calls share it, because a callback into the guest may call MPI again.
pub(crate) struct State(Rc<Rank>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Fresh,
    Running { thread_level: i32 },
    Finalized,
}

struct Rank {
    port: Port,
    processor_name: String,
    phase: Cell<Phase>,
    world: Communicator,
    alone: Communicator,
    communicators: Table<Communicator>,
    groups: Table<Group>,
    datatypes: Table<Derived>,
    ops: Table<UserOp>,
    requests: Table<Pending>,
    /// Where the values of the predefined attributes lie in the guest, once it has asked for one.
    attributes: OnceCell<u32>,
}

impl State {
    pub(crate) fn new(port: Port, processor_name: String) -> Self {
        Self(Rc::new(Rank {
            processor_name,
            phase: Cell::new(Phase::Fresh),
            world: Communicator::new(port.world()),
            alone: Communicator::new(port.alone()),
            communicators: Table::new("communicator", MPI_ERR_COMM),
            groups: Table::new("group", MPI_ERR_GROUP),
            datatypes: Table::new("datatype", MPI_ERR_TYPE),
            ops: Table::new("operation", MPI_ERR_OP),
            requests: Table::new("request", MPI_ERR_REQUEST),
            attributes: OnceCell::new(),
            port,
        }))
    }

    /// For a rank that has ended well: the call that it left out, for which others may wait for ever.
    ///
    /// A rank that never initialised waits here to learn whether the others do.
    pub(crate) fn omission(&self, could_initialise: bool) -> Option<&'static str> {
        match self.0.phase.get() {
            Phase::Running { .. } => Some("MPI_Finalize"),
            Phase::Fresh if could_initialise => {
                let world = &self.0.world.comm;
                world.announce(false);
                let heard = (self.0.port).block_on(&mut BuiltinOnly, world.previous_takes_part());
                (heard == Ok(Ok(true))).then_some("MPI_Init, which other ranks did")
            }
            _ => None,
        }
    }
}
