//! Slurm's patterns for the names of output files.

use crate::job::{JobId, JobInfo, JobKind};
use crate::text::is_dangerous;

/// What `%a` gives outside an array, as in Slurm.
const NO_TASK: u64 = u32::MAX as u64 - 1;
const MAX_WIDTH: usize = 10;

/// What a pattern can mention.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub job: JobId,
    pub name: &'a str,
    pub owner: &'a str,
    /// The array that the job belongs to, and its index there.
    pub task: Option<(JobId, u32)>,
}

/// Replaces `%j`, `%J`, `%A`, `%a`, `%n`, `%t` (each with an optional width), `%s`, `%x`, `%u` and `%%`.
/// Others stay.
pub fn expand(pattern: &str, subject: Subject) -> String {
    expand_on(None, pattern, subject)
}

/// What `%N` stands for: the node that evaluates the job's script, once that has started.
pub fn node_of(job: &JobInfo) -> Option<&str> {
    let run = job.progress.run().filter(|_| job.kind == JobKind::Script);
    run?.nodes.first().map(String::as_str)
}

/// Also replaces `%N`, if there is a `node`.
pub fn expand_on(node: Option<&str>, pattern: &str, subject: Subject) -> String {
    let (mut name, mut rest) = (String::new(), pattern);
    while let Some((before, after)) = rest.split_once('%') {
        name += before;
        let (digits, letter) = after.split_at(
            after
                .find(|c: char| !c.is_ascii_digit())
                .unwrap_or(after.len()),
        );
        let width = digits.parse().unwrap_or(0).min(MAX_WIDTH);
        let number = |value: u64| format!("{value:0width$}");
        let value = match letter.chars().next() {
            Some('j' | 'J') => number(subject.job.0),
            // One file takes the whole job's output, as if its first rank wrote it all.
            Some('n' | 't') => number(0),
            Some('s') => "batch".into(),
            Some('N') if let Some(node) = node => one_part(node),
            Some('A') => number(subject.task.map_or(subject.job, |(array, _)| array).0),
            Some('a') => number(subject.task.map_or(NO_TASK, |(_, index)| index.into())),
            Some('x') => one_part(subject.name),
            Some('u') => one_part(subject.owner),
            Some('%') => "%".into(),
            _ => {
                name.push('%');
                rest = after;
                continue;
            }
        };
        name += &value;
        rest = &letter[1..];
    }
    name + rest
}

/// A job's name must not choose the directory, or drive the terminal that lists it.
fn one_part(text: &str) -> String {
    match text {
        "" | "." | ".." => "_".into(),
        _ => text.replace(|c: char| c == '/' || is_dangerous(c), "_"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_expand_as_in_slurm() {
        let mut subject = Subject {
            job: JobId(12),
            name: "../a\nb",
            owner: "ann",
            task: None,
        };
        let pattern = "logs/%x-%u-%5j-%A_%a-%%j-%q-%é%";
        assert_eq!(
            expand(pattern, subject),
            "logs/.._a_b-ann-00012-12_4294967294-%j-%q-%é%"
        );
        subject.task = Some((JobId(9), 3));
        assert_eq!(expand("%A_%2a", subject), "9_03");
        assert_eq!(expand_on(Some("n1"), "%N.%J.%2t", subject), "n1.12.00");
    }
}
