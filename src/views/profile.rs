//! Where a step's time went, and what each of its ranks is doing.

use std::time::Duration;

use gangway_wire::profile::{self, Doing, Profile, RankProfile, Times};
use serde_json::{Value, json};

use super::or_nothing;
use crate::terminal::table;

/// With more ranks than this, a summary shows only those that stand out.
const MAX_ROWS: usize = 16;

type Placed<'a> = (&'a str, &'a RankProfile);

/// With `every_rank`, it also says what each is doing, or did last.
pub fn summary(profile: &Profile, every_rank: bool) -> String {
    let all = profile.ranks();
    let shown = match every_rank || all.len() <= MAX_ROWS {
        true => all.clone(),
        false => outstanding(&all),
    };
    let state = match (every_rank, profile.is_live) {
        (false, _) => "",
        (true, true) => "DOING",
        (true, false) => "LAST",
    };
    let titles = [
        "RANK",
        "NODE",
        "COMPUTE",
        "COMMUNICATION",
        "WAITING",
        "MEMORY",
        "SENT",
        state,
    ];
    let row = |&(node, it): &Placed| {
        let [compute, communication, waiting] = parts(it.times).map(seconds);
        [
            it.rank.to_string(),
            node.into(),
            compute,
            communication,
            waiting,
            or_nothing(it.peak_memory),
            it.sent.to_string(),
            (every_rank.then(|| doing(&it.doing))).unwrap_or_default(),
        ]
    };
    let rows = [titles.map(String::from)].into_iter();
    let mut text = overall(profile, &all) + &table(rows.chain(shown.iter().map(row)));
    if shown.len() < all.len() {
        text += &format!(
            "These are the extremes; `status --ranks` shows all {}.\n",
            all.len()
        );
    }
    text
}

fn overall(profile: &Profile, all: &[Placed]) -> String {
    let sum = |part: usize| -> f64 {
        let each = all.iter().map(|(_, it)| parts(it.times)[part]);
        each.map(|time| time.as_secs_f64()).sum()
    };
    let sums = [0, 1, 2].map(sum);
    let total = sums.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let [compute, communication, waiting] = sums.map(|sum| 100.0 * sum / total);
    let shares =
        format!("{compute:.0}% compute, {communication:.0}% communication, {waiting:.0}% waiting");
    let busiest = all.iter().max_by_key(|(_, it)| it.times.compute);
    let imbalance = (profile.imbalance().zip(busiest)).map(|(excess, (_, it))| {
        let percent = 100.0 * excess;
        format!(
            "{percent:.0}%: rank {} computes that much longer than the mean",
            it.rank
        )
    });
    let missing = (profile.size as usize).saturating_sub(all.len());
    let rows = [
        (
            "step",
            profile.step.0.checked_sub(1).map(|it| it.to_string()),
        ),
        ("time of ranks", Some(shares)),
        ("imbalance", imbalance.filter(|_| all.len() > 1)),
        (
            "missing",
            (missing > 0).then(|| format!("{missing} ranks, whose nodes did not report")),
        ),
    ];
    table((rows.into_iter()).filter_map(|(label, value)| Some([label.into(), value?])))
}

/// The least and the most of each measure.
fn outstanding<'a>(all: &[Placed<'a>]) -> Vec<Placed<'a>> {
    let measure = |which: usize, it: &RankProfile| match parts(it.times).get(which) {
        Some(time) => time.as_nanos(),
        None => it.peak_memory.unwrap_or_default().0.into(),
    };
    let mut chosen = Vec::new();
    for which in 0..4 {
        chosen.extend(all.iter().min_by_key(|(_, it)| measure(which, it)));
        chosen.extend(all.iter().max_by_key(|(_, it)| measure(which, it)));
    }
    chosen.sort_by_key(|(_, it): &Placed| it.rank);
    chosen.dedup_by_key(|(_, it)| it.rank);
    chosen
}

fn parts(times: Times) -> [Duration; 3] {
    [times.compute, times.communication, times.waiting]
}

fn seconds(time: Duration) -> String {
    format!("{:.3}s", time.as_secs_f64())
}

fn doing(doing: &Doing) -> String {
    match place(doing) {
        Some(place) => format!("{doing}, in {place}"),
        None => doing.to_string(),
    }
}

fn place(doing: &Doing) -> Option<&str> {
    match doing {
        Doing::Calling(call) => call.site.as_ref()?.place.as_deref(),
        _ => None,
    }
}

pub fn json(profile: &Profile) -> Value {
    let flow = |it: profile::Flow| json!({"from": it.from, "to": it.to, "bytes": it.bytes});
    json!({
        "step": profile.step.0.checked_sub(1),
        "live": profile.is_live,
        "imbalance": profile.imbalance(),
        "ranks": profile.ranks().into_iter().map(rank).collect::<Value>(),
        "ranks_per_bin": 1u32 << profile::bin_shift(profile.size),
        "traffic": profile.traffic().into_iter().map(flow).collect::<Value>(),
    })
}

fn rank((node, it): Placed) -> Value {
    let (state, call) = match &it.doing {
        Doing::Computing => ("computing", None),
        Doing::Calling(call) if call.is_waiting => ("waiting", Some(call)),
        Doing::Calling(call) => ("communicating", Some(call)),
        Doing::Ended => ("ended", None),
    };
    let errand = call.and_then(|call| call.errand);
    json!({
        "rank": it.rank,
        "node": node,
        "compute_s": it.times.compute.as_secs_f64(),
        "communication_s": it.times.communication.as_secs_f64(),
        "waiting_s": it.times.waiting.as_secs_f64(),
        "peak_memory_bytes": it.peak_memory,
        "sent_bytes": it.sent,
        "state": state,
        "call": call.map(|call| &call.function),
        "peer": errand.and_then(|it| it.peer),
        "tag": errand.and_then(|it| it.tag),
        "place": place(&it.doing),
    })
}
