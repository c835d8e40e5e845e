//! Runs one rank of a WebAssembly module in a store of its own.
//!
//! - [`engine`]: how wasmtime is configured.
//! - [`memory`]: checked copies to and from a rank's memory.
//! - [`growth`]: how far its memory and tables may grow.
//! - [`deadline`]: when its time is up.
//! - [`failure`] and [`backtrace`]: what is said when it fails.

mod backtrace;
mod deadline;
mod engine;
mod failure;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod growth;
mod memory;

use std::time::Instant;

use gangway_blas::Blas;
use gangway_wire::limits::{Limit, Limits};
use wasmtime::{Caller, InstancePre, Linker, Module, Store};

pub(crate) use self::deadline::Deadline;
pub(crate) use self::engine::{engine, thread_stack};
pub(crate) use self::failure::Failure;
use self::growth::Growth;
pub(crate) use self::memory::{BadAddress, GuestMemory};
use crate::wasi::{self, Wasi};
use crate::{blas, mpi};

/// Everything that host calls know about the rank that makes them.
pub(crate) struct Guest {
    pub(crate) mpi: mpi::State,
    pub(crate) memory: GuestMemory,
    pub(crate) wasi: Wasi,
    pub(crate) blas: blas::State,
    growth: Growth,
    deadline: Deadline,
}

/// What one rank is given to run with.
pub(crate) struct Provisions {
    pub(crate) mpi: mpi::State,
    pub(crate) surroundings: wasi::Surroundings,
    pub(crate) blas: blas::State,
    pub(crate) max_memory: u64,
    pub(crate) limits: Limits,
    pub(crate) deadline: Deadline,
}

/// A module whose imports are resolved, ready to be run by any number of ranks.
#[derive(Clone)]
pub(crate) struct Program(InstancePre<Guest>);

impl Program {
    /// Without a `library`, a module that imports the BLAS does not link.
    pub(crate) fn link(module: &Module, library: Option<&Blas>) -> wasmtime::Result<Self> {
        let mut linker = Linker::new(module.engine());
        wasi::add_to_linker(&mut linker)?;
        mpi::add_to_linker(&mut linker, module)?;
        if let Some(library) = library {
            blas::add_to_linker(&mut linker, library)?;
        }
        linker.func_wrap("gangway", "time_left", |caller: Caller<'_, Guest>| {
            caller
                .data()
                .deadline
                .get()
                .map_or(f64::INFINITY, |deadline| {
                    let left = deadline.saturating_duration_since(Instant::now());
                    left.as_secs_f64()
                })
        })?;
        linker.instantiate_pre(module).map(Self)
    }

    /// Whether the module ever asks which directories it has.
    pub(crate) fn uses_files(&self) -> bool {
        self.imports("fd_prestat_get")
    }

    fn imports(&self, name: &str) -> bool {
        let mut imports = self.0.module().imports();
        imports.any(|import| import.name() == name)
    }

    /// Runs one rank to its end on this thread, which needs a stack of [`thread_stack`].
    pub(crate) fn run(&self, provisions: Provisions) -> Result<(), Failure> {
        let limits = provisions.limits.clone();
        // A transfer may still read the memory of a rank that has ended.
        self.run_in(Box::leak(Box::new(self.store(provisions))), &limits)
    }

    /// The same, and frees all that the rank had.
    ///
    /// # Safety
    /// Nothing but the rank's own port and an observer may hold its fabric, so that nothing outlives its memory.
    pub(crate) unsafe fn run_alone(&self, provisions: Provisions) -> Result<(), Failure> {
        let limits = provisions.limits.clone();
        self.run_in(&mut self.store(provisions), &limits)
    }

    fn store(&self, provisions: Provisions) -> Store<Guest> {
        let (memory, limits) = (GuestMemory::empty(), provisions.limits);
        let open_files = limits.get(Limit::OpenFiles) as usize;
        let guest = Guest {
            mpi: provisions.mpi,
            memory,
            wasi: Wasi::new(memory, provisions.surroundings, open_files),
            blas: provisions.blas,
            growth: Growth::new(provisions.max_memory, limits.get(Limit::Table)),
            deadline: provisions.deadline,
        };
        Store::new(self.0.module().engine(), guest)
    }

    fn run_in(&self, store: &mut Store<Guest>, limits: &Limits) -> Result<(), Failure> {
        store.limiter(|guest| &mut guest.growth);
        let ending = self.start(store);
        let guest = store.data();
        let could_initialise = self.imports("MPI_Init") || self.imports("MPI_Init_thread");
        let omission = || guest.mpi.omission(could_initialise);
        failure::judge(ending, omission, guest.growth.refusal(), limits)
    }

    fn start(&self, store: &mut Store<Guest>) -> wasmtime::Result<()> {
        let instance = self.0.instantiate(&mut *store)?;
        if let Some(linear) = instance.get_memory(&mut *store, "memory") {
            let (base, size) = (linear.data_ptr(&*store), linear.data_size(&*store));
            let guest = store.data_mut();
            // SAFETY: the store outlives all that can use the handle, and drops its data before its
            // memory. The engine allows it one memory, which never moves or shrinks.
            unsafe {
                guest.memory.attach(base, size);
                guest.growth.follow(guest.memory, guest.mpi.gauge());
            }
            guest.memory.grow_in_huge_pages();
        }
        let start = instance.get_typed_func::<(), ()>(&mut *store, "_start")?;
        start.call(store, ())
    }
}
