//! The tables of `qstat`, `qstat -a` and `qstat -B`.

use std::time::Duration;

use gangway_wire::job::Usage;

use super::{clock, id, state};
use crate::fronts::listing::layout::{Column, Layout};
use crate::fronts::listing::{CLUSTER, Entry, spelling};

const NONE: &str = "--";

/// A title, the width, which is negative to align left, what follows, and the value.
type Field = (&'static str, i8, &'static str, fn(&Entry) -> String);

#[rustfmt::skip]
const PLAIN: [Field; 6] = [
    ("Job id", -16, "  ", id),
    ("Name", -16, " ", name),
    ("User", -16, "  ", |it| it.job.owner.clone()),
    ("Time Use", 8, " ", cpu_time),
    ("S", 1, " ", |it| state(it).into()),
    ("Queue", 0, "", |it| it.job.partition.clone()),
];

#[rustfmt::skip]
const ALTERNATIVE: [Field; 11] = [
    ("Job ID", -15, " ", id),
    ("Username", -8, " ", |it| it.job.owner.clone()),
    ("Queue", -8, " ", |it| it.job.partition.clone()),
    ("Jobname", -10, " ", name),
    ("SessID", 6, " ", |_| NONE.into()),
    ("NDS", 3, " ", |it| it.node_count().to_string()),
    ("TSK", 3, " ", |it| it.job.resources.cpus().to_string()),
    ("Memory", 6, " ", |it| it.memory().map_or(NONE.into(), |size| spelling::memory(size).to_lowercase() + "b")),
    ("Time ", 5, " ", |it| hours_and_minutes(it.limit())),
    ("S", 1, " ", |it| state(it).into()),
    ("Time ", 5, "", |it| hours_and_minutes(it.started_at().map(|_| it.elapsed()))),
];

pub fn plain(entries: &[Entry], whole: bool) -> String {
    table(&PLAIN, entries, whole)
}

pub fn alternative(entries: &[Entry], whole: bool) -> String {
    let table = table(&ALTERNATIVE, entries, whole);
    let indent = table.find("Memory").unwrap_or(0);
    format!("\n{CLUSTER}: \n{:indent$}Req'd  Req'd   Elap\n{table}", "")
}

pub fn server(entries: &[Entry]) -> String {
    let count = |states: &[&str]| (entries.iter().filter(|it| states.contains(&state(it)))).count();
    let (queued, running, held) = (count(&["Q"]), count(&["R", "B"]), count(&["H"]));
    format!(
        "Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext Status\n\
         ---------------- ----- ----- ----- ----- ----- ----- ----- ----- -----------\n\
         {CLUSTER:16}     0 {:5} {queued:5} {running:5} {held:5}     0     0     0 Active\n",
        queued + running + held
    )
}

/// Only names are ever cut, since a part of an id or a number would be another.
fn table(fields: &[Field], entries: &[Entry], whole: bool) -> String {
    let column = |&(title, width, suffix, value): &Field| Column {
        width: width.unsigned_abs().into(),
        to_right: width > 0,
        grows: whole || !matches!(title, "Name" | "Jobname"),
        ..Column::new(title, value, suffix)
    };
    let layout = Layout {
        cut_mark: Some('*'),
        ruled: true,
        ..Layout::new(fields.iter().map(column).collect())
    };
    layout.render(entries, true)
}

/// PBS allows no space in one, so tools split these tables at spaces.
fn name(entry: &Entry) -> String {
    entry.job.name.replace(char::is_whitespace, "_")
}

fn cpu_time(entry: &Entry) -> String {
    match entry.job.usage == Usage::default() {
        true => "0".into(),
        false => clock(entry.job.usage.cpu),
    }
}

fn hours_and_minutes(span: Option<Duration>) -> String {
    let minutes = span.map(|span| span.as_secs() / 60);
    minutes.map_or(NONE.into(), |it| format!("{:02}:{:02}", it / 60, it % 60))
}
