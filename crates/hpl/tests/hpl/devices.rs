//! The solver on every CUDA and OpenCL device that this machine has.

use gangway_blas::Blas;
use gangway_blas::device::{DeviceError, discover, open};
use gangway_hpl::Engine;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::lu::{any_problem, assert_known_answers, engine, solved};

/// For each device whose libraries are installed, a way to make a rank's engine.
fn engines() -> impl Iterator<Item = impl Fn() -> Engine + Sync> {
    let mut devices = discover();
    if devices.is_empty() {
        eprintln!("skipped: there is no CUDA or OpenCL device");
    }
    devices.retain(|info| match open(info.id) {
        Err(DeviceError::Unavailable(cause)) => {
            eprintln!("skipped: {cause}");
            false
        }
        _ => true,
    });
    devices.into_iter().map(|info| {
        let blas = Blas::load(None).unwrap();
        move || engine(&blas, 1, Some(open(info.id).unwrap()))
    })
}

#[test]
fn one_rank_on_a_device_gives_the_known_answers() {
    engines().for_each(|engine| assert_known_answers(1, 1, engine));
}

#[test]
fn a_grid_on_a_device_gives_the_known_answers() {
    engines().for_each(|engine| assert_known_answers(2, 2, engine));
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        max_shrink_iters: 32,
        rng_seed: RngSeed::Fixed(0x677075),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_variant_on_a_device_solves_the_system(problem in any_problem(300)) {
        for engine in engines() {
            let (norms, _) = solved(problem, engine, |_| ());
            prop_assert!(norms.scaled_residual < 2.0, "{norms:?}");
            prop_assert_eq!(norms.x > 0.0, problem.size > 0);
        }
    }
}
