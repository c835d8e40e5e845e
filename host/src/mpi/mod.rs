//! The `mpi` import module: checks a guest's arguments, and hands them to the message engine.
//!
//! - `imports` names each function; `call` is what they all work through; `fault` is how they fail.
//! - `handles` and `predefined` turn a guest's integers into objects; `status` writes results back.
//! - `kinds` lets names, attributes and error handlers treat all objects alike.
//! - `short` is the quick way for the commonest calls.
//! - `strict` has the checks of `--strict`.
//! - `callbacks` calls into the guest.
//! - The rest are chapters of the standard.

#![allow(clippy::too_many_arguments, reason = "the signatures are MPI's")]

mod attributes;
mod buffered;
mod call;
mod callbacks;
mod collectives;
mod communicators;
mod completion;
mod datatypes;
mod environment;
mod errhandlers;
mod error_codes;
mod fault;
mod files;
mod generalized;
mod groups;
mod handles;
mod imports;
mod info;
mod kinds;
mod left_out;
mod point_to_point;
mod predefined;
mod probes;
mod requests;
mod short;
mod status;
mod strict;
mod topology;
mod windows;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use gangway_abi::constants::*;
use gangway_mpi::{BuiltinOnly, Gauge, Group, Port};
use gangway_wire::limits::{Limit, Limits};

use self::attributes::Keyval;
use self::buffered::Attached;
use self::collectives::UserOp;
use self::communicators::Communicator;
use self::datatypes::Derived;
use self::errhandlers::Errhandler;
use self::error_codes::AddedCode;
pub(crate) use self::fault::Fatal;
use self::files::{Datarep, OpenFile};
use self::handles::Table;
pub(crate) use self::imports::add_to_linker;
use self::info::Info;
use self::kinds::Label;
use self::probes::Message;
use self::requests::{Abandoned, Pending};
use self::windows::Win;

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
    /// The port's, one pointer nearer.
    gauge: Arc<Gauge>,
    is_strict: bool,
    /// Whether it may take the ways that neither check nor record.
    may_hurry: bool,
    processor_name: String,
    phase: Cell<Phase>,
    world: Communicator,
    alone: Communicator,
    communicators: Table<Communicator>,
    groups: Table<Group>,
    datatypes: Table<Derived>,
    /// Freed datatypes, whose handles last while a non-blocking reduction may need them.
    lingering_types: RefCell<BTreeSet<i32>>,
    ops: Table<UserOp>,
    requests: Table<Pending>,
    abandoned: RefCell<Abandoned>,
    messages: Table<Message>,
    infos: Table<Info>,
    keyvals: Table<Keyval>,
    errhandlers: Table<Errhandler>,
    windows: Table<Rc<Win>>,
    files: Table<Rc<OpenFile>>,
    /// By the handle of the object that bears them.
    labels: RefCell<HashMap<i32, Label>>,
    /// Where the values of the predefined attributes lie in the guest, once it has asked for one.
    attributes: OnceCell<u32>,
    /// The handles of error handlers and of Fortran 90's types, which are made once and never freed.
    known_errhandlers: RefCell<HashMap<Errhandler, i32>>,
    known_kinds: RefCell<HashMap<(i32, Vec<i32>), i32>>,
    added_codes: RefCell<Vec<AddedCode>>,
    send_buffer: RefCell<Attached>,
    datareps: RefCell<HashMap<Vec<u8>, Datarep>>,
    /// That of `MPI_FILE_NULL`, which new files start with.
    file_errhandler: Cell<i32>,
}

impl State {
    pub(crate) fn new(
        port: Port,
        processor_name: String,
        limits: &Limits,
        is_strict: bool,
    ) -> Self {
        let handles = limits.bound(Limit::Handles);
        Self(Rc::new(Rank {
            gauge: port.gauge().clone(),
            is_strict,
            may_hurry: !is_strict && !port.gauge().is_traced(),
            processor_name,
            phase: Cell::new(Phase::Fresh),
            world: Communicator::new(port.world()),
            alone: Communicator::new(port.alone()),
            communicators: Table::new(1, "communicator", MPI_ERR_COMM, handles),
            groups: Table::new(2, "group", MPI_ERR_GROUP, handles),
            datatypes: Table::new(3, "datatype", MPI_ERR_TYPE, handles),
            ops: Table::new(4, "operation", MPI_ERR_OP, handles),
            requests: Table::new(5, "request", MPI_ERR_REQUEST, handles),
            messages: Table::new(6, "message", MPI_ERR_REQUEST, handles),
            infos: Table::new(7, "info object", MPI_ERR_INFO, handles),
            keyvals: Table::new(8, "attribute key", MPI_ERR_KEYVAL, handles),
            errhandlers: Table::new(9, "error handler", MPI_ERR_ARG, handles),
            windows: Table::new(10, "window", MPI_ERR_WIN, handles),
            files: Table::new(11, "file", MPI_ERR_FILE, limits.bound(Limit::OpenFiles)),
            abandoned: RefCell::default(),
            lingering_types: RefCell::default(),
            labels: RefCell::default(),
            attributes: OnceCell::new(),
            known_errhandlers: RefCell::default(),
            known_kinds: RefCell::default(),
            added_codes: RefCell::default(),
            send_buffer: RefCell::default(),
            datareps: RefCell::new(Datarep::predefined()),
            file_errhandler: Cell::new(MPI_ERRORS_RETURN),
            port,
        }))
    }

    pub(crate) fn gauge(&self) -> Arc<Gauge> {
        self.0.gauge.clone()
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
