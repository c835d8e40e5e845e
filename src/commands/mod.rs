//! The commands, one to a file.

mod cancel;
mod cc;
mod check_gpu;
mod hpl;
mod logs;
mod nodes;
mod queue;
mod run;
mod status;
mod submit;
mod toolchain;
mod up;
mod wait;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compile and link like mpicc; the output is a WebAssembly module
    Cc(cc::Args),
    /// Run a program in the foreground, streaming its output
    Run(run::Args),
    /// Run the HPL benchmark, natively, on processors or GPUs
    Hpl(hpl::Args),
    /// Check that a GPU computes correctly, then how fast it runs HPL
    CheckGpu(check_gpu::Args),
    /// Queue a program on a cluster, and print the job's id
    Submit(submit::Args),
    /// List the jobs that wait or run
    Queue(queue::Args),
    /// Show one job
    Status(status::Args),
    /// Print what a job has written so far
    Logs(logs::Args),
    /// Wait for a job to end, and exit with its code
    Wait(wait::Args),
    /// End jobs, whether they wait or run
    Cancel(cancel::Args),
    /// List the cluster's nodes
    Nodes(nodes::Args),
    /// Run a controller and nodes on this machine, in the foreground
    Up(up::Args),
    /// Manage the compilers that build guests
    Toolchain(toolchain::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Cc(args) => cc::run(args),
            Self::Toolchain(args) => toolchain::run(args),
            Self::Run(args) => block_on(run::run(args)),
            Self::Hpl(args) => block_on(hpl::run(args)),
            Self::CheckGpu(args) => block_on(check_gpu::run(args)),
            Self::Submit(args) => block_on(submit::run(args)),
            Self::Queue(args) => block_on(queue::run(args)),
            Self::Status(args) => block_on(status::run(args)),
            Self::Logs(args) => block_on(logs::run(args)),
            Self::Wait(args) => block_on(wait::run(args)),
            Self::Cancel(args) => block_on(cancel::run(args)),
            Self::Nodes(args) => block_on(nodes::run(args)),
            Self::Up(args) => block_on(up::run(args)),
        }
    }
}

/// Runs `command` on this thread, and every task that it spawns on another.
///
/// So a command may block on its terminal while connections, signals and deadlines are served.
fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let result = runtime.block_on(command);
    // A read of standard input may never return.
    runtime.shutdown_background();
    result
}
