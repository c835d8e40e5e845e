//! A replay as JSON. Scripts rely on the names; docs/scheduling.md lists them.

use gangway_scheduler::replay::{Figures, Trace, Tuning};
use serde_json::{Value, json};

use crate::config::{PolicyName, weights_section};

pub(super) fn comparison(trace: &Trace, results: &[(PolicyName, Figures)]) -> Value {
    let object = |(policy, figures): &(PolicyName, Figures)| {
        let mut object = json!(figures);
        object["policy"] = policy.as_str().into();
        object["cpus"] = trace.cpus.into();
        object["dropped"] = trace.dropped.into();
        object["without_limit"] = trace.without_limit.into();
        object
    };
    match results {
        [only] => object(only),
        several => several.iter().map(object).collect(),
    }
}

pub(super) fn tuning(tuning: &Tuning) -> Value {
    let part = |[before, after]: &[Figures; 2]| json!({ "before": before, "after": after });
    json!({
        "replays": tuning.replays,
        "first_part": part(&tuning.on_first_part),
        "rest": part(&tuning.on_the_rest),
        "rest_got_worse": super::got_worse(tuning),
        "configuration": weights_section(tuning.weights),
    })
}
