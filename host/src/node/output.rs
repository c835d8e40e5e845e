//! Puts a share's output in its journal, up to the limit, and in the job's own files.

use bytes::Bytes;
use gangway_wire::frame;
use gangway_wire::gang::Stream;
use gangway_wire::journal::Journal;
use gangway_wire::protocol::{Output, Share};
use gangway_wire::units::Size;

use super::output_files::OutputFiles;
use super::shared_root::SharedDir;

/// Keeps every report well inside a frame, whatever a guest writes.
const MAX_OUTPUT_BYTES: usize = frame::MAX_FRAME_BYTES / 2;

pub(super) struct Recorder<'a> {
    journal: &'a Journal<Output>,
    node: &'a str,
    limit: Size,
    /// Absent once the limit was passed.
    room: Option<u64>,
    loss: Option<String>,
    files: OutputFiles,
}

impl<'a> Recorder<'a> {
    pub fn new(journal: &'a Journal<Output>, limit: Size, node: &'a str) -> Self {
        Self {
            journal,
            node,
            limit,
            room: Some(limit.0),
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

    pub async fn record(&mut self, stream: Stream, bytes: Bytes) {
        self.files.append(stream, &bytes).await;
        let Some(room) = self.room else { return };
        self.room = room.checked_sub(bytes.len() as u64);
        if self.room.is_some() {
            return self.keep(stream, bytes).await;
        }
        let last_newline = memchr::memrchr(b'\n', &bytes[..room as usize]);
        let whole_lines = bytes.slice(..last_newline.map_or(0, |at| at + 1));
        self.keep(stream, whole_lines).await;
        let notice = format!(
            "gangway: the output on {} passed its limit of {}, and the log drops the rest; \
             write large output to a file\n",
            self.node, self.limit
        );
        self.keep(Stream::Stderr, notice.into()).await;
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
    async fn past_the_limit_come_whole_lines_and_one_notice() {
        let journal = Journal::in_memory();
        let mut recorder = Recorder::new(&journal, Size(10), "node1");
        for text in ["one\n", "two\nthree\n", "4\n"] {
            recorder.record(Stream::Stdout, text.into()).await;
        }
        journal.close();
        let (mut kept, mut cursor) = (Vec::new(), 0);
        while let Some((output, next)) = journal.read(cursor).await.unwrap() {
            kept.push(output.bytes);
            cursor = next;
        }
        assert!(
            kept.pop()
                .unwrap()
                .starts_with(b"gangway: the output on node1")
        );
        assert_eq!(kept, ["one\n", "two\n"]);
    }

    #[tokio::test]
    async fn a_spool_that_cannot_be_written_costs_one_note() {
        let dir = tempfile::tempdir().unwrap();
        let journal = Journal::on_disk(dir.path().join("missing/spool"), drop).unwrap();
        let mut recorder = Recorder::new(&journal, Size(100), "node1");
        for text in ["one\n", "two\n"] {
            recorder.record(Stream::Stdout, text.into()).await;
        }
        assert_eq!((recorder.into_notes().len(), journal.end()), (1, 0));
    }
}
