//! The options of Open MPI's and MPICH's `mpirun`.

use std::ffi::OsStr;

use super::Launch;

/// What one of `mpirun`'s options asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MpirunOption {
    Ranks,
    RanksPerNode,
    /// It takes `NAME`, `NAME=VALUE` or a list of names.
    Export,
    /// It takes a variable's name, then its value.
    Variable,
    ExportAll,
    /// It takes a policy, which may hold a count of ranks for each node.
    MapBy,
    /// It tunes what Gangway decides itself, and has this many values.
    Needless(usize),
    Hosts,
    Directory,
    Tags,
}

impl MpirunOption {
    /// Both `-name` and `--name` are in use for each.
    pub fn named(option: &str) -> Option<Self> {
        Some(match option.trim_start_matches('-') {
            "np" | "n" => Self::Ranks,
            "ppn" | "npernode" | "perhost" => Self::RanksPerNode,
            "x" | "genvlist" | "envlist" => Self::Export,
            "genv" | "env" => Self::Variable,
            "genvall" | "envall" => Self::ExportAll,
            "map-by" => Self::MapBy,
            "oversubscribe" | "allow-run-as-root" | "use-hwthread-cpus" | "report-bindings"
            | "display-map" | "display-allocation" => Self::Needless(0),
            "bind-to" | "rank-by" | "launcher" | "bootstrap" | "iface" => Self::Needless(1),
            "mca" | "gmca" => Self::Needless(2),
            "host" | "hosts" | "H" | "hostfile" | "machinefile" | "f" => Self::Hosts,
            "wdir" | "wd" => Self::Directory,
            "tag-output" | "prepend-rank" | "l" => Self::Tags,
            _ => return None,
        })
    }

    /// The `N` of `--map-by ppr:N:node`.
    pub fn ranks_per_node(policy: &str) -> Option<&str> {
        let (count, unit) = policy.strip_prefix("ppr:")?.split_once(':')?;
        unit.starts_with("node").then_some(count)
    }
}

/// Refuses `a : -n 2 b` and `a : ./b`.
pub fn check_one_program(words: &[impl AsRef<OsStr>]) -> Result<(), String> {
    let starts_another = |pair: &[_]| {
        let [colon, option] = [&pair[0], &pair[1]].map(AsRef::<OsStr>::as_ref);
        colon == ":" && matches!(option.as_encoded_bytes(), [b'-', ..] | [b'.', b'/', ..])
    };
    if words.windows(2).any(starts_another) {
        return Err(
            "a job runs one program, so `:` cannot add another; choose by rank inside one"
                .to_owned(),
        );
    }
    Ok(())
}

/// Reads the words after `mpirun`.
pub fn parse_mpirun(words: &[String]) -> Result<Launch, String> {
    let mut launch = Launch {
        export: vec!["ALL".to_owned()],
        ..Launch::default()
    };
    let mut rest = words;
    while let Some(word) = rest.first().filter(|it| it.starts_with('-')) {
        rest = &rest[1..];
        if word == "--" {
            break;
        }
        let (option, mut attached) = word
            .split_once('=')
            .map_or((&**word, None), |it| (it.0, Some(it.1)));
        let mut value = || {
            let value = attached
                .take()
                .or_else(|| rest.split_off_first().map(String::as_str));
            value.ok_or_else(|| format!("{option} needs a value"))
        };
        // Outside a script, these two are options of `gangway run`.
        let meaning = match option {
            "-N" => Some(MpirunOption::RanksPerNode),
            "-c" => Some(MpirunOption::Ranks),
            _ => MpirunOption::named(option),
        };
        match meaning.ok_or_else(|| format!("unrecognized option '{option}'"))? {
            MpirunOption::Ranks => launch.shape.ranks = launch.count(option, value()?)?,
            MpirunOption::RanksPerNode => {
                launch.shape.ranks_per_node = launch.count(option, value()?)?
            }
            MpirunOption::Export => launch.export.push(value()?.to_owned()),
            MpirunOption::Variable => launch.export.push(match value()? {
                both if both.contains('=') => both.to_owned(),
                name => format!("{name}={}", value()?),
            }),
            MpirunOption::ExportAll => {}
            MpirunOption::MapBy => {
                if let Some(count) = MpirunOption::ranks_per_node(value()?) {
                    launch.shape.ranks_per_node = launch.count(option, count)?;
                }
            }
            MpirunOption::Needless(values) => (0..values).try_for_each(|_| value().map(drop))?,
            MpirunOption::Hosts => {
                // What is known only at run time, like `$PBS_NODEFILE`, lists the job's own nodes.
                if !value()?.contains(crate::expand::UNKNOWN) {
                    launch.ignore(option, "a step runs on the nodes of its job");
                }
            }
            MpirunOption::Directory => launch.chdir = Some(value()?.to_owned()),
            MpirunOption::Tags => launch.label = true,
        }
    }
    launch.with_command(rest)
}
