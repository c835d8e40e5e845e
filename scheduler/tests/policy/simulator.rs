//! A cluster that carries out the policy's decisions, and panics at one that breaks a rule.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use gangway_scheduler::policy::{Decision, Event, Forecast, Misfit, NodeId, Policy, Settings};
use gangway_wire::job::JobId;
use gangway_wire::native::Gpus;
use gangway_wire::node::{Booking, NodeOffer};
use gangway_wire::units::{Time, Walltime};

use crate::model::{Job, span};

type Seats = Vec<(NodeId, u32)>;

pub struct Run {
    pub seats: Seats,
    pub since: i64,
}

pub struct Simulator {
    pub policy: Policy,
    pub settings: Settings,
    pub now: i64,
    pub nodes: Vec<NodeOffer>,
    pub open: Vec<bool>,
    bookings: Vec<Booking>,
    pub jobs: BTreeMap<JobId, Job>,
    pub waiting: BTreeSet<JobId>,
    pub running: BTreeMap<JobId, Run>,
    /// When each job first started.
    pub starts: BTreeMap<JobId, i64>,
    pub log: Vec<(i64, Decision)>,
}

impl Simulator {
    pub fn new(settings: Settings, nodes: Vec<NodeOffer>) -> Self {
        let policy = Policy::new(settings);
        let mut sim = Self {
            settings: policy.settings().clone(),
            policy,
            now: 0,
            open: vec![true; nodes.len()],
            nodes,
            bookings: Vec::new(),
            jobs: BTreeMap::new(),
            waiting: BTreeSet::new(),
            running: BTreeMap::new(),
            starts: BTreeMap::new(),
            log: Vec::new(),
        };
        (0..sim.nodes.len()).for_each(|node| sim.set_open(node, true));
        sim
    }

    pub fn set_open(&mut self, node: usize, open: bool) {
        self.open[node] = open;
        let (offer, node) = (&self.nodes[node], NodeId(node));
        self.policy
            .handle(Time(self.now), Event::Node { node, offer, open });
    }

    pub fn book(&mut self, nodes: &[&str], start: i64, end: i64) {
        self.bookings.push(Booking {
            name: "repairs".into(),
            nodes: nodes.iter().map(|&it| it.into()).collect(),
            start: Time(start),
            end: Time(end),
        });
        self.policy
            .handle(Time(self.now), Event::Bookings(&self.bookings));
    }

    pub fn try_submit(&mut self, mut job: Job) -> Result<JobId, Misfit> {
        job.submitted_at = self.now;
        self.policy.admit(&job.request())?;
        let id = JobId(self.jobs.len() as u64 + 1);
        self.jobs.insert(id, job);
        self.enqueue(id);
        Ok(id)
    }

    pub fn submit(&mut self, job: Job) -> JobId {
        self.try_submit(job).unwrap()
    }

    /// Submits it, and lets the policy decide.
    pub fn offer(&mut self, job: Job) -> JobId {
        let id = self.submit(job);
        self.settle();
        id
    }

    fn enqueue(&mut self, job: JobId) {
        self.waiting.insert(job);
        let request = self.jobs[&job].request();
        self.policy
            .handle(Time(self.now), Event::Queued { job, request });
    }

    pub fn end(&mut self, job: JobId) {
        self.waiting.remove(&job);
        self.running.remove(&job);
        self.policy.handle(Time(self.now), Event::Ended { job });
    }

    pub fn extend(&mut self, job: JobId, more: i64) {
        let own = self.jobs.get_mut(&job).unwrap();
        let limit = own.limit().map(|limit| span(limit + more));
        own.resources.walltime = limit.map_or(Walltime::Unlimited, Walltime::Limited);
        own.runs += more;
        self.policy
            .handle(Time(self.now), Event::Extended { job, limit });
    }

    pub fn forecast(&self) -> HashMap<JobId, Forecast> {
        self.policy.clone().forecast(Time(self.now))
    }

