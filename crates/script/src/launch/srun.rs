//! `srun`'s options.

use super::Launch;

/// What a table's option takes: `=` marks a value, and `?` one that may follow an `=`.
type Table = &'static [&'static str];

const OBEYED: Table = &[
    "ntasks=",
    "nodes=",
    "cpus-per-task=",
    "ntasks-per-node=",
    "tasks-per-node=",
    "label",
    "job-name=",
    "time=",
    "export=",
    "input=",
    "output=",
    "error=",
    "open-mode=",
    "chdir=",
];
/// They tune what Gangway decides itself, or were settled for the whole job.
const NEEDLESS: Table = &[
    "account=",
    "acctg-freq=",
    "bcast?",
    "comment=",
    "compress?",
    "constraint=",
    "contiguous",
    "core-spec=",
    "cores-per-socket=",
    "cpu-bind=",
    "cpu_bind=",
    "cpu-freq=",
    "cpus-per-gpu=",
    "disable-status",
    "exact",
    "exclusive?",
    "extra-node-info=",
    "gpu-bind=",
    "gpu-freq=",
    "gres-flags=",
    "hint=",
    "immediate?",
    "jobid=",
    "kill-on-bad-exit?",
    "licenses=",
    "mem-bind=",
    "mem_bind=",
    "mincpus=",
    "mpi=",
    "network=",
    "nice?",
    "no-kill?",
    "ntasks-per-core=",
    "ntasks-per-gpu=",
    "ntasks-per-socket=",
    "overcommit",
    "overlap",
    "oversubscribe",
    "partition=",
    "preserve-env",
    "profile=",
    "propagate?",
    "qos=",
    "quiet",
    "quit-on-interrupt",
    "reservation=",
    "resv-ports?",
    "slurmd-debug=",
    "sockets-per-node=",
    "spread-job",
    "switches=",
    "threads-per-core=",
    "time-min=",
    "tmp=",
    "unbuffered",
    "use-min-nodes",
    "verbose",
    "wait=",
    "wckey=",
    "whole",
];
const PLACEMENT: Table = &[
    "distribution=",
    "exclude=",
    "nodefile=",
    "nodelist=",
    "relative=",
];
const RESOURCES: Table = &[
    "gpus=",
    "gpus-per-node=",
    "gpus-per-socket=",
    "gpus-per-task=",
    "gres=",
    "mem=",
    "mem-per-cpu=",
    "mem-per-gpu=",
];
const UNSUPPORTED: Table = &[
    "container=",
    "epilog=",
    "het-group=",
    "multi-prog",
    "prolog=",
    "pty",
    "signal=",
    "task-epilog=",
    "task-prolog=",
    "x11?",
];
const LETTERS: [(char, &str); 34] = [
    ('A', "account"),
    ('B', "extra-node-info"),
    ('c', "cpus-per-task"),
    ('C', "constraint"),
    ('D', "chdir"),
    ('e', "error"),
    ('E', "preserve-env"),
    ('F', "nodefile"),
    ('G', "gpus"),
    ('i', "input"),
    ('I', "immediate"),
    ('J', "job-name"),
    ('k', "no-kill"),
    ('K', "kill-on-bad-exit"),
    ('l', "label"),
    ('L', "licenses"),
    ('m', "distribution"),
    ('n', "ntasks"),
    ('N', "nodes"),
    ('o', "output"),
    ('O', "overcommit"),
    ('p', "partition"),
    ('q', "qos"),
    ('Q', "quiet"),
    ('r', "relative"),
    ('s', "oversubscribe"),
    ('S', "core-spec"),
    ('t', "time"),
    ('u', "unbuffered"),
    ('v', "verbose"),
    ('w', "nodelist"),
    ('W', "wait"),
    ('x', "exclude"),
    ('X', "disable-status"),
];

fn name_of(entry: &str) -> &str {
    entry.trim_end_matches(['=', '?'])
}

