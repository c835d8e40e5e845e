//! The report in HPL 2.3's layout, to the column, since people's scripts read it.

use std::fmt::{Debug, Display};

use gangway_wire::hpl::{Mapping, Topology};
use jiff::SignedDuration;

use super::{Setting, Test};
use crate::residual::EPSILON;
use crate::{Tally, dat};

fn rule(character: &str) -> String {
    character.repeat(80) + "\n"
}

pub(super) fn opening(setting: &Setting) -> String {
    let input = setting.input;
    let version = env!("CARGO_PKG_VERSION");
    let mut text = rule("=")
        + &format!("Gangway {version}: the High-Performance Linpack benchmark, as in HPL 2.3\n");
    text += &(rule("=") + "\n" + &machine(setting) + "\n");
    if setting.chosen {
        text += "This HPL.dat repeats the run:\n\n";
        text += &(dat::write(input) + "\n");
    }
    let mapping = match input.mapping {
        Mapping::RowMajor => "Row",
        Mapping::ColumnMajor => "Column",
    };
    text += "The following parameter values will be used:\n\n";
    text += &values("N", &input.sizes);
    text += &values("NB", &input.blocks);
    text += &format!("PMAP   : {mapping}-major process mapping\n");
    text += &values("P", input.shapes.iter().map(|shape| shape.p));
    text += &values("Q", input.shapes.iter().map(|shape| shape.q));
    text += &values("PFACT", input.bases.iter().map(name));
    text += &values("NBMIN", &input.min_columns);
    text += &values("NDIV", &input.divisions);
    text += &values("RFACT", input.recursives.iter().map(name));
    text += &values("BCAST", input.broadcasts.iter().map(topology));
    text += &values("DEPTH", &input.depths);
    text += &format!("Ignored: {}\n\n", dat::IGNORED.join(", "));
    if input.threshold.0 > 0.0 {
        text += &rule("-");
        text += &format!(
            "\n- The relative machine precision (eps) is taken to be      {:>21}\n\
             - Computational tests pass if scaled residuals are less than         {:11?}\n\n",
            scientific(EPSILON, 6),
            input.threshold.0,
        );
    }
    text
}

fn machine(setting: &Setting) -> String {
    let mut text = String::new();
    for node in &setting.nodes {
        text += &format!(
            "Node {}: {} rank(s) of {} thread(s), {}, DGEMM {:.1} Gflop/s\n",
            node.name, node.ranks, setting.threads, node.blas, node.dgemm_gflops,
        );
        for device in &node.devices {
            text += &format!("  Device {device}\n");
        }
        if let Some(share) = node.slow {
            text += &format!(
                "  {} is slower than the rest: one of its ranks has {:.0}% of the usual DGEMM speed\n",
                node.name,
                100.0 * share,
            );
        }
    }
    text
}

fn name(choice: &impl Debug) -> String {
    format!("{choice:?}")
}

fn topology(topology: &Topology) -> &'static str {
    ["1ring", "1ringM", "2ring", "2ringM", "Blong", "BlongM"][*topology as usize]
}

fn values(label: &str, values: impl IntoIterator<Item: Display>) -> String {
    let cells: Vec<_> = values
        .into_iter()
        .map(|value| format!("{value:>8} "))
        .collect();
    let lines: Vec<_> = cells.chunks(8).map(<[_]>::concat).collect();
    format!("{label:7}:{}\n", lines.join("\n        "))
}

