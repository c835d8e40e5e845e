//! Queues and users: what each holds, what it has lately used, and how long its jobs tend to run.

use std::collections::HashMap;
use std::time::Duration;

use gangway_wire::units::Time;

use super::{Queue, Settings};

/// How far a user's latest job moves the prediction of their next.
const RUN_TIME_MEMORY: f64 = 0.3;
const OVERASKING_MEMORY: f64 = 0.1;
/// Shorter runs count as this long, in milliseconds.
const SHORTEST_RUN: i64 = 10_000;
/// No limit at all counts as this one, a year.
const LONGEST_ASKED: i64 = 365 * 24 * 3_600_000;
/// Keeps a user or queue that has used next to nothing from an infinite advantage.
const SLIVER: f64 = 0.02;
/// Between queues, shares count for far more than the sizes of jobs.
const QUEUE_WEIGHT: f64 = 8.0;
const ROOT: usize = 0;

/// A user within a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Payer(usize);

/// CPUs held, and their use over time with its past fading.
///
/// Rather than fade every past, the present is made to weigh ever more: see [`Ledger::advance`].
#[derive(Clone, Copy, Default)]
struct Meter {
    cpus: i64,
    offset: f64,
}

impl Meter {
    fn usage(self, clock: f64) -> f64 {
        (self.offset + self.cpus as f64 * clock).max(0.0)
    }

    fn hold(&mut self, cpus: i64, clock: f64) {
        self.cpus += cpus;
        self.offset -= cpus as f64 * clock;
    }
}

#[derive(Clone)]
pub(super) struct Account {
    pub queue: Queue,
    /// Itself, and then each queue that it lies in, but for the root.
    pub path: Vec<usize>,
    parent: usize,
    meter: Meter,
}

#[derive(Clone)]
pub(super) struct User {
    pub name: String,
    pub cpus: i64,
    /// Running means of logarithms: of a run's milliseconds, and of its limit over that.
    pub run_time: Option<f64>,
    pub overasking: f64,
}

#[derive(Clone)]
struct Entry {
    user: usize,
    account: usize,
    meter: Meter,
}

#[derive(Clone)]
pub(super) struct Ledger {
    /// The first is the root, which has no name and takes the jobs of users with no queue.
    pub accounts: Vec<Account>,
    users: Vec<User>,
    entries: Vec<Entry>,
    user_ids: HashMap<String, usize>,
    payers: HashMap<(usize, usize), Payer>,
    /// In milliseconds.
    half_life: f64,
    epoch: Option<Time>,
    clock: f64,
}

/// Each queue's standing among those that run or want to, for one pass.
pub(super) struct Shares {
    /// Added to the score of its jobs.
    pub offsets: Vec<f64>,
    /// The CPUs that its weight entitles it to.
    pub owed: Vec<f64>,
    /// Whether it has a sibling to share with.
    pub contested: Vec<bool>,
}

impl Ledger {
    pub fn new(settings: &Settings) -> Self {
        let root = Queue {
            name: String::new(),
            weight: 1.0,
            max_cpus: None,
            priority: 0,
            users: Vec::new(),
        };
        let mut accounts: Vec<Account> = Vec::new();
        for queue in [&root].into_iter().chain(&settings.queues) {
            let above = queue.name.rsplit_once('/').map_or("", |(above, _)| above);
            let parent = accounts
                .iter()
                .position(|it| it.queue.name == above)
                .unwrap_or(ROOT);
            let path = accounts
                .get(parent)
                .map_or_else(Vec::new, |it| [&[accounts.len()], &it.path[..]].concat());
            accounts.push(Account {
                queue: queue.clone(),
                path,
                parent,
                meter: Meter::default(),
            });
        }
        Self {
            accounts,
            users: Vec::new(),
            entries: Vec::new(),
            user_ids: HashMap::new(),
            payers: HashMap::new(),
            half_life: (settings.weights.half_life.as_millis() as f64).max(1.0),
            epoch: None,
            clock: 0.0,
        }
    }

