//! Reservations, and what may pass them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gangway_scheduler::policy::{NodeId, Order, Settings};
use gangway_wire::job::JobId;
use gangway_wire::native::{Gpus, Kernel, Kernels};
use gangway_wire::units::Walltime;

use crate::model::{HOUR, Job, MINUTE, gpus, job, nodes, partition, queue, settings, span};
use crate::random::for_seeds;
use crate::simulator::Simulator;

/// The job that is certainly ahead of all others: by priority, or else by age, which under the
/// default order counts only when it is overdue and neither its user nor its queue can have plenty.
fn foremost(sim: &Simulator) -> Option<JobId> {
    let priority = |id: &JobId| sim.jobs[id].priority(&sim.settings);
    let id = *sim.waiting.iter().min_by_key(|id| Reverse(priority(id)))?;
    let job = &sim.jobs[&id];
    let has_no_peer = sim
        .waiting
        .iter()
        .all(|it| *it == id || priority(it) < priority(&id));
    let open = sim.nodes.iter().zip(&sim.open).filter(|it| *it.1);
    let cpus: u64 = open.map(|it| u64::from(it.0.cpus)).sum();
    let is_overdue = span(sim.now - job.submitted_at) > sim.settings.weights.overdue
        && job.wishes.account.is_none()
        && 2 * sim.cpus_held(|it| it.owner == job.owner) <= cpus;
    (sim.settings.order != Order::Default || has_no_peer || is_overdue).then_some(id)
}

#[test]
fn a_job_behind_the_holder_never_delays_its_reservation() {
    let mut kept = 0;
    for_seeds(300, |dice| {
        let settings = Settings {
            preempt: false,
            ..dice.settings()
        };
        let mut sim = Simulator::new(settings, dice.nodes());
        let mut promise: Option<(JobId, i64)> = None;
        for _ in 0..100 {
            sim.step(sim.now + dice.minutes(1..=15));
            if dice.one_in(20) {
                dice.disturb(&mut sim);
                promise = None;
            }
            if sim.waiting.len() < 12 {
                dice.submit(&mut sim);
            }
            // This makes sure of a pass, so that the reservations are fresh.
            sim.set_open(0, sim.open[0]);
            let (first, is_fresh) = (foremost(&sim), sim.has_free_cpus());
            promise = promise.filter(|&(holder, _)| Some(holder) == first);
            sim.settle();
            let reserved = sim
                .policy
                .reservations()
                .iter()
                .find(|it| Some(it.0) == first);
            let reserved = reserved.map(|&(holder, time)| (holder, time.0));
            if let Some((holder, time)) = promise {
                let has_started = !sim.waiting.contains(&holder);
                assert!(has_started || sim.now < time, "job {holder} is late");
                assert!(
                    has_started || reserved.is_some_and(|it| it.1 <= time),
                    "job {holder} was put off"
                );
                kept += usize::from(has_started);
            }
            promise = if is_fresh { reserved } else { promise };
        }
    });
    assert!(kept > 500);
}

/// EASY as the textbooks give it, on one pool. Gives each job's start.
fn reference_easy(jobs: &[Job], cpus: u32) -> Vec<i64> {
    let mut starts = BTreeMap::<usize, i64>::new();
    let mut now = 0;
    let (width, limit) = (
        |it: usize| jobs[it].resources.ranks,
        |it: usize| jobs[it].limit().unwrap(),
    );
    while starts.len() < jobs.len() {
        let mut shadow = None;
        for index in (0..jobs.len()).filter(|&it| jobs[it].submitted_at <= now) {
            if starts.contains_key(&index) {
                continue;
            }
            let running = starts
                .iter()
                .filter(|&(&it, start)| start + jobs[it].runs > now);
            let ends: Vec<_> = running
                .map(|(&it, start)| (start + limit(it), width(it)))
                .collect();
            let free_at = |time| {
                cpus - ends
                    .iter()
                    .filter(|it| it.0 > time)
                    .map(|it| it.1)
                    .sum::<u32>()
            };
            let fits = width(index) <= free_at(now);
            match shadow {
                None if !fits => {
                    let times = ends.iter().map(|it| it.0);
                    shadow = times
                        .filter(|&it| free_at(it) >= width(index))
                        .min()
                        .zip(Some(width(index)));
                }
                Some((time, held))
                    if !fits
                        || now + limit(index) > time && width(index) + held > free_at(time) => {}
                _ => _ = starts.insert(index, now),
            }
        }
        let ends = starts.iter().map(|(&it, start)| start + jobs[it].runs);
        now = ends
            .chain(jobs.iter().map(|it| it.submitted_at))
            .filter(|&it| it > now)
            .min()
            .unwrap();
    }
    starts.into_values().collect()
}

