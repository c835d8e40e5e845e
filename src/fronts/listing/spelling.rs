//! Slurm's words for states and reasons, and its ways with times, sizes and lists.

use std::str::FromStr;
use std::time::Duration;

use gangway_wire::job::{Ending, JobState, Progress};
use gangway_wire::units::{Size, Time};
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// All of Slurm's, with their codes. A job here is never in any but the first seven.
const STATES: [(&str, &str); 24] = [
    ("PENDING", "PD"),
    ("RUNNING", "R"),
    ("COMPLETED", "CD"),
    ("FAILED", "F"),
    ("CANCELLED", "CA"),
    ("TIMEOUT", "TO"),
    ("NODE_FAIL", "NF"),
    ("PREEMPTED", "PR"),
    ("BOOT_FAIL", "BF"),
    ("COMPLETING", "CG"),
    ("CONFIGURING", "CF"),
    ("DEADLINE", "DL"),
    ("OUT_OF_MEMORY", "OOM"),
    ("REQUEUED", "RQ"),
    ("REQUEUE_FED", "RF"),
    ("REQUEUE_HOLD", "RH"),
    ("RESIZING", "RS"),
    ("RESV_DEL_HOLD", "RD"),
    ("REVOKED", "RV"),
    ("SIGNALING", "SI"),
    ("SPECIAL_EXIT", "SE"),
    ("STAGE_OUT", "SO"),
    ("STOPPED", "ST"),
    ("SUSPENDED", "S"),
];

/// A state that a user names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateWord {
    All,
    Code(&'static str),
}

impl StateWord {
    pub const LIVE: [Self; 2] = [Self::Code("PD"), Self::Code("R")];

    pub fn means(self, state: JobState) -> bool {
        self == Self::All || self == Self::Code(state_code(state))
    }
}

impl FromStr for StateWord {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let word = text.trim().to_ascii_uppercase();
        match STATES.iter().find(|it| it.0 == word || it.1 == word) {
            Some((_, code)) => Ok(Self::Code(code)),
            None if word == "ALL" => Ok(Self::All),
            None => Err(
                "Invalid job state specified; the states are PENDING, RUNNING, COMPLETED, \
                 FAILED, CANCELLED, TIMEOUT, NODE_FAIL and all",
            ),
        }
    }
}

pub fn state_code(state: JobState) -> &'static str {
    let name = state.to_string();
    (STATES.iter().find(|it| it.0 == name)).map_or("?", |it| it.1)
}

/// The controller's reasons start with a word, which is Slurm's own but for these few.
pub fn reason(progress: &Progress) -> &str {
    match progress {
        Progress::Waiting { reason, .. } => match reason.split(':').next().unwrap_or_default() {
            "" | "Starting" | "Requeued" => "None",
            "NodesDown" => "ReqNodeNotAvail",
            "NodeUnconfirmed" => "Cleaning",
            "UserCpuLimit" => "QOSMaxCpuPerUserLimit",
            "QueueCpuLimit" => "AssocGrpCpuLimit",
            "PartitionJobLimit" => "QOSGrpJobsLimit",
            word => word,
        },
        Progress::Running(_) => "None",
        Progress::Ended { end, .. } => match end.ending {
            Ending::TimedOut(_) => "TimeLimit",
            Ending::NodeLost { .. } => "NodeDown",
            Ending::NotStarted { .. } => "JobLaunchFailure",
            Ending::RunnerBroke { .. } => "SystemFailure",
            Ending::DependencyFailed(_) | Ending::InputFailed { .. } => "DependencyNeverSatisfied",
            _ if end.ending.state() == JobState::Failed => "NonZeroExitCode",
            _ => "None",
        },
    }
}

/// `CODE:SIGNAL`. No rank dies of a signal, and only what completes has the code 0.
pub fn exit_code(ending: Option<&Ending>) -> String {
    format!("{}:0", ending.map_or(0, Ending::exit_code))
}

