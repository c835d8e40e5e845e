//! A job's output and news, with no byte lost or repeated when the connection is.

use gangway_wire::job::{JobId, JobInfo};
use gangway_wire::protocol::{ClientRequest, Output, Reply, Request, Until};

use crate::{Client, ClientError, Replies, Result};

#[derive(Debug)]
pub enum Event {
    Output(Output),
    /// Only with [`Until::End`]: the job waits, runs or, last of all, has ended. It may be old news.
    Job(Box<JobInfo>),
}

/// A job's log, on its way from the controller.
pub struct Log {
    client: Client,
    job: JobId,
    until: Until,
    cursor: u64,
    replies: Option<Replies>,
    is_over: bool,
}

impl Client {
    /// A foreground job lasts only while its owner reads this until its end.
    pub fn log(&self, job: JobId, until: Until) -> Log {
        Log {
            client: self.clone(),
            job,
            until,
            cursor: 0,
            replies: None,
            is_over: false,
        }
    }
}

impl Log {
    pub async fn next(&mut self) -> Result<Option<Event>> {
        while !self.is_over {
            match self.next_reply().await {
                Ok(Reply::Output { output, next }) => {
                    self.cursor = next;
                    return Ok(Some(Event::Output(output)));
                }
                Ok(Reply::Job(job)) => {
                    self.is_over = job.progress.end().is_some();
                    return Ok(Some(Event::Job(job)));
                }
                Ok(Reply::Done) => self.is_over = true,
                Ok(_) => return Err(ClientError::out_of_turn()),
                Err(error) => self.client.recover(error).await?,
            }
        }
        Ok(None)
    }

    /// A conversation that fails or is interrupted is dropped, and the next starts at the cursor.
    async fn next_reply(&mut self) -> Result<Reply> {
        let mut replies = match self.replies.take() {
            Some(replies) => replies,
            None => {
                let (job, from, until) = (self.job, self.cursor, self.until);
                let request = ClientRequest::Logs { job, from, until };
                self.client.requests(Request::Client(request)).await?
            }
        };
        let reply = replies.next().await?;
        self.replies = Some(replies);
        Ok(reply)
    }
}
