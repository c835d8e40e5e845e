//! Reads the Standard Workload Format: one job to a line, in 18 numbers, of which -1 means unknown.

use std::io::{self, BufRead, Read};

/// Some twenty times the longest published trace.
const MAX_JOBS: usize = 50_000_000;
const MAX_LINE_BYTES: u64 = 64 << 10;
const FIELDS: usize = 18;
/// In seconds, some 300 years.
const LONGEST: f64 = 1e10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceJob {
    /// In seconds, as are the next two.
    pub submitted: i64,
    /// Cut off at the limit.
    pub ran: i64,
    pub limit: i64,
    pub width: u32,
    pub user: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    /// In order of submission.
    pub jobs: Vec<TraceJob>,
    pub cpus: u32,
    /// Jobs with no run time or no width, or wider than the machine.
    pub dropped: usize,
    /// Jobs whose run time stands in for a limit that was not logged. The policy sees the future of these.
    pub without_limit: usize,
}

/// Reads on from the file's name and a colon.
#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error("{line}: {cause}")]
    Line { line: usize, cause: String },
    #[error(" {0}")]
    Unreadable(#[from] io::Error),
    #[error(" it holds no job with a run time and a width that fits")]
    Empty,
}

impl Trace {
    /// The machine has `cpus`, or else what the header says, or else as many as the widest job.
    pub fn read(mut from: impl BufRead, cpus: Option<u32>) -> Result<Self, TraceError> {
        let (mut jobs, mut lines, mut bytes) = (Vec::new(), 0, Vec::new());
        let (mut max_procs, mut max_nodes) = (None, None);
        for line in 1.. {
            let at_line = |cause: String| TraceError::Line { line, cause };
            bytes.clear();
            match (&mut from)
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut bytes)? as u64
            {
                0 => break,
                _ if bytes.contains(&0) => {
                    return Err(at_line(
                        "this is binary or UTF-16; save it as plain text".into(),
                    ));
                }
                MAX_LINE_BYTES => return Err(at_line("the line is longer than 64 KiB".into())),
                _ if lines == MAX_JOBS => {
                    return Err(at_line(format!("there are more than {MAX_JOBS} jobs")));
                }
                _ => {}
            }
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}').trim();
            if text.contains('\r') {
                return Err(at_line(
                    "lines end in a lone carriage return; save it with newlines".into(),
                ));
            }
            let (data, comment) = text.split_once(';').unwrap_or((text, ""));
            max_procs = max_procs.or(header(comment, "MaxProcs"));
            max_nodes = max_nodes.or(header(comment, "MaxNodes"));
            if !data.is_empty() {
                lines += 1;
                jobs.extend(job(data).map_err(at_line)?);
            }
        }
        let widest = jobs.iter().map(|(job, _)| job.width).max();
        let cpus = cpus
            .or(max_procs)
            .or(max_nodes)
            .or(widest)
            .ok_or(TraceError::Empty)?;
        jobs.retain(|(job, _)| job.width <= cpus);
        jobs.sort_by_key(|(job, _)| job.submitted);
        jobs.first().ok_or(TraceError::Empty)?;
        Ok(Self {
            dropped: lines - jobs.len(),
            without_limit: jobs.iter().filter(|(_, has_limit)| !has_limit).count(),
            jobs: jobs.into_iter().map(|(job, _)| job).collect(),
            cpus,
        })
    }
}

fn header(comment: &str, name: &str) -> Option<u32> {
    let (key, value) = comment.split_once(':')?;
    let value = value
        .split_whitespace()
        .next()
        .filter(|_| key.trim().eq_ignore_ascii_case(name))?;
    value.parse().ok().filter(|&count| count > 0)
}

/// The job, if it is usable, and whether it has a limit of its own.
fn job(line: &str) -> Result<Option<(TraceJob, bool)>, String> {
    let (mut fields, mut count) = ([0; FIELDS], 0);
    for word in line.split_whitespace() {
        let number = word.parse::<f64>().ok().filter(|number| number.is_finite());
        let number = number
            .ok_or_else(|| format!("field {} is {word:.40}, which is not a number", count + 1))?;
        if let Some(field) = fields.get_mut(count) {
            *field = number.clamp(-1.0, LONGEST).ceil() as i64;
        }
        count += 1;
    }
    if count < FIELDS {
        return Err(format!(
            "expected the {FIELDS} fields of the Standard Workload Format, and found {count}"
        ));
    }
    let [
        _,
        submitted,
        _,
        ran,
        allocated,
        _,
        _,
        requested,
        limit,
        _,
        _,
        user,
        ..,
    ] = fields;
    let width = u32::try_from(if requested > 0 { requested } else { allocated }).unwrap_or(0);
    let (has_limit, limit) = if limit > 0 {
        (true, limit)
    } else {
        (false, ran)
    };
    let job = TraceJob {
        submitted,
        ran: ran.min(limit),
        limit,
        width,
        user,
    };
    Ok((submitted >= 0 && ran > 0 && width > 0).then_some((job, has_limit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE: &str = "; MaxProcs: 8\n\
        1 50 0 100 2 -1 -1 4 60 -1 1 7 1 -1 -1 -1 -1 -1\n\
        2 10 0 30 3 1.5 -1 -1 -1 -1 1 9 1 -1 -1 -1 -1 -1\n\
        3 20 0 0 1 -1 -1 1 60 -1 5 7 1 -1 -1 -1 -1 -1\n\
        4 30 0 10 9 -1 -1 9 60 -1 1 7 1 -1 -1 -1 -1 -1\n";

    #[test]
    fn a_trace_reads_the_same_however_it_was_saved() {
        let job = |submitted, ran, limit, width, user| TraceJob {
            submitted,
            ran,
            limit,
            width,
            user,
        };
        let expected = Trace {
            jobs: vec![job(10, 30, 30, 3, 9), job(50, 60, 60, 4, 7)],
            cpus: 8,
            dropped: 2,
            without_limit: 1,
        };
        let windows = format!("\u{feff}{}", TRACE.replace('\n', "\r\n\r\n"));
        for text in [
            TRACE.into(),
            windows,
            TRACE.replace(' ', " \t").to_lowercase(),
        ] {
            assert_eq!(Trace::read(text.as_bytes(), None).unwrap(), expected);
        }
        assert_eq!(
            Trace::read(TRACE.as_bytes(), Some(9)).unwrap().jobs.len(),
            3
        );
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, error) in [
            (
                TRACE.replace("1.5", "x"),
                "3: field 6 is x, which is not a number",
            ),
            (
                TRACE.replace(" -1 -1\n2", "\n2"),
                "2: expected the 18 fields",
            ),
            ("; nothing\n".into(), " it holds no job"),
        ] {
            let found = Trace::read(text.as_bytes(), None).unwrap_err().to_string();
            assert!(found.starts_with(error), "{found}");
        }
    }
}
