//! The node's reading of a runner's frames. It trusts none of them: a runner holds hostile code.

use bytes::{Buf, BytesMut};

use super::lines::Lines;
use super::protocol::{Content, Header, MAX_PAYLOAD, Report};

/// A runner sent something that is not a frame.
#[derive(Debug)]
pub(super) struct Garbled;

pub(super) struct Inbox {
    unparsed: BytesMut,
    world_size: usize,
    pub(super) lines: Lines,
}

impl Inbox {
    pub(super) fn new(world_size: usize, label: bool) -> Self {
        Self {
            unparsed: BytesMut::new(),
            world_size,
            lines: match label {
                true => Lines::labelled(world_size),
                false => Lines::default(),
            },
        }
    }

    /// Where to put bytes from the runner.
    pub(super) fn buffer(&mut self) -> &mut BytesMut {
        self.unparsed.reserve(MAX_PAYLOAD);
        &mut self.unparsed
    }

    /// Moves output into `lines`, stopping at the first report or when whole frames run out.
    pub(super) fn parse(&mut self) -> Result<Option<Report>, Garbled> {
        while let Some((header, rest)) = self.unparsed.split_first_chunk() {
            let header = Header::decode(*header).ok_or(Garbled)?;
            let Some(payload) = rest.get(..header.len) else {
                break;
            };
            let report = match header.content {
                Content::Output { rank, stream } if (rank as usize) < self.world_size => {
                    self.lines.push(rank, stream, payload);
                    None
                }
                Content::Output { .. } => return Err(Garbled),
                Content::Report => Some(postcard::from_bytes(payload).map_err(|_| Garbled)?),
            };
            self.unparsed.advance(Header::SIZE + header.len);
            if report.is_some() {
                return Ok(report);
            }
        }
        Ok(None)
    }

    /// Keeps what there is of a frame that a kill cut short, and of unfinished lines.
    pub(super) fn close(&mut self) {
        if let Some((header, rest)) = self.unparsed.split_first_chunk()
            && let Some(Header { content, len }) = Header::decode(*header)
            && let Content::Output { rank, stream } = content
            && rest.len() < len
        {
            self.lines.push(rank, stream, rest);
        }
        self.unparsed.clear();
        self.lines.flush();
    }
}

#[cfg(test)]
mod tests {
    use gangway_wire::gang::Stream;

    use super::*;

    fn inbox_with(rank: u32, len: usize, payload: &[u8]) -> Inbox {
        let stream = Stream::Stdout;
        let content = Content::Output { rank, stream };
        let mut inbox = Inbox::new(2, false);
        inbox.buffer().extend(Header { content, len }.encode());
        inbox.buffer().extend(payload);
        inbox
    }

    #[test]
    fn a_frame_cut_short_is_kept() {
        let mut inbox = inbox_with(1, 100, b"so far");
        assert!(inbox.parse().unwrap().is_none());
        assert!(inbox.lines.next_batch().is_none());
        inbox.close();
        assert_eq!(inbox.lines.next_batch().unwrap().1, b"so far");
    }

    #[test]
    fn a_runner_cannot_make_its_node_hoard_memory() {
        assert!(inbox_with(0, MAX_PAYLOAD + 1, b"").parse().is_err());
        assert!(inbox_with(2, 1, b"x").parse().is_err());
    }
}
