//! A user's simple requests. Each is made again after a lost connection.

use std::time::Duration;

use gangway_wire::job::{InnerStep, JobId, JobInfo, StepId};
use gangway_wire::member::Member;
use gangway_wire::node::{Booking, NodeInfo, PartitionInfo};
use gangway_wire::profile::Profile;
use gangway_wire::protocol::{ClientRequest, InputChunk, Reply, Request, Terms};
use gangway_wire::spec::JobSpec;
use gangway_wire::timeline::Timeline;
use gangway_wire::units::Time;

use crate::{Client, ClientError, Result};

/// Between asking and asking again.
pub(crate) const PAUSE: Duration = Duration::from_millis(200);

impl Client {
    pub async fn who_am_i(&self) -> Result<Member> {
        match self.ask(ClientRequest::WhoAmI).await? {
            Reply::Member(member) => Ok(member),
            _ => Err(ClientError::out_of_turn()),
        }
    }

    pub async fn nodes(&self) -> Result<Vec<NodeInfo>> {
        match self.ask(ClientRequest::Nodes).await? {
            Reply::Nodes(nodes) => Ok(nodes),
            _ => Err(ClientError::out_of_turn()),
        }
    }

    /// The default one comes first.
    pub async fn partitions(&self) -> Result<Vec<PartitionInfo>> {
        match self.ask(ClientRequest::Partitions).await? {
            Reply::Partitions(partitions) => Ok(partitions),
            _ => Err(ClientError::out_of_turn()),
        }
    }

    /// Those that have not ended.
    pub async fn bookings(&self) -> Result<Vec<Booking>> {
        match self.ask(ClientRequest::Bookings).await? {
            Reply::Bookings(bookings) => Ok(bookings),
            _ => Err(ClientError::out_of_turn()),
        }
    }

    /// Why the nodes cannot work in `dir`, which holds a file named `marker`. `None` if they can.
    pub async fn why_not_shared(&self, dir: String, marker: String) -> Result<Option<String>> {
        match self.ask(ClientRequest::Locate { dir, marker }).await? {
            Reply::Done => Ok(None),
            Reply::NotShared(cause) => Ok(cause.or(Some("no node has a shared_root".into()))),
            _ => Err(ClientError::out_of_turn()),
        }
    }

    /// The jobs that wait or run, oldest first.
    pub async fn queue(&self) -> Result<Vec<JobInfo>> {
        self.list_jobs(ClientRequest::Queue).await
    }

    /// The last `limit` jobs that ended and match, oldest first.
    pub async fn history(
        &self,
        owner: Option<String>,
        since: Option<Time>,
        limit: u32,
    ) -> Result<Vec<JobInfo>> {
        self.list_jobs(ClientRequest::History {
            owner,
            since,
            limit,
        })
        .await
    }

    /// The caller's jobs whose results will soon be deleted, and were never fetched.
    pub async fn expiring(&self) -> Result<Vec<JobInfo>> {
        self.list_jobs(ClientRequest::Expiring).await
    }

    pub async fn status(&self, job: JobId) -> Result<JobInfo> {
        self.ask_about_job(ClientRequest::Status(job)).await
    }

    /// The tasks that an array has issued, in order. Any other job has none.
    pub async fn tasks_of(&self, job: &JobInfo) -> Result<Vec<JobInfo>> {
        let (array, index) = (job.id, None);
        match job.array {
            Some(_) => self.list_jobs(ClientRequest::Tasks { array, index }).await,
            None => Ok(Vec::new()),
        }
    }

    /// One of an array's tasks, if it has been issued.
    pub async fn task(&self, array: JobId, index: u32) -> Result<Option<JobInfo>> {
        let index = Some(index);
        Ok(self
            .list_jobs(ClientRequest::Tasks { array, index })
            .await?
            .pop())
    }

    /// The steps that a script or the holder of an allocation has started, in order.
    pub async fn steps(&self, job: JobId) -> Result<Vec<InnerStep>> {
        let step = |reply| match reply {
            Reply::Step(step) => Some(*step),
            _ => None,
        };
        self.list(ClientRequest::Steps(job), step).await
    }

