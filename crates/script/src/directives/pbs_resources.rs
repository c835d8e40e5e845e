//! Reads what `qsub -l` asks for.

use super::{NO_MEANING, NO_NAMED_NODES, Pen, getopt};

const OF_JOB: [&str; 11] = [
    "walltime", "select", "nodes", "procs", "ncpus", "mem", "pmem", "ngpus", "gpus", "place",
    "feature",
];
const OF_CHUNK: [&str; 5] = ["ncpus", "mpiprocs", "ompthreads", "mem", "ngpus"];
const OF_NODE: [&str; 2] = ["ppn", "gpus"];
/// Real ones, which are only a slip away from those above.
const UNCOUNTED: [&str; 4] = ["vmem", "pvmem", "hbmem", "nodect"];

pub(super) fn read(list: &str, pen: &mut Pen) -> Result<(), String> {
    for item in list.split(',').map(str::trim).filter(|it| !it.is_empty()) {
        resource(item, pen).map_err(|cause| format!("-l {item}: {cause}"))?;
    }
    Ok(())
}

fn resource(item: &str, pen: &mut Pen) -> Result<(), String> {
    let Some((name, value)) = item.split_once('=') else {
        // Some sites have switches, such as `wd`.
        return match OF_JOB.contains(&item) || item.contains(':') {
            true => Err("expected NAME=VALUE".into()),
            false => unknown(item, &OF_JOB, pen),
        };
    };
    match name.to_lowercase().as_str() {
        "walltime" => pen.set("time", walltime(value)?),
        "select" => select(value, pen)?,
        "nodes" => nodes(value, pen)?,
        "procs" => pen.set("ntasks", count(value)?),
        "ncpus" => pen.set("cpus-per-task", count(value)?),
        "mem" => pen.set("pbs-job-mem", size(value)?),
        "pmem" => pen.set("mem-per-cpu", size(value)?),
        "ngpus" | "gpus" => pen.set("gpus", value),
        "feature" => pen.set("constraint", value.replace(':', "&")),
        "host" | "vnode" => return Err(NO_NAMED_NODES.into()),
        "place" => {
            for word in value.split(':') {
                match word {
                    "excl" | "exclhost" => pen.put("exclusive", None),
                    "free" | "pack" | "scatter" | "vscatter" => pen.set("pbs-place", word),
                    "shared" => {}
                    _ if word.starts_with("group=") => pen.ignore(word, NO_MEANING),
                    _ => return Err("expected free, pack or scatter, and shared or excl".into()),
                }
            }
        }
        other => unknown(other, &OF_JOB, pen)?,
    }
    Ok(())
}

/// Sites define resources of their own, so only what is near a known name is taken for a slip.
fn unknown(name: &str, known: &[&str], pen: &mut Pen) -> Result<(), String> {
    match getopt::nearest(name, known.iter().copied()).filter(|_| !UNCOUNTED.contains(&name)) {
        Some(meant) => return Err(format!("unknown resource {name}; did you mean {meant}?")),
        None => pen.ignore(format_args!("the resource {name}"), NO_MEANING),
    }
    Ok(())
}

/// Reads `N:A:B+M:A:B`, and gives the sum of the counts and what follows each.
fn alike_parts(list: &str) -> Result<(u32, Vec<&str>), String> {
    let (mut total, mut shape) = (0u32, None);
    for part in list.split('+') {
        let mut words: Vec<_> = part.split(':').collect();
        let number = match words.first() {
            Some(first) if !first.contains('=') => count(words.remove(0))?,
            _ => 1,
        };
        total = total.saturating_add(number);
        words.sort_unstable();
        if shape.as_ref().is_some_and(|shape| *shape != words) {
            return Err("every node of a job has the same shape, so make the parts alike".into());
        }
        shape = Some(words);
    }
    Ok((total, shape.unwrap_or_default()))
}

fn select(list: &str, pen: &mut Pen) -> Result<(), String> {
    let (chunks, words) = alike_parts(list)?;
    let (mut cpus, mut ranks, mut threads) = (None, 1, None);
    for word in words {
        let (name, value) = (word.split_once('=')).ok_or("expected N:NAME=VALUE:…")?;
        match name.to_lowercase().as_str() {
            "ncpus" => cpus = Some(count(value)?),
            "mpiprocs" => ranks = count(value)?,
            "ompthreads" => threads = Some(count(value)?),
            "mem" => pen.set("pbs-chunk-mem", size(value)?),
            "ngpus" => pen.set("gpus-per-node", value),
            "host" | "vnode" => return Err(NO_NAMED_NODES.into()),
            "walltime" | "place" => return Err(format!("put a comma before {name}, not a colon")),
            other => unknown(other, &OF_CHUNK, pen)?,
        }
    }
    let cpus_per_rank = (cpus.unwrap_or(ranks) / ranks).max(1);
    pen.set("nodes", chunks);
    pen.set("ntasks-per-node", ranks);
    pen.set("cpus-per-task", cpus_per_rank);
    pen.set("pbs-threads", threads.unwrap_or(cpus_per_rank));
    pen.put("pbs-chunks", None);
    Ok(())
}

fn nodes(list: &str, pen: &mut Pen) -> Result<(), String> {
    if list.starts_with(char::is_alphabetic) {
        return Err(NO_NAMED_NODES.into());
    }
    let ((nodes, words), mut features) = (alike_parts(list)?, Vec::new());
    pen.set("nodes", nodes);
    for word in words {
        match word.split_once('=') {
            Some(("ppn", value)) => pen.set("ntasks-per-node", count(value)?),
            Some(("gpus", value)) => pen.set("gpus-per-node", value),
            Some((name @ ("walltime" | "mem" | "pmem"), _)) => {
                return Err(format!("put a comma before {name}, not a colon"));
            }
            Some((name, _)) => unknown(name, &OF_NODE, pen)?,
            None => features.push(word),
        }
    }
    if !features.is_empty() {
        pen.set("constraint", features.join("&"));
    }
    Ok(())
}

fn count(text: &str) -> Result<u32, String> {
    let count = text.parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| format!("expected a whole number above zero, not `{text}`"))
}

/// A bare number is seconds here, and minutes to Slurm.
fn walltime(text: &str) -> Result<String, String> {
    let is_number = |field: &&str| !field.is_empty() && field.bytes().all(|it| it.is_ascii_digit());
    let fields: Vec<_> = text.split(':').collect();
    match fields[..] {
        [seconds] if is_number(&seconds) => Ok(format!("{seconds}s")),
        [_, _] | [_, _, _] if fields.iter().all(is_number) => Ok(text.into()),
        [_, _, _, _] if fields.iter().all(is_number) => Ok(text.replacen(':', "-", 1)),
        _ => Err("expected seconds, M:S or H:M:S".into()),
    }
}

/// A bare number is bytes here, and megabytes to Slurm.
fn size(text: &str) -> Result<String, String> {
    let text = text.to_lowercase();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text[digits.len()..].trim_end_matches('b');
    let power = ["", "k", "m", "g", "t"].iter().position(|it| *it == unit);
    let bytes = (power.zip(digits.parse::<u64>().ok()))
        .and_then(|(power, number)| number.checked_mul(1 << (10 * power)))
        .filter(|&bytes| bytes > 0)
        .ok_or("expected a whole number above zero with kb, mb, gb or tb")?;
    Ok(format!("{}K", bytes.div_ceil(1024)))
}
