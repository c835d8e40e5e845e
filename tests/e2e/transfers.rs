//! Files reach a gang and come back whole: between machines, over a poor network, and at any size.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use gangway_wire::units::Size;

use crate::harness::{Daemon, Dice, Site, c_module, proc_field, setting};

const BLOCK: usize = 1 << 20;
const MEMORY_LIMIT: u64 = 200 << 20;

fn relay() -> String {
    c_module(include_str!("guests/relay.c"))
}

/// Random blocks that each start with their number, with `added` added to every byte.
fn blocks(count: u64, added: u8) -> impl Iterator<Item = Vec<u8>> {
    let mut dice = Dice(1);
    let noise: Vec<_> = (0..BLOCK)
        .map(|_| (dice.roll(256) as u8).wrapping_add(added))
        .collect();
    (0..count).map(move |number| {
        let number = number.to_le_bytes().map(|byte| byte.wrapping_add(added));
        [&number, &noise[number.len()..]].concat()
    })
}

fn write_input(site: &Site, count: u64) {
    let mut file = File::create(site.dir().join("input")).unwrap();
    blocks(count, 0).for_each(|block| file.write_all(&block).unwrap());
}

#[track_caller]
fn assert_relayed(results: &Path, ranks: u8, count: u64) {
    for rank in 0..ranks {
        let mut file = File::open(results.join(format!("output.{rank}"))).unwrap();
        assert_eq!(file.metadata().unwrap().len(), count * BLOCK as u64);
        let (sender, mut found) = ((rank + ranks - 1) % ranks, vec![0; BLOCK]);
        for (number, block) in blocks(count, sender + 1).enumerate() {
            file.read_exact(&mut found).unwrap();
            assert!(found == block, "block {number} of output.{rank} is wrong");
        }
    }
}

fn relay_over_three_nodes(site: &Site, count: u64) {
    write_input(site, count);
    let finished = site.gangway(&["run", "-N3", "-n3", "--input", "input", &relay()]);
    let expected = ["rank 0 on node1", "rank 1 on node2", "rank 2 on node3"];
    assert_eq!(finished.success().sorted_lines(), expected);
    assert_relayed(&site.dir(), 3, count);
}

#[test]
fn a_gang_on_machines_that_share_nothing_gets_its_input_and_returns_its_output() {
    let Some(site) = Site::in_namespaces("") else {
        return;
    };
    let site = site.with_nodes(3, 1);
    let (module, stranger) = (site.dir().join("relay.wasm"), &site.nodes[0].machine);
    fs::copy(relay(), &module).unwrap();
    let unseen = stranger.gangway(&["run", "--local", module.to_str().unwrap()]);
    unseen.exits(2).says("No such file");

    relay_over_three_nodes(&site, 2);
    let job = site.submit(&["-N3", "-n3", "--input", "input", "relay.wasm"]);
    site.gangway(&["wait", &job]).success();
    assert_relayed(&site.fetch(&job), 3, 2);
}

#[test]
fn a_gang_and_its_files_get_through_when_one_packet_in_fifty_is_lost() {
    let Some(site) = Site::in_namespaces("") else {
        return;
    };
    let site = site.with_nodes(3, 1);
    let daemons = site.nodes.iter().chain([&site.controller]);
    let machines: Vec<_> = daemons
        .map(|it| &it.machine)
        .chain([&site.client])
        .collect();
    for machine in &machines {
        site.network()
            .drop_packets(machine, "numgen random mod 100 < 2");
    }
    relay_over_three_nodes(&site, 8);
    for machine in machines {
        assert!(site.network().packets_dropped(machine) > 0);
    }
}

fn peak_memory(daemon: &Daemon) -> u64 {
    let peak = proc_field(daemon.pid(), "VmHWM").unwrap();
    peak.trim_end_matches(" kB").parse::<u64>().unwrap() << 10
}

/// `LARGE_FILE` sets the size. Even the default is more than either process may hold.
#[test]
fn large_files_pass_through_the_controller_and_a_node_in_little_memory() {
    let size = setting("LARGE_FILE", Size(256 << 20));
    let (site, count) = (
        Site::on_loopback("").with_nodes(1, 1),
        size.0 / BLOCK as u64,
    );
    write_input(&site, count);
    let mut client = site.spawn(&["run", "--input", "input", &relay()]);
    client.patience += Duration::from_secs(count);
    client.finish().success();
    assert_relayed(&site.dir(), 1, count);
    for daemon in [&site.controller, &site.nodes[0]] {
        let (name, peak) = (&daemon.name, peak_memory(daemon));
        println!("{size} in and out: {name} held at most {} MiB", peak >> 20);
        assert!(peak < MEMORY_LIMIT);
    }
}
