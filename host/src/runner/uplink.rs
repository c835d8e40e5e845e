//! The runner's end of the link to its node, shared by all of its threads.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use gangway_wire::gang::{Outcome, PeerCard, Stream};
use parking_lot::Mutex;
use rustix::net::sockopt::set_socket_send_buffer_size;

use super::protocol::{Content, Header, MAX_PAYLOAD, Report};
use super::watch::Watch;
use crate::child;

/// The socket's buffer starts small, so that growing it always makes room for the last report.
const USUAL_BUFFER: usize = MAX_PAYLOAD;
const FINAL_BUFFER: usize = 4 * MAX_PAYLOAD;

pub(super) struct Uplink {
    socket: UnixStream,
    /// Held while a frame is written, so that frames do not interleave.
    writing: Mutex<()>,
    outcome: OnceLock<Outcome>,
    leaving: AtomicBool,
    pub(super) watch: Watch,
}

impl Uplink {
    pub(super) fn new(socket: UnixStream) -> io::Result<Self> {
        set_socket_send_buffer_size(&socket, USUAL_BUFFER)?;
        Ok(Self {
            socket,
            writing: Mutex::new(()),
            outcome: OnceLock::new(),
            leaving: AtomicBool::new(false),
            watch: Watch::new(),
        })
    }

    pub(super) fn socket(&self) -> &UnixStream {
        &self.socket
    }

    /// Blocks while the node is behind, which slows a rank that floods its output.
    pub(super) fn output(&self, rank: u32, stream: Stream, bytes: &[u8]) {
        for payload in bytes.chunks(MAX_PAYLOAD) {
            let _turn = self.writing.lock();
            if !self.leaving.load(Ordering::Relaxed) {
                self.send(Content::Output { rank, stream }, payload);
            }
        }
    }

    pub(super) fn ready(&self, card: Option<PeerCard>) {
        let _turn = self.writing.lock();
        self.report(&Report::Ready(card));
    }

    pub(super) fn idle(&self) {
        let _turn = self.writing.lock();
        self.report(&Report::Idle);
    }

    /// The first caller decides the outcome.
    pub(super) fn decide(&self, outcome: Outcome) {
        self.outcome.get_or_init(|| outcome);
    }

    pub(super) fn is_decided(&self) -> bool {
        self.outcome.get().is_some()
    }

    pub(super) fn end(&self, outcome: Outcome) -> ! {
        self.decide(outcome);
        self.leave(|| ())
    }

    /// Reports what was decided, calls `farewell` and exits, even while the node takes no output.
    pub(super) fn leave(&self, farewell: impl FnOnce()) -> ! {
        self.leaving.store(true, Ordering::Relaxed);
        self.watch.end();
        // Without the room, the report waits for the node, as output does.
        let _ = set_socket_send_buffer_size(&self.socket, FINAL_BUFFER);
        let _last_turn = self.writing.lock();
        if let Some(outcome) = self.outcome.get() {
            self.report(&Report::Ended(outcome.clone()));
        }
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
