//! Guests that spend without end.

use super::{Arena, case};
use crate::harness::c_module;

const SMALL: &str = "--mem-per-cpu=16M";

/// Each is the flags, the flood, the exit code and the words.
fn withstood(floods: &[(&str, &str, i32, &str)]) {
    let module = c_module(include_str!("../guests/hostile/floods.c"));
    let cases =
        (floods.iter()).map(|&(flags, how, code, words)| case(flags, &module, how, code, words));
    let (arena, cases) = (Arena::new(), Vec::from_iter(cases));
    arena.withstands(arena.site.dir(), &cases);
}

#[test]
fn floods_of_memory_stack_and_time_meet_their_limits() {
    let in_the_host = "objects that the host keeps for it; raise it with --mem";
    withstood(&[
        (SMALL, "heap", 125, "hit its memory limit of 16 MiB"),
        (SMALL, "large-datatypes", 125, in_the_host),
        (SMALL, "hints", 125, in_the_host),
        (SMALL, "work-space", 125, in_the_host),
        (SMALL, "communicators", 125, in_the_host),
        (
            "",
            "recursion",
            134,
            "stack limit of 16M; raise it with --limit stack=SIZE",
        ),
        ("", "frame", 134, "-Wl,-z,stack-size="),
        ("-t1s", "spin", 124, "time limit"),
        ("-t1s", "sleep", 124, "time limit"),
    ]);
}

#[test]
fn floods_of_messages_and_handles_meet_their_limits() {
    let (near, far) = ("-n2 --limit=handles=500", "-N2 --limit=handles=500");
    withstood(&[
        (near, "sends", 125, "handles limit of 500 with requests"),
        (far, "sends", 125, "raise it with --limit handles=N"),
        (near, "receives", 125, "limit of 500 with requests"),
        (far, "communicators", 125, "limit of 500 with communicators"),
        (near, "datatypes", 125, "limit of 500 with datatypes"),
        (near, "windows", 125, "limit of 500 with windows"),
        ("", "open-mpi-files", 125, "open-files limit of 1024"),
        // The senders are held back, and so wait for each other.
        ("-n2 -t1 --mem=32M", "unmatched", 125, "deadlock"),
        ("-N2 -t1 --mem=16M", "unmatched", 125, "deadlock"),
    ]);
}

#[test]
fn floods_of_files_and_output_meet_their_limits() {
    let (disk, full) = ("--limit=disk=2M", "hit its disk limit of 2M on node");
    let (files, many) = ("--limit=files=20", "raise it with --limit files=N");
    let (log, long) = ("--limit=log=1M", "raise it with --limit log=SIZE");
    withstood(&[
        (disk, "write", 125, "raise it with --limit disk=SIZE"),
        (disk, "append", 125, full),
        (disk, "allocate", 125, full),
        (disk, "unlinked", 125, full),
        (disk, "held", 125, full),
        (disk, "directories", 125, full),
        ("-N2 --limit=disk=2M", "write-mpi-file", 125, full),
        ("", "hole", 125, "hit its disk limit of 100G"),
        ("", "truncate", 125, "hit its disk limit of 100G"),
        (files, "files", 125, many),
        (files, "directories", 125, many),
        ("", "descriptors", 125, "raise it with --limit open-files=N"),
        (log, "lines", 125, long),
        (log, "one-line", 125, long),
    ]);
}
