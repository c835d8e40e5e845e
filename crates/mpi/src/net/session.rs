//! One QUIC connection, carrying one link.

use std::time::Instant;

use bytes::Bytes;
use quinn_proto::{
    Connection, ConnectionError, ConnectionHandle, Dir, Endpoint, Event, ReadError, StreamId,
    VarInt,
};

use super::link::{Link, Violation};
use super::pieces::{PIECE, Pieces};
use super::socket::Socket;

const CONTROL: usize = 0;
const BULK: usize = 1;

/// Why a connection was closed. The first tells the peer that this node is done and heard that it is.
pub(super) const FINISHED: VarInt = VarInt::from_u32(0);
pub(super) const BROKEN: VarInt = VarInt::from_u32(1);

pub(super) enum Ending {
    Finished,
    /// The handshake failed, so it may not have been the peer at all.
    NeverOpened,
    Lost,
}

struct Outlet {
    stream: StreamId,
    /// Taken from the link, but not yet by QUIC.
    unwritten: Bytes,
}

pub(super) struct Session {
    pub handle: ConnectionHandle,
    pub connection: Connection,
    /// Opened only once the peer has proved who it is.
    outlets: Option<[Outlet; 2]>,
    inlets: Vec<StreamId>,
}

impl Session {
    pub fn new((handle, connection): (ConnectionHandle, Connection)) -> Self {
        Self {
            handle,
            connection,
            outlets: None,
            inlets: Vec::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.outlets.is_some()
    }

    /// Moves what has arrived into the link.
    pub fn read(&mut self, endpoint: &mut Endpoint, link: &mut Link) -> Result<(), Ending> {
        while let Some(event) = self.connection.poll_endpoint_events() {
            if let Some(reply) = endpoint.handle_event(self.handle, event) {
                self.connection.handle_event(reply);
            }
        }
        while let Some(event) = self.connection.poll() {
            match event {
                Event::Connected => self.outlets = Some(self.open_outlets().ok_or(Ending::Lost)?),
                Event::Stream(_) => self.read_streams(link).map_err(|Violation| Ending::Lost)?,
                Event::ConnectionLost {
                    reason: ConnectionError::ApplicationClosed(close),
                } if close.error_code == FINISHED => {
                    return Err(Ending::Finished);
                }
                Event::ConnectionLost { .. } if !self.is_open() => return Err(Ending::NeverOpened),
                Event::ConnectionLost { .. } => return Err(Ending::Lost),
                _ => {}
            }
        }
        Ok(())
    }

    fn open_outlets(&mut self) -> Option<[Outlet; 2]> {
        let mut open = |priority| {
            let stream = self.connection.streams().open(Dir::Uni)?;
            self.connection
                .send_stream(stream)
                .set_priority(priority)
                .ok()?;
            Some(Outlet {
                stream,
                unwritten: Bytes::new(),
            })
        };
        Some([open(1)?, open(0)?])
    }

    fn read_streams(&mut self, link: &mut Link) -> Result<(), Violation> {
        while let Some(stream) = self.connection.streams().accept(Dir::Uni) {
            self.inlets.push(stream);
        }
        for (role, &stream) in self.inlets.iter().enumerate() {
            let mut stream = self.connection.recv_stream(stream);
            let mut chunks = stream.read(true).map_err(|_| Violation)?;
            loop {
                match chunks.next(usize::MAX) {
                    Ok(Some(chunk)) if role == CONTROL => link.on_control(&chunk.bytes)?,
                    Ok(Some(chunk)) => link.on_bulk(&chunk.bytes)?,
                    Err(ReadError::Blocked) => break,
                    Ok(None) | Err(ReadError::Reset(_)) => return Err(Violation),
                }
            }
            // We transmit after every read anyway.
            let _ = chunks.finalize();
        }
        Ok(())
    }

    /// Sends what the link has to say, and one piece of bulk. Returns true if more could go at once.
    pub fn write(
        &mut self,
        link: &mut Link,
        socket: &Socket,
        packets: &mut Vec<u8>,
        pieces: &mut Pieces,
        now: Instant,
    ) -> bool {
        while self.refill(CONTROL, || link.next_control()) {}
        let took_piece = self.refill(BULK, || link.next_bulk(pieces));
        // The piece's end would make a short batch, so it waits to go with the next piece.
        let enough = match took_piece && link.has_bulk() {
            true => PIECE - PIECE / 8,
            false => usize::MAX,
        };
        self.transmit(socket, packets, enough, now);
        took_piece
    }

    /// Gives QUIC the outlet's next bytes. Returns whether there were some and it took them all.
    fn refill(&mut self, role: usize, next: impl FnOnce() -> Option<Bytes>) -> bool {
        let Some(outlet) = self.outlets.as_mut().map(|outlets| &mut outlets[role]) else {
            return false;
        };
        if outlet.unwritten.is_empty() {
            let Some(bytes) = next() else { return false };
            outlet.unwritten = bytes;
        }
        // A blocked stream is tried again when the peer's next packet comes.
        let _ = self
            .connection
            .send_stream(outlet.stream)
            .write_chunks(std::slice::from_mut(&mut outlet.unwritten));
        outlet.unwritten.is_empty()
    }

    /// Stops early once `enough` bytes have gone.
    fn transmit(&mut self, socket: &Socket, packets: &mut Vec<u8>, enough: usize, now: Instant) {
        let (batch, mut sent) = (socket.packets_per_batch(self.connection.current_mtu()), 0);
        packets.clear();
        while sent < enough
            && let Some(transmit) = self.connection.poll_transmit(now, batch, packets)
        {
            socket.send(&transmit, packets);
            sent += transmit.size;
            packets.clear();
        }
    }

    pub fn close(&mut self, code: VarInt, socket: &Socket, packets: &mut Vec<u8>) {
        let now = Instant::now();
        self.connection.close(now, code, Bytes::new());
        self.transmit(socket, packets, usize::MAX, now);
    }
}
