//! Many jobs pass through a cluster whose controller and nodes are killed at random.
//!
//! `FAULT_JOBS`, `FAULT_KILLS` and `FAULT_SEED` set the run. The seed fixes the jobs, the victims,
//! the pauses and how far into the run each kill comes, but not what the victim is doing just then.

mod audit;
mod killer;
mod users;

use std::thread;
use std::time::Instant;

use self::killer::Killer;
use self::users::Workload;
use crate::harness::{Dice, Site, setting};

const NODES: usize = 3;
const CPUS: usize = 3;

#[test]
fn random_kills_lose_no_job_and_give_nothing_out_twice() {
    let (jobs, kills) = (setting("FAULT_JOBS", 80), setting("FAULT_KILLS", 8));
    let seed = setting("FAULT_SEED", 1);
    println!("FAULT_SEED={seed} FAULT_JOBS={jobs} FAULT_KILLS={kills}");
    let settings = format!("max_requeues = {}", 10 * kills);
    let mut site = Site::on_loopback(&settings).with_nodes(NODES, CPUS as u32);
    let (mut dice, start) = (Dice(seed), Instant::now());
    let workload = Workload::new(&mut dice, jobs);
    let mut killer = Killer::new(&mut dice, jobs, kills);
    let mut census = audit::Census::default();

    let receipts = thread::scope(|scope| {
        let users =
            [(); users::COUNT].map(|()| scope.spawn(|| workload.work_through(&site.client)));
        let are_done = || users.iter().all(|user| user.is_finished());
        while !(killer.is_done() && are_done()) {
            workload.allow(killer.next_kill_at());
            let begun = if are_done() { jobs } else { workload.begun() };
            killer.act(begun, &mut site.controller, &mut site.nodes);
            census.take(&site.nodes);
            thread::sleep(audit::INTERVAL);
        }
        Vec::from_iter(users.into_iter().flat_map(|user| user.join().unwrap()))
    });
    println!("{killer} in {:.0?}", start.elapsed());

    assert_eq!(receipts.len(), jobs);
    audit::check_record(&site, &receipts);
    census.check(&site);
    // A later kill and restart would have hidden it.
    for daemon in site.nodes.iter().chain([&site.controller]) {
        assert!(!daemon.log().contains("panicked"), "{}", daemon.log());
    }
}
