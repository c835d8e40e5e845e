//! Feeds rank 0 its input, each byte once, however often a piece is sent.

use gangway_wire::protocol::InputChunk;
use tokio::io::{AsyncWrite, AsyncWriteExt};

pub(super) struct Input<Pipe> {
    pipe: Option<Pipe>,
    taken: u64,
}

impl<Pipe: AsyncWrite + Unpin> Input<Pipe> {
    pub fn new(pipe: Option<Pipe>) -> Self {
        Self { pipe, taken: 0 }
    }

    /// Says whether the pipe has had all of `chunk`. If this is dropped, a second try goes on from there.
    pub async fn take(&mut self, chunk: &InputChunk) -> bool {
        let Some(done) = self.taken.checked_sub(chunk.offset) else {
            return false;
        };
        if chunk.bytes.is_empty() && done == 0 {
            self.pipe = None;
        }
        let mut rest = &chunk.bytes[done.min(chunk.bytes.len() as u64) as usize..];
        while !rest.is_empty() {
            let Some(pipe) = &mut self.pipe else {
                return false;
            };
            // A rank need not read all of its input.
            let Ok(written @ 1..) = pipe.write(rest).await else {
                return false;
            };
            self.taken += written as u64;
            rest = &rest[written..];
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use tokio::io::AsyncReadExt;

    use super::*;

    fn chunk(offset: u64, text: &'static str) -> InputChunk {
        let bytes = text.into();
        InputChunk { offset, bytes }
    }

    #[tokio::test]
    async fn each_byte_arrives_once_however_pieces_repeat() {
        let (pipe, mut rank) = tokio::io::duplex(4);
        let mut input = Input::new(Some(pipe));
        let mut context = Context::from_waker(Waker::noop());
        let first = chunk(0, "abcdef");
        assert!(pin!(input.take(&first)).poll(&mut context).is_pending());

        let feed = async {
            for (offset, text, taken) in [
                (0, "abcdef", true),
                (0, "abcdef", true),
                (7, "gap", false),
                (4, "efgh", true),
                (8, "", true),
                (8, "", true),
                (8, "late", false),
            ] {
                assert_eq!(input.take(&chunk(offset, text)).await, taken, "{text}");
            }
        };
        let mut read = String::new();
        tokio::join!(feed, rank.read_to_string(&mut read))
            .1
            .unwrap();
        assert_eq!(read, "abcdefgh");
    }
}
