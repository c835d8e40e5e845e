//! The UDP socket, with the kernel's batching of packets in both directions.

use std::io::{self, IoSliceMut};
use std::net::UdpSocket;
use std::os::fd::{AsFd, BorrowedFd};

use bytes::BytesMut;
use quinn_proto::Transmit;
use quinn_udp::{RecvMeta, UdpSocketState};
use rustix::event::{PollFd, PollFlags, Timespec};

/// The most that the kernel sends, or hands over, as one batch.
const BATCH_BYTES: usize = 65_000;
/// The kernel grants as much of this as `net.core.rmem_max` and `wmem_max` allow.
const SOCKET_BUFFER: usize = 16 << 20;

/// A node's one socket for a gang.
pub struct Socket {
    socket: UdpSocket,
    state: UdpSocketState,
}

impl Socket {
    /// Call it before confinement: it opens another socket to learn whether the kernel can batch.
    pub fn new(socket: UdpSocket) -> io::Result<Self> {
        let state = UdpSocketState::new((&socket).into())?;
        state.set_recv_buffer_size((&socket).into(), SOCKET_BUFFER)?;
        state.set_send_buffer_size((&socket).into(), SOCKET_BUFFER)?;
        Ok(Self { socket, state })
    }

    pub(super) fn packets_per_batch(&self, mtu: u16) -> usize {
        (BATCH_BYTES / usize::from(mtu)).clamp(1, self.state.max_gso_segments())
    }

    /// A batch that cannot be sent counts as lost, and QUIC deals with that.
    pub(super) fn send(&self, transmit: &Transmit, buffer: &[u8]) {
        let batch = quinn_udp::Transmit {
            destination: transmit.destination,
            ecn: transmit
                .ecn
                .and_then(|ecn| quinn_udp::EcnCodepoint::from_bits(ecn as u8)),
            contents: &buffer[..transmit.size],
            segment_size: transmit.segment_size,
            src_ip: transmit.src_ip,
        };
        // The only error that `send` reports is a full buffer, which soon drains.
        if self.state.send((&self.socket).into(), &batch).is_err() {
            let patience = Timespec {
                tv_sec: 0,
                tv_nsec: 20_000_000,
            };
            let _ = rustix::event::poll(
                &mut [PollFd::new(&self.socket, PollFlags::OUT)],
                Some(&patience),
            );
            let _ = self.state.send((&self.socket).into(), &batch);
        }
    }

    /// Reads one batch of packets, if any has come.
    pub(super) fn receive(&self, inbound: &mut Inbound) -> Option<(BytesMut, RecvMeta)> {
        let mut meta = [RecvMeta::default()];
        let buffers = &mut [IoSliceMut::new(inbound.room())];
        (self.state.recv((&self.socket).into(), buffers, &mut meta)).ok()?;
        Some((inbound.take(meta[0].len), meta[0]))
    }
}

/// The buffer that packets arrive in. QUIC is given a long batch as it lies, and has usually done
/// with it by the time that the next is read.
#[derive(Default)]
pub(super) struct Inbound(BytesMut);

impl Inbound {
    const ROOM: usize = 64 << 10;

    fn room(&mut self) -> &mut [u8] {
        if self.0.len() < Self::ROOM {
            self.0.clear();
            if self.0.try_reclaim(Self::ROOM) {
                // SAFETY: the allocation is one that was made below, so all of it is initialised.
                unsafe { self.0.set_len(Self::ROOM) };
            } else {
                self.0 = BytesMut::zeroed(Self::ROOM);
            }
        }
        &mut self.0
    }

    fn take(&mut self, len: usize) -> BytesMut {
        // A short one that came out of order would keep the whole buffer.
        match len < Self::ROOM / 2 {
            true => BytesMut::from(&self.0[..len]),
            false => self.0.split_to(len),
        }
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
