//! Which files are staged: those that `--input` names, and those named in the arguments or the script.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use gangway_client::Blobs;
use gangway_wire::blob::BlobHash;
use gangway_wire::manifest::{Entry, Manifest};
use walkdir::{DirEntry, WalkDir};

use super::beneath;
use crate::directories::{Secrets, is_key_file};
use crate::{terminal, views};

const OWN: &str = "Gangway's own keys and state are never staged";

/// Checks a value of `--input`, and gives it relative to `dir`.
pub fn find(dir: &Path, path: &Path) -> anyhow::Result<PathBuf> {
    let kind = dir.join(path).metadata()?;
    ensure!(
        kind.is_file() || kind.is_dir(),
        "it is neither a file nor a directory; save what it gives in a file"
    );
    // A shell's $PWD may reach the directory through a link.
    let really_beneath = || beneath(dir, &path.canonicalize().ok()?);
    beneath(dir, path).or_else(really_beneath).with_context(|| {
        format!(
            "it lies outside {}, and a job sees nothing else; link to it from there with `ln -s`, \
             or submit from a directory that holds it",
            dir.display()
        )
    })
}

/// The files of one job, so far.
pub struct Inputs<'a> {
    dir: &'a Path,
    /// What arguments are relative to, which lies under `dir`.
    pub here: PathBuf,
    blobs: &'a mut Blobs,
    secrets: Secrets,
    manifest: Manifest,
    /// Each path that the user may have expected to be staged, with the cause.
    left_out: Vec<String>,
}

impl<'a> Inputs<'a> {
    pub fn under(dir: &'a Path, blobs: &'a mut Blobs) -> Self {
        Self {
            dir,
            here: dir.into(),
            blobs,
            secrets: Secrets::within(dir),
            manifest: Manifest::default(),
            left_out: Vec::new(),
        }
    }

    /// Adds what [`find`] gave, and all that is in it.
    pub fn add_named(&mut self, relative: &Path) -> anyhow::Result<()> {
        let root = self.here.join(relative);
        let added = self.add_tree(&root);
        added.with_context(|| format!("--input {}", relative.display()))
    }

