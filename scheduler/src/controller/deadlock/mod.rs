//! Words a deadlock, from what each node last saw of its ranks.
//!
//! `blocked` groups the ranks by what they wait for, and `disagreement` names a collective on which
//! they differ.

mod blocked;
mod disagreement;

use gangway_wire::collectives::History;
use gangway_wire::job::Ending;
use gangway_wire::profile::{Call, Doing, NodeProfile};

/// The most lines of either kind.
const MAX_LINES: usize = 24;
/// The most runs of neighbouring ranks that a line spells out.
const MAX_RUNS: usize = 8;

pub(super) fn report(nodes: &[NodeProfile], histories: &[History]) -> Ending {
    let ranks = || nodes.iter().flat_map(|node| &node.ranks);
    let calls = ranks().filter_map(|it| match &it.doing {
        Doing::Calling(call) => Some((it.rank, call)),
        _ => None,
    });
    let calls: Vec<(u32, &Call)> = calls.collect();
    let is_at_the_end = calls.iter().all(|(_, it)| it.function == "MPI_Finalize");
    let (summary, mut lines) = disagreement::find(histories, is_at_the_end && !calls.is_empty())
        .unwrap_or_else(|| {
            (
                "every rank is blocked, and nothing is in flight".into(),
                Vec::new(),
            )
        });
    lines.truncate(MAX_LINES);
    lines.extend(blocked::lines(&calls, ranks().count() as u32));
    let ended = ranks().filter(|it| it.doing == Doing::Ended);
    let ended: Vec<_> = ended.map(|it| it.rank).collect();
    if !ended.is_empty() {
        lines.push(format!("{}: already ended", name_ranks(ended)));
    }
    Ending::Deadlock { summary, lines }
}

/// As `rank 3` or `ranks 0-2,5`.
fn name_ranks(mut ranks: Vec<u32>) -> String {
    ranks.sort_unstable();
    let runs: Vec<_> = ranks
        .chunk_by(|a, b| a.checked_add(1) == Some(*b))
        .collect();
    let spell = |run: &&[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let shown: Vec<_> = runs.iter().take(MAX_RUNS).map(spell).collect();
    let rest: usize = runs.iter().skip(MAX_RUNS).map(|run| run.len()).sum();
    match (ranks.len(), shown.join(","), rest) {
        (1, list, _) => format!("rank {list}"),
        (_, list, 0) => format!("ranks {list}"),
        (_, list, _) => format!("ranks {list} and {rest} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_of_ranks_is_cut_short() {
        assert_eq!(name_ranks(vec![5, 0, 1, 2]), "ranks 0-2,5");
        let even = name_ranks((0..50).map(|it| 2 * it).collect());
        assert_eq!(even, "ranks 0,2,4,6,8,10,12,14 and 42 more");
    }
}
