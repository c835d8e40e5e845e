//! Groups blocked ranks that are alike: in one call at one place, with one peer or one distance to theirs.

use std::collections::BTreeMap;

use gangway_wire::profile::Call;

use super::{MAX_LINES, name_ranks};

/// Fewer ranks than this are clearer with their peers spelt out.
const MIN_FOR_DISTANCE: usize = 3;
/// Stands for the peer, in the text that ranks must share.
const PEER: &str = "\0";
/// A guest names its own functions and files.
const MAX_LINE_CHARS: usize = 600;

pub(super) fn lines(calls: &[(u32, &Call)], size: u32) -> Vec<String> {
    let mut alike = BTreeMap::<String, Vec<(u32, Option<u32>)>>::new();
    for &(rank, call) in calls {
        let peer = call.errand.and_then(|it| it.peer);
        alike.entry(describe(call)).or_default().push((rank, peer));
    }
    let mut groups = Vec::new();
    for (text, members) in alike {
        let with_peer = |(peer, ranks): (String, _)| (ranks, text.replacen(PEER, &peer, 1));
        groups.extend(by_peer(&members, size).into_iter().map(with_peer));
    }
    groups.sort_by_key(|(ranks, _)| ranks.iter().min().copied());
    let rest = groups.split_off(groups.len().min(MAX_LINES));
    let line = |(ranks, text)| format!("{}: {text:.MAX_LINE_CHARS$}", name_ranks(ranks));
    let mut lines: Vec<_> = groups.into_iter().map(line).collect();
    if !rest.is_empty() {
        let count: usize = rest.iter().map(|(ranks, _)| ranks.len()).sum();
        lines.push(format!(
            "and {count} more ranks, which `status --ranks` lists"
        ));
    }
    lines
}

fn describe(call: &Call) -> String {
    let (mut text, site) = (call.function.clone(), call.site.clone().unwrap_or_default());
    if let Some(errand) = call.errand {
        text += &format!(" {}", errand.describe(PEER));
    }
    if let Some(name) = site.communicator {
        text += &format!(", on {name}");
    }
    if let Some(place) = site.place {
        text += &format!(", in {place}");
    }
    if let Some(tag) = site.stray_tag {
        text += &format!("; a message with tag {tag} has come instead");
    }
    text
}

/// Whichever way makes fewer groups, each with the name of its peer.
fn by_peer(members: &[(u32, Option<u32>)], size: u32) -> BTreeMap<String, Vec<u32>> {
    let group = |name: &dyn Fn(u32, u32) -> String| {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &(rank, peer) in members {
            let name = peer.map_or("any rank".into(), |peer| name(rank, peer));
            groups.entry(name).or_default().push(rank);
        }
        groups
    };
    let size = i64::from(size.max(1));
    let distance = |rank: u32, peer: u32| {
        let ahead = (i64::from(peer) - i64::from(rank)).rem_euclid(size);
        if ahead > size / 2 {
            ahead - size
        } else {
            ahead
        }
    };
    let mut counts = BTreeMap::<i64, usize>::new();
    for (rank, peer) in members
        .iter()
        .filter_map(|&(rank, peer)| Some((rank, peer?)))
    {
        *counts.entry(distance(rank, peer)).or_default() += 1;
    }
    let absolute = |_, peer| format!("rank {peer}");
    let relative = |rank, peer| match distance(rank, peer) {
        distance if counts[&distance] < MIN_FOR_DISTANCE => absolute(rank, peer),
        0 => "itself".into(),
        distance => format!("rank{distance:+} (mod {size})"),
    };
    std::cmp::min_by_key(group(&absolute), group(&relative), BTreeMap::len)
}
