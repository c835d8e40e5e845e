//! What a user reads when a job is refused, or has to wait.

use gangway_scheduler::policy::{Order, Settings};
use gangway_wire::native::{Gpus, Kernel, Kernels};
use gangway_wire::spec::Memory;
use gangway_wire::units::{Size, Time, Walltime};

use crate::model::{GIB, HOUR, Job, MINUTE, gpus, job, nodes, partition, queue, settings, span};
use crate::simulator::Simulator;

/// Two nodes of four CPUs. The second has two GPUs, and allows kernels.
fn cluster(settings: Settings) -> Simulator {
    let mut nodes = nodes(&[4, 4]);
    (nodes[1].devices, nodes[1].kernels) = (gpus(2, "t4"), Kernels::ALL);
    Simulator::new(settings, nodes)
}

fn limited() -> Simulator {
    cluster(settings(|it| {
        it.order = Order::Easy;
        it.partitions = ["short", "long", "empty"].map(partition).into();
        let short = &mut it.partitions[0];
        (short.max_time, short.max_nodes, short.max_jobs) =
            (Some(span(30 * MINUTE)), Some(1), Some(2));
        it.partitions[2].nodes = vec!["gpu*".into()];
        it.queues = vec![queue("small", 1.0), queue("private", 1.0)];
        it.queues[0].max_cpus = Some(2);
        it.queues[1].users = vec!["bob".into()];
        it.user_limits.max_running_cpus = Some(6);
    }))
}

fn within(partition: &str, job: Job) -> Job {
    job.with(|it| it.wishes.partition = Some(partition.into()))
}

fn on_gpus(ranks: u32, gpus: Gpus) -> Job {
    job(ranks, 10).with(|it| it.resources.gpus = gpus)
}

#[test]
fn a_job_that_the_nodes_cannot_hold_is_refused_with_its_cause() {
    let absent = Gpus::Named(["cuda:2".parse().unwrap()].into_iter().collect());
    for (job, cause) in [
        (
            job(3, 1).with(|it| it.resources.nodes = Some(3)),
            "it needs 3 nodes and the cluster has 2; lower -N",
        ),
        (
            job(1, 1).with(|it| it.resources.cpus_per_rank = 5),
            "each rank needs 5 CPUs and the largest node has 4; lower -c",
        ),
        (
            job(9, 1),
            "it needs 9 CPUs and the cluster has 8; lower -n or -c",
        ),
        (
            job(1, 1).with(|it| it.resources.memory = Memory::PerNode(Size(9 * GIB))),
            "it needs 9G of memory on one node and the largest has 8G; lower --mem",
        ),
        (
            job(5, 1).with(|it| it.resources.nodes = Some(1)),
            "the nodes it may use have room for 4 of its 5 ranks; lower -n",
        ),
        (
            job(5, 1).with(|it| it.resources.kernel = Some(Kernel::Hpl)),
            "it runs the native kernel hpl, and too few nodes allow that (1); start them",
        ),
        (
            job(1, 1).with(|it| it.wishes.constraint = "ib".parse().ok()),
            "no node meets --constraint ib; `gangway nodes`",
        ),
        (
            on_gpus(3, Gpus::PerRank),
            "it needs 3 GPUs, one for each rank, and the cluster has 2; lower -n",
        ),
        (
            on_gpus(1, Gpus::PerNode(3)),
            "it needs 3 GPUs on a node, and the most is 2; lower --gres",
        ),
        (on_gpus(1, absent), "no node has cuda:2; `gangway nodes`"),
        (
            on_gpus(1, Gpus::PerRank).with(|it| it.wishes.gpu_type = Some("h100".into())),
            "no node has GPUs of type h100; `gangway nodes`",
        ),
    ] {
        let refusal = cluster(Settings::default())
            .try_submit(job)
            .unwrap_err()
            .to_string();
        assert!(
            refusal.starts_with(&format!("the job can never fit: {cause}")),
            "{refusal}"
        );
    }
}

#[test]
fn a_job_that_the_settings_forbid_is_refused_with_its_cause() {
    for (job, cause) in [
        (
            within("huge", job(1, 1)),
            "there is no partition huge; choose from short, long, empty",
        ),
        (
            job(1, 1).charged_to("private"),
            "there is no queue private that you may use; choose from small",
        ),
        (
            job(1, 120),
            "--time=2:00:00 exceeds partition short's limit of 30:00; try -p long",
        ),
        (
            job(5, 1),
            "it needs 2 nodes, and partition short allows a job 1",
        ),
        (
            within("empty", job(1, 1)),
            "no node has joined partition empty",
        ),
        (
            within("long", job(7, 1)),
            "it holds 7 CPUs, and a user may run on 6 at once",
        ),
        (
            job(1, 1)
                .charged_to("small")
                .with(|it| it.wishes.exclusive = true),
            "it holds 4 CPUs, and queue small may run on 2 at once",
        ),
    ] {
        let refusal = limited().try_submit(job).unwrap_err().to_string();
        assert!(refusal.ends_with(cause), "{refusal}");
    }
}

fn last_obstacle(mut sim: Simulator, jobs: &[Job]) -> String {
    let ids: Vec<_> = jobs.iter().map(|job| sim.offer(job.clone())).collect();
    sim.forecast()[ids.last().unwrap()]
        .obstacle
        .as_ref()
        .unwrap()
        .to_string()
}

#[test]
fn a_waiting_job_names_what_is_in_its_way() {
    let plain = || cluster(Settings::default());
    let hungry = job(2, 10).with(|it| it.resources.memory = Memory::PerCpu(Size(5 * GIB)));
    let (mut booked, mut down) = (plain(), plain());
    booked.book(&[], MINUTE, HOUR);
    down.set_open(0, false);
    for (sim, jobs, obstacle) in [
        (
            plain(),
            vec![job(8, 10); 2],
            "Resources: needs CPUs that job 1 holds",
        ),
        (
            plain(),
            vec![on_gpus(2, Gpus::PerRank); 2],
            "Resources: needs GPUs that job 1 holds",
        ),
        (
            plain(),
            vec![hungry; 2],
            "Resources: needs memory that job 1 holds",
        ),
        (plain(), vec![job(8, 10); 3], "Priority: job 2 comes first"),
        (
            booked,
            vec![job(1, 10)],
            "Reservation: it would run into the booking repairs",
        ),
        (
            down,
            vec![job(5, 10)],
            "NodesDown: it needs nodes that are down, drained or removed",
        ),
        (
            limited(),
            vec![job(4, 10); 2],
            "UserCpuLimit: ann may run on 6 CPUs at once",
        ),
        (
            limited(),
            vec![job(2, 10).charged_to("small"); 2],
            "QueueCpuLimit: queue small may run on 2 CPUs at once",
        ),
        (
            limited(),
            vec![job(1, 10); 3],
            "PartitionJobLimit: partition short may run 2 jobs at once",
        ),
    ] {
        assert_eq!(last_obstacle(sim, &jobs), obstacle);
    }
}

#[test]
fn no_start_is_forecast_behind_a_job_with_no_limit() {
    let mut sim = cluster(settings(|it| it.order = Order::Fcfs));
    let endless = job(8, 10).with(|it| it.resources.walltime = Walltime::Unlimited);
    let ids = [job(8, 10), endless, job(1, 10)].map(|job| sim.offer(job));
    let forecasts = sim.forecast();
    assert_eq!(
        [forecasts[&ids[1]].start, forecasts[&ids[2]].start],
        [Some(Time(10 * MINUTE)), None]
    );
}