    /// Of a step, or else of the one that runs or ran longest. Only for the job's owner and admins.
    pub async fn profile(&self, job: JobId, step: Option<StepId>) -> Result<Option<Profile>> {
        let part = |reply| match reply {
            Reply::Profile(part) => Some(*part),
            _ => None,
        };
        let parts = self
            .list(ClientRequest::Profile { job, step }, part)
            .await?;
        Ok(parts.into_iter().reduce(|mut all, part| {
            all.nodes.extend(part.nodes);
            all
        }))
    }

    /// Those of a traced job's steps that have ended.
    pub async fn timelines(&self, job: JobId) -> Result<Vec<(StepId, Timeline)>> {
        let timeline = |reply| match reply {
            Reply::Timeline(step, timeline) => Some((step, *timeline)),
            _ => None,
        };
        self.list(ClientRequest::Timelines(job), timeline).await
    }

    /// The job as it would wait if it were submitted now. Nothing is queued.
    pub async fn test(&self, spec: &JobSpec) -> Result<JobInfo> {
        self.ask_about_job(ClientRequest::Test(Box::new(spec.clone())))
            .await
    }

    pub async fn terms(&self, account: Option<String>) -> Result<Terms> {
        match self.ask(ClientRequest::Terms { account }).await? {
            Reply::Terms(terms) => Ok(terms),
            _ => Err(ClientError::out_of_turn()),
        }
    }

    /// Keeps a waiting job from starting, or lets it go.
    pub async fn set_held(&self, job: JobId, held: bool) -> Result<()> {
        self.ask(ClientRequest::Hold { job, held }).await.map(drop)
    }

    /// Returns once the job has ended.
    pub async fn wait(&self, job: JobId) -> Result<JobInfo> {
        self.ask_about_job(ClientRequest::Wait(job)).await
    }

    /// Returns once the job is gone from its nodes, and its end is on disk.
    pub async fn cancel(&self, job: JobId) -> Result<JobInfo> {
        let cancelled = self.ask_about_job(ClientRequest::Cancel(job)).await;
        cancelled.map_err(|error| {
            error.meaning(&format!(
                "job {job} may or may not be cancelled, so cancel it again"
            ))
        })
    }

    /// Notes that the job's results are with their owner.
    pub async fn note_fetched(&self, job: JobId) -> Result<()> {
        self.ask(ClientRequest::Fetched(job)).await.map(drop)
    }

    /// Waits while rank 0 is behind or out of reach. Refused once it takes no more.
    pub async fn pass_input(&self, job: JobId, chunk: InputChunk) -> Result<()> {
        self.insist(ClientRequest::Input { job, chunk })
            .await
            .map(drop)
    }

    /// Asks for as long as the answer is to ask again.
    pub(crate) async fn insist(&self, request: ClientRequest) -> Result<Reply> {
        loop {
            match self.ask(request.clone()).await {
                Ok(Reply::Again) | Err(ClientError::Busy(_)) => tokio::time::sleep(PAUSE).await,
                settled => return settled,
            }
        }
    }

    pub(crate) async fn ask(&self, request: ClientRequest) -> Result<Reply> {
        self.repeat(|| self.request(Request::Client(request.clone())))
            .await
    }

    pub(crate) async fn ask_about_job(&self, request: ClientRequest) -> Result<JobInfo> {
        match self.ask(request).await? {
            Reply::Job(job) => Ok(*job),
            _ => Err(ClientError::out_of_turn()),
        }
    }

    async fn list_jobs(&self, request: ClientRequest) -> Result<Vec<JobInfo>> {
        let job = |reply| match reply {
            Reply::Job(job) => Some(*job),
            _ => None,
        };
        self.list(request, job).await
    }

    async fn list<T>(
        &self,
        request: ClientRequest,
        pick: fn(Reply) -> Option<T>,
    ) -> Result<Vec<T>> {
        let list = || async {
            let mut replies = self.requests(Request::Client(request.clone())).await?;
            let mut items = Vec::new();
            loop {
                match replies.next().await? {
                    Reply::Done => return Ok(items),
                    reply => items.push(pick(reply).ok_or_else(ClientError::out_of_turn)?),
                }
            }
        };
        self.repeat(list).await
    }
}
