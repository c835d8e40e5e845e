//! The study's directory, and one inside it for each run. No file that exists is ever written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use gangway_wire::gang::Stream;
use gangway_wire::manifest::{Entry, Manifest};
use gangway_wire::protocol::Output;

pub const STDOUT_FILE: &str = "gangway.out";
const STDERR_FILE: &str = "gangway.err";
/// Holds the inputs as they were at the start, so that editing them changes no later run.
const INPUTS: &str = "inputs";

pub struct Directory {
    /// As the user would write it.
    name: PathBuf,
    inputs: Manifest,
}

pub struct RunDirectory {
    pub name: PathBuf,
    /// Absolute, and free of links.
    pub path: PathBuf,
    stdout: File,
    stderr: File,
}

impl Directory {
    pub fn create(chosen: Option<PathBuf>, inputs: Manifest) -> anyhow::Result<Self> {
        let name = match chosen {
            Some(name) => {
                let made = fs::create_dir_all(&name).and_then(|()| name.read_dir());
                let mut entries = made.with_context(|| format!("--to {}", name.display()))?;
                ensure!(
                    entries.next().is_none(),
                    "--to {}: it is not empty; name a new directory",
                    name.display()
                );
                name
            }
            None => first_unused().context("cannot make a directory here; name one with --to")?,
        };
        if !inputs.is_empty() {
            copy(&inputs, Path::new("."), &name.join(INPUTS))?;
        }
        Ok(Self { name, inputs })
    }

    pub fn name(&self) -> &Path {
        &self.name
    }

    /// `round` counts from 1.
    pub fn for_run(&self, ranks: u32, round: u32) -> anyhow::Result<RunDirectory> {
        let name = self.name.join(match round {
            1 => format!("n{ranks}"),
            _ => format!("n{ranks}-{round}"),
        });
        copy(&self.inputs, &self.name.join(INPUTS), &name)?;
        Ok(RunDirectory {
            path: name.canonicalize()?,
            stdout: new_file(&name.join(STDOUT_FILE))?,
            stderr: new_file(&name.join(STDERR_FILE))?,
            name,
        })
    }

    pub fn save(&self, file: &str, text: &str) -> anyhow::Result<()> {
        let path = self.name.join(file);
        let written = new_file(&path)?.write_all(text.as_bytes());
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}

impl RunDirectory {
    pub fn deliver(&mut self, output: &Output) -> io::Result<()> {
        match output.stream {
            Stream::Stdout => self.stdout.write_all(&output.bytes),
            Stream::Stderr => self.stderr.write_all(&output.bytes),
        }
    }
}

fn first_unused() -> io::Result<PathBuf> {
    let mut number = 1u64;
    loop {
        let name = PathBuf::from(format!("scale-{number}"));
        match fs::create_dir(&name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            made => return made.map(|()| name),
        }
    }
}

fn new_file(path: &Path) -> anyhow::Result<File> {
    File::create_new(path).with_context(|| format!("cannot write {}", path.display()))
}

/// Copies, since a link would let a run change the original.
fn copy(inputs: &Manifest, from: &Path, to: &Path) -> anyhow::Result<()> {
    fs::create_dir(to).with_context(|| format!("cannot make {}", to.display()))?;
    for (name, entry) in inputs.iter() {
        let path = to.join(name);
        let copied = match entry {
            Entry::Directory => fs::create_dir_all(&path),
            Entry::File { .. } => fs::create_dir_all(path.parent().unwrap_or(to)).and_then(|()| {
                let mut source = File::open(from.join(name))?;
                io::copy(&mut source, &mut File::create_new(&path)?).map(drop)
            }),
        };
        copied.with_context(|| format!("cannot copy {name} to {}", to.display()))?;
    }
    Ok(())
}
