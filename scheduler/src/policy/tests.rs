use std::time::Duration;

use gangway_wire::native::{Gpus, Kernel};
use gangway_wire::spec::Memory;
use gangway_wire::units::Walltime;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const NODE_MEMORY: Size = Size(8 << 30);

fn cluster(cpus: &[u32]) -> Fcfs {
    let mut policy = Fcfs::default();
    for (index, &cpus) in cpus.iter().enumerate() {
        let capacity = Capacity {
            cpus,
            memory: NODE_MEMORY,
            ..Capacity::default()
        };
        policy.handle(
            Time(0),
            Event::Node {
                open: true,
                node: NodeId(index),
                capacity,
            },
        );
    }
    policy
}

fn ranks(ranks: u32) -> Resources {
    Resources {
        ranks,
        nodes: None,
        max_ranks_per_node: None,
        cpus_per_rank: 1,
        memory: Memory::Unreserved,
        gpus: Gpus::None,
        kernel: None,
        walltime: Walltime::Limited(Duration::from_secs(10)),
    }
}

fn queue(policy: &mut Fcfs, jobs: &[Resources]) {
    for (id, &resources) in (1..).zip(jobs) {
        policy.handle(
            Time(0),
            Event::Queued {
                job: JobId(id),
                resources,
            },
        );
    }
}

fn launch(policy: &mut Fcfs) -> Vec<u64> {
    std::iter::from_fn(|| policy.poll_allocation(Time(0)))
        .map(|allocation| allocation.job.0)
        .collect()
}

#[test]
fn ranks_spread_evenly_over_as_few_nodes_as_allowed() {
    let seats = |cpus: &[u32], resources| {
        let mut policy = cluster(cpus);
        queue(&mut policy, &[resources]);
        let seats = policy.poll_allocation(Time(0)).unwrap().seats;
        seats
            .iter()
            .map(|&(node, ranks)| (node.0, ranks))
            .collect::<Vec<_>>()
    };
    let on_two = |count| Resources {
        nodes: Some(2),
        ..ranks(count)
    };
    assert_eq!(seats(&[2, 4], ranks(4)), [(1, 4)]);
    assert_eq!(seats(&[4, 4], on_two(4)), [(0, 2), (1, 2)]);
    assert_eq!(seats(&[4, 4], on_two(5)), [(0, 3), (1, 2)]);
    assert_eq!(seats(&[1, 8], on_two(6)), [(0, 1), (1, 5)]);
}

#[test]
fn a_waiting_job_knows_what_it_waits_for_and_until_when() {
    let mut policy = cluster(&[4]);
    let endless = Resources {
        walltime: Walltime::Unlimited,
        ..ranks(4)
    };
    queue(
        &mut policy,
        &[ranks(3), ranks(4), ranks(1), endless, ranks(1)],
    );
    assert_eq!(launch(&mut policy), [1]);
    policy.handle(Time(500), Event::Started { job: JobId(1) });

    let forecasts = policy.forecast(Time(1000)).into_values();
    let behind = |job| Obstacle::Priority { behind: JobId(job) };
    assert_eq!(
        forecasts
            .map(|forecast| (forecast.obstacle, forecast.start))
            .collect::<Vec<_>>(),
        [
            (
                Obstacle::Resources { held_by: JobId(1) },
                Some(Time(10_500))
            ),
            (behind(2), Some(Time(20_500))),
            (behind(3), Some(Time(30_500))),
            (behind(4), None),
        ]
    );
}

#[test]
fn a_job_that_needs_a_down_node_lets_others_pass() {
    let mut policy = cluster(&[2, 2]);
    let (node, cpus) = (NodeId(1), 2);
    let capacity = Capacity {
        cpus,
        ..Capacity::default()
    };
    policy.handle(
        Time(0),
        Event::Node {
            node,
            capacity,
            open: false,
        },
    );
    assert_eq!(policy.admit(&ranks(4)), Ok(()));
    queue(&mut policy, &[ranks(4), ranks(1)]);
    assert_eq!(launch(&mut policy), [2]);
    assert_eq!(
        policy.forecast(Time(0))[&JobId(1)].obstacle,
        Obstacle::NodesDown
    );
}

#[test]
fn an_impossible_request_is_refused_with_its_cause() {
    let policy = cluster(&[4, 4]);
    let terabyte = Size(1 << 40);
    for (resources, misfit) in [
        (
            Resources {
                nodes: Some(3),
                ..ranks(3)
            },
            Misfit::Nodes { asked: 3, have: 2 },
        ),
        (
            Resources {
                cpus_per_rank: 5,
                ..ranks(1)
            },
            Misfit::CpusPerRank { asked: 5, have: 4 },
        ),
        (ranks(9), Misfit::Cpus { asked: 9, have: 8 }),
        (
            Resources {
                memory: Memory::PerNode(terabyte),
                ..ranks(1)
            },
            Misfit::Memory {
                asked: terabyte,
                have: NODE_MEMORY,
            },
        ),
        (
            Resources {
                nodes: Some(1),
                ..ranks(5)
            },
            Misfit::Shape { asked: 5, have: 4 },
        ),
    ] {
        assert_eq!(policy.admit(&resources), Err(misfit));
    }
}

