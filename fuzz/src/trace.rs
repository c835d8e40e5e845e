//! A trace in the Standard Workload Format, read and then replayed under every policy.

use gangway_scheduler::policy::{Order, Settings};
use gangway_scheduler::replay::{Figures, LossWeights, Trace, TraceError, play};

use crate::text;

pub fn seeds() -> Vec<Vec<u8>> {
    let job = |(submitted, ran, width, limit, user): (u64, u64, u32, i64, u8)| {
        format!("1 {submitted} 0 {ran} {width} -1 -1 {width} {limit} -1 1 {user} 1 1 1 1 1 1\n")
    };
    let busy = [
        (0, 100, 6, 200, 1),
        (5, 50, 8, 60, 2),
        (6, 20, 2, 30, 1),
        (6, 900, 2, -1, 3),
        (9, 200000, 3, 900000, 2),
    ];
    let vast = [
        (0, 9999999999, u32::MAX, 9999999999, 1),
        (9999999998, 9999999999, u32::MAX, -1, 2),
        (7, 1, 1, 1, 1),
    ];
    let busy = format!("; MaxProcs: 8\n{}", busy.map(job).concat());
    vec![busy.into(), vast.map(job).concat().into()]
}

pub fn check(file: &[u8]) -> bool {
    let read = Trace::read(file, None);
    if let Some(windows) = text::as_on_windows(file) {
        let again = Trace::read(&windows[..], None);
        assert_eq!(again.as_ref().ok(), read.as_ref().ok());
    }
    match &read {
        Ok(trace) => [Order::Fcfs, Order::Easy, Order::Default]
            .into_iter()
            .for_each(|order| check_replay(trace, order)),
        Err(TraceError::Line { line, .. }) => assert!((1..=text::lines_in(file)).contains(line)),
        Err(_) => {}
    }
    read.is_ok()
}

fn check_replay(Trace { jobs, cpus, .. }: &Trace, order: Order) {
    let settings = Settings {
        order,
        ..Settings::default()
    };
    let starts = play(jobs, *cpus, &settings);
    assert!(order != Order::Fcfs || starts.iter().flatten().is_sorted());

    let mut changes = Vec::new();
    for (job, start) in jobs.iter().zip(&starts) {
        let start = start.expect("with no limits, every job that fits starts");
        assert!(start >= job.submitted && job.ran <= job.limit);
        let width = i64::from(job.width);
        changes.extend([(start, width), (start + job.ran, -width)]);
    }
    changes.sort_unstable();
    let mut busy = 0;
    for (_, change) in changes {
        busy += change;
        assert!(busy <= i64::from(*cpus), "the machine is overfilled");
    }

    let figures = Figures::of(jobs, &starts, *cpus, &LossWeights::default());
    assert!(figures.utilisation > 0.0 && figures.utilisation < 1.0 + 1e-9);
    assert!(figures.bounded_slowdown >= 1.0 && figures.loss.is_finite());
}
