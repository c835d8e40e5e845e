//! The waiting jobs, and a walk through them from the best.
//!
//! A score has a part that is fixed when the job is queued, and a part that changes all the time but
//! is the same for all jobs of one user and queue. So each such *lane* stays sorted, and a walk
//! merges the lanes. A job's predicted run time is the lesser of its limit and its user's usual run,
//! so each lane is sorted both ways, and a job is taken from the list that gives the lower score.

use std::cmp::Ordering;
use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeMap, BinaryHeap, HashMap, btree_map};

use gangway_wire::job::JobId;
use gangway_wire::units::Time;

use super::ledger::{Ledger, Payer, Shares};
use super::{Job, Order, Settings, Weights};

const HOUR_MS: f64 = 3_600_000.0;
/// A user floods the queue who has more jobs waiting than this, and more than one CPU in this many.
const FLOOD: usize = 30;
/// How many times longer the jobs of a flood wait before they are overdue.
const FLOOD_PATIENCE: u32 = 3;
/// Scores are kept as whole numbers of this fraction.
const GRAIN: f64 = 1e6;

/// The least comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// Minus the priority.
    tier: i64,
    is_patient: bool,
    score: i64,
    id: JobId,
}

#[derive(Clone, Copy)]
struct Entry {
    job: Job,
    log_limit: f64,
}

type List = BTreeMap<(i64, JobId), Entry>;

#[derive(Clone, Default)]
struct Lane {
    by_age: List,
    by_limit: List,
    by_width: List,
    /// The first key by age. Every pass needs it, and finding it misses the cache.
    oldest: i64,
}

#[derive(Clone)]
pub(super) struct Waiting {
    order: Order,
    weights: Weights,
    /// Without scores, all payers share a lane.
    lanes: HashMap<(i32, Option<Payer>), Lane>,
    jobs: HashMap<JobId, Job>,
    /// How many jobs each has here.
    payers: HashMap<Payer, usize>,
}

impl Waiting {
    pub fn new(settings: &Settings) -> Self {
        Self {
            order: settings.order,
            weights: settings.weights,
            lanes: HashMap::new(),
            jobs: HashMap::new(),
            payers: HashMap::new(),
        }
    }

