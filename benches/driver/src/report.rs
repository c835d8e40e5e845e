//! Medians, spread and ratios, as a Markdown table.

use std::fmt;

use crate::contenders::System;
use crate::measure::Timings;
use crate::sections::Row;

pub struct Summary {
    pub median: f64,
    pub half_range: f64,
}

impl Summary {
    pub fn of(seconds: &[f64]) -> Self {
        let mut sorted = seconds.to_vec();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len() - 1;
        Self {
            median: (sorted[last / 2] + sorted[last.div_ceil(2)]) / 2.0,
            half_range: (sorted[last] - sorted[0]) / 2.0,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, unit) = match self.median {
            seconds @ 1e-3.. => (seconds * 1e3, "ms"),
            seconds => (seconds * 1e6, "µs"),
        };
        let decimals = if value < 10.0 { 2 } else { 1 };
        let spread = 100.0 * self.half_range / self.median;
        f.pad(&format!("{value:.decimals$} {unit} ±{spread:>3.0}%"))
    }
}

pub fn print(rows: &[Row], timings: &[Timings]) {
    let systems: Vec<&[Timings]> = timings.chunk_by(|a, b| a.system == b.system).collect();
    let names: String = systems
        .iter()
        .map(|all| format!(" {:>15} |", all[0].system.name()))
        .collect();
    println!("\n| {:18} |{names} Ratio |", "");
    println!(
        "|{:-<20}|{}------:|",
        "",
        format!("{:-<16}:|", "").repeat(systems.len())
    );

    let mut logarithms = 0.0;
    for (index, row) in rows.iter().enumerate() {
        let (mut gangway, mut fastest_peer) = (f64::NAN, f64::INFINITY);
        print!("| {row:18} |");
        for settings in &systems {
            let summaries = settings
                .iter()
                .map(|timings| Summary::of(&timings.rows[index]));
            let best = summaries
                .min_by(|a, b| a.median.total_cmp(&b.median))
                .expect("chunks are not empty");
            match settings[0].system {
                System::Gangway => gangway = best.median,
                _ => fastest_peer = fastest_peer.min(best.median),
            }
            print!(" {best:>15} |");
        }
        println!(" {:5.2} |", gangway / fastest_peer);
        logarithms += (gangway / fastest_peer).ln();
    }
    if is_judged_by_its_mean(rows) {
        let mean = (logarithms / rows.len() as f64).exp();
        println!("\nThe geometric mean of the ratios is {mean:.2}.");
    }
}

/// Whether the rows are of several operations.
fn is_judged_by_its_mean(rows: &[Row]) -> bool {
    rows.windows(2).any(|two| match two {
        [
            Row::Operation { kind: a, .. },
            Row::Operation { kind: b, .. },
        ] => a != b,
        _ => false,
    })
}
