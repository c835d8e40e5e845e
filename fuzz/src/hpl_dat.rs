//! An HPL.dat, read and then sized as `gangway hpl` does.

use gangway_hpl::{dat, memory_needed};
use gangway_wire::hpl::{HplSpec, HplSpecError, Input, Tests};

use crate::text;

/// Sizing visits every test.
const MOST_TESTS_SIZED: u64 = 200;

const SEED: &str = "HPLinpack benchmark input file\nA title\nHPL.out name\n6 device\n\
    2 # of problems\n29 100000 Ns\n2\n1 256 NBs\n0 PMAP\n2 grids\n2 1 Ps\n2 4 Qs\n16.0 threshold\n\
    2\n0 2 PFACTs\n1\n4 NBMINs\n1\n2 NDIVs\n1\n1 RFACTs\n2\n0 5 BCASTs\n1\n1 DEPTHs\n\
    2 SWAP\n64\n0 L1\n0 U\n1 EQUIL\n8 ALIGN\n";

pub fn seeds() -> Vec<Vec<u8>> {
    let extreme = SEED
        .replace("29 100000", "0 134217728")
        .replace("1 256", "1 16384")
        .replace("2 1 Ps", "65535 1")
        .replace("2 4 Qs", "65535 2147483647")
        .replace("1 DEPTHs", "2147483647");
    let untitled = SEED.replace("A title\n", "\n# a comment\n");
    vec![SEED.into(), extreme.into(), untitled.into()]
}

pub fn check(file: &[u8]) -> bool {
    let read = dat::parse(file);
    if let Some(windows) = text::as_on_windows(file) {
        assert_eq!(dat::parse(&windows), read);
    }
    match &read {
        Ok(dat) => check_input(&dat.input),
        Err(error) => assert!((1..=text::lines_in(file) + 1).contains(&error.line)),
    }
    read.is_ok()
}

fn check_input(input: &Input) {
    let reread = dat::parse(dat::write(input).as_bytes());
    assert_eq!(reread.as_ref().map(|dat| &dat.input), Ok(input));
    let spec = HplSpec {
        tests: Tests::Listed(Box::new(input.clone())),
        blas: None,
        json: false,
    };
    match spec.validate(u32::MAX) {
        Ok(()) => check_sizing(&spec.tests, u32::MAX),
        Err(HplSpecError::Range(name)) => panic!("{name} was not refused with its line"),
        Err(_) => {}
    }
}

/// The ranks of each valid test have room for its whole matrix between them.
pub(crate) fn check_sizing(tests: &Tests, ranks: u32) {
    let problems = match tests {
        Tests::Listed(input) if input.test_count() > MOST_TESTS_SIZED => return,
        Tests::Listed(input) => (input.problems())
            .map(|problem| (problem.size, problem.shape.ranks()))
            .collect(),
        Tests::Chosen { size } => vec![(size.unwrap_or(0), ranks.into())],
    };
    let on_host = memory_needed(tests, ranks, 1, false).host;
    let on_gpu = memory_needed(tests, ranks, 1, true).device;
    for (size, ranks) in problems {
        let matrix = u128::from(size).pow(2) * size_of::<f64>() as u128;
        assert!(u128::from(on_host.min(on_gpu).0) * u128::from(ranks) >= matrix);
    }
}
