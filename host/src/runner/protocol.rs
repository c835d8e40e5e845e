//! What a node and its runner say to each other, over one Unix socket.
//!
//! The node sends four bytes, each of which may carry a descriptor: the gang's UDP socket, the
//! working directory, and the files for `unopened` and `window`. Then come a [`Plan`], later a
//! [`Start`], and any number of [`Order`]s, each as a length and postcard. The runner sends
//! frames: a [`Header`], then guest output or a postcard [`Report`].

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use gangway_wire::gang::{Outcome, PeerCard, Stream};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Plan;

/// The most bytes that follow one header.
pub(crate) const MAX_PAYLOAD: usize = 64 << 10;

/// The second phase of a launch: every node is ready.
#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    pub(super) peers: Vec<PeerCard>,
    pub(super) time_left: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    /// The job's time limit has changed.
    Revise { time_left: Option<Duration> },
    /// Starts a task in a kept runner, which gets no [`Start`].
    Run {
        plan: Box<Plan>,
        time_left: Option<Duration>,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Ready(Option<PeerCard>),
    Ended(Outcome),
    /// A kept runner's task has succeeded, and it waits for another.
    Idle,
}

#[derive(Clone, Copy)]
pub(super) enum Content {
    Output { rank: u32, stream: Stream },
    Report,
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) content: Content,
    pub(super) len: usize,
}

impl Header {
    pub(super) const SIZE: usize = 12;

    pub(super) fn encode(self) -> [u8; Self::SIZE] {
        let (kind, rank) = match self.content {
            Content::Report => (0, 0),
            Content::Output { rank, stream } => match stream {
                Stream::Stdout => (1, rank),
                Stream::Stderr => (2, rank),
            },
        };
        bytemuck::cast([kind, rank, self.len as u32])
    }

    pub(super) fn decode(bytes: [u8; Self::SIZE]) -> Option<Self> {
        let [kind, rank, len]: [u32; 3] = bytemuck::cast(bytes);
        let output = |stream| Content::Output { rank, stream };
        let content = match kind {
            0 => Content::Report,
            1 => output(Stream::Stdout),
            2 => output(Stream::Stderr),
            _ => return None,
        };
        let len = len as usize;
        (len <= MAX_PAYLOAD).then_some(Self { content, len })
    }
}

pub(super) fn encode_order(order: &impl Serialize) -> io::Result<Vec<u8>> {
    let body = postcard::to_stdvec(order).map_err(io::Error::other)?;
    Ok([&body.len().to_ne_bytes()[..], &body].concat())
}

pub(super) fn read_order<T: DeserializeOwned>(mut link: &UnixStream) -> io::Result<T> {
    let mut len = [0; size_of::<usize>()];
    link.read_exact(&mut len)?;
    let mut body = vec![0; usize::from_ne_bytes(len)];
    link.read_exact(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}

/// Hands it over the link, so that no other child of the node can inherit it by accident.
pub(super) fn send_descriptor(link: &UnixStream, descriptor: Option<BorrowedFd>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    sendmsg(
        link,
        &[IoSlice::new(&[0])],
        &mut control,
        SendFlags::NOSIGNAL,
    )?;
    Ok(())
}

pub(super) fn receive_descriptor(link: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let buffers = &mut [IoSliceMut::new(&mut byte)];
    recvmsg(link, buffers, &mut control, RecvFlags::CMSG_CLOEXEC)?;
    Ok(control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    }))
}
