//! Reads the lists of hosts that Open MPI, MPICH and PBS use.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use gangway_wire::member::check_name;
use gangway_wire::spec::MAX_RANKS_PER_NODE;
use gangway_wire::units::Size;

use super::{Host, Hosts, MAX_HOSTS, Way};

/// PBS gives each rank a line.
const MAX_BYTES: u64 = 64 << 20;

/// `bare` is the slots of a host that is named once and with no count.
pub(super) fn read(path: &Path, bare: Option<u32>) -> anyhow::Result<Hosts> {
    let (name, mut bytes) = (path.display(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(
        bytes.len() as u64 <= MAX_BYTES,
        "{name} is longer than {}, so it is no list of hosts",
        Size(MAX_BYTES)
    );
    ensure!(
        !bytes.contains(&0),
        "{name} is not plain text; save it as UTF-8"
    );
    let mut list =
        parse(&String::from_utf8_lossy(&bytes)).map_err(|error| anyhow!("{name}:{error:#}"))?;
    ensure!(!list.is_empty(), "{name} names no host");
    for host in &mut list {
        host.slots = host.slots.or(bare);
    }
    Ok(Hosts {
        list,
        cpus_per_task: None,
        way: Way::Ssh,
    })
}

fn parse(text: &str) -> anyhow::Result<Vec<Host>> {
    let (mut hosts, mut places) = (Vec::<Host>::new(), HashMap::new());
    let mut add = |line: &str| {
        let Some(host) = parse_line(line)? else {
            return Ok(());
        };
        let place = *(places.entry(host.name.to_ascii_lowercase())).or_insert(hosts.len());
        match hosts.get_mut(place) {
            Some(known) => known.slots = Some(known.slots.unwrap_or(1) + host.slots.unwrap_or(1)),
            None => hosts.push(host),
        }
        ensure!(place < MAX_HOSTS, "there are more than {MAX_HOSTS} hosts");
        ensure!(
            hosts[place].slots <= Some(MAX_RANKS_PER_NODE),
            "{} has more than {MAX_RANKS_PER_NODE} slots",
            hosts[place].name
        );
        Ok(())
    };
    let lines = text.trim_start_matches('\u{feff}').lines();
    for (line, number) in lines.flat_map(|line| line.split('\r')).zip(1..) {
        add(line).with_context(|| format!("{number}"))?;
    }
    Ok(hosts)
}

fn parse_line(line: &str) -> anyhow::Result<Option<Host>> {
    let mut line = line.split('#').next().unwrap_or_default().to_owned();
    for sign in ["=", ":"] {
        line = (line.split(sign).map(str::trim).collect::<Vec<_>>()).join(sign);
    }
    let mut words = line.split_whitespace();
    let Some(first) = words.next() else {
        return Ok(None);
    };
    ensure!(
        first.matches(':').count() <= 1,
        "{first:.80} is not HOST or HOST:SLOTS; give an IPv6 address a name in ~/.ssh/config"
    );
    let (login, count) = (first.split_once(':')).map_or((first, None), |(a, b)| (a, Some(b)));
    let (mut user, name) = (login.split_once('@')).map_or((None, login), |(a, b)| (Some(a), b));
    let (mut slots, mut most) = (count.map(slots_in).transpose()?, None);
    for word in words {
        let (key, value) = word.split_once('=').unwrap_or_default();
        match key.to_ascii_lowercase().replace('-', "_").as_str() {
            "slots" | "cpu" | "count" => slots = Some(slots_in(value)?),
            "max_slots" => most = Some(slots_in(value)?),
            "user" | "username" => user = Some(value),
            // MPICH's advice on what Gangway decides itself.
            "ifhn" | "binding" => {}
            _ => bail!("cannot use {word:.80}; give each host a line, as HOST slots=N or HOST:N"),
        }
    }
    // This also keeps them from being taken for options of ssh.
    for name in user.iter().chain([&name]) {
        check_name(name).with_context(|| format!("\"{name:.80}\" is no host or account"))?;
    }
    Ok(Some(Host {
        name: name.into(),
        user: user.map(String::from),
        slots: slots.or(most),
        ..Host::default()
    }))
}

fn slots_in(text: &str) -> anyhow::Result<u32> {
    let slots = text.parse().ok();
    (slots.filter(|slots| (1..=MAX_RANKS_PER_NODE).contains(slots))).with_context(|| {
        format!("\"{text:.80}\" is not a number of slots from 1 to {MAX_RANKS_PER_NODE}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slots(text: &str) -> Vec<(String, Option<u32>)> {
        let hosts = parse(text).unwrap().into_iter();
        hosts.map(|host| (host.name, host.slots)).collect()
    }

    #[test]
    fn every_dialect_gives_the_same_hosts() {
        for text in [
            "b slots=2\na slots=3 max_slots=8\n",
            "b:2\na:3 ifhn=a-ib",
            "b\na\nB\na\na\n",
            "\u{feff}# two hosts\r\n\r\n  b\tSLOTS = 2 # first\r\na : 3\r\n",
            "b max-slots=2\ra cpu=1\rann@a:2\r",
        ] {
            let expected = [("b".to_owned(), Some(2)), ("a".to_owned(), Some(3))];
            assert_eq!(slots(text), expected, "{text:?}");
        }
    }

    #[test]
    fn a_host_that_is_named_once_has_no_count() {
        assert_eq!(slots("a"), [("a".to_owned(), None)]);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (line, cause) in [
            ("-oProxyCommand=x", "no host or account"),
            ("-v@a", "no host or account"),
            ("a;b", "no host or account"),
            ("a slots=0", "number of slots"),
            ("a:many", "number of slots"),
            ("a slot=2", "cannot use slot=2"),
            ("a b", "cannot use b"),
            ("fd00::1", "IPv6"),
            ("first:1024", "more than 1024 slots"),
        ] {
            let error = format!("{:#}", parse(&format!("first\r\n{line}")).unwrap_err());
            assert!(error.starts_with("2: ") && error.contains(cause), "{error}");
        }
    }
}
