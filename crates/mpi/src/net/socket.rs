//! The UDP socket, with the kernel's batching of packets in both directions.

use std::io::{self, IoSliceMut};
use std::net::UdpSocket;
use std::os::fd::{AsFd, BorrowedFd};

use quinn_proto::{EcnCodepoint, Transmit};
use quinn_udp::{RecvMeta, UdpSocketState};
use rustix::event::{PollFd, PollFlags, Timespec};

/// The most that the kernel sends, or hands over, as one batch.
const BATCH_BYTES: usize = 65_000;
/// The kernel grants as much of this as `net.core.rmem_max` and `wmem_max` allow.
const SOCKET_BUFFER: usize = 16 << 20;

pub(super) struct Socket {
    socket: UdpSocket,
    state: UdpSocketState,
}

impl Socket {
    pub fn new(socket: UdpSocket) -> io::Result<Self> {
        let state = UdpSocketState::new((&socket).into())?;
        state.set_recv_buffer_size((&socket).into(), SOCKET_BUFFER)?;
        state.set_send_buffer_size((&socket).into(), SOCKET_BUFFER)?;
        Ok(Self { socket, state })
    }

    pub fn packets_per_batch(&self, mtu: u16) -> usize {
        (BATCH_BYTES / usize::from(mtu)).clamp(1, self.state.max_gso_segments())
    }

    /// A batch that cannot be sent counts as lost, and QUIC deals with that.
    pub fn send(&self, transmit: &Transmit, buffer: &[u8]) {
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

    /// Reads one batch of packets, if any has come. `buffer` should hold 64 KiB.
    pub fn receive(&self, buffer: &mut [u8]) -> Option<(RecvMeta, Option<EcnCodepoint>)> {
        let mut meta = [RecvMeta::default()];
        self.state
            .recv(
                (&self.socket).into(),
                &mut [IoSliceMut::new(buffer)],
                &mut meta,
            )
            .ok()?;
        Some((
            meta[0],
            meta[0]
                .ecn
                .and_then(|ecn| EcnCodepoint::from_bits(ecn as u8)),
        ))
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
