//! Answers a script's node, or the holder of an allocation, about a step.

use std::sync::Arc;

use gangway_wire::blob::BlobHash;
use gangway_wire::job::{InnerStep, StepId, Usage};
use gangway_wire::native::Kernel;
use gangway_wire::protocol::{Reply, StepCall, StepRequest};
use gangway_wire::spec::{Files, JobSpec, Place, Program, Resources};
use gangway_wire::units::Time;
use quinn::SendStream;

use super::step::Step;
use super::{Allocation, Ledger, seating};
use crate::controller::allowance::Allowance;
use crate::controller::following::{self, Attendance};
use crate::controller::quota::Claim;
use crate::controller::refusal::{Refusal, Result};
use crate::controller::submission;
use crate::store::{OpenStep, StepRecord};

/// As in Slurm.
const MAX_STEPS: u32 = 40_000;

enum Started {
    Step(Arc<Step>),
    Missing(Vec<BlobHash>),
}

impl Allocation {
    /// Gives the last reply, unless the asker has gone.
    pub async fn answer(
        self: &Arc<Self>,
        allowance: &Allowance,
        nonce: u128,
        request: StepRequest,
        send: &mut SendStream,
    ) -> Result<Option<Reply>> {
        let (known, gone) = (self.find(nonce), send.stopped());
        let answer = async {
            Ok(match (request, known) {
                (StepRequest::Run { from, .. }, Some(step)) => {
                    follow(&step, allowance, from, send).await?
                }
                (StepRequest::Run { call, from }, None) => {
                    match self.start(allowance, nonce, *call).await? {
                        Started::Step(step) => follow(&step, allowance, from, send).await?,
                        Started::Missing(missing) => Reply::Missing(missing),
                    }
                }
                (StepRequest::Input(chunk), _) => {
                    // It may have overtaken the step's own request.
                    let step = self.found(nonce).await.ok_or(Refusal::NoSuchStep)?;
                    let (line, key) = step
                        .listener()
                        .await
                        .ok_or(Refusal::NoInput(self.key.job))?;
                    following::feed(&line, key, &step.feeder, chunk).await?
                }
                (StepRequest::Stop, Some(step)) => {
                    step.stop(self.cancellation());
                    Reply::Done
                }
                (StepRequest::Release, Some(step)) => {
                    step.stop(self.cancellation());
                    step.release();
                    let is_gone = |ledger: &Ledger| !ledger.open.contains_key(&nonce);
                    drop(self.ledger.subscribe().wait_for(is_gone).await);
                    Reply::Done
                }
                (StepRequest::Stop, None) => return Err(Refusal::NoSuchStep),
                (StepRequest::Release, None) => Reply::Done,
            })
        };
        tokio::select! {
            reply = answer => reply.map(Some),
            _ = gone => Ok(None),
        }
    }

    fn find(&self, nonce: u128) -> Option<Arc<Step>> {
        self.ledger.borrow().open.get(&nonce).cloned()
    }

    /// Waits for the step to begin. Gives nothing if the job ends first.
    async fn found(&self, nonce: u128) -> Option<Arc<Step>> {
        let is_settled = |it: &Ledger| it.open.contains_key(&nonce) || it.ending.is_some();
        drop(self.ledger.subscribe().wait_for(is_settled).await);
        self.find(nonce)
    }

