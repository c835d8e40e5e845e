//! Checks that a device computes correctly, with nothing but this process.

use gangway_blas::Blas;
use gangway_blas::device;
use gangway_mpi::{Fabric, FabricConfig};
use gangway_wire::gpu::DeviceId;
use gangway_wire::hpl::Problem;

use crate::{Engine, Error, Grid, Norms, Result, sizing, solve};

/// What netlib HPL 2.3 gives for one N.
#[derive(Clone, Copy, Debug)]
pub struct KnownAnswer {
    pub size: u32,
    norm_a: f64,
    norm_x: f64,
    norm_b: f64,
    first_x: f64,
}

pub const KNOWN_ANSWERS: [KnownAnswer; 3] = [
    KnownAnswer {
        size: 35,
        norm_a: 10.62871786749233,
        norm_x: 5.143742484925967,
        norm_b: 0.4950251324815699,
        first_x: 1.0746973482313789,
    },
    KnownAnswer {
        size: 100,
        norm_a: 28.570777946416456,
        norm_x: 2.775420591666717,
        norm_b: 0.4939698941111188,
        first_x: -0.06950907903954438,
    },
    KnownAnswer {
        size: 1000,
        norm_a: 262.7734676367369,
        norm_x: 11.35129736101509,
        norm_b: 0.4997757190075083,
        first_x: -2.9303949303856625,
    },
];

impl KnownAnswer {
    /// Whether a solution agrees, as closely as rounding allows.
    pub fn matches(&self, norms: &Norms, first_x: f64) -> bool {
        let close = |found: f64, known: f64, tolerance| (found / known - 1.0).abs() <= tolerance;
        close(norms.a, self.norm_a, 1e-13)
            && close(norms.x, self.norm_x, 1e-9)
            && close(first_x, self.first_x, 1e-9)
            && norms.b == self.norm_b
            && norms.scaled_residual < 0.1
    }
}

/// Tests each of a device's operations, and then whole solves against the known answers.
pub fn check_device(id: DeviceId, say: &mut dyn FnMut(&str)) -> Result<()> {
    let mut engine = Engine::new(Blas::load(None)?, 1, Some(id))?;
    say(&format!("{id} is {}", engine.device.description()));
    device::self_test(engine.device.as_mut())?;
    say("each operation and transfer gives the right result");

    let alone = FabricConfig {
        placement: vec![0],
        node: 0,
        crowded: false,
        reproducible: false,
        network: None,
    };
    let world = Fabric::new(alone)?.port(0).world();
    for known in KNOWN_ANSWERS {
        for problem in sizing::best_input(known.size, 1, true).problems() {
            let problem = Problem {
                block: 32,
                ..problem
            };
            let Some(grid) = Grid::form(&world, problem.shape, problem.mapping)? else {
                continue;
            };
            let x = solve(&mut engine, &grid, &problem, |_| ())?.x;
            let norms = Norms::measure(&engine.team, &grid, &problem, &x)?;
            if !known.matches(&norms, x[0]) {
                return Err(Error::WrongAnswer(known.size, norms.scaled_residual));
            }
            say(&format!("N={} matches netlib HPL's solution", known.size));
        }
    }
    Ok(())
}
