//! A switch in a namespace of its own, the machines on it, and the faults between them.

use std::cell::Cell;
use std::path::Path;

use super::Workspace;
use super::namespace::Namespace;

const SWITCH: &str = "ip link add name switch up type bridge";
const FIREWALL: &str =
    "nft 'add table ip test; add chain ip test in { type filter hook input priority 0; }'";
const SHAPER: &str = "tc qdisc add dev eth0 root tbf burst 32k latency 100ms rate";
/// Covers the directory that holds every machine's, and then uncovers the current one alone.
const HIDE_OTHERS: &str = r#"
    own=$PWD
    mount -t tmpfs hidden "${own%/*}"
    mkdir "$own"
    mount --no-canonicalize --bind /proc/self/cwd "$own"
"#;

pub struct Network {
    switch: Namespace,
    machines: Cell<u8>,
}

impl Network {
    /// The address of the first machine, in a range that is set aside for documentation.
    pub(super) const FIRST: &str = "192.0.2.1";

    pub(super) fn new() -> Option<Self> {
        let cable = "ip link add name eth0 type veth peer name port";
        let trial = format!("{SWITCH}; {cable}; {FIREWALL}; {SHAPER} 1mbit");
        Namespace::allows(Namespace::MOUNT_AND_NETWORK, &trial).then(|| {
            let switch = Namespace::new(Namespace::MOUNT_AND_NETWORK);
            switch.sh(Path::new("/"), SWITCH);
            let machines = Cell::new(0);
            Self { switch, machines }
        })
    }

    /// A machine that sees nothing in `parent` but its own directory.
    pub(super) fn plug_in(&self, parent: &Path) -> Workspace {
        let mut machine = Workspace::under(parent);
        machine.cache = machine.root().join("cache");
        let namespace = Namespace::new(Namespace::MOUNT_AND_NETWORK);
        let id = namespace.id();
        namespace.sh(machine.root(), HIDE_OTHERS);
        machine.namespace = Some(namespace);

        let cable = format!("ip link add name port{id} up type veth peer name eth0 netns {id}");
        self.switch.sh(Path::new("/"), &cable);
        self.reconnect(&machine);
        self.machines.update(|count| count + 1);
        let address = format!("ip address add {}/24 dev eth0", self.newest_address());
        let links = "ip link set dev lo up; ip link set dev eth0 up";
        sh(&machine, &format!("{address}; {links}; {FIREWALL}"));
        machine
    }

    /// That of the machine that was plugged in last.
    pub(super) fn newest_address(&self) -> String {
        format!("192.0.2.{}", self.machines.get())
    }

    /// Its link stays up, so all that it notices is silence.
    pub fn cut_off(&self, machine: &Workspace) {
        self.set_port(machine, "nomaster");
    }

    pub fn reconnect(&self, machine: &Workspace) {
        self.set_port(machine, "master switch");
    }

    fn set_port(&self, machine: &Workspace, state: &str) {
        let id = machine.namespace.as_ref().unwrap().id();
        let script = format!("ip link set dev port{id} {state}");
        self.switch.sh(Path::new("/"), &script);
    }

    /// Drops the incoming packets that match this nftables expression.
    pub fn drop_packets(&self, machine: &Workspace, matching: &str) {
        let rule = format!("add rule ip test in {matching} counter drop");
        sh(machine, &format!("nft '{rule}'"));
    }

    pub fn packets_dropped(&self, machine: &Workspace) -> u64 {
        let rules = sh(machine, "nft list chain ip test in");
        let count = |rest: &str| rest.split(' ').next().unwrap().parse::<u64>().unwrap();
        rules.split("counter packets ").skip(1).map(count).sum()
    }

    /// A batch that the kernel cuts into packets counts as one.
    pub fn datagrams_sent(&self, machine: &Workspace) -> u64 {
        let counters = sh(machine, "grep ^Udp: /proc/net/snmp");
        let (names, values) = counters.split_once('\n').unwrap();
        let mut counters = names.split_whitespace().zip(values.split_whitespace());
        let (_, sent) = counters.find(|(name, _)| *name == "OutDatagrams").unwrap();
        sent.parse().unwrap()
    }

    /// Limits what it sends to a `rate` such as `8mbit`.
    pub fn slow_down(&self, machine: &Workspace, rate: &str) {
        sh(machine, &format!("{SHAPER} {rate}"));
    }
}

#[track_caller]
fn sh(machine: &Workspace, script: &str) -> String {
    let namespace = machine.namespace.as_ref().unwrap();
    namespace.sh(&machine.dir(), script)
}