    pub fn get(&self, id: JobId) -> Option<&Job> {
        self.jobs.get(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// Those who have a job waiting.
    pub fn payers(&self) -> impl Iterator<Item = Payer> {
        self.payers.keys().copied()
    }

    fn lane_of(&self, job: &Job) -> (i32, Option<Payer>) {
        (
            job.priority,
            (self.order == Order::Default).then_some(job.payer),
        )
    }

    /// The job's entry, and its keys by age, limit and width.
    fn keys(&self, job: Job) -> (Entry, [(i64, JobId); 3]) {
        let (weights, log_limit) = (&self.weights, (job.limit as f64).ln());
        let fixed = weights.width * (job.cpus as f64).ln()
            + weights.waiting * job.submitted_at.0 as f64 / HOUR_MS;
        let keys = [
            job.submitted_at.0,
            grains(fixed + weights.run_time * log_limit),
            grains(fixed),
        ];
        (Entry { job, log_limit }, keys.map(|key| (key, job.id)))
    }

    pub fn insert(&mut self, job: Job) {
        let (entry, [age, limit, width]) = self.keys(job);
        let lane = self.lanes.entry(self.lane_of(&job)).or_default();
        lane.by_age.insert(age, entry);
        lane.oldest = if lane.by_age.len() == 1 {
            age.0
        } else {
            lane.oldest.min(age.0)
        };
        if self.order == Order::Default {
            lane.by_limit.insert(limit, entry);
            lane.by_width.insert(width, entry);
        }
        *self.payers.entry(job.payer).or_default() += 1;
        self.jobs.insert(job.id, job);
    }

    pub fn remove(&mut self, id: JobId) -> Option<Job> {
        let job = self.jobs.remove(&id)?;
        match self.payers.get_mut(&job.payer) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = self.payers.remove(&job.payer),
        }
        let (key, (_, [age, limit, width])) = (self.lane_of(&job), self.keys(job));
        let lane = self.lanes.get_mut(&key)?;
        lane.by_age.remove(&age);
        lane.by_limit.remove(&limit);
        lane.by_width.remove(&width);
        match lane.by_age.first_key_value() {
            Some((&(oldest, _), _)) => lane.oldest = oldest,
            None => _ = self.lanes.remove(&key),
        }
        Some(job)
    }

    /// `standing` are the jobs that hold reservations. `cpus` is the size of the cluster.
    pub fn walk<'a>(
        &'a self,
        now: Time,
        ledger: &Ledger,
        shares: &Shares,
        cpus: i64,
        standing: &[JobId],
    ) -> Walk<'a> {
        let weights = &self.weights;
        let mut walk = Walk {
            heads: BinaryHeap::new(),
            cursors: Vec::new(),
            favoured: Vec::new(),
            skipped: 0,
        };
        for (&(priority, payer), lane) in &self.lanes {
            let tier = -i64::from(priority);
            let Some(payer) = payer else {
                walk.add(Cursor::new(
                    &lane.by_age,
                    tier,
                    Takes::Before(Time(i64::MAX)),
                    0,
                ));
                continue;
            };
            let user = ledger.user(payer);
            // Having waited must not win all the cluster for a flood of jobs, or a queue past its share.
            let floods = lane.by_age.len() > FLOOD && FLOOD as i64 * user.cpus > cpus;
            let is_past_share =
                |&it: &usize| shares.contested[it] && ledger.cpus_of(it) as f64 > shares.owed[it];
            let (has_plenty, overdue_before) = match ledger.path(payer).iter().any(is_past_share) {
                true => (true, Time(i64::MIN)),
                false if floods => (true, now.before(FLOOD_PATIENCE * weights.overdue)),
                false => (false, now.before(weights.overdue)),
            };
            // Nor does their backlog gain on others by its age.
            let oldest = lane.oldest;
            let backlog = if has_plenty {
                (now.before(weights.overdue).0 - oldest).max(0)
            } else {
                0
            };
            let offset = shares.offsets[ledger.account_of(payer)]
                + weights.fair_share * ledger.user_share(payer)
                + weights.overasking * user.overasking
                + weights.waiting * backlog as f64 / HOUR_MS;
            let usual = user.run_time.unwrap_or(f64::INFINITY);
            let takes = |longer| Takes::Patient {
                since: overdue_before,
                usual,
                longer,
            };
            if oldest < overdue_before.0 {
                walk.add(Cursor::new(
                    &lane.by_age,
                    tier,
                    Takes::Before(overdue_before),
                    0,
                ));
            }
            walk.add(Cursor::new(
                &lane.by_limit,
                tier,
                takes(false),
                grains(offset),
            ));
            if usual.is_finite() {
                walk.add(Cursor::new(
                    &lane.by_width,
                    tier,
                    takes(true),
                    grains(offset + weights.run_time * usual),
                ));
            }
            for job in standing.iter().filter_map(|id| self.jobs.get(id)) {
                if self.lane_of(job) == (priority, Some(payer))
                    && job.submitted_at >= overdue_before
                {
                    let (entry, [_, _, (fixed, id)]) = self.keys(*job);
                    let score = fixed
                        + grains(
                            offset + weights.run_time * usual.min(entry.log_limit)
                                - weights.standing,
                        );
                    walk.favoured.push((
                        Rank {
                            tier,
                            is_patient: true,
                            score,
                            id,
                        },
                        Some(job),
                    ));
                }
            }
        }
        walk
    }
}

fn grains(score: f64) -> i64 {
    (score * GRAIN) as i64
}

