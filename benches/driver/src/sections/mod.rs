//! What is measured, and against whom.

mod shaped;

use std::fmt;
use std::path::Path;

pub use self::shaped::Shaped;
use crate::contenders::{Contender, SCRATCH, System};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// One table of the report.
pub struct Section {
    pub name: &'static str,
    pub title: String,
    pub ranks: usize,
    /// Whether it runs across a [`Shaped`] link.
    pub is_shaped: bool,
    pub rows: Vec<Row>,
    /// A system that appears with several settings is credited with its best on each row.
    pub contenders: Vec<Contender>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Row {
    /// An operation of `messages.c`, which times itself.
    Operation { kind: &'static str, bytes: usize },
    /// A whole run, timed from outside.
    Launch,
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match *self {
            Self::Launch => "start to exit".to_owned(),
            Self::Operation {
                kind,
                bytes: bytes @ MIB..,
            } => format!("{kind} {} MiB", bytes / MIB),
            Self::Operation {
                kind,
                bytes: bytes @ KIB..,
            } => format!("{kind} {} KiB", bytes / KIB),
            Self::Operation { kind, bytes } => format!("{kind} {bytes} B"),
        })
    }
}

fn rows(kinds: &[&'static str], sizes: &[usize]) -> Vec<Row> {
    let of_kind = |kind| {
        sizes
            .iter()
            .map(move |&bytes| Row::Operation { kind, bytes })
    };
    kinds.iter().copied().flat_map(of_kind).collect()
}

const SHARED_MEMORY: &str = "--mca pml ob1 --mca btl self,vader";

fn inside_a_node() -> Vec<Contender> {
    let two_copies = format!("{SHARED_MEMORY} --mca btl_vader_single_copy_mechanism none");
    vec![
        Contender::new(System::Gangway, ""),
        Contender::new(System::OpenMpi, SHARED_MEMORY).pinned(),
        Contender::new(System::OpenMpi, &two_copies).pinned(),
        Contender::new(System::Mpich, "").pinned(),
    ]
}

fn crowded(ranks: usize) -> Section {
    let yielding = format!("{SHARED_MEMORY} --mca mpi_yield_when_idle 1");
    Section {
        name: "crowded",
        title: format!("{ranks} ranks on two cores; Open MPI yields when idle"),
        ranks,
        is_shaped: false,
        rows: rows(&["allreduce"], &[8, 64 * KIB]),
        contenders: vec![
            Contender::new(System::Gangway, ""),
            Contender::new(System::OpenMpi, &yielding),
        ],
    }
}

pub fn all() -> Vec<Section> {
    let tcp = "--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo";
    let loopback_mtu = std::fs::read_to_string("/sys/class/net/lo/mtu").unwrap_or("unknown".into());
    let across = format!(
        "--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include eth0 --mca plm_rsh_agent {} \
         --host {} --map-by node",
        Path::new(SCRATCH).join(shaped::REMOTE_SHELL).display(),
        shaped::ADDRESSES.join(",")
    );
    vec![
        Section {
            name: "ping-pong",
            title: "Half a round trip inside a node".to_owned(),
            ranks: 2,
            is_shaped: false,
            rows: rows(
                &["ping-pong"],
                &[8, 4 * KIB, 16 * KIB, 24 * KIB, 64 * KIB, MIB, 4 * MIB],
            ),
            contenders: inside_a_node(),
        },
        Section {
            name: "collectives",
            title: "Collectives on two ranks inside a node".to_owned(),
            ranks: 2,
            is_shaped: false,
            rows: rows(
                &["allreduce", "broadcast", "all-to-all"],
                &[8, 256, 4 * KIB, 64 * KIB, MIB],
            ),
            contenders: inside_a_node(),
        },
        Section {
            name: "network",
            title: format!(
                "Half a round trip between two nodes on loopback, MTU {}; QUIC against plain TCP",
                loopback_mtu.trim()
            ),
            ranks: 2,
            is_shaped: false,
            rows: rows(&["ping-pong"], &[8, 4 * KIB, 64 * KIB, MIB]),
            contenders: vec![
                Contender::new(System::Gangway, "-N 2"),
                Contender::new(System::OpenMpi, tcp).pinned(),
            ],
        },
        Section {
            name: "shaped",
            title: "The same across two namespaces, at MTU 1500 with offloads on, and 1 Gbit/s"
                .to_owned(),
            ranks: 2,
            is_shaped: true,
            rows: rows(&["ping-pong"], &[8, MIB]),
            contenders: vec![
                Contender::new(System::Gangway, "-N 2"),
                Contender::new(System::OpenMpi, &across),
                Contender::new(System::OpenMpi, &across).pinned(),
            ],
        },
        Section {
            name: "launch",
            title: "A warm run of two ranks that do nothing".to_owned(),
            ranks: 2,
            is_shaped: false,
            rows: vec![Row::Launch],
            contenders: vec![
                Contender::new(System::Gangway, ""),
                Contender::new(System::OpenMpi, SHARED_MEMORY),
                Contender::new(System::Mpich, ""),
            ],
        },
        crowded(16),
        crowded(64),
    ]
}
