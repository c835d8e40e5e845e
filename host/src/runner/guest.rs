//! Ranks that run a WebAssembly module.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use gangway_mpi::{Fabric, Port};
use gangway_wire::limits::Limits;
use rustix::fs::{Mode, OFlags, openat};

use super::plan::RankVariables;
use super::process::Body;
use super::unopened::Unopened;
use super::uplink::Uplink;
use super::{GuestPlan, Plan, allotment};
use crate::budget::Spent;
use crate::budget::disk::Disk;
use crate::confine::{Native, Profile};
use crate::sandbox::{Deadline, Failure, Program, Provisions};
use crate::wasi::{Grants, Surroundings};
use crate::{blas, mpi};

#[derive(Clone)]
pub(super) struct Guest {
    program: Program,
    args: Vec<String>,
    env: Vec<(String, String)>,
    rank_variables: RankVariables,
    grants: Arc<Grants>,
    unopened: Option<Arc<Unopened>>,
    node_name: String,
    max_memory: u64,
    limits: Limits,
    blas_threads: u32,
    is_strict: bool,
    uplink: &'static Uplink,
}

impl Guest {
    /// Opens the module, the directories and any BLAS, and confines the process to the directories.
    pub(super) fn load(
        plan: &Plan,
        guest: &GuestPlan,
        working_dir: Option<OwnedFd>,
        unopened: Option<OwnedFd>,
        uplink: &'static Uplink,
    ) -> wasmtime::Result<Self> {
        let disk = Disk::new(&plan.limits, guest.is_in_scratch, Spent::end_process);
        disk.count(plan.spent);
        let grants = Grants::open(&guest.dirs, &guest.working_dir, working_dir, disk)?;
        let grants = Arc::new(grants.enter(&plan.manner.subdirectory)?);
        let library = guest.blas_threads.map(|_| blas::load()).transpose()?;
        allotment::impose(plan, guest.blas_threads)?;
        let module = guest.module.load(&plan.limits)?;
        let profile = Profile {
            allowances: grants.allowances(),
            network: plan.spans_nodes(),
            native: library.as_ref().map_or(Native::None, |_| Native::Library),
        };
        profile.apply()?;
        let program = Program::link(&module, library.as_ref())?;
        Ok(Self {
            args: guest.args.clone(),
            env: guest.env.clone(),
            rank_variables: plan.rank_variables(),
            program,
            grants,
            unopened: unopened.map(|file| Arc::new(Unopened::new(file.into()))),
            node_name: plan.node_name.clone(),
            max_memory: plan.memory_per_rank,
            limits: plan.limits.clone(),
            blas_threads: guest.blas_threads.unwrap_or(1),
            is_strict: plan.manner.strict,
            uplink,
        })
    }

    /// The same program with the variables, the working directory and the accounts of a new task.
    pub(super) fn for_task(
        &self,
        task: &GuestPlan,
        ground: Option<&OwnedFd>,
    ) -> wasmtime::Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let open = |(ground, name)| openat(ground, name, flags, Mode::empty());
        let working_dir = ground.zip(task.kept_in.as_ref()).map(open).transpose()?;
        let disk = Disk::new(&self.limits, task.is_in_scratch, Spent::end_process);
        let grants = Arc::new(Grants::open(&[], &task.working_dir, working_dir, disk)?);
        self.unopened.iter().for_each(|it| it.forget_all());
        Ok(Self {
            env: task.env.clone(),
            grants,
            ..self.clone()
        })
    }

    /// # Safety
    /// As for [`Program::run_alone`].
    pub(super) unsafe fn run_alone(&self, port: Port, deadline: Deadline) -> Result<(), Failure> {
        // SAFETY: the caller's promise.
        unsafe { self.program.run_alone(self.provisions(port, deadline)) }
    }

    /// As `NAME=value`. A C library learns the working directory from `PWD`, so that is added if
    /// it has a use for one.
    fn environment(&self, rank: u32) -> Vec<String> {
        let mut variables = self.env.clone();
        self.rank_variables.add_to(&mut variables, rank);
        if self.program.uses_files() && self.grants.working_dir().is_some() {
            variables.retain(|(name, _)| name != "PWD");
            variables.push(("PWD".to_owned(), self.grants.working_path().to_owned()));
        }
        let joined = variables.iter();
        joined
            .map(|(name, value)| format!("{name}={value}"))
            .collect()
    }

    fn provisions(&self, port: Port, deadline: Deadline) -> Provisions {
        let (rank, uplink) = (port.world_rank(), self.uplink);
        let unopened = self.unopened.clone();
        Provisions {
            mpi: mpi::State::new(port, self.node_name.clone(), &self.limits, self.is_strict),
            surroundings: Surroundings {
                args: self.args.clone(),
                environment: self.environment(rank),
                grants: Arc::clone(&self.grants),
                has_stdin: rank == 0,
                output: Box::new(move |stream, bytes| uplink.output(rank, stream, bytes)),
                on_unopened: Box::new(move |path, cause| match (&unopened, cause) {
                    (Some(unopened), Some(cause)) => unopened.note(path, cause),
                    (Some(unopened), None) => unopened.forget(path),
                    (None, _) => {}
                }),
                on_spent: Spent::end_process,
            },
            blas: blas::State::new(self.blas_threads),
            max_memory: self.max_memory,
            limits: self.limits.clone(),
            deadline,
        }
    }
}

impl Body for Guest {
    fn prepare(&self, fabric: &Fabric) -> std::io::Result<()> {
        fabric.start_agent(self.grants.clone())
    }

    fn run(&self, port: Port, deadline: Deadline) -> Result<(), Failure> {
        self.program.run(self.provisions(port, deadline))
    }
}