#[test]
fn easy_is_the_textbook_easy_job_for_job() {
    for_seeds(100, |dice| {
        let mut sim = Simulator::new(settings(|it| it.order = Order::Easy), nodes(&[16]));
        for _ in 0..40 {
            let next = sim.now + dice.minutes(1..=20);
            sim.run_until(next - 1);
            sim.step(next);
            let widest = dice.pick(&[3, 16]);
            let job = job(dice.roll(1..=widest), dice.roll(1..=90).into());
            sim.submit(job.with(|it| it.runs = it.runs.min(dice.minutes(1..=90))));
        }
        sim.run_out();
        let jobs: Vec<_> = sim.jobs.into_values().collect();
        assert_eq!(
            sim.starts.into_values().collect::<Vec<_>>(),
            reference_easy(&jobs, 16)
        );
    });
}

/// Offers `small` every ten minutes, and `wide` in the midst of them.
fn starts_amid(mut sim: Simulator, small: Job, wide: Job) -> bool {
    let mut watched = None;
    for round in 0..600 {
        if sim.waiting.len() < 4 {
            sim.submit(small.clone());
        }
        if round == 20 {
            watched = Some(sim.submit(wide.clone()));
        }
        sim.run_until(sim.now + 10 * MINUTE);
    }
    sim.starts.contains_key(&watched.unwrap())
}

#[test]
fn small_jobs_under_the_same_cap_do_not_starve_a_wide_one() {
    let by_user = settings(|it| it.user_limits.max_running_cpus = Some(7));
    let by_queue = settings(|it| {
        it.queues = vec![queue("default", 1.0)];
        it.queues[0].max_cpus = Some(7);
    });
    for settings in [by_user, by_queue] {
        let sim = Simulator::new(settings, nodes(&[8]));
        assert!(starts_amid(sim, job(1, 65), job(7, 60)));
    }
}

#[test]
fn jobs_with_no_limit_do_not_starve_a_wide_one() {
    let endless = job(1, 35).with(|it| it.resources.walltime = Walltime::Unlimited);
    let sim = Simulator::new(Settings::default(), nodes(&[8]));
    assert!(starts_amid(sim, endless, job(8, 60)));
}

#[test]
fn an_exclusive_job_waits_for_a_node_within_its_cap() {
    let settings = settings(|it| it.user_limits.max_running_cpus = Some(4));
    let sim = Simulator::new(settings, nodes(&[4, 8]));
    let alone = job(1, 60).with(|it| it.wishes.exclusive = true);
    assert!(starts_amid(sim, job(1, 25).by("bob"), alone));
}

#[test]
fn a_backlog_in_a_full_partition_does_not_hold_up_its_users_other_jobs() {
    let settings = settings(|it| {
        it.partitions = vec![partition("narrow"), partition("wide")];
        it.partitions[0].max_jobs = Some(1);
    });
    let mut sim = Simulator::new(settings, nodes(&[8]));
    (0..100).for_each(|_| _ = sim.submit(job(1, 10)));
    let other = sim.offer(job(2, 60).with(|it| it.wishes.partition = Some("wide".into())));
    assert!(sim.running.contains_key(&other));
}

#[test]
fn a_job_that_would_run_into_a_booking_starts_when_that_ends() {
    let mut sim = Simulator::new(Settings::default(), nodes(&[4]));
    sim.book(&[], HOUR, 2 * HOUR);
    let [long, short] = [61, 60].map(|minutes| sim.submit(job(1, minutes)));
    sim.run_out();
    assert_eq!([sim.starts[&short], sim.starts[&long]], [0, 2 * HOUR]);
}

#[test]
fn ranks_spread_evenly_over_as_few_nodes_as_allowed() {
    for (cpus, ranks, count, seats) in [
        ([2, 4], 4, None, &[(1, 4)][..]),
        ([4, 4], 4, Some(2), &[(0, 2), (1, 2)]),
        ([4, 4], 5, Some(2), &[(0, 3), (1, 2)]),
        ([1, 8], 6, Some(2), &[(0, 1), (1, 5)]),
    ] {
        let mut sim = Simulator::new(Settings::default(), nodes(&cpus));
        let id = sim.offer(job(ranks, 1).with(|it| it.resources.nodes = count));
        let seats: Vec<_> = seats
            .iter()
            .map(|&(node, ranks)| (NodeId(node), ranks))
            .collect();
        assert_eq!(sim.running[&id].seats, seats);
    }
}

#[test]
fn a_job_that_names_a_device_holds_every_gpu_of_its_node() {
    let mut nodes = nodes(&[8, 4]);
    (nodes[1].devices, nodes[1].kernels) = (gpus(2, "t4"), Kernels::ALL);
    let named = Gpus::Named(["cuda:1".parse().unwrap()].into_iter().collect());
    let mut sim = Simulator::new(settings(|it| it.order = Order::Fcfs), nodes);
    for gpus in [
        Gpus::PerRank,
        named,
        Gpus::PerRank,
        Gpus::PerRank,
        Gpus::PerRank,
    ] {
        sim.submit(
            job(1, 1)
                .with(|it| (it.resources.gpus, it.resources.kernel) = (gpus, Some(Kernel::Hpl))),
        );
    }
    sim.run_out();
    let starts: Vec<_> = sim.starts.values().map(|it| it / MINUTE).collect();
    assert_eq!(starts, [0, 1, 2, 2, 3]);
}
