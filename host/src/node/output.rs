//! Puts a share's output in its journal and in the job's own files, up to the limit.

use bytes::Bytes;
use gangway_wire::frame;
use gangway_wire::gang::Stream;
use gangway_wire::journal::Journal;
use gangway_wire::limits::{Breach, Limit};
use gangway_wire::protocol::{Output, Share};

use super::output_files::OutputFiles;
use super::shared_root::SharedDir;

/// Keeps every report well inside a frame, whatever a guest writes.
const MAX_OUTPUT_BYTES: usize = frame::MAX_FRAME_BYTES / 2;

pub(super) struct Recorder<'a> {
    journal: &'a Journal<Output>,
    limit: u64,
    /// Absent once the limit was passed.
    room: Option<u64>,
    loss: Option<String>,
    files: OutputFiles,
}

impl<'a> Recorder<'a> {
    pub fn new(journal: &'a Journal<Output>, limit: u64) -> Self {
        Self {
            journal,
            limit,
            room: Some(limit),
            loss: None,
            files: OutputFiles::default(),
        }
    }

    pub async fn open_files(&mut self, dir: &SharedDir, share: &Share) {
        // The client writes those of a foreground job.
        if !share.has_input {
            self.files = OutputFiles::open(dir, share).await;
        }
    }

    pub async fn record(&mut self, stream: Stream, mut bytes: Bytes) {
        let Some(room) = self.room else { return };
        self.room = room.checked_sub(bytes.len() as u64);
        if self.room.is_none() {
            let last_newline = memchr::memrchr(b'\n', &bytes[..room as usize]);
            bytes.truncate(last_newline.map_or(0, |at| at + 1));
        }
        self.files.append(stream, &bytes).await;
        self.keep(stream, bytes).await;
    }

    /// The limit, once output was dropped for passing it.
    pub fn breach(&self) -> Option<Breach> {
        (self.room.is_none()).then_some(Breach::Bound(Limit::Log.at(self.limit)))
    }

    async fn keep(&mut self, stream: Stream, mut rest: Bytes) {
        while !rest.is_empty() {
            let bytes = rest.split_to(rest.len().min(MAX_OUTPUT_BYTES));
            if let Err(error) = self.journal.append(&Output { stream, bytes }).await {
                let note =
                    || format!("some output was lost: cannot write the node's spool: {error}");
                self.loss.get_or_insert_with(note);
            }
        }
    }

    pub fn into_notes(self) -> Vec<String> {
        self.loss.into_iter().chain(self.files.notes).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_whole_lines_within_the_limit_are_kept() {
        let journal = Journal::in_memory();
        let mut recorder = Recorder::new(&journal, 10);
        for text in ["one\n", "two\nthree\n", "4\n"] {
            recorder.record(Stream::Stdout, text.into()).await;
        }
        journal.close();
        let (mut kept, mut cursor) = (Vec::new(), 0);
        while let Some((output, next)) = journal.read(cursor).await.unwrap() {
            kept.push(output.bytes);
            cursor = next;
        }
        assert_eq!(recorder.breach(), Some(Breach::Bound(Limit::Log.at(10))));
        assert_eq!(kept, ["one\n", "two\n"]);
    }

    #[tokio::test]
    async fn a_spool_that_cannot_be_written_costs_one_note() {
        let dir = tempfile::tempdir().unwrap();
        let journal = Journal::on_disk(dir.path().join("missing/spool"), drop).unwrap();
        let mut recorder = Recorder::new(&journal, 100);
        for text in ["one\n", "two\n"] {
            recorder.record(Stream::Stdout, text.into()).await;
        }
        assert_eq!((recorder.into_notes().len(), journal.end()), (1, 0));
    }
}
