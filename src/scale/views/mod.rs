//! A study as [`text`], [`json`] and a plot in [`svg`].

pub mod json;
pub mod svg;
pub mod text;

use std::path::Path;
use std::time::Duration;

use gangway_wire::units::Clock;

use super::advice::Advice;
use super::findings::Findings;
use super::plan::Plan;
use super::runs::Record;

pub const JSON_FILE: &str = "scale.json";
pub const SVG_FILE: &str = "scale.svg";

pub struct Report<'a> {
    pub plan: &'a Plan,
    pub record: &'a Record,
    pub findings: &'a Findings,
    pub advice: &'a Advice,
    pub directory: &'a Path,
}

/// One size in the table and the plots.
struct Row {
    ranks: u32,
    seconds: f64,
    speed_up: f64,
    efficiency: f64,
    basis: Basis,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    Measured,
    /// Measured with more threads than cores.
    Crowded,
    Extrapolated,
}

impl Report<'_> {
    /// By rising size.
    fn rows(&self) -> Vec<Row> {
        let findings = self.findings;
        let row = |ranks: u32, seconds, basis| Row {
            ranks,
            seconds,
            speed_up: findings.speed_up(seconds),
            efficiency: findings.efficiency(ranks.into(), seconds),
            basis,
        };
        let measured = findings.points.iter().map(|point| match point.is_crowded {
            true => row(point.ranks, point.seconds, Basis::Crowded),
            false => row(point.ranks, point.seconds, Basis::Measured),
        });
        let estimates = self.advice.choices.iter().map(|choice| choice.estimate);
        let extrapolated = estimates.filter(|it| it.is_extrapolated).filter_map(|it| {
            let seconds = findings.curve?.seconds(it.ranks.into());
            Some(row(it.ranks, seconds, Basis::Extrapolated))
        });
        let mut rows: Vec<_> = measured.chain(extrapolated).collect();
        rows.sort_by_key(|row| row.ranks);
        rows
    }
}

/// Such as `1 rank` or `4 ranks`.
pub fn count(number: u32, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Such as `0.250 s`, `42.0 s` or `5:00`.
pub fn span(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{seconds:.3} s"),
        ..10.0 => format!("{seconds:.2} s"),
        ..120.0 => format!("{seconds:.1} s"),
        _ => Clock(Duration::from_secs(seconds.round() as u64)).to_string(),
    }
}
