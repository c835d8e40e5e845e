//! The questions and answers by which the first node learns that all the others are still.

use super::frame::Frame;
use super::mesh::Mesh;
use crate::watch::Tally;

/// One link's part.
#[derive(Default)]
pub(super) struct Census {
    /// The frames that can wake a rank or complete a transfer, now or by their answers.
    pub sent: u64,
    pub received: u64,
    pub is_asked: bool,
    pub answer: Option<Tally>,
}

impl Mesh {
    pub fn tally(&mut self, naps: u64) -> Tally {
        let of_link = |census: &mut Census| Tally {
            naps: 0,
            sent: census.sent,
            received: census.received,
        };
        let messages = self.censuses().map(of_link).sum();
        Tally { naps, ..messages }
    }

    pub fn open_census(&mut self) {
        self.tell_the_others(Frame::Census);
    }

    /// For a node that is still. One that is not answers once it is.
    pub fn answer_census(&mut self, tally: Tally) {
        let first = self.censuses().next();
        if first.is_some_and(|census| std::mem::take(&mut census.is_asked)) {
            self.with_link(0, |link| link.say(Frame::Tally(tally)));
        }
    }

    /// The sum of the others' tallies, once all are in.
    pub fn take_census(&mut self) -> Option<Tally> {
        let are_in = self.censuses().skip(1).all(|it| it.answer.is_some());
        are_in.then(|| self.censuses().filter_map(|it| it.answer.take()).sum())
    }

    pub fn halt_all(&mut self) {
        self.tell_the_others(Frame::Halt);
    }

    fn tell_the_others(&mut self, frame: Frame) {
        for node in 1..self.censuses().count() as u32 {
            self.with_link(node, |link| link.say(frame));
        }
    }
}
