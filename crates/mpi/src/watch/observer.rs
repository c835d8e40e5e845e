//! Reads the gauges of a node's ranks, from a thread of its own. It reaches no rank's memory.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use gangway_wire::collectives::History;
use gangway_wire::profile::{self, Flow, NodeProfile, RankProfile, Times};
use gangway_wire::timeline::{self, MAX_SPANS_AT_ONCE, Span, Timeline};
use gangway_wire::units::Size;

use super::sentry::Sentry;
use super::spans::Spans;
use super::{Function, Gauge};
use crate::Fabric;

/// How often the sentry looks. A deadlock across nodes takes it about six looks.
const PATROL: Duration = Duration::from_millis(40);
/// The most different histories that a node reports.
const MAX_HISTORIES: usize = 256;

pub struct Observer {
    fabric: Fabric,
    node: String,
    epoch: Duration,
    sampled: Instant,
    patrolled: Instant,
    /// Those on this node, in the order of their mailboxes.
    ranks: Vec<Watched>,
    sentry: Sentry,
}

struct Watched {
    rank: u32,
    times: Times,
    is_cut: bool,
}

impl Observer {
    /// To be made before any rank runs.
    pub fn new(fabric: &Fabric, node: String, traces: bool) -> Self {
        let (now, size) = (Instant::now(), fabric.world.size());
        let here = (0..size as u32).filter(|&rank| fabric.node_of(rank) == fabric.node);
        let watched = |rank| Watched {
            rank,
            times: Times::default(),
            is_cut: false,
        };
        let observer = Self {
            fabric: fabric.clone(),
            node,
            epoch: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            sampled: now,
            patrolled: now,
            ranks: here.map(watched).collect(),
            sentry: Sentry::default(),
        };
        for (_, gauge) in observer.gauges().filter(|_| traces) {
            let spans = || Box::new(Spans::new(now, timeline::spans_per_rank(size)));
            gauge.spans.get_or_init(spans);
        }
        observer
    }

    fn gauges(&self) -> impl Iterator<Item = (&Watched, &Gauge)> {
        self.ranks.iter().zip(self.fabric.neighbours.gauges())
    }

    /// Charges the time since the last sample to what each rank does now.
    pub fn sample(&mut self) {
        let now = Instant::now();
        let since = std::mem::replace(&mut self.sampled, now);
        for (watched, gauge) in self.ranks.iter_mut().zip(self.fabric.neighbours.gauges()) {
            let until = gauge.ended_at.get().map_or(now, |&at| at.min(now));
            let times = &mut watched.times;
            *match (gauge.is_in_call(), gauge.is_waiting()) {
                _ if gauge.stuck.lock().is_some() => &mut times.waiting,
                (false, _) => &mut times.compute,
                (true, false) => &mut times.communication,
                (true, true) => &mut times.waiting,
            } += until.saturating_duration_since(since);
        }
    }

    /// Has every wait fail with [`crate::Error::Deadlock`] once it is sure that none can end.
    pub fn patrol(&mut self) {
        if self.patrolled.elapsed() >= PATROL && !self.fabric.neighbours.is_halted() {
            self.patrolled = Instant::now();
            self.sentry.look(&self.fabric);
        }
    }

    pub fn profile(&self) -> NodeProfile {
        let shift = profile::bin_shift(self.fabric.world.size() as u32);
        let (mut ranks, mut traffic) = (Vec::new(), BTreeMap::<_, u64>::new());
        for (&Watched { rank, times, .. }, gauge) in self.gauges() {
            let memory = gauge.memory.load(Relaxed);
            ranks.push(RankProfile {
                rank,
                times,
                peak_memory: (memory > 0).then_some(Size(memory)),
                sent: Size(gauge.sent.load(Relaxed)),
                doing: gauge.doing(),
            });
            let row = (0..).zip(gauge.traffic.iter().map(|it| it.load(Relaxed)));
            for (to, bytes) in row.filter(|&(_, bytes)| bytes > 0) {
                *traffic.entry((rank >> shift, to)).or_default() += bytes;
            }
        }
        let flow = |((from, to), bytes)| Flow { from, to, bytes };
        NodeProfile {
            node: self.node.clone(),
            ranks,
            traffic: traffic.into_iter().map(flow).collect(),
        }
    }

    /// Of the ranks that a deadlock has stopped.
    pub fn histories(&self) -> Vec<History> {
        let mut all = Vec::<History>::new();
        for (_, gauge) in self.gauges() {
            for one in gauge.stuck.lock().iter().flat_map(|(_, all)| all) {
                let is_alike = |it: &&mut History| {
                    (it.communicator, it.count, &it.runs)
                        == (one.communicator, one.count, &one.runs)
                };
                let has_room = all.len() < MAX_HISTORIES;
                match all.iter_mut().find(is_alike) {
                    Some(alike) => alike.ranks.extend(&one.ranks),
                    None => all.extend(has_room.then(|| one.clone())),
                }
            }
        }
        all
    }

    /// What traced ranks have recorded since this was last called.
    pub fn take_timelines(&mut self) -> Vec<Timeline> {
        let mut timelines = Vec::new();
        for (watched, gauge) in self.ranks.iter_mut().zip(self.fabric.neighbours.gauges()) {
            let Some(batch) = gauge.spans.get().map(|spans| spans.take()) else {
                continue;
            };
            let is_newly_cut = std::mem::replace(&mut watched.is_cut, batch.is_cut) != batch.is_cut;
            let chunks = batch.spans.chunks(MAX_SPANS_AT_ONCE);
            for spans in chunks.chain(is_newly_cut.then_some(&[][..])) {
                let (functions, spans) = with_names(spans);
                timelines.push(Timeline {
                    node: self.node.clone(),
                    rank: watched.rank,
                    epoch: self.epoch,
                    functions,
                    is_cut: spans.is_empty(),
                    spans,
                });
            }
        }
        timelines
    }
}

/// Replaces each function's id by an index into the names.
fn with_names(spans: &[Span]) -> (Vec<String>, Vec<Span>) {
    let mut ids: Vec<_> = spans.iter().map(|span| span.function).collect();
    ids.sort_unstable();
    ids.dedup();
    let indexed = |span: &Span| Span {
        function: ids.partition_point(|&id| id < span.function) as u32,
        ..*span
    };
    let names = ids.iter().map(|&id| Function::name_of(id).into());
    (names.collect(), spans.iter().map(indexed).collect())
}
