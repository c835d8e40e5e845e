//! Allocations that the caller holds, and the steps that run in them.

use gangway_wire::job::{JobId, JobInfo};
use gangway_wire::protocol::{
    ClientRequest, InputChunk, Output, Reply, Request, StepCall, StepOver, StepRequest,
};

use crate::requests::PAUSE;
use crate::{Blobs, Client, ClientError, Meter, Result, upload};

/// One step, which runs once however often the connection is lost.
#[derive(Clone)]
pub struct Step {
    client: Client,
    job: JobId,
    nonce: u128,
}

impl Client {
    pub fn new_step(&self, job: JobId) -> Result<Step> {
        Ok(Step {
            client: self.clone(),
            job,
            nonce: upload::nonce()?,
        })
    }

    /// Slurm's and PBS's variables for an allocation, once it has started.
    pub async fn variables(&self, job: JobId) -> Result<Vec<(String, String)>> {
        match self.insist(ClientRequest::Variables(job)).await? {
            Reply::Variables(variables) => Ok(variables),
            _ => Err(ClientError::out_of_turn()),
        }
    }

    /// Ends an allocation, whose holder's command exited with this code.
    pub async fn relinquish(&self, job: JobId, exit_code: u8) -> Result<JobInfo> {
        (self.ask_about_job(ClientRequest::Relinquish { job, exit_code })).await
    }
}

impl Step {
    /// Waits for the job's last step to end, then runs this one to its own end.
    pub async fn run(
        &self,
        call: &StepCall,
        mut blobs: Blobs,
        meter: &impl Meter,
        mut deliver: impl FnMut(&Output),
    ) -> Result<StepOver> {
        let mut from = 0;
        loop {
            let converse = async {
                let call = Box::new(call.clone());
                let request = Request::Client(self.request(StepRequest::Run { call, from }));
                let mut replies = self.client.requests(request).await?;
                loop {
                    match replies.next().await {
                        Ok(Reply::Output { output, next }) => {
                            deliver(&output);
                            from = next;
                            continue;
                        }
                        Ok(Reply::StepOver(over)) => return Ok(Some(*over)),
                        Ok(Reply::Missing(missing)) if !missing.is_empty() => {
                            self.client.send_all(&missing, &mut blobs, meter).await?
                        }
                        Ok(Reply::Again) | Err(ClientError::Busy(_)) => {
                            tokio::time::sleep(PAUSE).await
                        }
                        Ok(_) => return Err(ClientError::out_of_turn()),
                        Err(error) => return Err(error),
                    }
                    return Ok(None);
                }
            };
            match converse.await {
                Ok(Some(over)) => return Ok(over),
                Ok(None) => {}
                Err(error) => self.client.recover(error).await?,
            }
        }
    }

    /// As [`Client::pass_input`].
    pub async fn pass_input(&self, chunk: InputChunk) -> Result<()> {
        self.tell(StepRequest::Input(chunk)).await
    }

    /// Refused if it has not begun.
    pub async fn stop(&self) -> Result<()> {
        self.tell(StepRequest::Stop).await
    }

    /// Until this is called, what the step left counts among the job's own results.
    pub async fn release(&self) -> Result<()> {
        self.tell(StepRequest::Release).await
    }

    async fn tell(&self, request: StepRequest) -> Result<()> {
        self.client.insist(self.request(request)).await.map(drop)
    }

    fn request(&self, request: StepRequest) -> ClientRequest {
        ClientRequest::Step {
            job: self.job,
            nonce: self.nonce,
            request,
        }
    }
}
