//! Builds a static library from source, on every core.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::process::{REINSTALL, run_quietly};
use crate::{Error, Toolchain, zig};

/// The files in `folder` with this extension, but for those with a name in `except`.
pub(crate) fn sources_in(
    folder: &Path,
    extension: &str,
    except: &[&str],
) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).map_err(Error::reading(folder))?;
    let mut sources: Vec<_> = (entries.flatten().map(|entry| entry.path()))
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .filter(|path| !except.iter().any(|name| path.ends_with(name)))
        .collect();
    sources.sort();
    Ok(sources)
}

/// Makes `archive` from `sources`, each compiled by the command that `compiler` gives for it.
pub(crate) fn build(
    toolchain: &Toolchain,
    archive: &Path,
    sources: &[PathBuf],
    compiler: impl Fn(&Path) -> Command + Sync,
    task: &'static str,
) -> Result<(), Error> {
    let folder = archive.with_extension("objects");
    fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
    let object = |index: usize| {
        let stem = sources[index].file_stem().unwrap_or_default().display();
        folder.join(format!("{stem}-{index}.o"))
    };
    let next = AtomicUsize::new(0);
    let work = || loop {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let Some(source) = sources.get(index) else {
            return Ok::<_, Error>(());
        };
        let mut command = compiler(source);
        command.args(["-O2", "-w", "-c", "-o"]).arg(object(index));
        run_quietly(command.arg(source), task, REINSTALL)?;
    };
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        (workers.into_iter()).try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;
    let mut ar = Command::new(zig::program(toolchain));
    ar.args(["ar", "rcs"]).arg(archive);
    run_quietly(ar.args((0..sources.len()).map(object)), task, REINSTALL)?;
    fs::remove_dir_all(&folder).map_err(Error::writing(&folder))
}
