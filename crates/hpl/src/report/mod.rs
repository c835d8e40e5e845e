//! What a job says: HPL's own `text` as the tests end, or one `json` object after the last.

mod json;
mod text;

use std::collections::BTreeSet;

use gangway_wire::gang::Stream;
use gangway_wire::hpl::{Factorisation, Input, Mapping, Problem, Threshold};

use crate::census::Node;
use crate::sizing::operations;
use crate::{Norms, Tally};

/// What is known before the first test.
pub(crate) struct Setting<'a> {
    pub input: &'a Input,
    /// Whether the kernel chose the input.
    pub chosen: bool,
    pub threads: u32,
    pub nodes: Vec<Node>,
    pub advice: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Test {
    pub problem: Problem,
    pub seconds: f64,
    pub ended: jiff::Timestamp,
    /// The grid's measured speed, in operations a second.
    pub dgemm: f64,
    /// Absent if the check is off.
    pub norms: Option<Norms>,
}

impl Test {
    fn gflops(&self) -> f64 {
        operations(self.problem.size) / self.seconds.max(f64::MIN_POSITIVE) / 1e9
    }

    fn efficiency(&self) -> f64 {
        self.gflops() * 1e9 / self.dgemm
    }

    fn passed(&self, threshold: Threshold) -> Option<bool> {
        Some(self.norms?.scaled_residual < threshold.0)
    }

    /// Such as `WR11C2R4`.
    fn code(&self) -> String {
        let Problem {
            mapping, variant, ..
        } = self.problem;
        let letter = |order| match order {
            Factorisation::Left => 'L',
            Factorisation::Crout => 'C',
            Factorisation::Right => 'R',
        };
        format!(
            "W{}{}{}{}{}{}{}",
            if mapping == Mapping::RowMajor {
                'R'
            } else {
                'C'
            },
            variant.depth,
            variant.broadcast as u8,
            letter(variant.recursive),
            variant.divisions,
            letter(variant.base),
            variant.min_columns,
        )
    }
}

pub(crate) struct Report<'a> {
    setting: Setting<'a>,
    /// The tests so far, if they are to be given as JSON.
    kept: Option<Vec<Test>>,
    tally: Tally,
    /// The fastest test that did not fail.
    best: Option<Test>,
    output: &'a dyn Fn(Stream, &str),
}

impl<'a> Report<'a> {
    pub fn begin(setting: Setting<'a>, json: bool, output: &'a dyn Fn(Stream, &str)) -> Self {
        for advice in &setting.advice {
            output(Stream::Stderr, &format!("hpl: {advice}\n"));
        }
        if !json {
            output(Stream::Stdout, &text::opening(&setting));
        }
        Self {
            setting,
            kept: json.then(Vec::new),
            tally: Tally::default(),
            best: None,
            output,
        }
    }

    pub fn add(&mut self, test: Test) {
        let passed = test.passed(self.setting.input.threshold);
        match &mut self.kept {
            Some(tests) => tests.push(test),
            None => (self.output)(
                Stream::Stdout,
                &text::test(&test, passed, self.tally.unchecked == 0),
            ),
        }
        match passed {
            Some(true) => self.tally.passed += 1,
            Some(false) => self.tally.failed += 1,
            None => self.tally.unchecked += 1,
        }
        if passed != Some(false) && self.best.is_none_or(|best| test.gflops() > best.gflops()) {
            self.best = Some(test);
        }
    }

    pub fn end(self) -> Tally {
        let closing = match &self.kept {
            Some(tests) => json::whole(&self.setting, tests, self.tally, self.best.as_ref()),
            None => text::closing(self.tally, self.best.as_ref()),
        };
        (self.output)(Stream::Stdout, &closing);
        self.tally
    }
}
