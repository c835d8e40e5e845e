//! A connection to a controller, which is made again when it is lost.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use gangway_wire::cluster::Credentials;
use gangway_wire::link::{LinkError, Patience};
use gangway_wire::protocol::{Reply, Request};
use gangway_wire::{frame, link};
use quinn::{Connection, ConnectionError, RecvStream, SendStream};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use crate::{ClientError, Result};

/// How long a client that does not [persist](Client::persist) tries to get its connection back.
const GIVE_UP_AFTER: Duration = Duration::from_secs(30);
const REDIAL_PAUSE: Duration = Duration::from_millis(200);

/// Clones share the connection, and their requests do not wait for each other.
#[derive(Clone)]
pub struct Client {
    line: Arc<Line>,
    /// If there is someone to tell of each outage, there is no giving up.
    on_outage: Option<fn(&ClientError)>,
}

struct Line {
    credentials: Credentials,
    patience: Patience,
    /// Held while dialling, so that one outage is mended, and announced, once.
    connection: Mutex<Connection>,
}

impl Client {
    /// Tries once.
    pub async fn connect(credentials: &Credentials, patience: Patience) -> Result<Self> {
        let connection = link::dial(credentials, patience).await;
        let line = Line {
            connection: Mutex::new(connection.map_err(|cause| unreachable(credentials, cause))?),
            credentials: credentials.clone(),
            patience,
        };
        Ok(Self {
            line: Arc::new(line),
            on_outage: None,
        })
    }

    /// Makes this client try for ever after a loss, and tell `on_outage` when it starts to.
    pub fn persist(self, on_outage: fn(&ClientError)) -> Self {
        let on_outage = Some(on_outage);
        Self { on_outage, ..self }
    }

    /// Gives the first reply. The request is not repeated after a loss.
    pub async fn request(&self, request: Request) -> Result<Reply> {
        self.requests(request).await?.next().await
    }

    /// Like [`Client::request`], for one that has several replies.
    pub async fn requests(&self, request: Request) -> Result<Replies> {
        Ok(self.converse(request).await?.1)
    }

    pub(crate) async fn converse(&self, request: Request) -> Result<(SendStream, Replies)> {
        let connection = self.line.connection.lock().await.clone();
        let open = async {
            let (mut send, recv) = connection.open_bi().await?;
            match frame::write(&mut send, &request).await {
                // If the controller stops listening, its reply says why.
                Err(error) if error.kind() != io::ErrorKind::ConnectionReset => Err(error),
                _ => Ok((send, recv)),
            }
        };
        match open.await {
            Ok((send, recv)) => Ok((send, Replies { recv, connection })),
            Err(error) => Err(explain(&connection, error).await),
        }
    }

    /// Holds a conversation again after each loss, until it comes to its end.
    pub(crate) async fn repeat<T, F>(&self, conversation: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        loop {
            match conversation().await {
                Err(error) => self.recover(error).await?,
                done => return done,
            }
        }
    }

    /// Succeeds if `error` was a loss, and there is a connection again.
    pub(crate) async fn recover(&self, error: ClientError) -> Result<()> {
        if !matches!(error, ClientError::Lost(_)) || self.line.patience == Patience::SameProcess {
            return Err(error);
        }
        let mut connection = self.line.connection.lock().await;
        if connection.close_reason().is_none() {
            return Ok(());
        }
        *connection = match self.on_outage {
            Some(announce) => {
                announce(&error);
                self.line.redial().await?
            }
            None => timeout(GIVE_UP_AFTER, self.line.redial())
                .await
                .map_err(|_| {
                    error.meaning(&format!("gave up after {} s", GIVE_UP_AFTER.as_secs()))
                })??,
        };
        Ok(())
    }
}

impl Line {
    async fn redial(&self) -> Result<Connection> {
        loop {
            match link::dial(&self.credentials, self.patience).await {
                Ok(connection) => return Ok(connection),
                // Waiting mends neither.
                Err(cause @ (LinkError::WrongKey | LinkError::Version { .. })) => {
                    let now = unreachable(&self.credentials, cause);
                    return Err(ClientError::Lost(now.to_string()));
                }
                Err(_) => sleep(REDIAL_PAUSE).await,
            }
        }
    }
}

fn unreachable(credentials: &Credentials, cause: LinkError) -> ClientError {
    let address = credentials.address.clone();
    ClientError::Unreachable { address, cause }
}

/// The controller's side of one conversation.
pub struct Replies {
    recv: RecvStream,
    connection: Connection,
}

impl Replies {
    /// A refusal is an error. Not cancel-safe.
    pub async fn next(&mut self) -> Result<Reply> {
        match frame::read(&mut self.recv).await {
            Ok(Reply::Refused(reason)) => Err(ClientError::Refused(reason)),
            Ok(Reply::Busy(reason)) => Err(ClientError::Busy(reason)),
            Ok(reply) => Ok(reply),
            Err(error) => Err(explain(&self.connection, error).await),
        }
    }

    /// Fills `bytes` from those that follow a `Blob`.
    pub(crate) async fn read(&mut self, bytes: &mut [u8]) -> Result<()> {
        match self.recv.read_exact(bytes).await {
            Ok(()) => Ok(()),
            Err(error) => Err(explain(&self.connection, io::Error::other(error)).await),
        }
    }
}

/// A stream only says that it broke. The connection knows why.
async fn explain(connection: &Connection, error: io::Error) -> ClientError {
    if error.kind() == io::ErrorKind::InvalidData {
        return ClientError::Garbled(error.to_string());
    }
    // A controller that is stopping may end its streams before its connections.
    match timeout(2 * link::IDLE_TIMEOUT, connection.closed()).await {
        Ok(ConnectionError::ApplicationClosed(close)) if close.reason.ends_with(b"revoked") => {
            ClientError::Refused("this key was revoked; ask an admin for a token".into())
        }
        Ok(closed @ ConnectionError::ApplicationClosed(_)) => match closed.into() {
            LinkError::Busy(reason) => ClientError::Lost(reason),
            _ => ClientError::Lost("it stopped".into()),
        },
        Ok(ConnectionError::Reset) => ClientError::Lost("it was restarted".into()),
        Ok(cause) => ClientError::Lost(cause.to_string()),
        Err(_) => ClientError::Garbled(format!("it broke off ({error}); see its log")),
    }
}