/// Which of a list's jobs a cursor gives.
#[derive(Clone, Copy)]
enum Takes {
    /// Those submitted before this.
    Before(Time),
    /// Those submitted `since`, whose limit is `longer` than the `usual` run, or is not.
    Patient {
        since: Time,
        usual: f64,
        longer: bool,
    },
}

struct Cursor<'a> {
    rest: btree_map::Iter<'a, (i64, JobId), Entry>,
    tier: i64,
    takes: Takes,
    offset: i64,
}

impl<'a> Cursor<'a> {
    fn new(list: &'a List, tier: i64, takes: Takes, offset: i64) -> Self {
        Self {
            rest: list.iter(),
            tier,
            takes,
            offset,
        }
    }

    /// One that is not this cursor's to give is passed over in its turn, so a walk's cost is bounded.
    fn next(&mut self, index: usize) -> Option<Head<'a>> {
        let (&(key, id), Entry { job, log_limit }) = self.rest.next()?;
        let (is_patient, is_taken) = match self.takes {
            Takes::Before(time) if job.submitted_at >= time => return None,
            Takes::Before(_) => (false, true),
            Takes::Patient {
                since,
                usual,
                longer,
            } => (
                true,
                job.submitted_at >= since && (*log_limit > usual) == longer,
            ),
        };
        let rank = Rank {
            tier: self.tier,
            is_patient,
            score: key + self.offset,
            id,
        };
        Some(Head {
            rank,
            job: is_taken.then_some(job),
            cursor: index,
        })
    }
}

struct Head<'a> {
    rank: Rank,
    job: Option<&'a Job>,
    cursor: usize,
}

impl Ord for Head<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.rank.cmp(&self.rank)
    }
}

impl PartialOrd for Head<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl Eq for Head<'_> {}

pub(super) struct Walk<'a> {
    heads: BinaryHeap<Head<'a>>,
    cursors: Vec<Cursor<'a>>,
    /// Jobs that come earlier than their lanes would give them. Each is taken out when it has.
    favoured: Vec<(Rank, Option<&'a Job>)>,
    /// How many entries it has passed over.
    pub skipped: usize,
}

/// A job whose turn has come.
pub(super) struct Turn<'a> {
    pub job: &'a Job,
    /// Whether it is here for having waited, not for its score.
    pub is_overdue: bool,
    cursor: Option<usize>,
}

impl<'a> Walk<'a> {
    fn add(&mut self, mut cursor: Cursor<'a>) {
        self.heads.extend(cursor.next(self.cursors.len()));
        self.cursors.push(cursor);
    }

    /// Gives no more from the list that `turn` came from, if that is one payer's.
    pub fn abandon(&mut self, turn: &Turn) {
        if let Some(cursor) = turn.cursor {
            self.cursors[cursor].rest = btree_map::Iter::default();
        }
    }

    /// Gives nothing once it has passed over `most_skipped` entries.
    pub fn next(&mut self, most_skipped: usize) -> Option<Turn<'a>> {
        while self.skipped < most_skipped {
            let next = self.heads.peek().map(|head| head.rank);
            let due = self
                .favoured
                .iter_mut()
                .filter(|(rank, job)| job.is_some() && next.is_none_or(|next| *rank <= next));
            if let Some(job) = due
                .min_by_key(|(rank, _)| *rank)
                .and_then(|(_, job)| job.take())
            {
                return Some(Turn {
                    job,
                    is_overdue: false,
                    cursor: None,
                });
            }
            let mut top = self.heads.peek_mut()?;
            let head = match self.cursors[top.cursor].next(top.cursor) {
                Some(next) => std::mem::replace(&mut *top, next),
                None => PeekMut::pop(top),
            };
            match head.job {
                Some(job) if self.favoured.iter().all(|(rank, _)| rank.id != job.id) => {
                    return Some(Turn {
                        job,
                        is_overdue: !head.rank.is_patient,
                        cursor: Some(head.cursor),
                    });
                }
                _ => self.skipped += 1,
            }
        }
        None
    }
}
