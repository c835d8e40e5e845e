//! Each node's agent: a thread that works on the node's windows and files for ranks on other nodes.
//!
//! It takes orders one at a time, as messages, so each rank's are carried out and answered in the
//! order given. It never waits for a rank to call MPI. Ranks on its own node do the same work
//! themselves, on the same [`Shared`] state.

mod client;

use serde::{Deserialize, Serialize};

use crate::comm::Lane;
use crate::file::{FileOrder, Files};
use crate::matching::{Envelope, Pattern};
use crate::window::{Exposures, WindowOrder};
use crate::{Buffer, BuiltinOnly, Port, Request, Result, SendMode};

const ORDER: i32 = 0;
const PAYLOAD: i32 = 1;
const ANSWER: i32 = 2;

/// Up to this size, a payload travels in its order's message.
const MAX_ENCLOSED: usize = 8 << 10;

#[derive(Default)]
pub(crate) struct Shared {
    pub windows: Exposures,
    pub files: Files,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    Window(WindowOrder),
    File(FileOrder),
}

/// The rank that gave an order. Whatever goes wrong, it must get every answer that it waits for.
pub(crate) struct Client<'a> {
    pub port: &'a Port,
    pub rank: u32,
}

impl Client<'_> {
    /// The receive is already posted, so nobody need wait for the send.
    pub fn answer(&self, answer: &Buffer) {
        self.port.post(self.rank, ANSWER, answer);
    }

    pub fn answer_with(&self, value: i64) {
        self.answer(&Buffer::copy_of(&[value]).unwrap_or(Buffer::EMPTY));
    }
}

pub(crate) fn serve(port: &Port) {
    loop {
        // Only an order that there is no memory for is lost, and then the job is at its limit.
        let _ = port.block_on(&mut BuiltinOnly, serve_one(port));
    }
}

async fn serve_one(port: &Port) -> Option<()> {
    let next = || port.claim(&pattern(None, ORDER));
    let claimed = std::future::poll_fn(|_| next().map_or(std::task::Poll::Pending, Into::into));
    let claimed = claimed.await;
    let status = claimed.status();
    let rank = status.origin?.0 as u32;
    let message = port.scratch(status.len).ok()?;
    port.accept(claimed, message.clone()).await.ok()?;
    let bytes = message.to_vec::<u8>();
    let ((order, len), enclosed) = postcard::take_from_bytes::<(Order, usize)>(&bytes).ok()?;
    let payload = if len <= MAX_ENCLOSED {
        Ok(message.slice(bytes.len() - enclosed.len()..bytes.len()))
    } else {
        receive_payload(port, rank, len).await
    };
    let (client, shared) = (Client { port, rank }, &port.fabric().shared);
    match order {
        Order::Window(order) => shared.windows.serve(&client, order, payload),
        Order::File(order) => shared.files.serve(&client, &order, payload),
    }
    Some(())
}

/// The message is taken even if there is no room for it, so that its sender goes on.
async fn receive_payload(port: &Port, from: u32, len: usize) -> Result<Buffer> {
    let room = port.scratch(len);
    let into = room.clone().unwrap_or(Buffer::EMPTY);
    let received = port.receive(pattern(Some(from), PAYLOAD), into).await;
    room.and_then(|room| received.map(|_| room))
}

fn pattern(source: Option<u32>, tag: i32) -> Pattern {
    Pattern {
        context: Lane::Agent.of(0),
        source,
        tag: Some(tag),
    }
}

impl Port {
    fn post(&self, to: u32, tag: i32, payload: &Buffer) -> Request {
        let envelope = Envelope {
            context: Lane::Agent.of(0),
            source: self.world_rank(),
            tag,
        };
        self.send(to, envelope, payload, SendMode::Standard)
    }
}
