//! The parameters of the built-in HPL kernel. They are numbers and choices, and never name code.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The largest N, a matrix of 128 PiB. With it, no count of bytes or rows overflows.
pub const MAX_SIZE: u32 = 1 << 27;
/// The largest NB.
pub const MAX_BLOCK: u32 = 1 << 14;

/// The most values on one line of HPL.dat, as in HPL.
pub const MAX_CHOICES: usize = 20;
/// The most tests in one job.
pub const MAX_TESTS: u64 = 1_000_000;

/// What a job asks of the kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HplSpec {
    pub tests: Tests,
    /// Otherwise the best that each node has.
    pub blas: Option<BlasName>,
    /// Whether the report is one JSON object instead of HPL's text.
    pub json: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tests {
    Listed(Box<Input>),
    /// One test, which the kernel chooses from what the job is granted.
    Chosen {
        size: Option<u32>,
    },
}

/// The choices in an HPL.dat. Every combination of them is a test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    pub sizes: Vec<u32>,
    pub blocks: Vec<u32>,
    pub mapping: Mapping,
    pub shapes: Vec<Shape>,
    pub threshold: Threshold,
    pub bases: Vec<Factorisation>,
    pub min_columns: Vec<u32>,
    pub divisions: Vec<u32>,
    pub recursives: Vec<Factorisation>,
    pub broadcasts: Vec<Topology>,
    pub depths: Vec<u32>,
}

/// A test passes if its scaled residual is below this. Zero or less turns the check off.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Threshold(pub f64);

impl PartialEq for Threshold {
    fn eq(&self, other: &Self) -> bool {
        self.0.total_cmp(&other.0).is_eq()
    }
}

impl Eq for Threshold {}

/// Parameters that the kernel will not take.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum HplSpecError {
    #[error("HPL's {0} is out of range")]
    Range(&'static str),
    #[error("the {p} x {q} grid needs {} ranks and the job has {ranks}; raise -n", u64::from(*.p) * u64::from(*.q))]
    TooFewRanks { p: u32, q: u32, ranks: u32 },
    #[error("the choices make {0} tests, and the limit is {MAX_TESTS}; list fewer")]
    TooManyTests(u64),
}

impl HplSpec {
    pub fn validate(&self, ranks: u32) -> Result<(), HplSpecError> {
        match &self.tests {
            Tests::Listed(input) => input.validate(ranks),
            Tests::Chosen { size } if *size > Some(MAX_SIZE) => Err(HplSpecError::Range("N")),
            Tests::Chosen { .. } => Ok(()),
        }
    }
}

impl Input {
    fn validate(&self, ranks: u32) -> Result<(), HplSpecError> {
        let all_in =
            |values: &[u32], least, most| values.iter().all(|it| (least..=most).contains(it));
        let checks = [
            (
                "number of choices",
                self.counts()
                    .iter()
                    .all(|count| (1..=MAX_CHOICES).contains(count)),
            ),
            ("N", all_in(&self.sizes, 0, MAX_SIZE)),
            ("NB", all_in(&self.blocks, 1, MAX_BLOCK)),
            ("P or Q", self.shapes.iter().all(|shape| shape.ranks() > 0)),
            ("threshold", self.threshold.0.is_finite()),
            ("NBMIN", all_in(&self.min_columns, 1, u32::MAX)),
            ("NDIV", all_in(&self.divisions, 2, u32::MAX)),
        ];
        if let Some((name, _)) = checks.into_iter().find(|(_, holds)| !holds) {
            return Err(HplSpecError::Range(name));
        }
        if let Some(&Shape { p, q }) = self
            .shapes
            .iter()
            .find(|shape| shape.ranks() > ranks.into())
        {
            return Err(HplSpecError::TooFewRanks { p, q, ranks });
        }
        match self.test_count() {
            count if count > MAX_TESTS => Err(HplSpecError::TooManyTests(count)),
            _ => Ok(()),
        }
    }

    /// From HPL's innermost loop to its outermost.
    fn counts(&self) -> [usize; 9] {
        [
            self.divisions.len(),
            self.min_columns.len(),
            self.bases.len(),
            self.recursives.len(),
            self.broadcasts.len(),
            self.depths.len(),
            self.blocks.len(),
            self.sizes.len(),
            self.shapes.len(),
        ]
    }

    pub fn test_count(&self) -> u64 {
        self.counts()
            .iter()
            .map(|&count| count as u64)
            .fold(1, u64::saturating_mul)
    }

    /// The tests, in the order in which HPL runs them.
    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        (0..self.test_count()).map(|mut number| {
            let [
                divisions,
                min_columns,
                base,
                recursive,
                broadcast,
                depth,
                block,
                size,
                shape,
            ] = self.counts().map(|count| {
                let choice = number % count as u64;
                number /= count as u64;
                choice as usize
            });
            Problem {
                size: self.sizes[size],
                block: self.blocks[block],
                shape: self.shapes[shape],
                mapping: self.mapping,
                variant: Variant {
                    depth: self.depths[depth],
                    broadcast: self.broadcasts[broadcast],
                    recursive: self.recursives[recursive],
                    divisions: self.divisions[divisions],
                    base: self.bases[base],
                    min_columns: self.min_columns[min_columns],
                },
            }
        })
    }
}

/// One test: a matrix, a grid, and a way to factor the one on the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// N.
    pub size: u32,
    /// NB, at least 1.
    pub block: u32,
    pub shape: Shape,
    pub mapping: Mapping,
    pub variant: Variant,
}

/// A grid of `p` rows and `q` columns of ranks, at least 1 of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub p: u32,
    pub q: u32,
}

impl Shape {
    pub fn ranks(self) -> u64 {
        u64::from(self.p) * u64::from(self.q)
    }
}

/// PMAP: how ranks fill the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mapping {
    RowMajor,
    ColumnMajor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    /// DEPTH: how many panels are factored ahead of the update.
    pub depth: u32,
    /// BCAST.
    pub broadcast: Topology,
    /// RFACT: the order in which the pieces of a panel are factored.
    pub recursive: Factorisation,
    /// NDIV: how many pieces, at least 2.
    pub divisions: u32,
    /// PFACT: the order within a piece that is not divided further.
    pub base: Factorisation,
    /// NBMIN: the widest such piece, at least 1.
    pub min_columns: u32,
}

/// In the order of HPL's numbers, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topology {
    Ring,
    ModifiedRing,
    TwoRings,
    ModifiedTwoRings,
    Long,
    ModifiedLong,
}

/// In the order of HPL's numbers, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Factorisation {
    Left,
    Crout,
    Right,
}

/// A BLAS that Gangway knows how to load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BlasName {
    OpenBlas,
    Mkl,
    Blis,
    Faer,
}

impl fmt::Display for BlasName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OpenBlas => "OpenBLAS",
            Self::Mkl => "MKL",
            Self::Blis => "BLIS",
            Self::Faer => "faer",
        })
    }
}

impl FromStr for BlasName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut names = [Self::OpenBlas, Self::Mkl, Self::Blis, Self::Faer].into_iter();
        names
            .find(|name| name.to_string().eq_ignore_ascii_case(text))
            .ok_or("expected openblas, mkl, blis or faer")
    }
}