    /// Cancel-safe: the step is either not begun, or has a task of its own.
    async fn start(
        self: &Arc<Self>,
        allowance: &Allowance,
        nonce: u128,
        mut call: StepCall,
    ) -> Result<Started> {
        let job = &self.record.spec;
        let held: Vec<_> = self.nodes.iter().map(|(_, holding)| *holding).collect();
        let (ranks, cpus_per_rank) = seating::seat(call.shape, &held, job.resources.cpus_per_rank)?;
        let seated = self
            .nodes
            .iter()
            .zip(&ranks)
            .filter(|(_, ranks)| **ranks > 0);
        let mut info = InnerStep {
            id: StepId(0),
            name: call.name.clone(),
            nodes: seated.map(|((line, _), _)| line.name.clone()).collect(),
            ranks: ranks.iter().sum(),
            cpus_per_rank,
            started_at: Time::now(),
            end: None,
            usage: Usage::default(),
        };
        // The script's own node has its files.
        let stays_home = self.has_script() && ranks.first() == Some(&info.ranks);
        let is_staged = matches!(job.files.place, Place::Staged { .. });
        call.inputs.take_if(|_| stays_home || !is_staged);
        call.spec.limits = job.step.limits.clone();
        call.spec.reproducible |= job.step.reproducible;
        call.spec.manner.strict |= job.step.manner.strict;
        call.spec.manner.trace.clone_from(&job.step.manner.trace);
        let alone = self.as_job(&call, &info)?;
        let uses_blas = {
            let _turn = allowance.work.take().await;
            match submission::examine_blobs(&self.core, self.owner(), &alone).await? {
                Ok(uses_blas) => uses_blas,
                Err(missing) => return Ok(Started::Missing(missing)),
            }
        };
        let open = OpenStep {
            nonce: nonce.to_string(),
            call,
            uses_blas,
            ranks,
            cards: None,
            over: None,
        };
        let mut changes = self.ledger.subscribe();
        loop {
            let mut started = None;
            self.ledger.send_if_modified(|ledger| {
                started = match ledger.open.get(&nonce) {
                    Some(step) => Some(Ok(Arc::clone(step))),
                    None if ledger.ending.is_some() => Some(Err(Refusal::HasEnded(self.key.job))),
                    None if ledger.is_busy => None,
                    None => Some(self.begin(ledger, &mut info, &open)),
                };
                started.is_some()
            });
            match started {
                Some(step) => return step.map(Started::Step),
                // The sender is in `self`, so it cannot be gone.
                None => _ = changes.changed().await,
            }
        }
    }

    /// The step as a job of its own, once it has passed the checks on one.
    fn as_job(&self, call: &StepCall, info: &InnerStep) -> Result<JobSpec> {
        if call.spec.program.has_steps() {
            return Err(Refusal::NestedStep);
        }
        let job = &self.record.spec;
        let alone = JobSpec {
            name: call.name.clone(),
            mode: job.mode,
            resources: Resources {
                ranks: info.ranks,
                nodes: None,
                max_ranks_per_node: None,
                kernel: matches!(call.spec.program, Program::Hpl(_)).then_some(Kernel::Hpl),
                walltime: call.time.unwrap_or(job.resources.walltime),
                ..job.resources
            },
            wishes: Default::default(),
            files: Files {
                place: Place::Staged {
                    inputs: call.inputs,
                },
                ..Files::default()
            },
            step: call.spec.clone(),
        };
        alone.validate()?;
        Ok(alone)
    }

    fn begin(
        self: &Arc<Self>,
        ledger: &mut Ledger,
        info: &mut InnerStep,
        open: &OpenStep,
    ) -> Result<Arc<Step>> {
        if ledger.count == MAX_STEPS {
            return Err(Refusal::TooManySteps(MAX_STEPS));
        }
        (info.id, info.started_at) = (StepId(ledger.count + 1), Time::now());
        let record = StepRecord {
            info: info.clone(),
            layers: Vec::new(),
            open: Some(open.clone()),
        };
        let quotas = &self.core.quotas;
        let charge = quotas.reserve(self.owner(), record.stored_size(), Claim::Outcome)?;
        let step = Step::new(self, info, open)?;
        charge.keep();
        (ledger.count, ledger.is_busy) = (info.id.0, true);
        ledger.open.insert(step.nonce, Arc::clone(&step));
        tokio::spawn(Arc::clone(self).see_through(Arc::clone(&step), record));
        Ok(step)
    }
}

async fn follow(
    step: &Step,
    allowance: &Allowance,
    mut cursor: u64,
    send: &mut SendStream,
) -> Result<Reply> {
    let _attendance = Attendance::new(step.followers.clone());
    while let Some((entry, next)) = step.log.journal.read(cursor).await? {
        let output = entry.output;
        allowance
            .reply(send, Reply::Output { output, next })
            .await?;
        cursor = next;
    }
    Ok(Reply::StepOver(Box::new(step.over().await)))
}
