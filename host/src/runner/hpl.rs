//! Ranks that run the built-in HPL.

use std::collections::BTreeMap;

use gangway_blas::{Blas, BlasError};
use gangway_hpl::{Rank, Tally};
use gangway_mpi::Port;
use gangway_wire::gpu::{Api, DeviceId};
use gangway_wire::hpl::HplSpec;
use gangway_wire::job::exit;
use gangway_wire::units::Size;

use super::process::Body;
use super::uplink::Uplink;
use super::{HplPlan, Plan};
use crate::confine::{ConfineError, Native, Profile, drivers};
use crate::sandbox::{Deadline, Failure};

pub(super) struct Hpl {
    spec: HplSpec,
    /// Asking for a library that is not there is the job's mistake, so its ranks report it.
    blas: Result<Blas, BlasError>,
    threads: u32,
    devices: BTreeMap<u32, DeviceId>,
    node_name: String,
    memory: Size,
    uplink: &'static Uplink,
}

impl Hpl {
    /// Loads the BLAS, and then gives up every file but those that a device's driver needs.
    pub(super) fn load(
        plan: &Plan,
        hpl: &HplPlan,
        uplink: &'static Uplink,
    ) -> Result<Self, ConfineError> {
        let blas = Blas::load(hpl.spec.blas);
        let mut profile = Profile {
            allowances: Vec::new(),
            network: plan.spans_nodes(),
            native: Native::Library,
        };
        if hpl.devices.is_empty() {
            profile.apply()?;
        } else if hpl.driver_dir.is_some() {
            // PoCL links each kernel by running `ld`.
            let runs_programs = hpl.devices.iter().any(|device| device.api == Api::OpenCl);
            profile.native = Native::Driver { runs_programs };
            profile.allowances = drivers::Places::open().allowances();
            profile.apply()?;
        }
        let ranks = plan.local_ranks().into_iter();
        Ok(Self {
            spec: hpl.spec.clone(),
            blas,
            threads: hpl.threads,
            devices: ranks.zip(hpl.devices.iter().copied()).collect(),
            node_name: plan.node_name.clone(),
            memory: Size(plan.memory_per_rank),
            uplink,
        })
    }
}

impl Body for Hpl {
    fn run(&self, port: Port, deadline: Deadline) -> Result<(), Failure> {
        let rank = port.world_rank();
        let blas = self.blas.as_ref().map_err(refusal)?;
        let provisions = Rank {
            blas: blas.clone(),
            threads: self.threads,
            device: self.devices.get(&rank).copied(),
            node: self.node_name.clone(),
            memory: self.memory,
            // HPL only plans by it, so a later change is of no use.
            deadline: deadline.get(),
            output: &|stream, text| self.uplink.output(rank, stream, text.as_bytes()),
        };
        match gangway_hpl::run(port.world(), &self.spec, provisions) {
            // Every rank has the same tally, and rank 0 has the report to finish.
            Ok(Tally { passed, failed, .. }) if failed > 0 && rank == 0 => Err(failure(
                exit::CHECK_FAILED,
                format!(
                    "failed the residual test in {failed} of {} tests",
                    passed + failed
                ),
            )),
            Ok(_) => Ok(()),
            Err(error) if error.is_refusal() => Err(refusal(&error)),
            Err(error) => Err(failure(exit::ENDED_BY_GANGWAY, format!("failed: {error}"))),
        }
    }
}

fn refusal(cause: &impl std::error::Error) -> Failure {
    failure(exit::REFUSED, format!("cannot run HPL: {cause}"))
}

fn failure(exit_code: u8, summary: String) -> Failure {
    Failure {
        exit_code,
        summary,
        backtrace: Vec::new(),
    }
}
