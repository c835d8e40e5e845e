use clap::Parser;
use gangway_wire::gpu::Api;
use gangway_wire::native::Kernels;
use gangway_wire::node::NodeOffer;
use gangway_wire::units::Size;

use super::*;
use crate::job_flags::Venue::{self, Cluster, Embedded};

const GIB: u64 = 1 << 30;

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    resources: ResourceFlags,
}

/// One machine if embedded, or else three, each with 16 cores, 100 GiB and two GPUs of 8 GiB.
fn sized(venue: Venue, flags: &str, gpus: Gpus, size: Option<u32>) -> anyhow::Result<Resources> {
    let gpu = |index| DeviceInfo {
        id: DeviceId {
            api: Api::Cuda,
            index,
        },
        name: "a card".into(),
        memory: Size(8 * GIB),
        is_gpu: true,
    };
    let machine = NodeOffer {
        name: String::new(),
        cpus: 16,
        memory: Size(100 * GIB),
        kernels: Kernels::ALL,
        devices: vec![gpu(0), gpu(1)],
        architecture: "x86_64".into(),
        features: Vec::new(),
        shared_root: None,
    };
    let machines = vec![machine; if venue == Embedded { 1 } else { 3 }];
    let job = HplJob {
        spec: HplSpec {
            tests: Tests::Chosen { size },
            blas: None,
            json: false,
        },
        flags: Flags::parse_from(["hpl"].into_iter().chain(flags.split_whitespace())).resources,
        gpus,
        destination: Destination::Stdout,
    };
    sizing::resources(&job, &Site { venue, machines })
}

fn first_card() -> Gpus {
    Gpus::Named(device_id("cuda:0").into_iter().collect())
}

#[test]
fn ranks_and_threads_use_what_there_is() {
    for (venue, flags, gpus, expected) in [
        (Embedded, "", Gpus::None, (16, 1)),
        (Embedded, "-c 5", Gpus::None, (3, 5)),
        (Embedded, "-N 2 -c 16", Gpus::None, (2, 16)),
        (Embedded, "", Gpus::PerRank, (2, 8)),
        (Embedded, "-c 3", Gpus::PerRank, (2, 3)),
        (Embedded, "", first_card(), (1, 16)),
        (Embedded, "-N 2 -n 4", first_card(), (4, 4)),
        (Embedded, "", Gpus::PerNode(2), (2, 8)),
        (Cluster, "", Gpus::PerNode(2), (2, 8)),
        (Cluster, "-N 3", Gpus::PerNode(1), (3, 16)),
        (Cluster, "", Gpus::None, (48, 1)),
        (Cluster, "-N 2 -c 4", Gpus::None, (8, 4)),
        (Cluster, "--ntasks-per-node 2", Gpus::None, (6, 1)),
        (Cluster, "", Gpus::PerRank, (6, 8)),
        (Cluster, "-N 2", first_card(), (2, 16)),
    ] {
        let resources = sized(venue, flags, gpus, None).unwrap();
        let chosen = (resources.ranks, resources.cpus_per_rank);
        assert_eq!(chosen, expected, "{flags} {gpus:?}");
    }
}

#[test]
fn an_open_size_is_granted_most_of_the_memory_that_goes_with_its_cpus() {
    for (venue, flags, gibibytes) in [
        (Embedded, "-N 2 -n 4", 85),
        (Cluster, "", 255),
        (Cluster, "-n 32", 170),
    ] {
        let resources = sized(venue, flags, Gpus::None, None).unwrap();
        assert_eq!(
            resources.memory_reserved(resources.ranks),
            Size(gibibytes * GIB),
            "{flags}"
        );
    }
}

#[test]
fn a_problem_that_cannot_fit_is_told_where() {
    for (venue, flags, gpus, size, cause) in [
        (
            Embedded,
            "",
            Gpus::None,
            Some(150_000),
            "this machine has 100G",
        ),
        (
            Cluster,
            "-N 1",
            Gpus::None,
            Some(150_000),
            "may use have 100G",
        ),
        (
            Cluster,
            "--mem 16G",
            Gpus::None,
            Some(150_000),
            "is granted 1G",
        ),
        (
            Embedded,
            "-N 2 --mem 60G",
            Gpus::None,
            None,
            "would fill the 120G",
        ),
        (Embedded, "", Gpus::PerRank, Some(50_000), "a device has 8G"),
        (
            Embedded,
            "-n 4",
            first_card(),
            Some(40_000),
            "a device has 8G",
        ),
    ] {
        let refusal = sized(venue, flags, gpus, size).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    sized(Cluster, "", Gpus::None, Some(150_000)).unwrap();
}
