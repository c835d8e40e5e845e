//! The pods and files that a `run` or `hpl` command line needs.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use gangway_client::Module;
use gangway_hpl::dat::Destination;
use gangway_wire::native::Gpus;
use gangway_wire::spec::{Memory, Resources};
use gangway_wire::units::Size;

use super::luggage::Luggage;
use crate::commands::hpl;
use crate::job_flags::Venue;
use crate::resource_flags::ResourceFlags;
use crate::{Cli, terminal};

/// Volcano lists them all in one variable, whose length the kernel bounds.
const MAX_PODS: u32 = 1024;

/// The flags that speak of this machine or of a Gangway cluster.
const MEANINGLESS: [&str; 13] = [
    "account",
    "constraint",
    "dependency",
    "device",
    "dir",
    "dir-ro",
    "exclusive",
    "hostfile",
    "input-from",
    "local",
    "partition",
    "priority",
    "submit",
];

pub struct Request {
    /// What follows `gangway` in the head's pod.
    pub words: Vec<String>,
    pub pods: u32,
    /// These three are for each pod.
    pub cpus: u32,
    pub memory: Option<Size>,
    pub gpus: u32,
    pub luggage: Luggage,
}

impl Request {
    /// With a volume, the module and its input are expected there.
    pub fn of(words: Vec<String>, has_volume: bool) -> anyhow::Result<Self> {
        let line = ["gangway"].into_iter().chain(words.iter().map(|it| &**it));
        let matches = Cli::command().get_matches_from(line);
        let (command, matches) = matches.subcommand().context("name run or hpl")?;
        let is_given = |flag: &&&str| {
            let id = flag.replace('-', "_");
            matches.ids().any(|known| *known == *id)
                && matches.value_source(&id) == Some(ValueSource::CommandLine)
        };
        if let Some(flag) = MEANINGLESS.iter().find(is_given) {
            bail!("--{flag} means nothing on Kubernetes; leave it out");
        }
        let mut luggage = Luggage::default();
        let resources = match command {
            "run" if has_volume => module_resources(matches)?,
            "run" => {
                pack_module(matches, &mut luggage)?;
                module_resources(matches)?
            }
            "hpl" => hpl_resources(matches, &mut luggage, has_volume)?,
            _ => bail!("a manifest runs `run` or `hpl`, not `{command}`"),
        };
        resources.validate()?;
        let pods = resources.fewest_nodes();
        ensure!(pods <= MAX_PODS, "a Job has at most {MAX_PODS} pods");
        let ranks = resources.ranks.div_ceil(pods);
        let cpus = ranks.saturating_mul(resources.cpus_per_rank);
        ensure!(cpus <= 4096, "a pod has at most 4096 CPUs; raise -N");
        Ok(Self {
            words,
            pods,
            cpus,
            memory: (resources.memory != Memory::Unreserved)
                .then(|| resources.memory_reserved(ranks)),
            gpus: match resources.gpus {
                Gpus::PerRank => ranks,
                Gpus::PerNode(count) => count,
                Gpus::None | Gpus::Named(_) => 0,
            },
            luggage,
        })
    }
}

fn module_resources(matches: &ArgMatches) -> anyhow::Result<Resources> {
    let flags = ResourceFlags::from_arg_matches(matches)?;
    ensure!(
        flags.wishes.gpus_per_node().is_none(),
        "a module cannot use GPUs; leave out --gres"
    );
    let mut exported = matches.get_many::<String>("export").into_iter().flatten();
    if let Some(name) = exported.find(|it| !it.contains('=') && *it != "NONE") {
        bail!("--export {name}: a pod has none of your variables; give each as NAME=VALUE");
    }
    Ok(flags.resources(Venue::Cluster))
}

fn pack_module(matches: &ArgMatches, luggage: &mut Luggage) -> anyhow::Result<()> {
    let mut words = matches.get_many::<String>("command").into_iter().flatten();
    let program = words.next().context("name a program to run")?.as_ref();
    Module::load(program)?;
    luggage.add(program)?;
    for path in matches.get_many::<PathBuf>("input").into_iter().flatten() {
        luggage.add(path)?;
    }
    if matches.contains_id("output") || matches.contains_id("error") {
        say_lost("the files of -o and -e");
    }
    words.try_for_each(|argument| luggage.add_argument(argument))
}

fn hpl_resources(
    matches: &ArgMatches,
    luggage: &mut Luggage,
    has_volume: bool,
) -> anyhow::Result<Resources> {
    let job = hpl::Args::from_arg_matches(matches)?.job()?;
    if let Some(path) = matches.get_one::<PathBuf>("file") {
        luggage.add(path)?;
    }
    if let (Destination::File(path), false) = (&job.destination, has_volume) {
        say_lost(&format!("the report in {path}"));
    }
    let mut resources = Resources {
        gpus: job.gpus,
        ..job.flags.resources(Venue::Cluster)
    };
    match (job.ranks_asked_for(), job.gpus, job.flags.ntasks_per_node) {
        (Some(ranks), ..) => resources.ranks = ranks,
        (None, Gpus::PerNode(each), None) => resources.ranks = resources.ranks.saturating_mul(each),
        _ => {}
    }
    resources.validate()?;
    job.spec.validate(resources.ranks)?;
    ensure!(
        !job.fills_its_nodes(),
        "HPL would fill its machines, which other pods share; give --mem, --size or an HPL.dat"
    );
    Ok(resources)
}

fn say_lost(what: &str) {
    terminal::say(format_args!(
        "{what} will go with the pod; only its log is kept, unless --claim names a volume"
    ));
}