    /// The clock is the integral of a weight that doubles with each half-life.
    pub fn advance(&mut self, now: Time) {
        const LONGEST_EPOCH: f64 = 16.0;
        let half_lives = self.half_lives(now);
        if half_lives > LONGEST_EPOCH {
            let fade = (-half_lives).exp2();
            let accounts = self.accounts.iter_mut().map(|it| &mut it.meter);
            for meter in accounts.chain(self.entries.iter_mut().map(|it| &mut it.meter)) {
                meter.offset *= fade;
            }
            (self.epoch, self.clock) = (Some(now), 1.0);
        } else {
            self.clock = self.clock.max(half_lives.exp2());
        }
    }

    fn half_lives(&mut self, time: Time) -> f64 {
        (time.0 - self.epoch.get_or_insert(time).0) as f64 / self.half_life
    }

    /// The queue that `name` means: by its whole name, or by its last part if that is unique.
    /// With no name, the first that lists `user`, or else one named `default`, or else the root.
    pub fn account(&self, user: &str, name: Option<&str>) -> Option<usize> {
        let find =
            |test: &dyn Fn(&Queue) -> bool| self.accounts.iter().position(|it| test(&it.queue));
        let Some(name) = name else {
            let own = find(&|queue| queue.users.iter().any(|it| it == user));
            let default =
                find(&|queue| queue.name == "default").filter(|&it| self.admits(it, user));
            return Some(own.or(default).unwrap_or(ROOT));
        };
        let ends_so = |queue: &Queue| queue.name.rsplit('/').next() == Some(name);
        let is_unique = self.accounts.iter().filter(|it| ends_so(&it.queue)).count() == 1;
        find(&|queue| queue.name == name).or_else(|| find(&ends_so).filter(|_| is_unique))
    }

    /// The nearest list of users, on the way up, decides.
    pub fn admits(&self, account: usize, user: &str) -> bool {
        let mut lists = self.accounts[account]
            .path
            .iter()
            .map(|&it| &self.accounts[it].queue.users);
        lists
            .find(|users| !users.is_empty())
            .is_none_or(|users| users.iter().any(|it| it == user))
    }

    pub fn payer(&mut self, name: &str, account: Option<&str>) -> Payer {
        let account = self
            .account(name, account)
            .or_else(|| self.account(name, None))
            .unwrap_or(ROOT);
        let user = self.user_ids.get(name).copied().unwrap_or_else(|| {
            self.user_ids.insert(name.into(), self.users.len());
            self.users.push(User {
                name: name.into(),
                cpus: 0,
                run_time: None,
                overasking: 0.0,
            });
            self.users.len() - 1
        });
        *self.payers.entry((user, account)).or_insert_with(|| {
            self.entries.push(Entry {
                user,
                account,
                meter: Meter::default(),
            });
            Payer(self.entries.len() - 1)
        })
    }

    pub fn user_id(&self, payer: Payer) -> usize {
        self.entries[payer.0].user
    }

    pub fn user(&self, payer: Payer) -> &User {
        &self.users[self.user_id(payer)]
    }

    /// The queues that `payer` is charged to, innermost first.
    pub fn path(&self, payer: Payer) -> &[usize] {
        &self.accounts[self.entries[payer.0].account].path
    }

    pub fn account_of(&self, payer: Payer) -> usize {
        self.entries[payer.0].account
    }

    pub fn cpus_of(&self, account: usize) -> i64 {
        self.accounts[account].meter.cpus
    }

    pub fn priority(&self, payer: Payer) -> i32 {
        self.path(payer)
            .iter()
            .map(|&it| self.accounts[it].queue.priority)
            .fold(0, i32::saturating_add)
    }

