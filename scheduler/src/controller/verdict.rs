//! Picks how a step ended from what its nodes report, in whatever order.

use gangway_wire::gang::Outcome;
use gangway_wire::job::Ending;
use gangway_wire::protocol::ShareEnd;
use gangway_wire::units::Walltime;

/// The first cause wins. A runner that only saw a peer vanish is believed if nobody knows better.
pub(super) struct Verdict {
    nodes: Vec<String>,
    pub walltime: Walltime,
    /// Then the first node's end is the job's, and the others only hold their part of it.
    pub is_script: bool,
    cause: Option<Ending>,
    symptom: Option<Ending>,
    cut_short: bool,
    /// No cause yet, since every node has its own ranks to tell of.
    is_deadlocked: bool,
}

impl Verdict {
    pub fn new(nodes: Vec<String>, walltime: Walltime) -> Self {
        Self {
            nodes,
            walltime,
            is_script: false,
            cause: None,
            symptom: None,
            cut_short: false,
            is_deadlocked: false,
        }
    }

    pub fn has_cause(&self) -> bool {
        self.cause.is_some()
    }

    pub fn has_symptom(&self) -> bool {
        self.symptom.is_some()
    }

    pub fn on_stop(&mut self, ending: Ending) {
        self.cause.get_or_insert(ending);
    }

    /// With no `end`, the node was lost.
    pub fn on_share_end(&mut self, index: usize, end: Option<ShareEnd>) {
        let node = self.nodes[index].clone();
        let cause = match end {
            None => Ending::NodeLost { node },
            Some(ShareEnd::TimedOut) => Ending::TimedOut(self.walltime),
            Some(ShareEnd::NotReady { reason } | ShareEnd::Unfit { reason }) => {
                Ending::NotStarted { node, reason }
            }
            Some(ShareEnd::Stopped) => return self.cut_short = true,
            Some(ShareEnd::Finished(outcome)) => match outcome {
                Outcome::Success if self.is_script => Ending::Completed,
                Outcome::RankFailed { exit_code, .. } if self.is_script => {
                    Ending::ScriptFailed { exit_code }
                }
                Outcome::Success => return,
                Outcome::Deadlock => return self.is_deadlocked = true,
                Outcome::OverLimit(breach) => Ending::OverLimit { node, breach },
                Outcome::Broken { reason } => Ending::RunnerBroke { node, reason },
                Outcome::RankFailed {
                    rank,
                    exit_code,
                    summary,
                    backtrace,
                } => Ending::RankFailed {
                    rank,
                    node,
                    exit_code,
                    summary,
                    backtrace,
                },
                Outcome::PeerLost { node: peer } => {
                    let node = self.nodes.get(peer as usize).cloned().unwrap_or(node);
                    self.symptom.get_or_insert(Ending::NodeLost { node });
                    return;
                }
            },
        };
        self.cause.get_or_insert(cause);
    }

    pub fn ending(self, deadlock: impl FnOnce() -> Ending) -> Ending {
        // With neither cause nor symptom, only the controller's own deadline stops a share.
        let overdue = self.cut_short.then_some(Ending::TimedOut(self.walltime));
        self.cause
            .or(self.is_deadlocked.then(deadlock))
            .or(self.symptom)
            .or(overdue)
            .unwrap_or(Ending::Completed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ending<const N: usize>(reports: [(usize, Option<ShareEnd>); N]) -> String {
        let mut verdict = Verdict::new(vec!["a".into(), "b".into()], "5".parse().unwrap());
        for (index, end) in reports {
            verdict.on_share_end(index, end);
        }
        verdict.ending(|| unreachable!()).to_string()
    }

    const LOST_B: Option<ShareEnd> = Some(ShareEnd::Finished(Outcome::PeerLost { node: 1 }));
    const SUCCESS: Option<ShareEnd> = Some(ShareEnd::Finished(Outcome::Success));

    #[test]
    fn a_late_cause_beats_an_early_symptom() {
        let summary = "exited with code 3".into();
        let failed = Outcome::RankFailed {
            rank: 2,
            exit_code: 3,
            summary,
            backtrace: vec![],
        };
        let reports = [(0, LOST_B), (1, Some(ShareEnd::Finished(failed)))];
        assert_eq!(ending(reports), "rank 2 on b exited with code 3");
        let reports = [(0, LOST_B), (1, Some(ShareEnd::TimedOut))];
        assert_eq!(ending(reports), "reached its time limit of 5:00");
    }

    #[test]
    fn a_symptom_stands_when_nobody_knows_more() {
        assert_eq!(
            ending([(0, LOST_B), (1, Some(ShareEnd::Stopped))]),
            "lost contact with b"
        );
    }

    #[test]
    fn a_step_completes_only_if_every_share_does() {
        assert_eq!(ending([(0, SUCCESS), (1, SUCCESS)]), "every rank finished");
        assert_eq!(ending([(0, SUCCESS), (1, None)]), "lost contact with b");
    }
}
