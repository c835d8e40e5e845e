//! The solver against netlib HPL's answers, on every grid and with every variant.

use gangway_blas::device::{Cpu, Device};
use gangway_blas::{Blas, Team};
use gangway_hpl::{Engine, Grid, KNOWN_ANSWERS, Norms, solve};
use gangway_wire::hpl::Factorisation::{Crout, Left, Right};
use gangway_wire::hpl::Topology::*;
use gangway_wire::hpl::{BlasName, Mapping, Problem, Shape, Variant};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::gang;

pub fn problem(size: u32, block: u32, p: u32, q: u32) -> Problem {
    Problem {
        size,
        block,
        shape: Shape { p, q },
        mapping: Mapping::RowMajor,
        variant: Variant {
            depth: 1,
            broadcast: ModifiedRing,
            recursive: Right,
            divisions: 2,
            base: Crout,
            min_columns: 4,
        },
    }
}

pub fn engine(blas: &Blas, threads: usize, device: Option<Box<dyn Device>>) -> Engine {
    let team = Team::new(threads).unwrap();
    Engine {
        device: device.unwrap_or_else(|| Box::new(Cpu::new(blas.clone(), team.clone()))),
        blas: blas.clone(),
        team,
    }
}

/// The norms, and the entries of x on rank 0, after `spoil` has had its way with them.
pub fn solved(
    problem: Problem,
    engine: impl Fn() -> Engine + Sync,
    spoil: fn(&mut [f64]),
) -> (Norms, Vec<f64>) {
    let mut results = gang::run(problem.shape.ranks() as u32, |world| {
        let mut engine = engine();
        let grid = Grid::form(&world, problem.shape, problem.mapping)
            .unwrap()
            .unwrap();
        let mut x = solve(&mut engine, &grid, &problem, |_| ()).unwrap().x;
        spoil(&mut x);
        (
            Norms::measure(&engine.team, &grid, &problem, &x).unwrap(),
            x,
        )
    });
    results.swap_remove(0)
}

pub fn assert_known_answers(p: u32, q: u32, engine: impl Fn() -> Engine + Sync) {
    for known in KNOWN_ANSWERS {
        let (norms, x) = solved(problem(known.size, 32, p, q), &engine, |_| ());
        assert!(
            known.matches(&norms, x[0]),
            "{known:?}: {norms:?}, x[0]={}",
            x[0]
        );
    }
}

#[test]
fn every_installed_blas_gives_the_known_answers() {
    for name in [
        BlasName::Faer,
        BlasName::OpenBlas,
        BlasName::Blis,
        BlasName::Mkl,
    ] {
        match Blas::load(Some(name)) {
            Ok(blas) => {
                for (p, q, threads) in [(1, 1, 3), (1, 2, 1), (2, 1, 2), (2, 3, 1)] {
                    assert_known_answers(p, q, || engine(&blas, threads, None));
                }
            }
            Err(missing @ gangway_blas::BlasError::Missing { .. }) => {
                eprintln!("skipped: {missing}")
            }
            Err(unfit) => panic!("{unfit}"),
        }
    }
}

#[test]
fn a_wrong_solution_fails_the_residual_test() {
    let blas = Blas::load(None).unwrap();
    let scaled = |spoil| {
        solved(problem(100, 8, 2, 2), || engine(&blas, 1, None), spoil)
            .0
            .scaled_residual
    };
    assert!(scaled(|x| x[3] += 1e-9) > 16.0);
    assert!(scaled(|x| x[3] = f64::NAN).is_nan());
}

pub fn any_problem(largest: u32) -> impl Strategy<Value = Problem> {
    let order = || select(vec![Left, Crout, Right]);
    let topology = select(vec![
        Ring,
        ModifiedRing,
        TwoRings,
        ModifiedTwoRings,
        Long,
        ModifiedLong,
    ]);
    let variant = (0..4u32, topology, order(), 2..5u32, order(), 1..9u32).prop_map(
        |(depth, broadcast, recursive, divisions, base, min_columns)| Variant {
            depth,
            broadcast,
            recursive,
            divisions,
            base,
            min_columns,
        },
    );
    let size = prop_oneof![0..10u32, 0..100u32, 0..largest];
    let mapping = select(vec![Mapping::RowMajor, Mapping::ColumnMajor]);
    (size, 1..40u32, 1..4u32, 1..8u32, mapping, variant).prop_map(
        |(size, block, p, q, mapping, variant)| Problem {
            mapping,
            variant,
            ..problem(size, block, p, q)
        },
    )
}

proptest! {
    #![proptest_config(Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(0x68706c),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_variant_on_any_grid_solves_the_system(problem in any_problem(700), threads in 1..4usize) {
        let blas = Blas::load(None).unwrap();
        let (norms, _) = solved(problem, || engine(&blas, threads, None), |_| ());
        prop_assert!(norms.scaled_residual < 2.0, "{norms:?}");
        prop_assert_eq!(norms.x > 0.0, problem.size > 0);
    }
}
