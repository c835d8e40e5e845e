//! Drives `guests/puppet.c`, so that a job does each thing when its test wants it to.

use std::fs;
use std::path::{Path, PathBuf};

use super::{c_module, wait_for};

/// One attempt of a job that runs [`Puppet::module`].
pub struct Puppet {
    /// The working directory of its rank 0.
    dir: PathBuf,
}

impl Puppet {
    /// How many lines each rank prints for each cue.
    pub const LINES: usize = 200;

    /// Its one argument is the name by which it is found.
    pub fn module() -> String {
        let source = include_str!("../guests/puppet.c");
        c_module(&format!("#define LINES {}\n{source}", Self::LINES))
    }

    /// Waits until the puppet `name` listens somewhere under `dir`.
    #[track_caller]
    pub fn find(name: &str, dir: &Path) -> Self {
        let marker = format!("{name}.listening");
        let dir = wait_for(&marker, || holder_of(&marker, dir));
        Self { dir }
    }

    /// Has every rank print `word` and write it to a file, and waits until all have.
    #[track_caller]
    pub fn say(&self, word: &str) {
        self.cue(word);
        wait_for(word, || (!self.dir.join("cue").exists()).then_some(()));
    }

    /// Has every rank finish.
    pub fn end(&self) {
        self.cue("end");
    }

    fn cue(&self, word: &str) {
        fs::write(self.dir.join("cue.partial"), word).unwrap();
        fs::rename(self.dir.join("cue.partial"), self.dir.join("cue")).unwrap();
    }

    /// What `rank` prints for these cues.
    pub fn lines(rank: u32, words: &[&str]) -> Vec<String> {
        let lines = |word| (0..Self::LINES).map(move |line| format!("{rank}: {word} {line}"));
        words.iter().flat_map(lines).collect()
    }

    /// The lines of `output` that `rank` printed for cues.
    pub fn lines_in<S: AsRef<str>>(rank: u32, output: impl IntoIterator<Item = S>) -> Vec<String> {
        let lines = output.into_iter().map(|line| line.as_ref().to_owned());
        let start = format!("{rank}: ");
        lines.filter(|line| line.starts_with(&start)).collect()
    }

    /// The last word that `rank` wrote, among these results.
    #[track_caller]
    pub fn word(rank: u32, results: &Path) -> String {
        fs::read_to_string(results.join(format!("word.{rank}"))).unwrap()
    }
}

fn holder_of(file: &str, dir: &Path) -> Option<PathBuf> {
    if dir.join(file).exists() {
        return Some(dir.into());
    }
    let mut entries = fs::read_dir(dir).ok()?.flatten();
    entries.find_map(|entry| holder_of(file, &entry.path()))
}
