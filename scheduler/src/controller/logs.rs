//! Each job's output, from all its nodes and attempts, in one journal.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use gangway_wire::gang::Stream;
use gangway_wire::job::{Attempt, JobId};
use gangway_wire::journal::Journal;
use gangway_wire::protocol::{Output, StepKey};
use gangway_wire::text::escape;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Who wrote an entry: an attempt, and the index of a node in its gang.
pub(super) type Writer = (Attempt, u32);

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub output: Output,
    /// The writer's own cursor after this entry, so that none is lost or repeated after a crash.
    /// Gangway's own notices have none.
    origin: Option<(Writer, u64)>,
}

pub(super) struct Logs {
    /// With none, output is only passed on to the one client.
    dir: Option<PathBuf>,
    open: Mutex<HashMap<JobId, Arc<Log>>>,
}

impl Logs {
    pub fn in_memory() -> Self {
        Self {
            dir: None,
            open: Mutex::default(),
        }
    }

    pub fn on_disk(dir: PathBuf) -> io::Result<Self> {
        std::fs::create_dir_all(&dir)?;
        Ok(Self {
            dir: Some(dir),
            ..Self::in_memory()
        })
    }

    fn path(&self, job: JobId) -> Option<PathBuf> {
        Some(self.dir.as_ref()?.join(job.to_string()))
    }

    /// Readies the log of a job that has not ended.
    pub fn open(&self, job: JobId) -> io::Result<Arc<Log>> {
        let log = Log::at(self.path(job))?;
        self.open.lock().insert(job, Arc::clone(&log));
        Ok(log)
    }

    /// An inner step's output waits in a log of its own, until its asker has it.
    pub fn open_step(&self, key: StepKey) -> io::Result<Arc<Log>> {
        Log::at(self.step_path(key))
    }

    pub fn delete_step(&self, key: StepKey) -> u64 {
        self.step_path(key).and_then(delete).unwrap_or(0)
    }

    fn step_path(&self, key: StepKey) -> Option<PathBuf> {
        let name = format!("{}.{}.{}", key.job, key.attempt, key.step);
        Some(self.dir.as_ref()?.join(name))
    }

    pub fn get(&self, job: JobId) -> io::Result<Arc<Log>> {
        if let Some(log) = self.open.lock().get(&job) {
            return Ok(Arc::clone(log));
        }
        let path = self.path(job).ok_or(io::ErrorKind::NotFound)?;
        Ok(Arc::new(Log::new(
            Journal::finished(path)?,
            Marks::default(),
        )))
    }

    pub fn close(&self, job: JobId) {
        let mut open = self.open.lock();
        open.get(&job).inspect(|log| log.journal.close());
        if self.dir.is_some() {
            open.remove(&job);
        }
    }

    /// Gives the bytes that it took. A job that wrote nothing has no file.
    pub fn delete(&self, job: JobId) -> u64 {
        self.path(job).and_then(delete).unwrap_or(0)
    }

    pub fn sizes(&self) -> io::Result<HashMap<JobId, u64>> {
        let mut sizes = HashMap::new();
        for file in self
            .dir
            .as_ref()
            .map(std::fs::read_dir)
            .transpose()?
            .into_iter()
            .flatten()
        {
            let file = file?;
            let name = file.file_name().to_string_lossy().into_owned();
            if let Some(Ok(job)) = name.split('.').next().map(str::parse) {
                *sizes.entry(job).or_default() += file.metadata()?.len();
            }
        }
        Ok(sizes)
    }
}

fn delete(path: PathBuf) -> Option<u64> {
    let size = path.metadata().ok()?.len();
    std::fs::remove_file(path).ok().map(|()| size)
}

pub(super) struct Log {
    pub journal: Journal<Entry>,
    marks: tokio::sync::Mutex<Marks>,
}

#[derive(Default)]
struct Marks {
    cursors: HashMap<Writer, u64>,
    /// For each stream, the writer whose last line has no end yet.
    open_lines: [Option<Writer>; 2],
}

impl Marks {
    fn note(&mut self, Entry { output, origin }: &Entry) {
        self.cursors.extend(*origin);
        let writer = origin.map(|(writer, _)| writer);
        self.open_lines[output.stream as usize] = writer.filter(|_| !output.bytes.ends_with(b"\n"));
    }
}

impl Log {
    /// Goes on from what is at `path`. With none, it is in memory.
    fn at(path: Option<PathBuf>) -> io::Result<Arc<Self>> {
        let mut marks = Marks::default();
        let journal = match path {
            Some(path) => Journal::on_disk(path, |entry| marks.note(&entry))?,
            None => Journal::in_memory(),
        };
        Ok(Arc::new(Self::new(journal, marks)))
    }

    fn new(journal: Journal<Entry>, marks: Marks) -> Self {
        Self {
            journal,
            marks: marks.into(),
        }
    }

    /// Where in its own output `writer` should go on from.
    pub async fn cursor_of(&self, writer: Writer) -> u64 {
        self.marks
            .lock()
            .await
            .cursors
            .get(&writer)
            .copied()
            .unwrap_or(0)
    }

    /// Gives the bytes by which the log grew, as does [`Log::remark`].
    pub async fn push(&self, writer: Writer, output: Output, next: u64) -> io::Result<u64> {
        self.append(output, Some((writer, next))).await
    }

    pub async fn remark(&self, text: &str) -> io::Result<u64> {
        let text = escape(text);
        let (stream, bytes) = (Stream::Stderr, format!("gangway: {text}\n").into());
        self.append(Output { stream, bytes }, None).await
    }

    /// A line that one writer left open is ended only if another writes.
    async fn append(&self, mut output: Output, origin: Option<(Writer, u64)>) -> io::Result<u64> {
        let mut marks = self.marks.lock().await;
        let open = marks.open_lines[output.stream as usize];
        if open.is_some() && open != origin.map(|(writer, _)| writer) {
            output.bytes = [b"\n", &output.bytes[..]].concat().into();
        }
        let entry = Entry { output, origin };
        let before = self.journal.end();
        self.journal.append(&entry).await?;
        marks.note(&entry);
        Ok(self.journal.end() - before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn after_a_restart_each_node_goes_on_where_it_was_and_lines_stay_apart() {
        let dir = tempfile::tempdir().unwrap();
        let open = || {
            Logs::on_disk(dir.path().into())
                .unwrap()
                .open(JobId(1))
                .unwrap()
        };
        let [first, second] = [0, 1].map(|node| (Attempt(1), node));
        for (writer, text, next) in [
            (first, "a", 5),
            (first, "b", 9),
            (second, "c\n", 4),
            (first, "d", 11),
        ] {
            let (stream, bytes) = (Stream::Stdout, text.into());
            open()
                .push(writer, Output { stream, bytes }, next)
                .await
                .unwrap();
        }
        let log = open();
        assert_eq!(
            (log.cursor_of(first).await, log.cursor_of(second).await),
            (11, 4)
        );
        assert_eq!(log.cursor_of((Attempt(2), 0)).await, 0);
        log.journal.close();
        let (mut text, mut cursor) = (Vec::new(), 0);
        while let Some((entry, next)) = log.journal.read(cursor).await.unwrap() {
            text.extend(entry.output.bytes);
            cursor = next;
        }
        assert_eq!(text, b"ab\nc\nd");
    }
}
