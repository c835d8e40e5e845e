//! Tells owners of their jobs by mail, through the operator's sendmail. No job ever waits for it.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gangway_wire::job::{End, Ending, JobId, JobState, Progress};
use gangway_wire::mail::{Occasions, Recipients};
use gangway_wire::text::escape;
use gangway_wire::units::Time;
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::mpsc;

use crate::store::JobRecord;

const MAX_WAITING: usize = 4096;
const MAX_PER_USER_AND_HOUR: u32 = 1000;
const HOUR: Duration = Duration::from_secs(3600);
const SENDMAIL_TIMEOUT: Duration = Duration::from_secs(30);
/// RFC 5322 allows a line 998 bytes.
const MAX_PLAIN_SUBJECT_BYTES: usize = 900;
/// Keeps a line that holds an encoded word within RFC 2047's 76 bytes.
const ENCODED_WORD_BYTES: usize = 39;

pub(super) struct Mailer {
    outbox: Option<mpsc::Sender<Letter>>,
    /// When each user's hour began, and their letters since.
    counts: Mutex<HashMap<String, (Time, u32)>>,
}

struct Letter {
    job: JobId,
    to: Recipients,
    text: String,
}

impl Mailer {
    pub fn new(sendmail: Option<PathBuf>) -> Self {
        let outbox = sendmail.map(|sendmail| {
            let (outbox, letters) = mpsc::channel(MAX_WAITING);
            tokio::spawn(deliver_all(sendmail, letters));
            outbox
        });
        Self {
            outbox,
            counts: Mutex::default(),
        }
    }

    /// For a job that has just started, ended or been requeued, once that is on disk.
    pub fn tell(&self, record: &JobRecord) {
        let Some((outbox, mail)) = self.outbox.as_ref().zip(record.spec.wishes.mail.as_ref())
        else {
            return;
        };
        let to = mail.to.clone().or_else(|| record.owner.parse().ok());
        let Some((to, subject)) = to.zip(subject(record, mail.occasions)) else {
            return;
        };
        let (job, text) = (record.id, message(record, &to, &subject));
        if !self.counts_in(&record.owner, Time::now()) {
            tracing::warn!("no mail about job {job}: its owner has had too many this hour");
        } else if outbox.try_send(Letter { job, to, text }).is_err() {
            tracing::warn!("no mail about job {job}: {MAX_WAITING} are waiting for sendmail");
        }
    }

    fn counts_in(&self, owner: &str, now: Time) -> bool {
        let mut counts = self.counts.lock();
        let (since, count) = counts.entry(owner.into()).or_insert((now, 0));
        if now.since(*since) >= HOUR {
            (*since, *count) = (now, 0);
        }
        *count = count.saturating_add(1);
        *count <= MAX_PER_USER_AND_HOUR
    }
}

/// In Slurm's words, by which people filter their mail. Gives nothing if this news is not wanted.
fn subject(record: &JobRecord, wanted: Occasions) -> Option<String> {
    let (id, state, is_array) = (record.id, &record.state, record.array().is_some());
    let job = match (record.task, wanted.has(Occasions::ARRAY_TASKS)) {
        (Some((array, index)), true) => format!("Array Task Job_id={array}_{index} ({id})"),
        (None, false) if is_array => format!("Array Summary Job_id={id}_* ({id})"),
        (None, _) if !is_array => format!("Job_id={id}"),
        _ => return None,
    };
    let (news, time) = match &state.progress {
        Progress::Running(run) if wanted.has(Occasions::BEGIN) => {
            let waited = clock(run.started_at.since(record.submitted_at));
            ("Began", format!(", Queued time {waited}"))
        }
        Progress::Waiting { .. } if wanted.has(Occasions::REQUEUE) => {
            let run = state.earlier.last()?;
            let ran = clock(run.steps.last()?.end.as_ref()?.at.since(run.started_at));
            ("Requeued", format!(", Run time {ran}"))
        }
        Progress::Ended { run, end } => {
            let ran = clock((end.at).since(run.as_ref().map_or(end.at, |run| run.started_at)));
            (end_news(end, wanted)?, format!(", Run time {ran}"))
        }
        _ => return None,
    };
    let outcome = state.progress.end().map(|End { ending, .. }| {
        let (state, code) = (ending.state(), ending.exit_code());
        match (record.array(), ending) {
            (None, _) => format!(", {state}, ExitCode {code}"),
            (_, Ending::Completed) => format!(", {state}, ExitCode [0-0]"),
            (Some(array), Ending::TasksFailed { failed, .. }) if *failed < array.count() => {
                format!(", Mixed, ExitCode [0-{code}]")
            }
            _ => format!(", {state}, MaxExitCode [{code}]"),
        }
    });
    Some(format!(
        "Slurm {job} Name={} {news}{}{}",
        escape(&record.spec.name),
        if is_array { "" } else { &time },
        outcome.unwrap_or_default()
    ))
}

