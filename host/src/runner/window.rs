//! A file in memory through which a node sees its runner's ranks, even once the runner is killed.
//!
//! Sightings take turns in two panes, each after its hash, so one is always whole. Timelines follow.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

use gangway_wire::blob::BlobHash;
use gangway_wire::frame;
use gangway_wire::profile::{self, MAX_BINS};
use gangway_wire::protocol::Sighting;
use gangway_wire::timeline::{self, Timeline};
use rustix::fs::{MemfdFlags, memfd_create};

use super::Plan;

/// Room for the most ranks that a node can have, all in a deadlock.
const PANE_BYTES: u64 = 3 << 19;
const TIMELINES_AT: u64 = 2 * PANE_BYTES;
/// The most that a span takes, with its share of its timeline's names.
const SPAN_BYTES: usize = 128;

/// The runner's side.
pub(super) struct Painter {
    file: File,
    turn: u64,
    timelines_end: u64,
}

impl Painter {
    pub fn new(file: File) -> Self {
        Self {
            file,
            turn: 0,
            timelines_end: TIMELINES_AT,
        }
    }

    /// For when the node has cleared the file.
    pub fn start_afresh(&mut self) {
        (self.turn, self.timelines_end) = (0, TIMELINES_AT);
    }

    pub fn paint(&mut self, sighting: &Sighting, timelines: &[Timeline]) -> io::Result<()> {
        for timeline in timelines {
            let bytes = frame::encode(timeline)?;
            self.write_at(self.timelines_end, &bytes)?;
            self.timelines_end += bytes.len() as u64;
        }
        let body = postcard::to_stdvec(&(self.turn, sighting)).map_err(io::Error::other)?;
        let pane = frame::encode(&(BlobHash::of(&body), bytes::Bytes::from(body)))?;
        if pane.len() as u64 <= PANE_BYTES {
            self.write_at(self.turn % 2 * PANE_BYTES, &pane)?;
            self.turn += 1;
        }
        Ok(())
    }

    /// A runner that has no directory may not call `pwrite`. The node leaves the offset to it.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.write_all(bytes)
    }
}

struct ReadAt<'a>(&'a File, u64);

impl Read for ReadAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (self.0.read_at(buffer, self.1)).inspect(|&len| self.1 += len as u64)
    }
}

/// The node's side. It trusts nothing in the file, since a runner holds hostile code.
pub struct Window {
    pub(super) file: File,
    node: String,
    ranks: Vec<u32>,
    size: u32,
}

impl Window {
    pub(super) fn create(plan: &Plan) -> io::Result<Self> {
        Ok(Self {
            file: memfd_create("window", MemfdFlags::CLOEXEC)?.into(),
            node: plan.node_name.clone(),
            ranks: plan.local_ranks(),
            size: plan.placement.len() as u32,
        })
    }

    pub fn sighting(&self) -> Option<Sighting> {
        let panes = [0, PANE_BYTES].into_iter().filter_map(|at| self.pane(at));
        let (_, mut sighting) = panes.max_by_key(|(turn, _)| *turn)?;
        let profile = &mut sighting.profile;
        let bins = (self.size.div_ceil(1 << profile::bin_shift(self.size))).min(MAX_BINS);
        profile.node.clone_from(&self.node);
        profile.traffic.retain(|it| it.from.max(it.to) < bins);
        let ranks = profile.ranks.iter().map(|it| &it.rank);
        ranks.eq(&self.ranks).then_some(sighting)
    }

    fn pane(&self, at: u64) -> Option<(u64, Sighting)> {
        let (hash, body): (BlobHash, bytes::Bytes) =
            frame::read_blocking(ReadAt(&self.file, at).take(PANE_BYTES)).ok()?;
        (BlobHash::of(&body) == hash).then(|| postcard::from_bytes(&body).ok())?
    }

    /// For when the runner has stopped.
    pub(super) fn timelines(&self) -> Vec<Timeline> {
        let most = self.ranks.len() * timeline::spans_per_rank(self.size as usize) * SPAN_BYTES;
        let mut rest = BufReader::new(ReadAt(&self.file, TIMELINES_AT).take(most as u64));
        let next = || {
            let timeline: Timeline = frame::read_blocking(&mut rest).ok()?;
            let is_sound = self.ranks.contains(&timeline.rank)
                && timeline.spans.len() <= timeline::MAX_SPANS_AT_ONCE
                && timeline.functions.iter().map(String::len).sum::<usize>() < 1 << 16;
            let node = self.node.clone();
            is_sound.then_some(Timeline { node, ..timeline })
        };
        std::iter::from_fn(next).collect()
    }

    /// So that a kept runner's next task does not show its last one's.
    pub(super) fn clear(&self) -> io::Result<()> {
        self.file.set_len(0)
    }
}