    /// Carries out decisions until there are no more.
    pub fn settle(&mut self) {
        let (now, mut owed) = (Time(self.now), BTreeSet::new());
        loop {
            let (mut victims, mut hemmed_in) = (Vec::new(), BTreeSet::new());
            while let Some(decision) = self.policy.poll(now) {
                self.log.push((self.now, decision.clone()));
                match decision {
                    Decision::Start { job, seats } => {
                        self.check_start(job, &seats);
                        owed.remove(&job);
                        self.starts.entry(job).or_insert(self.now);
                        self.running.insert(
                            job,
                            Run {
                                seats,
                                since: self.now,
                            },
                        );
                        self.policy.handle(now, Event::Started { job });
                    }
                    Decision::Preempt { victim, by } => {
                        victims.push((victim, by));
                        if !self.has_free_choice(by) {
                            hemmed_in.insert(by);
                        }
                    }
                }
            }
            if victims.is_empty() {
                break;
            }
            for &(victim, by) in &victims {
                self.check_victim(victim, by);
                if !hemmed_in.contains(&by) {
                    self.check_need(victim, by, &victims);
                }
                owed.insert(by);
            }
            for (victim, _) in victims {
                self.end(victim);
                self.jobs.get_mut(&victim).unwrap().preemptions += 1;
                self.enqueue(victim);
            }
        }
        assert!(owed.is_empty(), "{owed:?} had victims but did not start");
    }

    fn next_change(&self) -> Option<i64> {
        let ends = self
            .running
            .iter()
            .map(|(id, run)| run.since + self.jobs[id].runs);
        ends.chain(self.policy.wake_at().map(|time| time.0)).min()
    }