/// One end makes one mail, under the most telling of the names that were asked for.
fn end_news(End { ending, .. }: &End, wanted: Occasions) -> Option<&'static str> {
    let has_failed = !matches!(ending.state(), JobState::Completed | JobState::Cancelled);
    let (is_orphan, is_late) = (
        matches!(ending, Ending::DependencyFailed(_)),
        matches!(ending, Ending::TimedOut(_)),
    );
    let names = [
        (is_orphan, Occasions::INVALID_DEPEND, "Invalid dependency"),
        (has_failed, Occasions::FAIL, "Failed"),
        (is_late, Occasions::TIME_LIMIT, "Reached time limit"),
        (true, Occasions::END, "Ended"),
    ];
    let mut fitting =
        (names.into_iter()).filter(|&(fits, occasion, _)| fits && wanted.has(occasion));
    fitting.next().map(|(.., name)| name)
}

fn clock(span: Duration) -> String {
    let (seconds, minutes, hours) = (span.as_secs(), span.as_secs() / 60, span.as_secs() / 3600);
    let clock = format!("{:02}:{:02}:{:02}", hours % 24, minutes % 60, seconds % 60);
    match hours / 24 {
        0 => clock,
        days => format!("{days}-{clock}"),
    }
}

/// The body has none of the job's own words, so that no user can write to a stranger through it.
fn message(record: &JobRecord, to: &Recipients, subject: &str) -> String {
    let JobRecord { id, owner, .. } = record;
    format!(
        "To: {to}\nSubject: {}\nAuto-Submitted: auto-generated\n\n\
         Job {id} of {owner} is {}. `gangway status {id}` tells more.\n",
        header_text(subject),
        record.state.progress.state()
    )
}

/// Encodes, as RFC 2047 does, what is not ASCII, is too long for a line, or looks encoded already.
fn header_text(mut text: &str) -> String {
    if text.is_ascii() && text.len() <= MAX_PLAIN_SUBJECT_BYTES && !text.contains("=?") {
        return text.into();
    }
    let mut words = Vec::new();
    while !text.is_empty() {
        let word;
        (word, text) = text.split_at(text.floor_char_boundary(ENCODED_WORD_BYTES));
        words.push(format!("=?utf-8?B?{}?=", BASE64_STANDARD.encode(word)));
    }
    words.join("\n ")
}

/// One at a time, so that a job's mails keep their order.
async fn deliver_all(sendmail: PathBuf, mut letters: mpsc::Receiver<Letter>) {
    while let Some(letter) = letters.recv().await {
        let sent = tokio::time::timeout(SENDMAIL_TIMEOUT, deliver(&sendmail, &letter)).await;
        if let Err(error) = sent.unwrap_or_else(|late| Err(late.into())) {
            let program = sendmail.display();
            tracing::warn!("no mail about job {}: {program}: {error}", letter.job);
        }
    }
}

async fn deliver(sendmail: &Path, letter: &Letter) -> io::Result<()> {
    let mut child = Command::new(sendmail)
        .arg("-i")
        .args(letter.to.addresses())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    if let Some(mut input) = child.stdin.take() {
        input.write_all(letter.text.as_bytes()).await?;
    }
    match child.wait().await? {
        status if status.success() => Ok(()),
        status => Err(io::Error::other(status.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_mail_is_bounded_for_each_hour() {
        let (mailer, start) = (Mailer::new(None), Time(0));
        let sent = (0..2000).filter(|_| mailer.counts_in("ann", start));
        assert_eq!(sent.count(), 1000);
        assert!(mailer.counts_in("bob", start));
        assert!(mailer.counts_in("ann", start.after(HOUR)));
    }

    #[test]
    fn a_subject_in_any_language_is_folded_between_whole_characters() {
        let subject = "a計算".repeat(20);
        let decode = |line: &str| {
            assert!("Subject: ".len() + line.len() <= 76, "{line}");
            let word = line.strip_prefix("=?utf-8?B?").unwrap();
            let bytes = BASE64_STANDARD.decode(word.strip_suffix("?=").unwrap());
            String::from_utf8(bytes.unwrap()).unwrap()
        };
        let header = header_text(&subject);
        assert_eq!(header.split("\n ").map(decode).collect::<String>(), subject);
    }
}
