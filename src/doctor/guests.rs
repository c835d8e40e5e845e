//! Runs a job, and compiles and runs a program in each language.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use rustix::fs::{MemfdFlags, memfd_create};
use tokio::process::Command;

use super::tools::{self, Said};
use super::{Finding, Status};

const INSTALL: &str = "run `gangway toolchain install`";

/// A program that prints 42, by way of its language's library.
struct Sample {
    language: &'static str,
    /// Gangway's command for it. With none, rustc.
    compiler: Option<&'static str>,
    file: &'static str,
    source: &'static str,
}

const SAMPLES: [Sample; 4] = [
    Sample {
        language: "c",
        compiler: Some("cc"),
        file: "sample.c",
        source: "#include <mpi.h>\n#include <stdio.h>\n\
                 int main(void) { MPI_Init(0, 0); puts(\"42\"); return MPI_Finalize(); }\n",
    },
    Sample {
        language: "c++",
        compiler: Some("c++"),
        file: "sample.cpp",
        source: "#include <cstdio>\n#include <stdexcept>\n\
                 int main() { try { throw std::runtime_error(\"42\"); }\n\
                 catch (const std::exception &thrown) { std::puts(thrown.what()); } }\n",
    },
    Sample {
        language: "fortran",
        compiler: Some("f77"),
        file: "sample.f",
        source: "      PROGRAM SAMPLE\n      PRINT *, 42\n      END\n",
    },
    Sample {
        language: "rust",
        compiler: None,
        file: "sample.rs",
        source: "fn main() { println!(\"42\"); }\n",
    },
];

pub async fn job() -> Finding {
    match meet_at_barrier().await {
        Ok(Said { remarks, .. }) if remarks.is_empty() => {
            Status::Ok.of("job", "two ranks on two private nodes met at a barrier")
        }
        Ok(Said { remarks, .. }) => Status::Warning.of("job", format!("a job ran, but: {remarks}")),
        Err(cause) => Status::Failed
            .of("job", cause.context("a job does not run here"))
            .with_fix(
                "a job needs UDP on loopback, /proc, a writable GANGWAY_CACHE or TMPDIR, \
             and no limit on virtual memory (ulimit -v)",
            ),
    }
}

async fn meet_at_barrier() -> anyhow::Result<Said> {
    // Jobs need no temporary directory, so this check must need none.
    let mut module = File::from(memfd_create("barrier", MemfdFlags::CLOEXEC)?);
    module.write_all(&gangway_toolchain::barrier_module())?;
    let path = format!("/proc/{}/fd/{}", std::process::id(), module.as_raw_fd());
    tools::run_module(&["-N2", "-n2"], Path::new(&path)).await
}

pub async fn toolchain() -> Vec<Finding> {
    let [c, cxx, fortran, rust] = SAMPLES.each_ref().map(Sample::check);
    <[_; 4]>::from(tokio::join!(c, cxx, fortran, rust)).into()
}

impl Sample {
    /// At worst a warning: a module that was built elsewhere runs all the same.
    async fn check(&self) -> Finding {
        let lacks_rustc = |cause: &anyhow::Error| {
            let kind = cause.downcast_ref().map(io::Error::kind);
            self.compiler.is_none() && kind == Some(io::ErrorKind::NotFound)
        };
        let warning = |cause| Status::Warning.of(self.language, cause);
        let dir = match tempfile::tempdir().context("cannot make a temporary directory") {
            Ok(dir) => dir,
            Err(cause) => return warning(cause).with_fix("set TMPDIR to a writable directory"),
        };
        let module = dir.path().join("sample.wasm");
        match self.compile(&module).await {
            Ok(()) => {}
            Err(cause) if lacks_rustc(&cause) => {
                return (Status::Skipped.of(self.language, "there is no rustc on PATH"))
                    .with_fix("for Rust jobs, install Rust, then run `gangway toolchain install`");
            }
            Err(cause) => {
                let cause = format!("{cause:#}");
                let cause = cause.trim_end_matches(INSTALL).trim_end_matches("; ");
                return warning(anyhow!("cannot compile: {cause}")).with_fix(INSTALL);
            }
        }
        match run_sample(&module).await {
            Ok(()) => Status::Ok.of(self.language, "compiled a program, and ran it"),
            Err(cause) => warning(cause.context("a program compiled, and did not run")).with_fix(
                "if `gangway doctor job` passes, remove the toolchain and install it again",
            ),
        }
    }

    async fn compile(&self, module: &Path) -> anyhow::Result<()> {
        let source = module.with_file_name(self.file);
        fs::write(&source, self.source)?;
        let mut compiler = self.compiler.map_or_else(rustc, |it| tools::gangway(&[it]));
        tools::finish(compiler.arg(source).arg("-o").arg(module)).await?;
        Ok(())
    }
}

fn rustc() -> Command {
    let mut rustc = Command::new("rustc");
    // A check must not start a download.
    rustc.env("RUSTUP_AUTO_INSTALL", "0");
    rustc.args(["--target", "wasm32-wasip1", "-Cstrip=debuginfo"]);
    rustc
}

async fn run_sample(module: &Path) -> anyhow::Result<()> {
    let Said { stdout, .. } = tools::run_module(&[], module).await?;
    ensure!(stdout.trim() == "42", "it printed {stdout:?} instead of 42");
    Ok(())
}
