//! Compiles each module once per node, in a confined child, and keeps the result.
//!
//! Loading compiled code is running it, so nothing reaches the cache but what that child wrote.

use std::fs::{DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::SystemTime;

use gangway_wire::blob::BlobHash;
use gangway_wire::limits::{Bound, Limit, Limits};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use wasmtime::Module;

use crate::budget::{Spent, heap};
use crate::child::{self, Role};
use crate::confine::{self, Profile};
use crate::sandbox;
use crate::turns::Turns;

/// An error may quote the module's names, whatever their length.
const MAX_COMPLAINT: usize = 2048;
/// By which wasmtime's thread pool is sized.
const THREADS: &str = "RAYON_NUM_THREADS";
/// The stack of each of the compiler's threads, and what the allocator holds back for it.
const PER_THREAD: u64 = 16 << 20;

/// Why a module was not compiled.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// The module is invalid, or uses a WebAssembly feature that the sandbox leaves off.
    #[error("the module does not compile: {0}")]
    Rejected(String),
    #[error("compiling the module hit its {0}; {remedy}", remedy = .0.limit.remedy())]
    OverLimit(Bound),
    /// The node's disk or processes failed.
    #[error("the node could not run its compiler: {0}")]
    Io(#[from] io::Error),
}

/// A module's machine code in a node's cache.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompiledModule {
    path: PathBuf,
}

impl CompiledModule {
    /// Maps the code read-only. Call it before confinement, which hides the cache.
    pub(crate) fn load(&self, limits: &Limits) -> wasmtime::Result<Module> {
        let engine = sandbox::engine(limits)?;
        // SAFETY: only a `ModuleCache` makes this value, for a file that its compiler wrote.
        // Such a file is renamed into place whole and never written again.
        unsafe { Module::deserialize_file(&engine, &self.path) }
    }
}

/// A directory of compiled modules, which several processes may share.
pub struct ModuleCache {
    dir: PathBuf,
    /// Changes with wasmtime's version, its settings and the processor's features.
    engine_hash: u64,
    turns: Turns,
}

impl ModuleCache {
    /// Opens the cache in `dir`, creating it, private to this user, if need be.
    pub fn open(dir: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        let engine = sandbox::engine(&Limits::default())
            .map_err(|error| io::Error::other(format!("{error:#}")))?;
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self {
            dir: std::path::absolute(dir)?,
            engine_hash: hasher.finish(),
            turns: Turns::default(),
        })
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// The module with this hash, if it has been compiled. It then counts as just used.
    pub fn get(&self, hash: BlobHash) -> Option<CompiledModule> {
        let path = self.path(hash);
        // At worst it expires early.
        let _ = File::open(&path).ok()?.set_modified(SystemTime::now());
        Some(CompiledModule { path })
    }

    /// Compiles the file `wasm`, whose hash the caller has checked, unless that is already done.
    /// Dropping the future kills the compiler.
    pub async fn compile(
        &self,
        hash: BlobHash,
        wasm: &Path,
        limits: &Limits,
        threads: usize,
    ) -> Result<CompiledModule, CompileError> {
        let _turn = self.turns.take(hash).await;
        if let Some(module) = self.get(hash) {
            return Ok(module);
        }
        let code = NamedTempFile::new_in(&self.dir)?;
        let compiler = Role::Compiler
            .command()
            .arg(limits.get(Limit::CompileMemory).to_string())
            .env(THREADS, threads.to_string())
            .stdin(File::open(wasm)?)
            .stdout(code.as_file().try_clone()?)
            .stderr(Stdio::piped())
            .spawn()?;
        let output = compiler.wait_with_output().await?;
        if Spent::told_by(output.status).is_some() {
            return Err(CompileError::OverLimit(limits.bound(Limit::CompileMemory)));
        }
        if !output.status.success() {
            return Err(CompileError::Rejected(
                match String::from_utf8_lossy(&output.stderr).trim() {
                    "" => format!("the compiler ended with {}", output.status),
                    complaint => complaint.to_owned(),
                },
            ));
        }
        // After a power cut, a name with half a file behind it would be run.
        let written = tokio::fs::File::from_std(code.as_file().try_clone()?);
        written.sync_data().await?;
        let path = self.path(hash);
        code.persist(&path).map_err(io::Error::from)?;
        Ok(CompiledModule { path })
    }

    fn path(&self, hash: BlobHash) -> PathBuf {
        let name = format!("{hash}-{:016x}.cwasm", self.engine_hash);
        self.dir.join(name)
    }
}

/// The compiler child: a memory limit as its argument and a module on stdin; its code on stdout, or a complaint on stderr.
pub(crate) fn child_main() -> ! {
    match compile_stdin() {
        Ok(()) => child::exit(0),
        Err(error) => {
            eprintln!("{:.*}", MAX_COMPLAINT, format!("{error:#}"));
            child::exit(1)
        }
    }
}

fn compile_stdin() -> wasmtime::Result<()> {
    let memory: u64 = std::env::args().nth(2).unwrap_or_default().parse()?;
    let threads: u64 = std::env::var(THREADS)?.parse()?;
    heap::limit(memory, (threads + 4) * PER_THREAD)?;
    confine::yield_memory_first(false);
    Profile::default().apply()?;
    std::thread::Builder::new().spawn(|| child::exit_with_parent(io::stderr()))?;
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let code = sandbox::engine(&Limits::default())?.precompile_module(&wasm)?;
    let mut stdout = io::stdout();
    stdout.write_all(&code)?;
    Ok(stdout.flush()?)
}
