//! Jobs in the Standard Workload Format. It holds numbers only, so nobody's names or arguments leave.

use std::collections::HashMap;
use std::time::Duration;

use gangway_wire::job::{JobInfo, JobState};
use gangway_wire::node::NodeInfo;

use super::elapsed;

const UNKNOWN: i64 = -1;

/// Numbers names from 1, in the order that they are met.
#[derive(Default)]
struct Numbering<'a>(HashMap<&'a str, i64>);

impl<'a> Numbering<'a> {
    fn of(&mut self, name: &'a str) -> i64 {
        let next = self.0.len() as i64 + 1;
        match name {
            "" => UNKNOWN,
            _ => *self.0.entry(name).or_insert(next),
        }
    }
}

pub fn swf(jobs: &[JobInfo], nodes: &[NodeInfo]) -> String {
    let mut jobs: Vec<_> = jobs.iter().filter(|job| job.array.is_none()).collect();
    jobs.sort_by_key(|job| job.submitted_at);
    let origin = jobs.first().map(|job| job.submitted_at).unwrap_or_default();
    let cpus = nodes.iter().map(|node| u64::from(node.offer.cpus)).sum();
    // Nodes may have left since the widest job ran.
    let cpus = jobs
        .iter()
        .map(|job| job.resources.cpus())
        .fold(cpus, u64::max);
    let mut text = format!(
        "; Version: 2.2\n; Computer: Gangway\n; MaxJobs: {0}\n; MaxRecords: {0}\n\
         ; UnixStartTime: {1}\n; MaxNodes: {2}\n; MaxProcs: {cpus}\n",
        jobs.len(),
        origin.0 / 1000,
        nodes.len()
    );
    let [mut users, mut queues, mut partitions]: [Numbering; 3] = Default::default();
    for (number, job) in (1..).zip(jobs) {
        let (run, cpus) = (job.progress.run(), job.resources.cpus());
        let if_it_ran = |value: u64| run.map_or(UNKNOWN, |_| value.cast_signed());
        let fields = [
            number,
            seconds(job.submitted_at.since(origin)),
            run.map_or(UNKNOWN, |run| {
                seconds(run.started_at.since(job.submitted_at))
            }),
            // A job that took no time would be dropped by whoever reads this.
            elapsed(job).map_or(UNKNOWN, |clock| seconds(clock.0).max(1)),
            if_it_ran(cpus),
            if_it_ran(job.usage.cpu.as_secs() / cpus.max(1)),
            UNKNOWN, // memory used
            cpus.cast_signed(),
            job.resources.walltime.limit().map_or(UNKNOWN, seconds),
            UNKNOWN, // memory asked for
            match job.progress.state() {
                JobState::Completed => 1,
                JobState::Cancelled => 5,
                _ => 0,
            },
            users.of(&job.owner),
            UNKNOWN, // group
            UNKNOWN, // program
            queues.of(&job.account),
            partitions.of(&job.partition),
            UNKNOWN, // preceding job
            UNKNOWN, // think time
        ];
        text += &fields.map(|field| field.to_string()).join(" ");
        text.push('\n');
    }
    text
}

fn seconds(span: Duration) -> i64 {
    span.as_secs_f64().round() as i64
}
