//! The end of what a job has written since a cursor.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use gangway_client::{Client, ClientError};
use gangway_wire::gang::Stream;
use gangway_wire::job::JobId;
use gangway_wire::protocol::{ClientRequest, Output, Reply, Request, Until};
use gangway_wire::text::escape_lines;
use serde_json::{Value, json};

use crate::failure::Result;

const MAX_BYTES: usize = 128 << 10;
/// A log can only be read forwards, so the end of a long one is reached over several requests.
const MAX_TIME: Duration = Duration::from_secs(1);

pub async fn log(client: &Client, job: JobId, mut cursor: u64) -> Result<Value> {
    let (from, until) = (cursor, Until::Now);
    let request = Request::Client(ClientRequest::Logs { job, from, until });
    let mut replies = client.requests(request).await?;
    let (mut tail, began) = (Tail::default(), Instant::now());
    let has_more = loop {
        match replies.next().await? {
            Reply::Output { output, next } => {
                tail.push(output);
                cursor = next;
            }
            Reply::Done => break false,
            _ => return Err(ClientError::out_of_turn().into()),
        }
        if began.elapsed() > MAX_TIME {
            break true;
        }
    };
    Ok(json!({
        "pieces": tail.pieces(),
        "is_cut": tail.is_cut,
        "cursor": cursor,
        "has_more": has_more,
    }))
}

#[derive(Default)]
struct Tail {
    outputs: VecDeque<Output>,
    bytes: usize,
    is_cut: bool,
}

impl Tail {
    fn push(&mut self, output: Output) {
        self.bytes += output.bytes.len();
        self.outputs.push_back(output);
        while self.bytes > MAX_BYTES
            && self.outputs.len() > 1
            && let Some(oldest) = self.outputs.pop_front()
        {
            self.bytes -= oldest.bytes.len();
            self.is_cut = true;
        }
    }

    /// Neighbours of one stream are joined, which also mends a character that was split.
    fn pieces(&mut self) -> Vec<Value> {
        let piece = |run: &[Output]| {
            let bytes: Vec<u8> = run.iter().flat_map(|it| &it.bytes).copied().collect();
            json!({
                "is_error": run.iter().any(|it| it.stream == Stream::Stderr),
                "text": escape_lines(&String::from_utf8_lossy(&bytes).replace("\r\n", "\n")),
            })
        };
        let outputs = self.outputs.make_contiguous();
        let runs = outputs.chunk_by(|a, b| a.stream == b.stream);
        runs.map(piece).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_keeps_its_end_with_its_streams_apart() {
        let mut tail = Tail::default();
        for (stream, bytes) in [
            (Stream::Stdout, vec![b'x'; MAX_BYTES]),
            (Stream::Stdout, b"gr\xc3".to_vec()),
            (Stream::Stdout, b"\xb6\xff\r\n".to_vec()),
            (Stream::Stderr, b"\x1b[2J\n".to_vec()),
        ] {
            let bytes = bytes.into();
            tail.push(Output { stream, bytes });
        }
        let expected = [
            json!({ "is_error": false, "text": "grö\u{fffd}\n" }),
            json!({ "is_error": true, "text": "\\u{1b}[2J\n" }),
        ];
        assert_eq!(tail.pieces(), expected);
        assert!(tail.is_cut);
    }
}