    /// Adds to the CPUs that `payer` holds.
    pub fn hold(&mut self, payer: Payer, cpus: i64) {
        let clock = self.clock;
        self.users[self.entries[payer.0].user].cpus += cpus;
        self.each_meter(payer, |meter| meter.hold(cpus, clock));
    }

    pub fn charge_past(&mut self, payer: Payer, cpus: u64, ran: Duration, ended_at: Time) {
        let weight =
            self.half_lives(ended_at).exp2() - self.half_lives(ended_at.before(ran)).exp2();
        self.each_meter(payer, |meter| meter.offset += cpus as f64 * weight);
    }

    fn each_meter(&mut self, payer: Payer, change: impl Fn(&mut Meter)) {
        let entry = &mut self.entries[payer.0];
        change(&mut entry.meter);
        let mut account = entry.account;
        change(&mut self.accounts[account].meter);
        while account != ROOT {
            account = self.accounts[account].parent;
            change(&mut self.accounts[account].meter);
        }
    }

    /// Notes that a job with this limit ran so long. Both are in milliseconds.
    pub fn learn(&mut self, payer: Payer, ran: i64, limit: i64) {
        let user = &mut self.users[self.entries[payer.0].user];
        let ran = (ran.max(SHORTEST_RUN) as f64).ln();
        user.run_time = Some(
            user.run_time
                .map_or(ran, |mean| mean + RUN_TIME_MEMORY * (ran - mean)),
        );
        let overasked = ((limit.min(LONGEST_ASKED) as f64).ln() - ran).max(0.0);
        user.overasking += OVERASKING_MEMORY * (overasked - user.overasking);
    }

    /// The logarithm of the user's part of what their queue has lately used.
    pub fn user_share(&self, payer: Payer) -> f64 {
        let entry = &self.entries[payer.0];
        (self.part(entry.meter, entry.account) + SLIVER).ln()
    }

    fn part(&self, meter: Meter, of: usize) -> f64 {
        let whole = self.accounts[of].meter.usage(self.clock);
        if whole > 0.0 {
            (meter.usage(self.clock) / whole).min(1.0)
        } else {
            0.0
        }
    }

    /// A queue with nothing running or waiting has no share, so the others borrow it. The jobs that
    /// are charged to a queue itself count as one more queue inside it, of weight 1.
    pub fn shares(&self, cpus: i64, waiting: impl Iterator<Item = Payer>) -> Shares {
        let count = self.accounts.len();
        let mut active: Vec<_> = self.accounts.iter().map(|it| it.meter.cpus > 0).collect();
        let mut direct: Vec<_> = self.accounts.iter().map(|it| it.meter.cpus).collect();
        (1..count).for_each(|it| direct[self.accounts[it].parent] -= self.cpus_of(it));
        for payer in waiting {
            direct[self.account_of(payer)] += 1;
            self.path(payer).iter().for_each(|&it| active[it] = true);
        }
        let mut weights: Vec<_> = direct.iter().map(|&jobs| f64::from(jobs > 0)).collect();
        for account in (1..count)
            .filter(|&it| active[it])
            .map(|it| &self.accounts[it])
        {
            weights[account.parent] += account.queue.weight;
        }
        let mut shares = Shares {
            offsets: vec![0.0; count],
            owed: vec![cpus as f64; count],
            contested: vec![false; count],
        };
        for (index, account) in self
            .accounts
            .iter()
            .enumerate()
            .skip(1)
            .filter(|&(it, _)| active[it])
        {
            let (parent, share) = (
                account.parent,
                account.queue.weight / weights[account.parent],
            );
            let used = (self.part(account.meter, parent) + SLIVER) / (share + SLIVER);
            shares.contested[index] = share < 1.0;
            shares.offsets[index] = shares.offsets[parent]
                + if share < 1.0 {
                    QUEUE_WEIGHT * used.ln()
                } else {
                    0.0
                };
            shares.owed[index] = shares.owed[parent] * share;
        }
        shares
    }
}
