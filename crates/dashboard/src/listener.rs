//! Takes only so many connections, and drops silent ones. Any account on the machine can connect, and
//! must not be able to use up a controller's open files, or to keep others out by holding every place.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{Instant, Sleep, sleep};

use crate::failure::PATIENCE;

const MAX_CONNECTIONS: usize = 128;
/// For a request to arrive and its answer to begin, counted from the last that was written.
const IDLE: Duration = PATIENCE.saturating_mul(2);

pub struct Socket {
    listener: TcpListener,
    pub address: SocketAddr,
    /// The oldest first. To drop one is to end its connection.
    places: VecDeque<oneshot::Sender<()>>,
}

impl Socket {
    /// Needs a tokio runtime.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            address: listener.local_addr()?,
            listener: TcpListener::from_std(listener)?,
            places: VecDeque::new(),
        })
    }

    pub async fn serve(self, routes: Router) -> io::Result<()> {
        axum::serve(self, routes).await
    }
}

impl Listener for Socket {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        let (stream, peer) = Listener::accept(&mut self.listener).await;
        self.places.retain(|place| !place.is_closed());
        if self.places.len() == MAX_CONNECTIONS {
            self.places.pop_front();
            // So that it closes before yet another is opened.
            tokio::task::yield_now().await;
        }
        let (place, eviction) = oneshot::channel();
        self.places.push_back(place);
        let connection = Connection {
            stream,
            deadline: Box::pin(sleep(IDLE)),
            eviction,
        };
        (connection, peer)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.address)
    }
}

pub struct Connection {
    stream: TcpStream,
    deadline: Pin<Box<Sleep>>,
    eviction: oneshot::Receiver<()>,
}

impl Connection {
    fn unless_idle<T>(
        &mut self,
        context: &mut Context<'_>,
        progress: Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if self.eviction.is_terminated() || Pin::new(&mut self.eviction).poll(context).is_ready() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        match progress {
            Poll::Pending => {
                (self.deadline.as_mut().poll(context)).map(|()| Err(io::ErrorKind::TimedOut.into()))
            }
            ready => ready,
        }
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        self.unless_idle(context, read)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        if written.is_ready() {
            self.deadline.as_mut().reset(Instant::now() + IDLE);
        }
        self.unless_idle(context, written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
