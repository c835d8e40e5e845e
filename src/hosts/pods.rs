//! The pods of a Volcano Job, as its manifest and Volcano's plugins describe them to each pod.

use anyhow::Context;

use super::briefing::{Briefing, Seat};
use super::{Host, Hosts, Way, variable};

/// The variable that holds the path of the secret.
pub const SECRET: &str = "GANGWAY_POD_SECRET";
/// The variables that say what each pod offers.
pub const CPUS: &str = "GANGWAY_POD_CPUS";
pub const MEMORY: &str = "GANGWAY_POD_MEMORY";
/// The names of the Job's tasks, from which Volcano makes those of its variables.
pub const HEAD: &str = "head";
pub const WORKER: &str = "worker";
/// The controller's UDP port.
pub const PORT: u16 = 7420;

pub(super) fn hosts() -> anyhow::Result<Option<Hosts>> {
    if variable(SECRET).is_none() {
        return Ok(None);
    }
    let host = |seat: Seat| Host {
        name: seat.name,
        cpus: Some(seat.cpus),
        memory: seat.memory,
        ..Host::default()
    };
    Ok(Some(Hosts {
        list: seats()?.into_iter().map(host).collect(),
        cpus_per_task: None,
        way: Way::Pods { secret: secret()? },
    }))
}

/// What a worker would have been told if the head had started it, and its name.
pub(super) fn briefing() -> anyhow::Result<(Briefing, String)> {
    let (seats, index) = (seats()?, "VC_TASK_INDEX");
    let own = (required(index)?.parse().ok()).and_then(|index| seats.iter().skip(1).nth(index));
    let name = (own.map(|seat| seat.name.clone()))
        .with_context(|| format!("{index} is not that of a worker"))?;
    let briefing = Briefing {
        address: format!("{}:{PORT}", required(&hosts_of(HEAD))?),
        secret: secret()?,
        seats,
        interface: None,
        shared_dir: (std::env::current_dir().ok()).and_then(|dir| Some(dir.to_str()?.into())),
        runs_hpl: true,
        may_pin: true,
    };
    Ok((briefing, name))
}

fn seats() -> anyhow::Result<Vec<Seat>> {
    let cpus = required(CPUS)?.parse::<std::num::NonZeroU16>();
    let cpus = cpus.context(CPUS)?.get().into();
    let memory = variable(MEMORY).map(|size| size.parse()).transpose();
    let memory = memory.context(MEMORY)?;
    let seat = |host: &str| Seat {
        name: host.split('.').next().unwrap_or(host).into(),
        cpus,
        memory,
    };
    let head = required(&hosts_of(HEAD))?;
    let workers = variable(&hosts_of(WORKER)).unwrap_or_default();
    let hosts = [head.as_str()].into_iter();
    Ok((hosts.chain(workers.split_terminator(',')).map(seat)).collect())
}

/// The variable in which the `svc` plugin lists a task's pods, as `POD.JOB,POD.JOB`.
fn hosts_of(task: &str) -> String {
    format!("VC_{}_HOSTS", task.to_uppercase())
}

fn secret() -> anyhow::Result<String> {
    let path = required(SECRET)?;
    let secret = std::fs::read_to_string(&path).and_then(|text| match text.trim() {
        "" => Err(std::io::Error::other("it is empty")),
        secret => Ok(secret.to_owned()),
    });
    secret.with_context(|| format!("cannot read the secret {path}"))
}

fn required(name: &str) -> anyhow::Result<String> {
    variable(name).with_context(|| {
        format!("{name} is not set; keep the variables and plugins that `gangway manifest` gave")
    })
}
