//! Tells how far a long test has come, and how long it will take.

use std::time::{Duration, Instant};

use gangway_wire::gang::Stream;
use gangway_wire::units::Clock;

use crate::sizing::operations;

/// A test that is shorter than this says nothing.
const SHORTEST_PAUSE: Duration = Duration::from_secs(5);
const MOST_LINES: u32 = 20;

pub(crate) struct Progress<'a> {
    size: u32,
    started: Instant,
    pause: Duration,
    next_line: Instant,
    output: &'a dyn Fn(Stream, &str),
}

impl<'a> Progress<'a> {
    /// `dgemm` is the grid's speed, in operations a second.
    pub fn new(
        size: u32,
        dgemm: f64,
        deadline: Option<Instant>,
        output: &'a dyn Fn(Stream, &str),
    ) -> Self {
        let (now, at_best) = (Instant::now(), seconds(operations(size) / dgemm));
        if at_best > SHORTEST_PAUSE {
            let late = deadline.is_some_and(|end| end.saturating_duration_since(now) < at_best);
            let warning = if late {
                ", which is past the time limit; raise -t or lower N"
            } else {
                ""
            };
            let line = format!(
                "hpl: N={size} will take at least {}{warning}\n",
                Clock(at_best)
            );
            output(Stream::Stderr, &line);
        }
        Self {
            size,
            started: now,
            pause: SHORTEST_PAUSE.max(at_best / MOST_LINES),
            next_line: now,
            output,
        }
    }

    /// The clock starts at 0 columns.
    pub fn reach(&mut self, columns: usize) {
        let now = Instant::now();
        if columns == 0 {
            (self.started, self.next_line) = (now, now + SHORTEST_PAUSE);
        } else if now >= self.next_line {
            self.next_line = now + self.pause;
            let line = line(self.size, columns as u32, now - self.started);
            (self.output)(Stream::Stderr, &line);
        }
    }
}

fn line(size: u32, columns: u32, elapsed: Duration) -> String {
    let (all, left) = (operations(size), operations(size - columns));
    let rate = (all - left) / elapsed.as_secs_f64();
    format!(
        "hpl: {:3.0}% done, at {:.1} Gflop/s; about {} left\n",
        100.0 * (all - left) / all,
        rate / 1e9,
        Clock(seconds(left / rate)),
    )
}

fn seconds(seconds: f64) -> Duration {
    Duration::from_secs(seconds.round() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_the_columns_are_seven_eighths_of_the_work() {
        let line = line(30_000, 15_000, Duration::from_secs(700));
        assert_eq!(line, "hpl:  87% done, at 22.5 Gflop/s; about 1:40 left\n");
    }
}
