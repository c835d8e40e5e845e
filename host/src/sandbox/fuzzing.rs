//! Runs a module whose calls a fuzz target chooses, against the real imports.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::Arc;

use gangway_blas::Blas;
use gangway_mpi::{Fabric, Port};
use gangway_wire::hpl::BlasName;
use gangway_wire::limits::{Limit, Limits};
use wasmtime::{Caller, Linker, Module, Store, ensure};

use super::{Deadline, Growth, Guest, GuestMemory, Program, engine};
use crate::budget::disk::Disk;
use crate::runner::Grant;
use crate::wasi::{self, Grants, Surroundings, Wasi};
use crate::{blas, mpi};

/// The stack that a thread needs for [`Puppet::run`].
pub const STACK: usize = Limit::Stack.default() as usize + super::engine::HOST_FRAMES;
const MAX_MEMORY: u64 = 1 << 20;

/// Past one of these, a call fails and the process goes on.
fn limits() -> Limits {
    Limits::from_iter([Limit::Disk.at(64 << 20)])
}

/// Decides what one rank does.
pub trait Driver {
    /// Answers the module's import `fuzz.step`.
    fn step(&mut self, memory: Memory, event: i32, value: i64) -> i32;
    /// Lets other ranks run while this one waits. If none can, it gives false, which ends the rank.
    fn wait(&mut self) -> bool;
}

thread_local! {
    static DRIVER: RefCell<Option<Box<dyn Driver>>> = const { RefCell::new(None) };
}

pub(crate) fn is_driven() -> bool {
    DRIVER.with_borrow(Option::is_some)
}

pub(crate) fn wait() -> wasmtime::Result<()> {
    let may_go_on = DRIVER.with_borrow_mut(|driver| driver.as_mut().is_some_and(|it| it.wait()));
    ensure!(may_go_on, "the rank would wait for ever");
    Ok(())
}

/// A datatype that overlaps itself can make a small memory into gigabytes of honest work.
pub(crate) fn bound_message(len: usize) -> wasmtime::Result<()> {
    ensure!(
        len as u64 <= MAX_MEMORY || !is_driven(),
        "it would take long"
    );
    Ok(())
}

#[derive(Clone, Copy)]
pub struct Memory(GuestMemory);

impl Memory {
    pub fn size(self) -> usize {
        self.0.size()
    }

    pub fn read(self, address: u32) -> Option<i32> {
        self.0.read(address).ok()
    }

    /// Does nothing if the bytes do not fit.
    pub fn write(self, address: u32, bytes: &[u8]) {
        let _ = self.0.write_slice(address, bytes);
    }
}

/// A gang's working directory, `/work`, and one that it may only read, `/data`.
pub struct Directories(Arc<Grants>);

impl Directories {
    pub fn mount(fabric: &Fabric, work: &Path, data: &Path) -> wasmtime::Result<Self> {
        let grants = [(work, "/work", true), (data, "/data", false)];
        let grants = grants.map(|(host, guest, writable)| Grant {
            host: host.into(),
            guest: guest.into(),
            writable,
        });
        let disk = Disk::new(&limits(), false, drop);
        let grants = Arc::new(Grants::open(&grants, "/work", None, disk)?);
        fabric.start_agent(grants.clone())?;
        Ok(Self(grants))
    }
}

pub struct Puppet(Program);

impl Puppet {
    pub fn new(wasm: &[u8]) -> wasmtime::Result<Self> {
        let module = Module::new(&engine(&limits())?, wasm)?;
        let mut linker = Linker::new(module.engine());
        wasi::add_to_linker(&mut linker)?;
        mpi::add_to_linker(&mut linker, &module)?;
        blas::add_to_linker(&mut linker, &Blas::load(Some(BlasName::Faer))?)?;
        linker.func_wrap("fuzz", "step", |caller: Caller<'_, Guest>, event, value| {
            let memory = Memory(caller.data().memory);
            DRIVER.with_borrow_mut(|it| it.as_mut().map_or(-1, |it| it.step(memory, event, value)))
        })?;
        Ok(Self(Program(linker.instantiate_pre(&module)?)))
    }

    /// Runs one rank to its end, on a thread of its own. Gives whether `_start` returned.
    pub fn run(&self, port: Port, dirs: &Directories, driver: Box<dyn Driver>) -> (bool, Remains) {
        let memory = GuestMemory::empty();
        let surroundings = Surroundings {
            args: vec!["puppet".into()],
            environment: vec!["PWD=/work".into()],
            grants: dirs.0.clone(),
            has_stdin: false,
            output: Box::new(|_, _| {}),
            on_unopened: Box::new(|_, _| {}),
            on_spent: drop,
        };
        let guest = Guest {
            mpi: mpi::State::new(port, "node".into(), &limits(), false),
            memory,
            wasi: Wasi::new(memory, surroundings, Limit::OpenFiles.default() as usize),
            blas: blas::State::new(1),
            growth: Growth::new(MAX_MEMORY, Limit::Table.default()),
            deadline: Deadline::default(),
        };
        let mut store = ManuallyDrop::new(Store::new(self.0.0.module().engine(), guest));
        store.limiter(|guest| &mut guest.growth);
        DRIVER.set(Some(driver));
        (self.0.start(&mut store).is_ok(), Remains(store))
    }
}

/// A rank's memory, which a runner would keep until it exits.
pub struct Remains(ManuallyDrop<Store<Guest>>);

impl Remains {
    /// # Safety
    /// Every rank of the gang must have ended, and no [`Memory`] of this one may be used again.
    pub unsafe fn release(self) {
        drop(ManuallyDrop::into_inner(self.0));
    }
}
