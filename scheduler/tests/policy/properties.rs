//! What holds on any cluster. The simulator checks each decision on the way.

use gangway_scheduler::policy::{Decision, Misfit};
use gangway_wire::units::Time;

use crate::model::{HOUR, MINUTE, job};
use crate::random::{Dice, for_seeds};
use crate::simulator::Simulator;

#[test]
fn no_decision_breaks_a_rule_and_every_admitted_job_starts() {
    let mut preemptions = 0;
    for_seeds(400, |dice| {
        let mut sim = dice.cluster();
        dice.busy_day(&mut sim);
        (0..sim.nodes.len()).for_each(|node| sim.set_open(node, true));
        sim.run_out();
        assert!(sim.waiting.is_empty(), "{:?} never started", sim.waiting);
        assert!(
            sim.policy
                .loads()
                .iter()
                .all(|it| *it == Default::default())
        );
        preemptions += sim
            .log
            .iter()
            .filter(|it| matches!(it.1, Decision::Preempt { .. }))
            .count();
    });
    assert!(preemptions > 100);
}

#[test]
fn the_same_events_give_the_same_decisions() {
    let log = |mut dice: Dice| {
        let mut sim = dice.cluster();
        dice.busy_day(&mut sim);
        sim.run_out();
        sim.log
    };
    for_seeds(60, |dice| assert_eq!(log(dice.clone()), log(dice.clone())));
}

#[test]
fn a_job_is_admitted_exactly_when_some_split_fits_and_then_takes_the_fewest_nodes() {
    for_seeds(300, |dice| {
        let mut settings = dice.settings();
        settings.user_limits.max_running_cpus = None;
        settings.queues.iter_mut().for_each(|it| it.max_cpus = None);
        let mut sim = Simulator::new(settings, dice.nodes());
        for _ in 0..20 {
            let job = dice.job(&sim.settings);
            let idle: Vec<_> = sim.nodes.iter().map(|it| (it, [0; 3])).collect();
            let fits = job.fewest_nodes(&sim.settings, &idle).is_some();
            // A node that is down still counts.
            sim.set_open(0, dice.one_in(2));
            let admitted = sim.try_submit(job);
            assert_eq!(admitted.is_ok(), fits, "{admitted:?}");
            assert!(
                !matches!(admitted, Err(Misfit::Shape { asked, have }) if have >= asked.into()),
                "{admitted:?}"
            );
            sim.set_open(0, true);
            sim.run_out();
            assert!(sim.waiting.is_empty());
        }
    });
}

#[test]
fn an_endless_stream_of_small_jobs_starves_nobody() {
    for_seeds(100, |dice| {
        // A higher priority is meant to go first for ever.
        let mut settings = dice.settings();
        settings
            .partitions
            .iter_mut()
            .for_each(|it| it.priority = 0);
        settings.queues.iter_mut().for_each(|it| it.priority = 0);
        let mut sim = Simulator::new(settings, dice.nodes());
        let mut watched = Vec::new();
        while sim.now < 2 * HOUR || watched.iter().any(|it| !sim.starts.contains_key(it)) {
            assert!(sim.now < 200 * HOUR, "one of {watched:?} starves");
            for _ in sim.waiting.len()..watched.len() + 6 {
                let like = dice.job(&sim.settings);
                _ = sim.try_submit(job(1, dice.roll(20..=60).into()).with(|it| {
                    (it.owner, it.wishes.account) = (like.owner, like.wishes.account);
                    it.wishes.partition = like.wishes.partition;
                }));
            }
            if sim.now < 2 * HOUR && watched.len() < 5 && dice.one_in(2) {
                let job = dice.job(&sim.settings).with(|it| it.wishes.priority = 0);
                watched.extend(sim.try_submit(job));
            }
            sim.settle();
            sim.step(sim.now + 20 * MINUTE);
        }
    });
}

#[test]
fn every_waiting_job_has_an_obstacle() {
    for_seeds(200, |dice| {
        let mut sim = dice.cluster();
        dice.busy_day(&mut sim);
        let forecasts = sim.forecast();
        assert_eq!(forecasts.len(), sim.waiting.len());
        assert!(
            sim.waiting
                .iter()
                .all(|it| forecasts[it].obstacle.is_some())
        );
    });
}

#[test]
fn the_forecast_comes_true_if_no_job_ends_early_and_none_arrives() {
    for_seeds(200, |dice| {
        let mut sim = dice.cluster();
        for _ in 0..30 {
            let job = dice.job(&sim.settings);
            if let Some(runs) = job.limit() {
                _ = sim.try_submit(job.with(|it| it.runs = runs));
            }
            if dice.one_in(6) {
                dice.disturb(&mut sim);
            }
            sim.run_until(sim.now + dice.minutes(0..=8));
        }
        let forecasts = sim.forecast();
        let waiting = sim.waiting.clone();
        sim.starts.clear();
        sim.run_out();
        for id in waiting {
            assert_eq!(
                forecasts[&id].start,
                sim.starts.get(&id).map(|&it| Time(it)),
                "job {id}"
            );
        }
    });
}