/// As with `getopt_long`, any start of a name will do if no other shares it.
fn find(name: &str) -> Result<&'static str, String> {
    let all = [OBEYED, NEEDLESS, PLACEMENT, RESOURCES, UNSUPPORTED].concat();
    let candidates: Vec<_> = all.into_iter().filter(|it| it.starts_with(name)).collect();
    match (
        candidates.iter().find(|it| name_of(it) == name),
        &candidates[..],
    ) {
        (Some(entry), _) | (None, [entry]) => Ok(entry),
        (None, []) => Err(format!("unrecognized option '--{name}'")),
        (None, _) => Err(format!("option '--{name}' is ambiguous; write it in full")),
    }
}

/// Reads the words after `srun`.
pub fn parse_srun(words: &[String]) -> Result<Launch, String> {
    let mut launch = Launch::default();
    let mut rest = words;
    while let Some(word) = rest
        .first()
        .filter(|it| it.starts_with('-') && it.len() > 1)
    {
        rest = &rest[1..];
        let mut obey = |entry: &str, attached: Option<&str>| {
            let value = match attached {
                Some(_) if entry == name_of(entry) => {
                    return Err(format!("--{entry} takes no value"));
                }
                Some(value) => value,
                None if entry.ends_with('=') => rest
                    .split_off_first()
                    .ok_or_else(|| format!("{word} needs a value"))?,
                None => "",
            };
            launch.obey(entry, value)
        };
        if word == "--" {
            break;
        } else if let Some(long) = word.strip_prefix("--") {
            let (name, value) = long
                .split_once('=')
                .map_or((long, None), |it| (it.0, Some(it.1)));
            obey(find(name)?, value)?;
            continue;
        }
        let mut letters = word[1..].chars();
        while let Some(letter) = letters.next() {
            let name = LETTERS.iter().find(|it| it.0 == letter);
            let entry = find(
                name.ok_or_else(|| format!("invalid option -- '{letter}'"))?
                    .1,
            )?;
            let attached =
                Some(letters.as_str()).filter(|it| entry != name_of(entry) && !it.is_empty());
            obey(entry, attached)?;
            if attached.is_some() {
                break;
            }
        }
    }
    launch.with_command(rest)
}

impl Launch {
    fn obey(&mut self, entry: &str, value: &str) -> Result<(), String> {
        let option = &format!("--{}", name_of(entry));
        let text = Some(value.to_owned());
        match name_of(entry) {
            "ntasks" if value == "p" => {
                return Err("-np is an option of mpirun; write -n".to_owned());
            }
            "ntasks" => self.shape.ranks = self.count(option, value)?,
            "nodes" => {
                let least = value.split_once('-').map_or(value, |range| range.0);
                self.shape.nodes = self.count(option, least)?;
            }
            "cpus-per-task" => self.shape.cpus_per_rank = self.count(option, value)?,
            "ntasks-per-node" | "tasks-per-node" => {
                self.shape.ranks_per_node = self.count(option, value)?
            }
            "label" => self.label = true,
            "job-name" => self.name = text,
            "time" => self.time = text,
            "export" => self.export = value.split(',').map(str::to_owned).collect(),
            "input" => self.input = text.filter(|_| !value.eq_ignore_ascii_case("all")),
            "output" | "error" => {
                let mut marks = value.split('%').skip(1);
                if marks.any(|it| {
                    it.trim_start_matches(char::is_numeric)
                        .starts_with(['t', 'n', 'N'])
                }) {
                    self.warnings.push(format!("all ranks write to the first one's file of {option}={value}; tell them apart with --label"));
                }
                *(if entry == "output=" {
                    &mut self.output
                } else {
                    &mut self.error
                }) = text;
            }
            "open-mode" => self.appends = value.starts_with(['a', 'A']),
            "chdir" => self.chdir = text,
            "distribution" if value.starts_with("block") => {}
            _ if PLACEMENT.contains(&entry) => {
                self.ignore(option, "Gangway places the ranks, in blocks")
            }
            _ if RESOURCES.contains(&entry) => {
                self.ignore(option, "a step has the memory and GPUs of its job")
            }
            _ if UNSUPPORTED.contains(&entry) => {
                return Err(format!("{option} is not supported in a step"));
            }
            _ => {}
        }
        Ok(())
    }
}