    /// Moves on to the next change, or to `latest`, and ends the jobs that are done.
    pub fn step(&mut self, latest: i64) {
        self.now = self
            .next_change()
            .map_or(latest, |next| next.clamp(self.now, latest));
        let done =
            (self.running.iter()).filter(|(id, run)| run.since + self.jobs[id].runs <= self.now);
        for id in done.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.end(id);
        }
    }

    pub fn run_until(&mut self, time: i64) {
        self.settle();
        while self.now < time {
            self.step(time);
            self.settle();
        }
    }

    pub fn run_out(&mut self) {
        self.settle();
        while let Some(next) = self.next_change() {
            self.run_until(next);
        }
    }

    fn used(&self, node: usize, without: &[JobId]) -> [u64; 3] {
        let mut used = [0; 3];
        for (id, run) in self.running.iter().filter(|(id, _)| !without.contains(id)) {
            for &(_, ranks) in run.seats.iter().filter(|(it, _)| it.0 == node) {
                let held = self.jobs[id].holds(ranks, &self.nodes[node]);
                used = std::array::from_fn(|it| used[it] + held[it]);
            }
        }
        used
    }

    pub fn has_free_cpus(&self) -> bool {
        (0..self.nodes.len())
            .any(|it| self.open[it] && self.used(it, &[])[0] < self.nodes[it].cpus.into())
    }

    fn cpus(&self, job: &Job, seats: &Seats) -> u64 {
        seats
            .iter()
            .map(|&(node, ranks)| job.holds(ranks, &self.nodes[node.0])[0])
            .sum()
    }

    pub fn cpus_held(&self, by: impl Fn(&Job) -> bool) -> u64 {
        let own = self.running.iter().filter(|(id, _)| by(&self.jobs[id]));
        own.map(|(id, run)| self.cpus(&self.jobs[id], &run.seats))
            .sum()
    }

    fn is_usable(&self, job: &Job, node: usize) -> bool {
        let end = job.limit().map_or(i64::MAX, |limit| self.now + limit);
        let clashes = |it: &Booking| {
            it.covers(&self.nodes[node].name) && it.start.0 < end && self.now < it.end.0
        };
        self.open[node] && !self.bookings.iter().any(clashes)
    }

    fn usable(&self, job: &Job, without: &[JobId]) -> Vec<(&NodeOffer, [u64; 3])> {
        let usable = (0..self.nodes.len()).filter(|&it| self.is_usable(job, it));
        usable
            .map(|it| (&self.nodes[it], self.used(it, without)))
            .collect()
    }

    /// Whether only what is free decides where the job goes: no reservation, and no cap on the size of
    /// its nodes.
    fn has_free_choice(&self, id: JobId) -> bool {
        let settings = &self.settings;
        let has_caps = settings.user_limits.max_running_cpus.is_some()
            || settings.queues.iter().any(|it| it.max_cpus.is_some());
        self.policy
            .reservations()
            .iter()
            .all(|&(other, _)| other == id)
            && !(has_caps && self.jobs[&id].wishes.exclusive)
    }

    fn check_start(&mut self, id: JobId, seats: &Seats) {
        assert!(self.waiting.remove(&id), "job {id} was not waiting");
        let (job, settings) = (&self.jobs[&id], &self.settings);
        let (partition, count) = (job.partition(settings), seats.len() as u32);
        assert_eq!(
            seats.iter().map(|seat| seat.1).sum::<u32>(),
            job.resources.ranks
        );
        assert!(seats.is_sorted_by(|one, next| one.0 < next.0));
        assert!(job.resources.nodes.is_none_or(|nodes| nodes == count));
        assert!(partition.max_nodes.is_none_or(|most| count <= most));
        for &(NodeId(node), ranks) in seats {
            let offer = &self.nodes[node];
            assert!(job.suits(settings, offer), "job {id} on an unsuitable node");
            assert!(
                self.is_usable(job, node),
                "job {id} on a closed or booked node"
            );
            assert!(
                ranks > 0 && job.fits(ranks, offer, self.used(node, &[])),
                "job {id} overfills a node"
            );
        }
        let is_within = |cap: Option<u64>, whose: &dyn Fn(&Job) -> bool| {
            cap.is_none_or(|cap| self.cpus_held(whose) + self.cpus(job, seats) <= cap)
        };
        assert!(
            is_within(settings.user_limits.max_running_cpus, &|it| it.owner
                == job.owner),
            "user's cap"
        );
        for queue in settings.queues.iter().filter(|it| job.is_in(it)) {
            assert!(
                is_within(queue.max_cpus, &|it| it.is_in(queue)),
                "queue's cap"
            );
        }
        let beside = self
            .running
            .keys()
            .filter(|it| self.jobs[it].partition(settings).name == partition.name);
        assert!(
            partition
                .max_jobs
                .is_none_or(|most| beside.count() < most as usize),
            "partition's cap"
        );

        if self.has_free_choice(id) {
            let usable = self.usable(job, &[]);
            let plain: Vec<_> = usable
                .iter()
                .copied()
                .filter(|it| it.0.devices.is_empty())
                .collect();
            let on_plain = job
                .fewest_nodes(settings, &plain)
                .filter(|_| job.resources.gpus == Gpus::None);
            let spares_gpus = seats
                .iter()
                .all(|(node, _)| self.nodes[node.0].devices.is_empty());
            assert!(
                on_plain.is_none() || spares_gpus,
                "job {id} wastes a GPU node"
            );
            assert_eq!(
                Some(count),
                on_plain.or_else(|| job.fewest_nodes(settings, &usable)),
                "job {id}'s nodes"
            );
        }
    }

    fn check_victim(&self, victim: JobId, by: JobId) {
        let (loser, winner, settings) = (&self.jobs[&victim], &self.jobs[&by], &self.settings);
        assert!(settings.preempt && loser.requeueable);
        assert!(self.running.contains_key(&victim) && self.waiting.contains(&by));
        let is_for_a_share = loser.priority(settings) == winner.priority(settings)
            && loser.wishes.account != winner.wishes.account
            && loser.preemptions + winner.preemptions == 0;
        assert!(loser.priority(settings) < winner.priority(settings) || is_for_a_share);
        let is_reversal = |(_, it): &(i64, Decision)| {
            *it == Decision::Preempt {
                victim: by,
                by: victim,
            }
        };
        assert!(!self.log.iter().any(is_reversal), "back and forth");
    }

    fn check_need(&self, victim: JobId, by: JobId, all: &[(JobId, JobId)]) {
        let (winner, settings) = (&self.jobs[&by], &self.settings);
        let others: Vec<_> = all
            .iter()
            .filter(|it| it.1 == by)
            .map(|it| it.0)
            .filter(|&it| it != victim)
            .collect();
        let without = winner.fewest_nodes(settings, &self.usable(winner, &others));
        assert_eq!(without, None, "job {victim} was a needless victim");
    }
}