fn devices(names: &[&str]) -> DeviceSet {
    names.iter().map(|name| name.parse().unwrap()).collect()
}

/// Node 0 allows no kernel. Node 1 does, and has two GPUs.
fn mixed_cluster() -> Fcfs {
    let mut policy = cluster(&[8]);
    let capacity = Capacity {
        cpus: 4,
        memory: NODE_MEMORY,
        gpus: 2,
        devices: devices(&["cuda:0", "cuda:1", "opencl:0"]),
        kernels: Kernels::ALL,
    };
    let node = NodeId(1);
    policy.handle(
        Time(0),
        Event::Node {
            node,
            capacity,
            open: true,
        },
    );
    policy
}

fn hpl(count: u32, gpus: Gpus) -> Resources {
    Resources {
        kernel: Some(Kernel::Hpl),
        gpus,
        ..ranks(count)
    }
}

#[test]
fn a_kernel_goes_only_to_nodes_that_allow_it_and_have_its_devices() {
    let mut policy = mixed_cluster();
    queue(&mut policy, &[hpl(4, Gpus::None)]);
    assert_eq!(
        policy.poll_allocation(Time(0)).unwrap().seats,
        [(NodeId(1), 4)]
    );
    let absent = devices(&["cuda:0", "cuda:2"]);
    for (resources, misfit) in [
        (
            hpl(5, Gpus::None),
            Misfit::Kernel {
                kernel: Kernel::Hpl,
                allowing: 1,
            },
        ),
        (hpl(3, Gpus::PerRank), Misfit::Gpus { asked: 3, have: 2 }),
        (hpl(1, Gpus::Named(absent)), Misfit::Devices(absent)),
    ] {
        assert_eq!(policy.admit(&resources), Err(misfit));
    }
}

#[test]
fn a_job_that_names_a_device_holds_every_gpu_of_its_node() {
    let mut policy = mixed_cluster();
    let (one, named) = (hpl(1, Gpus::PerRank), Gpus::Named(devices(&["opencl:0"])));
    queue(&mut policy, &[one, hpl(1, named), one, one, one]);
    assert_eq!(launch(&mut policy), [1]);
    policy.handle(Time(0), Event::Ended { job: JobId(1) });
    assert_eq!(launch(&mut policy), [2]);
    policy.handle(Time(0), Event::Ended { job: JobId(2) });
    assert_eq!(launch(&mut policy), [3, 4]);
}

fn any_request() -> impl Strategy<Value = Resources> {
    let size = || (1..6u64).prop_map(|gigabytes| Size(gigabytes << 30));
    let memory = prop_oneof![
        Just(Memory::Unreserved),
        size().prop_map(Memory::PerNode),
        size().prop_map(Memory::PerCpu)
    ];
    let few = || proptest::option::of(1..4u32);
    (1..10u32, few(), few(), 1..3u32, memory, 1..100u64).prop_map(
        |(ranks, nodes, max_ranks_per_node, cpus_per_rank, memory, seconds)| Resources {
            ranks,
            nodes,
            max_ranks_per_node,
            cpus_per_rank,
            memory,
            gpus: Gpus::None,
            kernel: None,
            walltime: Walltime::Limited(Duration::from_secs(seconds)),
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn admitted_jobs_start_whole_in_order_as_forecast_and_within_capacity(
        cpus in proptest::collection::vec(1..9u32, 1..5),
        mut jobs in proptest::collection::vec(any_request(), 1..40),
    ) {
        let mut policy = cluster(&cpus);
        jobs.retain(|job| job.validate().is_ok() && policy.admit(job).is_ok());
        queue(&mut policy, &jobs);
        let forecasts = policy.forecast(Time(0));
        let mut running = BTreeMap::new();
        let (mut now, mut started) = (Time(0), 0);
        loop {
            while let Some(Allocation { job, seats }) = policy.poll_allocation(now) {
                let asked = jobs[started];
                started += 1;
                prop_assert_eq!(job, JobId(started as u64));
                prop_assert_eq!(forecasts.get(&job).map_or(Some(Time(0)), |it| it.start), Some(now));
                prop_assert_eq!(seats.iter().map(|seat| seat.1).sum::<u32>(), asked.ranks);
                prop_assert!(asked.nodes.is_none_or(|nodes| nodes as usize == seats.len()));
                let allowed = 1..=asked.ranks_per_node_limit();
                prop_assert!(seats.iter().all(|seat| allowed.contains(&seat.1)));
                running.insert((now.after(asked.walltime.limit().unwrap()), job), (asked, seats));
            }
            let mut used = vec![(0, 0); cpus.len()];
            for (asked, seats) in running.values() {
                for &(node, ranks) in seats {
                    used[node.0].0 += ranks * asked.cpus_per_rank;
                    used[node.0].1 += asked.memory_reserved(ranks).0;
                }
            }
            for (used, &cpus) in used.iter().zip(&cpus) {
                prop_assert!(used.0 <= cpus && used.1 <= NODE_MEMORY.0);
            }
            let Some(((end, job), _)) = running.pop_first() else { break };
            now = end;
            policy.handle(now, Event::Ended { job });
        }
        prop_assert_eq!(started, jobs.len());
    }
}
