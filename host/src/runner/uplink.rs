//! The runner's end of the link to its node, shared by all of its threads.

use std::io::Write;
use std::os::unix::net::UnixStream;

use gangway_wire::gang::{Outcome, PeerCard, Stream};
use parking_lot::Mutex;

use super::protocol::{Content, Header, MAX_PAYLOAD, Report};
use crate::child;

pub(super) struct Uplink {
    socket: UnixStream,
    /// Held while a frame is written, so that frames do not interleave.
    writing: Mutex<()>,
}

impl Uplink {
    pub(super) fn new(socket: UnixStream) -> Self {
        let writing = Mutex::new(());
        Self { socket, writing }
    }

    pub(super) fn socket(&self) -> &UnixStream {
        &self.socket
    }

    /// Blocks while the node is behind, which slows a rank that floods its output.
    pub(super) fn output(&self, rank: u32, stream: Stream, bytes: &[u8]) {
        for payload in bytes.chunks(MAX_PAYLOAD) {
            let _turn = self.writing.lock();
            self.send(Content::Output { rank, stream }, payload);
        }
    }

    pub(super) fn ready(&self, card: Option<PeerCard>) {
        let _turn = self.writing.lock();
        self.report(&Report::Ready(card));
    }

    /// Reports the outcome, calls `farewell` and exits. The first caller decides the outcome:
    /// any other waits here for the exit.
    pub(super) fn end(&self, outcome: Outcome, farewell: impl FnOnce()) -> ! {
        let _last_turn = self.writing.lock();
        self.report(&Report::Ended(outcome));
        farewell();
        child::exit(0)
    }

    fn report(&self, report: &Report) {
        let payload = postcard::to_stdvec(report).expect("a report is plain data");
        self.send(Content::Report, &payload);
    }

    fn send(&self, content: Content, payload: &[u8]) {
        let len = payload.len();
        let frame = [&Header { content, len }.encode(), payload].concat();
        if (&self.socket).write_all(&frame).is_err() {
            // The node is gone, and its runners go with it.
            child::exit(1);
        }
    }
}
