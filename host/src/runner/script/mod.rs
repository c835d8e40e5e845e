//! Ranks that evaluate a job script, or one of its commands, as in `srun hostname`.
//!
//! `steps` asks the node for the script's steps, over the `link` between the two.

pub(crate) mod link;
mod steps;

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use cap_std::fs::Dir;
use gangway_mpi::Port;
use gangway_script::{Invocation, Site, Step, Streams};
use gangway_wire::gang::Stream;
use gangway_wire::spec::NODE_FILE;
use parking_lot::Mutex;

use super::process::Body;
use super::uplink::Uplink;
use super::{Plan, ScriptPlan, allotment};
use crate::budget::Spent;
use crate::budget::disk::{Disk, MeteredFile};
use crate::confine::Profile;
use crate::sandbox::{Deadline, Failure};
use crate::wasi::Grants;

pub(super) struct Evaluator {
    plan: Plan,
    script: ScriptPlan,
    grants: Grants,
    /// A command that runs as a step has none.
    link: Option<Mutex<UnixStream>>,
    uplink: &'static Uplink,
}

impl Evaluator {
    /// Confines the process as a guest's is.
    pub(super) fn load(
        plan: &Plan,
        script: &ScriptPlan,
        working_dir: Option<OwnedFd>,
        link: Option<OwnedFd>,
        uplink: &'static Uplink,
    ) -> wasmtime::Result<Self> {
        let disk = Disk::new(&plan.limits, script.is_in_scratch, Spent::end_process);
        disk.count(plan.spent);
        let grants = Grants::open(&script.dirs, &script.working_dir, working_dir, disk)?;
        allotment::impose(plan, None)?;
        let profile = Profile {
            allowances: grants.allowances(),
            network: plan.spans_nodes(),
            ..Profile::default()
        };
        profile.apply()?;
        Ok(Self {
            plan: plan.clone(),
            script: script.clone(),
            grants,
            link: link.map(|link| Mutex::new(link.into())),
            uplink,
        })
    }

    fn working_dir(&self) -> io::Result<&Dir> {
        (self.grants.working_dir()).ok_or_else(|| io::Error::other("the job has no directory"))
    }
}

impl Body for Evaluator {
    fn run(&self, port: Port, _: Deadline) -> Result<(), Failure> {
        let (rank, uplink, script) = (port.world_rank(), self.uplink, &self.script);
        let output = |stream| Box::new(Output(uplink, rank, stream));
        let streams = Streams {
            stdin: (rank == 0).then(|| Box::new(io::stdin()) as Box<dyn Read + Send>),
            stdout: output(Stream::Stdout),
            stderr: output(Stream::Stderr),
        };
        let (dir, mut env) = (Path::new(&script.working_dir), script.env.clone());
        self.plan.rank_variables().add_to(&mut env, rank);
        let exit_code = match (&script.script, script.args.split_first()) {
            (Some(source), Some((name, args))) => {
                let invocation = Invocation {
                    name: name.clone(),
                    text: source.text.clone(),
                    args: args.into(),
                    env,
                    dir: dir.into(),
                };
                gangway_script::evaluate(&invocation, self, streams)
            }
            _ => {
                let subdirectory = Path::new(&self.plan.manner.subdirectory);
                gangway_script::run_builtin(&script.args, &env, dir, subdirectory, self, streams)
            }
        };
        if exit_code == 0 {
            return Ok(());
        }
        Err(Failure {
            exit_code,
            summary: format!("exited with code {exit_code}"),
            backtrace: Vec::new(),
        })
    }
}

impl Site for Evaluator {
    fn hostname(&self) -> &str {
        &self.plan.node_name
    }

    fn dir(&self) -> Option<&Dir> {
        self.grants.working_dir()
    }

    fn virtual_file(&self, path: &Path) -> Option<Vec<u8>> {
        (path == Path::new(NODE_FILE)).then(|| self.script.node_file.clone().into())
    }

    fn meter(&self, file: File, appends: bool) -> io::Result<Box<dyn Write + Send>> {
        let file = self.grants.disk.meter(file, true)?;
        Ok(Box::new(Metered { file, appends }))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.grants.disk.create_dir(self.working_dir()?, path)
    }

    fn unname(&self, path: &Path, unname: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        self.grants.disk.unname(self.working_dir()?, path, unname)
    }

    fn run_step(&self, step: Step, streams: Streams<'_>) -> Result<u8, String> {
        let link = self.link.as_ref().ok_or("a step cannot start another")?;
        let link = link.try_lock().ok_or("a job runs one step at a time")?;
        steps::run(self, &link, step, streams)
    }
}

struct Output(&'static Uplink, u32, Stream);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.output(self.1, self.2, bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Metered {
    file: MeteredFile,
    appends: bool,
}

impl Write for Metered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (mut file, len): (&File, _) = (&self.file, bytes.len() as u64);
        let offset = move || io::Seek::stream_position(&mut { file });
        match self.appends {
            true => self.file.append(len, || file.write(bytes)),
            false => self.file.write(offset, len, || file.write(bytes)),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
