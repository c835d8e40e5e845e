//! A job's timelines in Chrome's Trace Event format, which Perfetto opens.
//!
//! A node is a process, a rank a thread, and a call a slice. The gaps are computing.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use gangway_wire::job::StepId;
use gangway_wire::timeline::{Span, Timeline};
use serde_json::{Value, json};

pub fn write(timelines: &[(StepId, Timeline)], mut to: impl Write) -> io::Result<()> {
    let all = || timelines.iter().map(|(_, timeline)| timeline);
    let names: BTreeSet<_> = all().map(|it| &it.node).collect();
    let processes: BTreeMap<_, _> = names.into_iter().zip(1u32..).collect();
    let threads: BTreeSet<_> = all().map(|it| (processes[&it.node], it.rank)).collect();
    let origin = all().map(|it| it.epoch).min().unwrap_or_default();
    // Perfetto takes thread 0 for a kernel's idle task, and wants ids to be unique across processes.
    let ids: BTreeMap<_, _> = threads.into_iter().zip(processes.len() + 1..).collect();

    let mut separator = "";
    to.write_all(br#"{"displayTimeUnit":"ms","traceEvents":["#)?;
    let mut emit = |event: Value| write!(to, "{}\n{event}", std::mem::replace(&mut separator, ","));
    for (node, pid) in &processes {
        emit(json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": node}}))?;
    }
    for ((pid, rank), tid) in &ids {
        let args = json!({"name": format!("rank {rank}")});
        emit(json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": args}))?;
    }
    let mut last_ends = BTreeMap::new();
    for (step, timeline) in timelines {
        let ended = timeline.spans.iter().filter(|it| it.calls > 0);
        let last = last_ends.entry((step, timeline.rank)).or_default();
        *last = ended.map(|it| it.end).max().max(*last);
    }
    for (step, timeline) in timelines {
        let is_last_word =
            |it: &&Span| it.calls > 0 || last_ends[&(step, timeline.rank)] <= Some(it.start);
        let pid = processes[&timeline.node];
        let offset = (timeline.epoch - origin).as_nanos() as f64;
        for span in timeline.spans.iter().filter(is_last_word) {
            emit(json!({
                "ph": if span.calls > 0 { "X" } else { "B" },
                "name": timeline.functions.get(span.function as usize),
                "pid": pid,
                "tid": ids[&(pid, timeline.rank)],
                "ts": (offset + span.start as f64) / 1e3,
                "dur": span.end.saturating_sub(span.start) as f64 / 1e3,
                "args": arguments(*step, span),
            }))?;
        }
    }
    to.write_all(b"\n]}\n")?;
    to.flush()
}

fn arguments(step: StepId, span: &Span) -> Value {
    let errand = span.errand;
    let way = match errand {
        Some(errand) if errand.is_send => "to",
        _ => "from",
    };
    let all = [
        ("step", step.0.checked_sub(1).map(Value::from)),
        (way, errand.and_then(|it| it.peer).map(Value::from)),
        ("tag", errand.and_then(|it| it.tag).map(Value::from)),
        ("bytes sent", (span.sent > 0).then(|| span.sent.into())),
        ("calls", (span.calls > 1).then(|| span.calls.into())),
    ];
    let given = |(name, value): (&str, Option<Value>)| Some((name.to_owned(), value?));
    Value::Object(all.into_iter().filter_map(given).collect())
}
