//! The job's directory, under the names that a script uses for it.

use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions};

use super::Shell;
use super::streams::Stream;
use crate::expand::pattern::Tree;
use crate::{Site, paths};

#[derive(Clone)]
pub struct Files<'a> {
    pub site: &'a dyn Site,
    pub root: &'a Path,
    pub alias: Option<&'a Path>,
    /// Absolute, and under `root`.
    pub current: PathBuf,
}

impl<'a> Files<'a> {
    pub fn absolute(&self, name: &str) -> PathBuf {
        paths::unalias(paths::absolute(&self.current, name), self.alias, self.root)
    }

    /// The job's directory, and the path within it.
    pub fn locate(&self, name: &str) -> io::Result<(&'a Dir, PathBuf)> {
        if name.is_empty() {
            return Err(io::Error::other("No such file or directory"));
        }
        let dir = self
            .site
            .dir()
            .ok_or_else(|| io::Error::other("the job has no directory"))?;
        match self.absolute(name).strip_prefix(self.root) {
            Ok(path) if path.as_os_str().is_empty() => Ok((dir, ".".into())),
            Ok(path) => Ok((dir, path.to_owned())),
            Err(_) => Err(io::Error::other(format!(
                "outside the job's directory, {}",
                self.root.display()
            ))),
        }
    }

    pub fn virtual_file(&self, name: &str) -> Option<Vec<u8>> {
        self.site.virtual_file(&self.absolute(name))
    }

    pub fn metadata(&self, name: &str) -> io::Result<Metadata> {
        let (dir, path) = self.locate(name)?;
        dir.metadata(path)
    }

    /// Of a link itself.
    pub fn own_metadata(&self, name: &str) -> io::Result<Metadata> {
        let (dir, path) = self.locate(name)?;
        dir.symlink_metadata(path)
    }

    /// Links can give one file two names.
    pub fn are_one(&self, first: &str, second: &str) -> bool {
        let identity = |name| self.metadata(name).ok().map(|it| (it.dev(), it.ino()));
        identity(first).is_some_and(|it| Some(it) == identity(second))
    }

    pub fn is_dir(&self, name: &str) -> bool {
        self.metadata(name).is_ok_and(|it| it.is_dir())
    }

    /// In order.
    pub fn list(&self, name: &str) -> io::Result<Vec<String>> {
        let (dir, path) = self.locate(name)?;
        let names = dir
            .read_dir(path)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    /// Where `cd name` leads.
    pub fn entered(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.absolute(name);
        if path != self.root && path != self.current && !self.metadata(name)?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(path)
    }
}

impl Tree for Files<'_> {
    fn names_in(&self, dir: &str) -> Vec<String> {
        self.list(dir).unwrap_or_default()
    }

    fn has(&self, name: &str) -> bool {
        self.metadata(name)
            .is_ok_and(|it| it.is_dir() || !name.ends_with('/'))
    }
}

/// `name: No such file or directory`
pub fn describe(name: &str, error: &io::Error) -> String {
    let reason = error.to_string();
    format!(
        "{name}: {}",
        reason.split(" (os error").next().unwrap_or(&reason)
    )
}

impl<'a> Shell<'a> {
    fn device(&self, name: &str) -> Option<Stream<'a>> {
        let stream = paths::descriptor(name).map(|number| self.streams[number].clone());
        stream.or((name == paths::NULL_DEVICE).then_some(Stream::Null))
    }

    pub fn open(&self, name: &str) -> io::Result<Stream<'a>> {
        let held = || {
            self.files
                .virtual_file(name)
                .map(|bytes| Stream::input(Cursor::new(bytes)))
        };
        if let Some(stream) = self.device(name).or_else(held) {
            return Ok(stream);
        }
        let (dir, path) = self.files.locate(name)?;
        Ok(Stream::input(io::BufReader::new(dir.open(path)?)))
    }

    pub fn create(&self, name: &str, appends: bool) -> io::Result<Stream<'a>> {
        if let Some(stream) = self.device(name) {
            return Ok(stream);
        }
        if name.ends_with('/') {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let (dir, path) = self.files.locate(name)?;
        let mut options = OpenOptions::new();
        options
            .write(true)
            .create(true)
            .append(appends)
            .truncate(!appends);
        let file = dir.open_with(path, &options)?.into_std();
        Ok(Stream::output(self.files.site.meter(file, appends)?))
    }
}
