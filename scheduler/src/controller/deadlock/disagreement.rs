//! Finds the first collective on which the members of a communicator differ.

use std::collections::{BTreeMap, BTreeSet};

use gangway_wire::collectives::{CommunicatorId, History, Signature};

use super::name_ranks;

/// A summary, and the lines that bear it out.
type Finding = (String, Vec<String>);

/// If every rank `is_at_the_end`, nothing but a disagreement can have stopped them.
pub(super) fn find(histories: &[History], is_at_the_end: bool) -> Option<Finding> {
    let mut by_communicator = BTreeMap::<_, Vec<_>>::new();
    for history in histories {
        (by_communicator.entry(history.communicator).or_default()).push(history);
    }
    // The world comes last, since a rank that is stopped elsewhere never gets to its next call.
    let each = || by_communicator.iter().rev();
    let forgotten = || {
        let summary =
            "the ranks disagreed on a collective too long ago to name; --strict stops there";
        (summary.into(), Vec::new())
    };
    (each().find_map(|(id, all)| clash(id, all))).or_else(|| {
        let unanswered = || each().find_map(|(id, all)| unanswered(id, all));
        is_at_the_end.then(|| unanswered().unwrap_or_else(forgotten))
    })
}

fn clash(id: &CommunicatorId, all: &[&History]) -> Option<Finding> {
    let starts = all.iter().flat_map(|it| &it.runs).map(|(first, _)| *first);
    let starts: BTreeSet<_> = starts.collect();
    let (number, camps) = (starts.into_iter())
        .map(|number| (number, camps(all, number)))
        .find(|(_, camps)| camps.len() > 1)?;
    let (one, other) = (camps[0].0, camps[1].0);
    let what = match () {
        () if one.function != other.function => "kind",
        () if one.root != other.root => "root",
        () if one.operation != other.operation => "operation",
        () => "size",
    };
    let is_oldest_known = |it: &&History| it.runs.first().is_some_and(|run| run.0 == number);
    let doubt = match number > 0 && all.iter().any(is_oldest_known) {
        true => ", and perhaps on earlier ones",
        false => "",
    };
    let summary = format!(
        "the ranks disagree on the {what} of {}{doubt}",
        name(id, number)
    );
    Some((summary, lines(camps)))
}

fn unanswered(id: &CommunicatorId, all: &[&History]) -> Option<Finding> {
    let number = all.iter().map(|it| it.count).max()?.checked_sub(1)?;
    let camps = camps(all, number);
    let callers: usize = camps.iter().map(|(_, ranks)| ranks.len()).sum();
    let summary = format!("only some of the ranks called {}", name(id, number));
    (callers < id.size as usize).then(|| (summary, lines(camps)))
}

/// The ranks that called each thing, in order of their lowest.
fn camps<'a>(all: &[&'a History], number: u64) -> Vec<(&'a Signature, Vec<u32>)> {
    let mut camps = BTreeMap::<_, Vec<u32>>::new();
    for history in all {
        if let Some(signature) = history.signature_of(number) {
            camps.entry(signature).or_default().extend(&history.ranks);
        }
    }
    let mut camps = Vec::from_iter(camps);
    camps.sort_by_key(|(_, ranks)| ranks.iter().min().copied());
    camps
}

fn lines(camps: Vec<(&Signature, Vec<u32>)>) -> Vec<String> {
    let line = |(signature, ranks): (&Signature, _)| {
        format!(
            "{} called {:.200}",
            name_ranks(ranks),
            signature.to_string()
        )
    };
    camps.into_iter().map(line).collect()
}

fn name(id: &CommunicatorId, number: u64) -> String {
    let (number, CommunicatorId { first, size, .. }) = (number.saturating_add(1), id);
    match id.context {
        0 => format!("collective {number} on MPI_COMM_WORLD"),
        _ => format!(
            "collective {number} on the communicator of {size} ranks that starts with rank {first}"
        ),
    }
}