pub fn or_null(value: Option<String>) -> String {
    value.unwrap_or_else(|| "(null)".into())
}

/// `2030-01-31T08:00:00` in local time, or the word for none.
pub fn date(time: Option<Time>, none: &str) -> String {
    time.map_or_else(|| none.into(), |time| local(time, "%Y-%m-%dT%H:%M:%S"))
}

/// The line that opens a long listing.
pub fn date_line() -> String {
    local(Time::now(), "%a %b %d %H:%M:%S %Y\n")
}

pub fn local(time: Time, format: &str) -> String {
    let moment = Timestamp::from_millisecond(time.0).unwrap_or(Timestamp::MAX);
    let moment = moment.to_zoned_datetime(TimeZone::system());
    moment.strftime(format).to_string()
}

/// `00:10:00` or `2-03:04:00`, as in `scontrol` and `sacct`.
pub fn full_clock(span: Duration) -> String {
    let all = span.as_secs();
    let (hours, minutes, seconds) = (all / 3600 % 24, all / 60 % 60, all % 60);
    match all / (24 * 3600) {
        0 => format!("{hours:02}:{minutes:02}:{seconds:02}"),
        days => format!("{days}-{hours:02}:{minutes:02}:{seconds:02}"),
    }
}

pub fn full_limit(limit: Option<Duration>) -> String {
    limit.map_or_else(|| "UNLIMITED".into(), full_clock)
}

/// In whole megabytes, or in a larger unit if that is exact.
pub fn memory(size: Size) -> String {
    match size.0.div_ceil(1 << 20) {
        count if count > 0 && count.is_multiple_of(1 << 20) => format!("{}T", count >> 20),
        count if count > 0 && count.is_multiple_of(1 << 10) => format!("{}G", count >> 10),
        count => format!("{count}M"),
    }
}

/// Rising indices, as `1-3,7`. Like Slurm, it writes a step only for one long, even series.
pub fn indices(indices: &[u32]) -> String {
    if let [first, second, _, _, _, .., last] = *indices
        && last - first > 10
        && second - first > 1
        && (indices.windows(2)).all(|two| two[1] - two[0] == second - first)
    {
        return format!("{first}-{last}:{}", second - first);
    }
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs = indices.chunk_by(|low, high| high - low == 1);
    runs.map(run).collect::<Vec<_>>().join(",")
}

/// Sorts `n9` before `n10`.
pub fn natural_order(text: &str) -> Vec<(Option<u64>, Vec<u8>)> {
    let parts = (text.as_bytes()).chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let number = |part| str::from_utf8(part).ok()?.parse().ok();
    parts.map(|part| (number(part), part.to_vec())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indices_are_written_as_slurm_writes_them() {
        for (array, shown) in [
            ("3", "3"),
            ("1,2,3,7,8", "1-3,7-8"),
            ("1-11:2", "1,3,5,7,9,11"),
            ("1-13:2", "1-13:2"),
            ("1-13:2,50", "1,3,5,7,9,11,13,50"),
            ("0-4294967295:4294967295", "0,4294967295"),
        ] {
            let array: gangway_wire::wishes::Array = array.parse().unwrap();
            assert_eq!(indices(&array.indices().collect::<Vec<_>>()), shown);
        }
    }

    #[test]
    fn spans_and_sizes_take_slurms_forms() {
        assert_eq!(full_clock(Duration::from_secs(600)), "00:10:00");
        assert_eq!(full_clock(Duration::from_secs(183_845)), "2-03:04:05");
        let sizes = [1, 4000 << 20, 2 << 30, 1 << 40].map(|bytes| memory(Size(bytes)));
        assert_eq!(sizes, ["1M", "4000M", "2G", "1T"]);
    }

    #[test]
    fn numbers_in_names_sort_by_value() {
        let mut names = ["n10", "m2", "n9", "n9a"];
        names.sort_by_key(|name| natural_order(name));
        assert_eq!(names, ["m2", "n9", "n9a", "n10"]);
    }
}