/// With the check off, HPL heads only the first result.
pub(super) fn test(test: &Test, passed: Option<bool>, headed: bool) -> String {
    let mut text = String::new();
    if headed {
        text += &rule("=");
        text +=
            "T/V                N    NB     P     Q               Time                 Gflops\n";
        text += &rule("-");
    }
    let problem = test.problem;
    text += &format!(
        "{} {:11} {:5} {:5} {:5} {:18.2}    {:>19}\n",
        test.code(),
        problem.size,
        problem.block,
        problem.shape.p,
        problem.shape.q,
        test.seconds,
        scientific(test.gflops(), 4),
    );
    let started = test.ended - SignedDuration::from_secs_f64(test.seconds);
    for (label, time) in [("start time", started), ("end time  ", test.ended)] {
        text += &format!(
            "HPL_pdgesv() {label} {}\n\n",
            time.strftime("%a %b %e %H:%M:%S %Y")
        );
    }
    let Some((norms, passed)) = test.norms.zip(passed) else {
        return text;
    };
    text += &rule("-");
    text += &format!(
        "||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)= {:>16} ...... {}\n",
        scientific(norms.scaled_residual, 8),
        if passed { "PASSED" } else { "FAILED" },
    );
    let details = [
        ("||Ax-b||_oo ", norms.residual),
        ("||A||_oo . .", norms.a),
        ("||A||_1  . .", norms.a_one),
        ("||x||_oo . .", norms.x),
        ("||x||_1  . .", norms.x_one),
        ("||b||_oo . .", norms.b),
    ];
    for (label, norm) in details.into_iter().filter(|_| !passed) {
        text += &format!("{label}{} = {norm:18.6}\n", " .".repeat(17));
    }
    text
}

pub(super) fn closing(tally: Tally, best: Option<&Test>) -> String {
    let Tally {
        passed,
        failed,
        unchecked,
    } = tally;
    let all = passed + failed + unchecked;
    let mut text = rule("=") + &format!("\nFinished {all:6} tests with the following results:\n");
    let counts = match unchecked {
        0 => &[
            (passed, "completed and passed residual checks,"),
            (failed, "completed and failed residual checks,"),
        ][..],
        _ => &[(unchecked, "completed without checking,")],
    };
    // Input that HPL would skip is refused before the job starts.
    for (count, outcome) in counts
        .iter()
        .chain(&[(0, "skipped because of illegal input values.")])
    {
        text += &format!("         {count:6} tests {outcome}\n");
    }
    if let Some(best) = best {
        text += &format!(
            "\nBest: {:.2} Gflop/s at N={}, which is {:.1}% of the {:.1} Gflop/s measured for DGEMM.\n",
            best.gflops(),
            best.problem.size,
            100.0 * best.efficiency(),
            best.dgemm / 1e9,
        );
    }
    text + &rule("-") + "\nEnd of Tests.\n" + &rule("=")
}

/// C's `%e`, whose exponent has a sign and at least two digits.
fn scientific(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$e}");
    match text
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
    {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => text.to_lowercase(),
    }
}

#[cfg(test)]
mod tests {
    use gangway_wire::hpl::Factorisation::Left;
    use gangway_wire::hpl::{Problem, Shape, Variant};

    use super::*;
    use crate::Norms;

    #[test]
    fn a_result_has_hpls_columns() {
        let variant = Variant {
            depth: 0,
            broadcast: Topology::Ring,
            recursive: Left,
            divisions: 2,
            base: Left,
            min_columns: 2,
        };
        let result = Test {
            problem: Problem {
                size: 1000,
                block: 32,
                shape: Shape { p: 1, q: 2 },
                mapping: Mapping::RowMajor,
                variant,
            },
            seconds: 0.1433,
            ended: "2024-03-05T09:08:07Z".parse().unwrap(),
            dgemm: 1e10,
            norms: Some(Norms {
                scaled_residual: 0.00625,
                a: 262.7734676,
                ..Norms::default()
            }),
        };
        let text = test(&result, Some(false), true);
        for line in [
            "WR00L2L2        1000    32     1     2               0.14             4.6627e+00",
            "HPL_pdgesv() end time   Tue Mar  5 09:08:07 2024",
            "||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=   6.25000000e-03 ...... FAILED",
            "||A||_oo . . . . . . . . . . . . . . . . . . . =         262.773468",
        ] {
            assert!(
                text.lines().any(|found| found == line),
                "no {line:?} in\n{text}"
            );
        }
        assert_eq!(scientific(f64::NAN, 8), "nan");
    }
}
