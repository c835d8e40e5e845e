//! Speed-up and efficiency as an SVG picture, which needs no other file.

use super::{Basis, Report, Row, count, span};
use crate::terminal::escape;

const WIDTH: f64 = 920.0;
const HEIGHT: f64 = 440.0;
const PANEL_WIDTH: f64 = 370.0;
const PANEL_TOP: f64 = 70.0;
const PANEL_HEIGHT: f64 = 280.0;
/// Keeps the marks off a panel's edges.
const INSET: f64 = 14.0;
const LABEL_WIDTH: f64 = 30.0;
const CURVE_STEPS: u32 = 48;
const TITLE_CHARACTERS: usize = 90;

const IDEAL: &str = r##"stroke="#888" stroke-dasharray="2 4""##;
const FITTED: &str = r##"stroke="#0b6bcb" stroke-width="1.5""##;
const EXTENDED: &str = r##"stroke="#0b6bcb" stroke-width="1.5" stroke-dasharray="6 4""##;
const GRID: &str = r##"stroke="#e4e4e4""##;
const RECOMMENDED: &str = r##"r="9" fill="none" stroke="#1a7f37" stroke-width="2""##;

#[derive(Clone, Copy)]
enum Measure {
    /// On a logarithmic axis, like the ranks, so that the ideal is a straight line.
    SpeedUp,
    Efficiency,
}

struct Panel<'a> {
    report: &'a Report<'a>,
    rows: &'a [Row],
    measure: Measure,
    left: f64,
    /// The ends of each axis, after any logarithm.
    across: (f64, f64),
    up: (f64, f64),
}

pub fn plot(report: &Report) -> String {
    let rows = report.rows();
    let title: String = report.plan.title.chars().take(TITLE_CHARACTERS).collect();
    let title = as_text(&title);
    let panels = [(Measure::SpeedUp, 70.0), (Measure::Efficiency, 520.0)]
        .map(|(measure, left)| Panel::new(report, &rows, measure, left).draw());
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="12">
<title>{title}</title>
<rect width="100%" height="100%" fill="white"/>
<text x="70" y="28" font-size="16">{title}</text>
{}{}</svg>
"#,
        panels.concat(),
        legend(report, &rows)
    )
}

impl<'a> Panel<'a> {
    fn new(report: &'a Report, rows: &'a [Row], measure: Measure, left: f64) -> Self {
        let ends = |value: &dyn Fn(&Row) -> f64| {
            let widen = |(low, high): (f64, f64), it: f64| (low.min(it), high.max(it));
            (rows.iter().map(value)).fold((f64::INFINITY, f64::NEG_INFINITY), widen)
        };
        let (fewest, most) = ends(&|row| f64::from(row.ranks).log2());
        let up = match measure {
            Measure::SpeedUp => {
                let (low, high) = ends(&|row| row.speed_up.log2());
                (low.floor(), high.max(most - fewest).max(1.0).ceil())
            }
            Measure::Efficiency => (
                0.0,
                (ends(&|row| row.efficiency).1.max(1.0) * 4.0).ceil() / 4.0,
            ),
        };
        Self {
            report,
            rows,
            measure,
            left,
            across: (fewest, most.max(fewest + 0.1)),
            up,
        }
    }

    fn x(&self, ranks: f64) -> f64 {
        self.left + INSET + share(ranks.log2(), self.across) * (PANEL_WIDTH - 2.0 * INSET)
    }

    fn y(&self, value: f64) -> f64 {
        let value = match self.measure {
            Measure::SpeedUp => value.log2(),
            Measure::Efficiency => value,
        };
        let height = INSET + share(value, self.up) * (PANEL_HEIGHT - 2.0 * INSET);
        PANEL_TOP + PANEL_HEIGHT - height.clamp(0.0, PANEL_HEIGHT)
    }

    fn place(&self, ranks: f64, seconds: f64) -> (f64, f64) {
        let value = match self.measure {
            Measure::SpeedUp => self.report.findings.speed_up(seconds),
            Measure::Efficiency => self.report.findings.efficiency(ranks, seconds),
        };
        (self.x(ranks), self.y(value))
    }

    fn draw(&self) -> String {
        [self.axes(), self.lines(), self.marks()].concat()
    }

    fn axes(&self) -> String {
        let (left, right, bottom) = (self.left, self.left + PANEL_WIDTH, PANEL_TOP + PANEL_HEIGHT);
        let (low, high) = self.up;
        let steps = |step: f64| {
            let step = step * ((high - low) / step / 10.0).ceil();
            (0..=10)
                .map(move |it| low + f64::from(it) * step)
                .filter(move |it| *it <= high)
        };
        let (name, ticks): (_, Vec<_>) = match self.measure {
            Measure::SpeedUp => (
                "Speed-up",
                steps(1.0)
                    .map(|it| (it.exp2(), it.exp2().to_string()))
                    .collect(),
            ),
            Measure::Efficiency => (
                "Efficiency",
                steps(0.25)
                    .map(|it| (it, format!("{:.0}%", it * 100.0)))
                    .collect(),
            ),
        };
        let mut svg = text((left, PANEL_TOP - 10.0), "start", name);
        svg += &text((left.midpoint(right), bottom + 36.0), "middle", "Ranks");
        for (value, label) in ticks {
            let y = self.y(value);
            svg += &line([(left, y), (right, y)], GRID);
            svg += &text((left - 6.0, y + 4.0), "end", &label);
        }
        let mut labelled = f64::NEG_INFINITY;
        for row in self.rows {
            let x = self.x(row.ranks.into());
            if x - labelled >= LABEL_WIDTH {
                svg += &line([(x, PANEL_TOP), (x, bottom)], GRID);
                svg += &text((x, bottom + 18.0), "middle", &row.ranks.to_string());
                labelled = x;
            }
        }
        svg + &line(
            [(left, PANEL_TOP), (left, bottom), (right, bottom)],
            r##"stroke="#444""##,
        )
    }

