//! Assembles what ranks write into whole lines. This happens in the node, so that an unfinished
//! line survives the runner being killed.

use std::collections::{BTreeMap, VecDeque};

use gangway_wire::gang::Stream;

/// An unfinished line is passed on once it is this long.
const MAX_LINE: usize = 128 << 10;
/// A batch takes no more lines once it is this long.
const FULL_BATCH: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Lines {
    stdout: StreamState,
    stderr: StreamState,
    batches: VecDeque<(Stream, Vec<u8>)>,
    /// If each line starts with its rank: the digits of the highest.
    label_width: Option<usize>,
}

#[derive(Default)]
struct StreamState {
    unfinished: BTreeMap<u32, Vec<u8>>,
    /// The rank whose line was last passed on without its end. Until another rank writes, nothing
    /// is inserted, so one rank's binary output comes through unchanged.
    open: Option<u32>,
}

impl Lines {
    pub(super) fn labelled(ranks: usize) -> Self {
        Self {
            label_width: Some(ranks.saturating_sub(1).to_string().len()),
            ..Self::default()
        }
    }

    pub(super) fn push(&mut self, rank: u32, stream: Stream, bytes: &[u8]) {
        let last_newline = memchr::memrchr(b'\n', bytes);
        let (ending, rest) = bytes.split_at(last_newline.map_or(0, |at| at + 1));
        let unfinished = &mut self.state(stream).unfinished;
        let mut line = unfinished.remove(&rank).unwrap_or_default();
        if !ending.is_empty() {
            line.extend_from_slice(ending);
            self.pass_on(rank, stream, &line);
            line.clear();
        }
        line.extend_from_slice(rest);
        if line.len() >= MAX_LINE {
            self.pass_on(rank, stream, &line);
        } else if !line.is_empty() {
            self.state(stream).unfinished.insert(rank, line);
        }
    }

    /// Passes on every unfinished line, for when no more will come.
    pub(super) fn flush(&mut self) {
        for stream in [Stream::Stdout, Stream::Stderr] {
            for (rank, line) in std::mem::take(&mut self.state(stream).unfinished) {
                self.pass_on(rank, stream, &line);
            }
        }
    }

    pub(super) fn next_batch(&mut self) -> Option<(Stream, Vec<u8>)> {
        self.batches.pop_front()
    }

    fn pass_on(&mut self, rank: u32, stream: Stream, text: &[u8]) {
        let ended = text.ends_with(b"\n");
        let open = &mut self.state(stream).open;
        let interrupts = open.is_some_and(|writer| writer != rank);
        let goes_on = *open == Some(rank);
        *open = (!ended).then_some(rank);

        let mut batch = self
            .batches
            .pop_back_if(|(last, batch)| *last == stream && batch.len() < FULL_BATCH)
            .map_or_else(Vec::new, |(_, batch)| batch);
        if interrupts {
            batch.push(b'\n');
        }
        match self.label_width {
            Some(width) => {
                let label = format!("{rank:width$}: ");
                for (index, line) in text.split_inclusive(|&byte| byte == b'\n').enumerate() {
                    if index > 0 || !goes_on {
                        batch.extend_from_slice(label.as_bytes());
                    }
                    batch.extend_from_slice(line);
                }
            }
            None => batch.extend_from_slice(text),
        }
        self.batches.push_back((stream, batch));
    }

    fn state(&mut self, stream: Stream) -> &mut StreamState {
        match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Stream::{Stderr, Stdout};
    use super::*;

    fn drain(lines: &mut Lines) -> Vec<String> {
        std::iter::from_fn(|| lines.next_batch())
            .map(|(_, batch)| String::from_utf8(batch).unwrap())
            .collect()
    }

    #[test]
    fn ranks_never_share_a_line_and_streams_keep_their_order() {
        let mut lines = Lines::default();
        lines.push(0, Stdout, b"ze");
        lines.push(1, Stdout, b"one\nu");
        lines.push(0, Stdout, b"ro\n");
        lines.push(0, Stderr, b"oops\n");
        lines.push(1, Stdout, b"no\n");
        assert_eq!(drain(&mut lines), ["one\nzero\n", "oops\n", "uno\n"]);
    }

    #[test]
    fn labels_are_as_wide_as_the_highest_rank() {
        let mut lines = Lines::labelled(11);
        lines.push(3, Stdout, b"a\nb");
        lines.push(10, Stdout, b"c\n");
        lines.push(3, Stdout, b"d\n");
        assert_eq!(drain(&mut lines), [" 3: a\n10: c\n 3: bd\n"]);
    }

    #[test]
    fn unfinished_lines_come_out_apart_at_the_end() {
        let mut lines = Lines::default();
        lines.push(0, Stdout, b"a");
        lines.push(1, Stdout, b"b");
        assert!(lines.next_batch().is_none());
        lines.flush();
        assert_eq!(drain(&mut lines), ["a\nb"]);
    }

    #[test]
    fn an_endless_line_is_passed_on_unchanged_in_bounded_pieces() {
        let mut lines = Lines::default();
        for _ in 0..1024 {
            lines.push(0, Stdout, &[b'x'; 1024]);
        }
        let pieces = drain(&mut lines);
        assert!(pieces.iter().all(|piece| piece.len() <= MAX_LINE));
        assert_eq!(pieces.concat(), "x".repeat(1 << 20));
    }
}
