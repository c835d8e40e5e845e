//! Who makes way for whom.

use gangway_scheduler::policy::{Decision, Event};
use gangway_wire::job::JobId;
use gangway_wire::units::Time;

use crate::model::{HOUR, Job, job, nodes, queue, settings};
use crate::simulator::Simulator;

fn cluster(cpus: &[u32]) -> Simulator {
    let queues = vec![queue("a", 1.0), queue("b", 1.0)];
    Simulator::new(
        settings(|it| (it.preempt, it.queues) = (true, queues)),
        nodes(cpus),
    )
}

fn urgent(ranks: u32) -> Job {
    job(ranks, 60).with(|it| it.wishes.priority = 1)
}

fn victims(sim: &Simulator) -> Vec<JobId> {
    let victim = |(_, decision): &(i64, Decision)| match *decision {
        Decision::Preempt { victim, .. } => Some(victim),
        Decision::Start { .. } => None,
    };
    sim.log.iter().filter_map(victim).collect()
}

#[test]
fn nothing_is_preempted_unless_that_makes_enough_room() {
    let mut sim = cluster(&[4]);
    sim.offer(job(2, 60).with(|it| it.requeueable = false));
    let victim = sim.offer(job(2, 60));
    let too_wide = sim.offer(urgent(3));
    assert_eq!(victims(&sim), []);
    sim.end(too_wide);
    sim.offer(urgent(2));
    assert_eq!(victims(&sim), [victim]);
}

#[test]
fn a_queue_takes_back_its_share_and_no_more() {
    let mut sim = cluster(&[8]);
    (0..4).for_each(|_| _ = sim.offer(job(2, 600).charged_to("a")));
    sim.run_until(HOUR);
    (0..4).for_each(|_| _ = sim.offer(job(2, 600).by("bob").charged_to("b")));
    sim.run_until(5 * HOUR);
    assert_eq!(sim.cpus_held(|it| it.owner == "bob"), 4);
    assert_eq!(victims(&sim).len(), 2);
}

#[test]
fn a_job_that_was_still_preparing_is_preempted_once_it_starts() {
    let (mut sim, now) = (cluster(&[4]), Time(0));
    let victim = sim.submit(job(4, 60));
    assert!(sim.policy.poll(now).is_some());
    let by = sim.submit(urgent(4));
    assert_eq!(sim.policy.poll(now), None);
    sim.policy.handle(now, Event::Started { job: victim });
    assert_eq!(sim.policy.poll(now), Some(Decision::Preempt { victim, by }));
}

#[test]
fn a_victim_that_is_still_leaving_counts_as_room() {
    let (mut sim, now) = (cluster(&[4, 4]), Time(0));
    sim.offer(job(4, 60));
    sim.offer(job(4, 60));
    let first = sim.submit(urgent(4));
    assert!(sim.policy.poll(now).is_some());
    sim.end(first);
    sim.submit(urgent(4));
    assert_eq!(sim.policy.poll(now), None);
}
