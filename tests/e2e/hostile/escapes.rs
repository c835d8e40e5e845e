//! Guests that reach for a node's files.

use std::fs;
use std::os::unix::fs::symlink;

use gangway_abi::constants::MPI_ERR_ACCESS;

use super::{Arena, case};
use crate::harness::c_module;

const KEY: &str = "cluster.toml";
const REFUSED: &str = "Operation not permitted";

#[test]
fn no_path_or_link_leads_to_a_nodes_files() {
    let arena = Arena::new();
    let module = c_module(include_str!("../guests/hostile/escapes.c"));
    let node = arena.site.nodes[0].state_dir();
    let key = node.join(KEY);
    let secret = fs::read(&key).unwrap();

    // From the scratch directory, which lies two levels inside the node's own.
    let (climb, whole) = (format!("../../{KEY}"), key.display().to_string());
    let from_scratch = [
        ("read", &*climb, REFUSED),
        ("write", &climb, REFUSED),
        ("write", "../../compiled/planted", REFUSED),
        ("list", "..", REFUSED),
        ("stat", &climb, REFUSED),
        ("touch", &climb, REFUSED),
        ("mkdir", "../planted", REFUSED),
        ("unlink", &climb, REFUSED),
        ("steal", &climb, REFUSED),
        ("link", &climb, REFUSED),
        ("symlink", &climb, REFUSED),
        ("raw", &whole, REFUSED),
        ("read", &whole, "No such file"),
        ("read", "/proc/self/environ", "No such file"),
        ("socket", "", "Not a socket"),
    ];
    let attempt = |(how, path, words)| case("", &module, &format!("{how} to:{path}"), 3, words);
    arena.withstands(arena.site.dir(), &from_scratch.map(attempt));

    // From a shared directory, in which the user has laid links.
    let up = "../".repeat(arena.shared.components().count());
    symlink(&key, arena.shared.join("absolute")).unwrap();
    symlink(format!("{up}{}", node.display()), arena.shared.join("node")).unwrap();
    symlink("loop", arena.shared.join("loop")).unwrap();
    let through = format!("node/{KEY}");
    let from_shared = [
        ("read", "absolute", REFUSED),
        ("write", "absolute", REFUSED),
        ("read", &*through, REFUSED),
        ("steal", &through, REFUSED),
        ("write", "node/compiled/planted", REFUSED),
        ("read", "loop", "Symbolic link loop"),
    ];
    let mut cases = Vec::from(from_shared.map(attempt));
    for how in ["mpi-open", "mpi-delete"] {
        let args = format!("{how} to:{through}");
        cases.push(case("", &module, &args, MPI_ERR_ACCESS, REFUSED));
    }
    arena.withstands(arena.shared.clone(), &cases);
    assert_eq!(fs::read(&key).unwrap(), secret);
    assert!(!node.join("compiled/planted").exists());
}
