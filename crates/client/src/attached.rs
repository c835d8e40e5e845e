//! A job in the foreground.

use gangway_wire::job::{JobId, JobInfo};
use gangway_wire::protocol::{Output, Reply};
use quinn::SendStream;

use crate::ClientError;
use crate::client::Replies;

/// Something that happened to a foreground job.
#[derive(Debug)]
pub enum Event {
    /// It could not have its nodes at once.
    Waiting(Box<JobInfo>),
    Started,
    Output(Output),
    /// The last event.
    Ended(Box<JobInfo>),
}

/// The news of a foreground job. Its ranks wait when their output is not taken.
pub struct Attached {
    pub(crate) id: JobId,
    pub(crate) replies: Replies,
}

impl Attached {
    pub fn id(&self) -> JobId {
        self.id
    }

    /// Not cancel-safe.
    pub async fn next_event(&mut self) -> Result<Event, ClientError> {
        match self.replies.next().await? {
            Reply::Job(job) if job.progress.end().is_some() => Ok(Event::Ended(job)),
            Reply::Job(job) => Ok(Event::Waiting(job)),
            Reply::Started => Ok(Event::Started),
            Reply::Output(output) => Ok(Event::Output(output)),
            _ => Err(ClientError::out_of_turn()),
        }
    }
}

/// Rank 0's standard input, which ends when this is dropped.
pub struct Input(pub(crate) SendStream);

impl Input {
    /// Waits while rank 0 is behind. Fails once it takes no more.
    pub async fn write(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        Ok(self.0.write_all(bytes).await?)
    }
}
