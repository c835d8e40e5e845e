//! Decides whether native code may run here. The controller's word is not enough.

use gangway_wire::hpl::{HplSpec, HplSpecError};
use gangway_wire::native::Kernel;
use gangway_wire::node::NodeOffer;
use gangway_wire::protocol::Share;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Forbidden {
    #[error("the node does not allow the native kernel {0}; start it with --allow-native {0}")]
    Kernel(Kernel),
    #[error("the job asks for {asked} threads, and the node runs from 1 to {cpus}")]
    Threads { asked: u64, cpus: u32 },
    #[error(transparent)]
    Parameters(#[from] HplSpecError),
}

pub(super) fn admit(offer: &NodeOffer, share: &Share, spec: &HplSpec) -> Result<(), Forbidden> {
    allow(offer, share, Kernel::Hpl)?;
    Ok(spec.validate(share.placement.len() as u32)?)
}

/// The threads that each of a module's ranks has for the BLAS, if the job asks for that.
pub(super) fn blas_threads(offer: &NodeOffer, share: &Share) -> Result<Option<u32>, Forbidden> {
    if share.kernel != Some(Kernel::Blas) {
        return Ok(None);
    }
    allow(offer, share, Kernel::Blas)?;
    Ok(Some(share.cpus_per_rank))
}

fn allow(offer: &NodeOffer, share: &Share, kernel: Kernel) -> Result<(), Forbidden> {
    if !offer.kernels.contains(kernel) {
        return Err(Forbidden::Kernel(kernel));
    }
    let ranks = share.ranks();
    let (asked, cpus) = (ranks as u64 * u64::from(share.cpus_per_rank), offer.cpus);
    if !(1..=cpus.into()).contains(&asked) {
        return Err(Forbidden::Threads { asked, cpus });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use gangway_wire::hpl::Tests;
    use gangway_wire::job::{Attempt, JobId, StepId};
    use gangway_wire::native::{Gpus, Kernels};
    use gangway_wire::protocol::StepKey;
    use gangway_wire::spec::{Files, Program, StepSpec};
    use gangway_wire::units::Size;

    use super::*;

    /// Orders two of three ranks on a node with four CPUs, for HPL and then for the BLAS.
    fn order(kernels: Kernels, size: u32, cpus_per_rank: u32) -> Result<(), Forbidden> {
        let offer = NodeOffer {
            name: "node1".into(),
            cpus: 4,
            memory: Size(1 << 30),
            architecture: String::new(),
            features: Vec::new(),
            shared_root: None,
            kernels,
            devices: Vec::new(),
        };
        let spec = HplSpec {
            tests: Tests::Chosen { size: Some(size) },
            blas: None,
            json: false,
        };
        let share = Share {
            key: StepKey {
                job: JobId(1),
                attempt: Attempt(1),
                step: StepId(0),
            },
            step: StepSpec {
                program: Program::Hpl(spec.clone()),
                args: Vec::new(),
                env: Vec::new(),
                reproducible: false,
                limits: Default::default(),
                manner: Default::default(),
            },
            owner: String::new(),
            job_name: String::new(),
            task: None,
            inputs: Vec::new(),
            memory_is_reserved: true,
            files: Files::default(),
            node: 0,
            placement: vec![0, 0, 1],
            hosts: Vec::new(),
            cpus_per_rank,
            memory_per_rank: Size(1 << 20),
            gpus: Gpus::None,
            kernel: Some(Kernel::Blas),
            has_input: false,
        };
        let threads = blas_threads(&offer, &share);
        admit(&offer, &share, &spec).and(threads.map(drop))
    }

    #[test]
    fn a_node_checks_for_itself_what_the_controller_orders() {
        assert_eq!(order(Kernels::ALL, 100, 2), Ok(()));
        assert_eq!(
            order(Kernels::NONE, 100, 2),
            Err(Forbidden::Kernel(Kernel::Hpl))
        );
        assert_eq!(
            order("hpl".parse().unwrap(), 100, 2),
            Err(Forbidden::Kernel(Kernel::Blas))
        );
        assert_eq!(
            order(Kernels::ALL, u32::MAX, 2),
            Err(HplSpecError::Range("N").into())
        );
        for (cpus_per_rank, asked) in [(0, 0), (3, 6)] {
            assert_eq!(
                order(Kernels::ALL, 100, cpus_per_rank),
                Err(Forbidden::Threads { asked, cpus: 4 })
            );
        }
    }
}