    fn lines(&self) -> String {
        let findings = self.report.findings;
        let last = |basis| {
            Some(f64::from(
                self.rows.iter().rfind(|it| it.basis == basis)?.ranks,
            ))
        };
        let (Some(base), Some(largest)) = (findings.points.first(), self.rows.last()) else {
            return String::new();
        };
        let ideal = |ranks: u32| {
            let ranks = f64::from(ranks);
            self.place(ranks, base.seconds / findings.ideal_speed_up(ranks))
        };
        let mut svg = line([base.ranks, largest.ranks].map(ideal), IDEAL);
        let (Some(curve), Some(measured)) = (findings.curve, last(Basis::Measured)) else {
            return svg;
        };
        let stretch = |from: f64, to: f64| {
            (0..=CURVE_STEPS).map(move |step| {
                let ranks = from * (to / from).powf(f64::from(step) / f64::from(CURVE_STEPS));
                self.place(ranks, curve.seconds(ranks))
            })
        };
        svg += &line(stretch(base.ranks.into(), measured), FITTED);
        if let Some(farthest) = last(Basis::Extrapolated) {
            svg += &line(stretch(measured, farthest), EXTENDED);
        }
        svg
    }

    fn marks(&self) -> String {
        let best = self.report.advice.best.map(|it| it.estimate.ranks);
        let mut svg = String::new();
        for row in self.rows {
            let (at, (name, style)) = (self.place(row.ranks.into(), row.seconds), look(row.basis));
            let tip = format!(
                "{}: {}, {name}",
                count(row.ranks, "rank"),
                span(row.seconds)
            );
            if best == Some(row.ranks) {
                svg += &circle(at, RECOMMENDED, "recommended");
            }
            svg += &circle(at, style, &tip);
        }
        svg
    }
}

/// The name and style of a size's mark.
fn look(basis: Basis) -> (&'static str, &'static str) {
    match basis {
        Basis::Measured => ("measured", r##"r="4.5" fill="#0b6bcb""##),
        Basis::Crowded => ("too few cores: not fair", r##"r="4.5" fill="#d9730d""##),
        Basis::Extrapolated => (
            "extrapolated",
            r##"r="4" fill="white" stroke="#0b6bcb" stroke-width="1.5""##,
        ),
    }
}

fn legend(report: &Report, rows: &[Row]) -> String {
    let bases = [Basis::Measured, Basis::Crowded, Basis::Extrapolated].into_iter();
    let used = bases.filter(|&basis| rows.iter().any(|row| row.basis == basis));
    let marks = used
        .map(look)
        .chain(report.advice.best.map(|_| ("recommended", RECOMMENDED)));
    let fitted = report.findings.curve.map(|_| ("fitted", FITTED));
    let (mut svg, mut x, y) = (String::new(), 80.0, HEIGHT - 24.0);
    let mut add = |name: &str, sample: &dyn Fn(f64) -> String| {
        svg += &(sample(x) + &text((x + 16.0, y + 4.0), "start", name));
        x += 50.0 + 6.5 * name.len() as f64;
    };
    for (name, style) in marks {
        add(name, &|x| circle((x, y), style, name));
    }
    for (name, style) in fitted.into_iter().chain([("ideal", IDEAL)]) {
        add(name, &|x| line([(x - 10.0, y), (x + 10.0, y)], style));
    }
    svg
}

fn share(value: f64, (low, high): (f64, f64)) -> f64 {
    (value - low) / (high - low)
}

fn line(points: impl IntoIterator<Item = (f64, f64)>, style: &str) -> String {
    let points: Vec<_> = (points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).collect();
    format!(
        "<polyline points=\"{}\" fill=\"none\" {style}/>\n",
        points.join(" ")
    )
}

fn circle((x, y): (f64, f64), style: &str, tip: &str) -> String {
    format!(
        "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" {style}><title>{}</title></circle>\n",
        as_text(tip)
    )
}

fn text((x, y): (f64, f64), anchor: &str, words: &str) -> String {
    format!(
        "<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{}</text>\n",
        as_text(words)
    )
}

/// XML forbids the controls and two other characters, even as entities.
fn as_text(words: &str) -> String {
    let words = escape(words).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    (words.replace('&', "&amp;").replace('<', "&lt;")).replace('>', "&gt;")
}
