//! Where a step's ranks spent their time, and who sent to whom.

use gangway_client::Client;
use gangway_wire::job::{JobId, StepId};
use gangway_wire::profile::{Doing, Flow, RankProfile, bin_shift};
use gangway_wire::text::escape;
use serde_json::{Value, json};

use super::millis;
use crate::failure::Result;

/// Null if there is none.
pub async fn profile(client: &Client, job: JobId, step: Option<StepId>) -> Result<Value> {
    let Some(profile) = client.profile(job, step).await? else {
        return Ok(Value::Null);
    };
    let flow = |Flow { from, to, bytes }| json!([from, to, bytes]);
    Ok(json!({
        "step": profile.step,
        "size": profile.size,
        "is_live": profile.is_live,
        "imbalance": profile.imbalance(),
        "ranks": profile.ranks().into_iter().map(rank).collect::<Value>(),
        "ranks_per_bin": 1u64 << bin_shift(profile.size),
        "traffic": profile.traffic().into_iter().map(flow).collect::<Value>(),
    }))
}

fn rank((node, rank): (&str, &RankProfile)) -> Value {
    let place = match &rank.doing {
        Doing::Calling(call) => call.site.as_ref().and_then(|site| site.place.as_ref()),
        _ => None,
    };
    let at = place.map(|it| format!(", in {it}")).unwrap_or_default();
    json!({
        "rank": rank.rank,
        "node": escape(node),
        "compute": millis(rank.times.compute),
        "communication": millis(rank.times.communication),
        "waiting": millis(rank.times.waiting),
        "peak_memory": rank.peak_memory,
        "sent": rank.sent,
        "doing": escape(&format!("{}{at}", rank.doing)),
    })
}
