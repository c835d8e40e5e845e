//! The commands, one to a file.

mod aliases;
mod backup;
mod book;
mod cancel;
mod check_gpu;
mod compile;
mod completions;
mod controller;
mod dashboard;
mod doctor;
mod extend;
mod fetch;
mod history;
mod hold;
pub mod hpl;
mod invite;
mod login;
mod logs;
mod man;
mod manifest;
mod members;
mod netcheck;
mod new;
mod node;
mod nodes;
mod queue;
mod replay;
mod revoke;
pub mod run;
mod scale;
mod status;
mod submit;
mod toolchain;
mod unbook;
mod up;
mod wait;

use std::process::ExitCode;

use gangway_toolchain::Language;

use crate::fronts::Front;

/// Enough that a large transfer does not hold up keep-alives and deadlines.
const DAEMON_WORKERS: usize = 4;

// Building the flags of every command would be a large part of a short one's time.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start a C or Rust job in a new directory
    New(new::Args),
    /// Compile and link like mpicc; the output is a WebAssembly module
    Cc(compile::Args),
    /// Compile and link C++, like mpicxx
    #[command(name = "c++")]
    Cxx(compile::Args),
    /// Compile and link Fortran 77, like mpif77
    F77(compile::Args),
    /// Run a program in the foreground, streaming its output
    Run(run::Args),
    /// Run the HPL benchmark, natively, on processors or GPUs
    Hpl(hpl::Args),
    /// Time a program or HPL at several sizes, and recommend one
    Scale(scale::Args),
    /// Print a manifest that runs a module or HPL on Kubernetes
    #[command(subcommand)]
    Manifest(manifest::Format),
    #[command(subcommand, hide = true, name = crate::hosts::node::COMMAND)]
    TemporaryNode(crate::hosts::node::Starter),
    /// Check that a GPU computes correctly, then how fast it runs HPL
    CheckGpu(check_gpu::Args),
    /// Queue a program or a job script on a cluster, and print the job's id
    Submit(submit::Args),
    /// List the jobs that wait or run
    Queue(queue::Args),
    /// List the jobs that have ended, with their CPU time and peak memory
    History(history::Args),
    /// Show one job
    Status(status::Args),
    /// Serve a live page of the cluster, for your browser alone
    Dashboard(dashboard::Args),
    /// Print what a job has written so far
    Logs(logs::Args),
    /// Wait for a job to end, and exit with its code
    Wait(wait::Args),
    /// End jobs, whether they wait or run
    Cancel(cancel::Args),
    /// Keep waiting jobs from starting
    Hold(hold::Args),
    /// Let held jobs start
    Release(hold::Args),
    /// Bring back the files that a job wrote
    Fetch(fetch::Args),
    /// Join a cluster as a user, with a token
    Login(login::Args),
    /// List the cluster's nodes, or drain, resume or remove one
    Nodes(nodes::Args),
    /// Give a job more time
    Extend(extend::Args),
    /// Keep nodes free for a time, as for maintenance, or list the bookings
    Book(book::Args),
    /// Remove a booking
    Unbook(unbook::Args),
    /// Run the scheduler over a trace, to compare policies or tune one
    Replay(replay::Args),
    /// Run a controller and nodes on this machine, in the foreground
    Up(up::Args),
    /// Run a cluster's controller, in the foreground
    Controller(controller::Args),
    /// Offer this machine to a cluster, in the foreground
    Node(node::Args),
    /// Print a token that lets a node or a user join
    Invite(invite::Args),
    /// List the keys that the cluster accepts
    Members(members::Args),
    /// Shut a user or a node out, at once
    Revoke(revoke::Args),
    /// Measure the link between every pair of nodes
    Netcheck(netcheck::Args),
    /// Copy a controller's directory, even while it runs
    Backup(backup::Args),
    /// Manage the compilers that build guests
    Toolchain(toolchain::Args),
    /// Write mpicc, mpirun, sbatch and their relatives, for builds and scripts that expect them
    Aliases(aliases::Args),
    /// Check this machine, and the way to the cluster
    Doctor(doctor::Args),
    /// Print a shell's completions for this command
    Completions(completions::Args),
    /// Write the manual pages into a directory
    Man(man::Args),
    #[command(flatten)]
    Front(Front),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Cc(args) => compile::run("cc", Language::C, args),
            Self::Cxx(args) => compile::run("c++", Language::Cxx, args),
            Self::F77(args) => compile::run("f77", Language::Fortran, args),
            Self::New(args) => new::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
            Self::Doctor(args) => block_on(doctor::run(args)),
            Self::Scale(args) => block_on(scale::run(args)),
            Self::Dashboard(args) => block_on(dashboard::run(args)),
            Self::Aliases(args) => aliases::run(args),
            Self::Toolchain(args) => toolchain::run(args),
            Self::Run(args) => block_on(run::run(args)),
            Self::Hpl(args) => block_on(hpl::run(args)),
            Self::Manifest(format) => manifest::run(format),
            Self::TemporaryNode(starter) => {
                block_on_with(DAEMON_WORKERS, crate::hosts::node::run(starter))
            }
            Self::CheckGpu(args) => block_on(check_gpu::run(args)),
            Self::Submit(args) => block_on(submit::run(args)),
            Self::Queue(args) => block_on(queue::run(args)),
            Self::Status(args) => block_on(status::run(args)),
            Self::Logs(args) => block_on(logs::run(args)),
            Self::Wait(args) => block_on(wait::run(args)),
            Self::Cancel(args) => block_on(cancel::run(args)),
            Self::Hold(args) => block_on(hold::hold(args)),
            Self::Release(args) => block_on(hold::release(args)),
            Self::Extend(args) => block_on(extend::run(args)),
            Self::Book(args) => block_on(book::run(args)),
            Self::Unbook(args) => block_on(unbook::run(args)),
            Self::Replay(args) => replay::run(args),
            Self::Nodes(args) => block_on(nodes::run(args)),
            Self::History(args) => block_on(history::run(args)),
            Self::Fetch(args) => block_on(fetch::run(args)),
            Self::Login(args) => block_on(login::run(args)),
            Self::Invite(args) => block_on(invite::run(args)),
            Self::Members(args) => block_on(members::run(args)),
            Self::Revoke(args) => block_on(revoke::run(args)),
            Self::Netcheck(args) => block_on(netcheck::run(args)),
            Self::Front(front) => block_on(front.run()),
            Self::Backup(args) => backup::run(args),
            Self::Up(args) => block_on_with(DAEMON_WORKERS, up::run(args)),
            Self::Controller(args) => block_on_with(DAEMON_WORKERS, controller::run(args)),
            Self::Node(args) => block_on_with(DAEMON_WORKERS, node::run(args)),
        }
    }
}

/// Runs `command` on this thread, and every task that it spawns on another.
///
/// So a command may block on its terminal while connections, signals and deadlines are served.
fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    block_on_with(1, command)
}

fn block_on_with(
    workers: usize,
    command: impl Future<Output = anyhow::Result<ExitCode>>,
) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .enable_all()
        .build()?;
    let result = runtime.block_on(command);
    // A read of standard input may never return.
    runtime.shutdown_background();
    result
}