    fn add_tree(&mut self, root: &Path) -> anyhow::Result<()> {
        let real_root = root.canonicalize()?;
        let mut walk = WalkDir::new(root).follow_links(true).into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => match error.path().filter(|path| path.is_symlink()) {
                    Some(link) => {
                        self.leave_out(link, "the link leads nowhere, or in a circle");
                        continue;
                    }
                    None => bail!("{error}"),
                },
            };
            match self.objection(&entry, &real_root)? {
                None if entry.file_type().is_dir() => self.add_directory(entry.path())?,
                None => self.add_file(entry.path())?,
                Some(cause) if entry.depth() == 0 => bail!("{cause}"),
                Some(cause) => {
                    self.leave_out(entry.path(), cause);
                    if entry.file_type().is_dir() {
                        walk.skip_current_dir();
                    }
                }
            }
        }
        Ok(())
    }

    fn objection(
        &self,
        entry: &DirEntry,
        real_root: &Path,
    ) -> anyhow::Result<Option<&'static str>> {
        let (real, kind) = (entry.path().canonicalize()?, entry.metadata()?);
        Ok(
            if !real.starts_with(self.dir) && !real.starts_with(real_root) {
                Some("the link leads out of the directory; name it with --input to follow it")
            } else if self.secrets.is_gangways(&real)
                || kind.is_file() && is_key_file(&real, kind.len())
            {
                Some(OWN)
            } else if !kind.is_file() && !kind.is_dir() {
                Some("it is neither a file nor a directory")
            } else if entry.file_name().to_str().is_none() {
                Some("its name is not UTF-8")
            } else {
                None
            },
        )
    }

    /// Adds what a script names. A directory comes with all that is in it, unless it is the job's own.
    pub fn add_needed(&mut self, path: &Path) -> anyhow::Result<()> {
        let is_inside = path.starts_with(self.dir) && path != self.dir;
        if !(is_inside && path.is_dir()) {
            return self.add_word(path);
        }
        if self.secrets.is_gangways(&path.canonicalize()?) {
            self.leave_out(path, OWN);
            return Ok(());
        }
        self.add_tree(path)
    }

    /// Makes sure that there is such a directory, if the job can see it.
    pub fn add_empty(&mut self, path: &Path) -> anyhow::Result<()> {
        match beneath(self.dir, path) {
            Some(relative) => self.add_directory(&self.dir.join(relative)),
            None => Ok(()),
        }
    }

    /// Adds the file that `argument` names, whole or after its `=`, if there is one.
    pub fn add_argument(&mut self, argument: &str) -> anyhow::Result<()> {
        let value = argument.split_once('=').map(|(_, value)| value);
        for word in [argument]
            .into_iter()
            .chain(value)
            .filter(|word| !word.is_empty())
        {
            let added = self.add_word(&self.here.join(word));
            added.with_context(|| format!("cannot stage the argument {word}"))?;
        }
        Ok(())
    }

    fn add_word(&mut self, word: &Path) -> anyhow::Result<()> {
        let Some(relative) = beneath(self.dir, word) else {
            if self.dir.join(word).is_file() {
                self.leave_out(
                    word,
                    "it lies outside the submit directory, so the job cannot open it",
                );
            }
            return Ok(());
        };
        let path = self.dir.join(&relative);
        let is_staged = relative
            .to_str()
            .is_some_and(|name| self.manifest.get(name).is_some());
        match path.metadata() {
            _ if is_staged || path == self.dir => {}
            Ok(file) if file.is_file() && is_key_file(&path, file.len()) => {
                self.leave_out(&path, OWN)
            }
            Ok(file) if file.is_file() => self.add_file(&path)?,
            Ok(dir) if dir.is_dir() => {
                if path
                    .read_dir()
                    .is_ok_and(|mut entries| entries.next().is_some())
                {
                    self.leave_out(
                        &path,
                        "the directory starts empty; name it with --input for its files",
                    );
                }
                self.add_directory(&path)?;
            }
            // It may name a file that the job is to write, in a directory that is here.
            _ => {
                if let Some(parent) = path.parent().filter(|parent| parent.is_dir()) {
                    self.add_directory(parent)?;
                }
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> anyhow::Result<()> {
        let name = self.name(path)?;
        if self.manifest.get(&name).is_none() {
            let (hash, size) = self.blobs.add_file(path)?;
            self.manifest.insert(name, Entry::File { hash, size })?;
        }
        Ok(())
    }

    fn add_directory(&mut self, path: &Path) -> anyhow::Result<()> {
        if path != self.dir {
            self.manifest.insert(self.name(path)?, Entry::Directory)?;
        }
        Ok(())
    }

    fn name(&self, path: &Path) -> anyhow::Result<String> {
        let name = path.strip_prefix(self.dir)?.to_str();
        Ok(name.context("its name is not UTF-8; rename it")?.into())
    }

    fn leave_out(&mut self, path: &Path, cause: &str) {
        let name = path.strip_prefix(self.dir).unwrap_or(path);
        self.left_out.push(format!("{}: {cause}", name.display()));
    }

    fn say_left_out(&self) {
        if !self.left_out.is_empty() {
            let lines = views::brief_list(&self.left_out, "\n  ");
            terminal::say(format_args!("not staging:\n  {lines}"));
        }
    }

    pub fn list(self) -> Manifest {
        self.say_left_out();
        self.manifest
    }

    /// Tells the user what is staged, and gives the manifest's hash if anything is.
    pub fn seal(self) -> anyhow::Result<Option<BlobHash>> {
        self.say_left_out();
        let names: Vec<_> = self.manifest.files().map(|(name, ..)| name).collect();
        if !names.is_empty() {
            let amount = views::amount(names.len(), self.manifest.size());
            terminal::say(format_args!(
                "staging {amount}: {}",
                views::brief_list(&names, ", ")
            ));
        }
        if self.manifest.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.blobs.add_bytes(self.manifest.encode()?)))
    }
}
