//! The variables by which Slurm and PBS tell a job and its steps about themselves.

use std::collections::BTreeMap;

use gangway_wire::hostlist;
use gangway_wire::job::{InnerStep, PBS_SUFFIX};
use gangway_wire::native::Gpus;
use gangway_wire::spec::{Memory, NODE_FILE};

use super::Core;
use super::allocation::Holding;
use super::roster::Line;
use crate::store::JobRecord;

#[derive(Clone, Default)]
pub(super) struct Variables(BTreeMap<String, String>);

impl Variables {
    /// A task learns its place in its array, whatever it runs.
    pub fn of_task(record: &JobRecord) -> Self {
        let mut all = Self::default();
        if let Some(((array, index), tasks)) = record.task.zip(record.spec.wishes.array.as_ref()) {
            let nth = |count| tasks.after(count).and_then(|rest| rest.indices().next());
            let first = nth(0).unwrap_or(index);
            let (last, stride) = (nth(tasks.count() - 1), nth(1).map(|next| next - first));
            all.set("SLURM_ARRAY_JOB_ID", array);
            all.set("SLURM_ARRAY_TASK_ID", index);
            all.set("SLURM_ARRAY_TASK_COUNT", tasks.count());
            all.set("SLURM_ARRAY_TASK_MIN", first);
            all.set("SLURM_ARRAY_TASK_MAX", last.unwrap_or(index));
            all.set("SLURM_ARRAY_TASK_STEP", stride.unwrap_or(1));
        }
        all
    }

    pub fn of_job(core: &Core, record: &JobRecord, nodes: &[(Line, Holding)]) -> Self {
        let (mut all, spec) = (Self::of_task(record), &record.spec);
        let job = record.outline(core.queue.lock().policy());
        let names: Vec<_> = nodes.iter().map(|(line, _)| line.name.clone()).collect();
        let held = || nodes.iter().map(|(_, holding)| holding);
        all.set("SLURM_JOB_ID SLURM_JOBID", job.id);
        all.set("PBS_JOBID", format_args!("{}{PBS_SUFFIX}", job.id));
        all.set("SLURM_JOB_NAME PBS_JOBNAME", job.name);
        all.set("SLURM_JOB_USER", job.owner);
        all.set("SLURM_JOB_PARTITION PBS_QUEUE PBS_O_QUEUE", job.partition);
        all.set("SLURM_JOB_QOS", "normal");
        all.set("SLURM_CLUSTER_NAME", "gangway");
        all.set("SLURM_SUBMIT_DIR PBS_O_WORKDIR", &spec.files.submit_dir);
        all.set(
            "SLURM_JOB_NODELIST SLURM_NODELIST",
            hostlist::compress(&names),
        );
        all.set(
            "SLURM_JOB_NUM_NODES SLURM_NNODES PBS_NUM_NODES",
            names.len(),
        );
        all.set("SLURM_TASKS_PER_NODE", runs(held().map(|it| it.ranks)));
        all.set("SLURM_JOB_CPUS_PER_NODE", runs(held().map(|it| it.cpus)));
        all.set("PBS_NP", job.resources.ranks);
        all.set("PBS_NUM_PPN", held().next().map_or(0, |it| it.ranks));
        all.set("PBS_ENVIRONMENT", "PBS_BATCH");
        all.set("PBS_NODEFILE", NODE_FILE);
        if !job.account.is_empty() {
            all.set("SLURM_JOB_ACCOUNT", job.account);
        }
        if job.requeues > 0 {
            all.set("SLURM_RESTART_COUNT", job.requeues);
        }
        if let Some((array, index)) = job.task {
            all.set("PBS_JOBID", format_args!("{array}[{index}]{PBS_SUFFIX}"));
            all.set("PBS_ARRAY_ID", format_args!("{array}[]{PBS_SUFFIX}"));
            all.set("PBS_ARRAY_INDEX PBS_ARRAYID", index);
        }
        if let Gpus::PerNode(count) = job.resources.gpus {
            all.set("SLURM_GPUS_ON_NODE", count);
        }
        match job.resources.memory {
            Memory::PerNode(size) => all.set("SLURM_MEM_PER_NODE", size.0 >> 20),
            Memory::PerCpu(size) => all.set("SLURM_MEM_PER_CPU", size.0 >> 20),
            Memory::Unreserved => {}
        }
        all
    }

    /// `ranks` has a count for each of the step's nodes.
    pub fn add_step(&mut self, step: &InnerStep, ranks: &[u32]) {
        self.set("SLURM_STEP_ID SLURM_STEPID", step.number());
        self.set("SLURM_STEP_NODELIST", hostlist::compress(&step.nodes));
        self.set("SLURM_STEP_NUM_NODES SLURM_NNODES", step.nodes.len());
        self.set("SLURM_STEP_NUM_TASKS SLURM_NTASKS SLURM_NPROCS", step.ranks);
        self.set(
            "SLURM_STEP_TASKS_PER_NODE SLURM_TASKS_PER_NODE",
            runs(ranks.iter().copied()),
        );
    }

    /// With those of the step's node `index`.
    pub fn on_node(&self, index: u32, line: &Line, holding: Holding) -> Self {
        let mut all = self.clone();
        all.set("SLURM_NODEID PBS_NODENUM", index);
        all.set("SLURMD_NODENAME HOSTNAME", &line.name);
        all.set("SLURM_CPUS_ON_NODE", holding.cpus);
        all
    }

    /// These take the place of any in `env` that have the same names.
    pub fn add_to(self, env: &mut Vec<(String, String)>) {
        env.retain(|(name, _)| !self.0.contains_key(name));
        env.extend(self.0);
    }

    fn set(&mut self, names: &str, value: impl ToString) {
        let named = |name: &str| (name.to_owned(), value.to_string());
        self.0.extend(names.split(' ').map(named));
    }
}

/// As `4(x2),1`.
fn runs(counts: impl Iterator<Item = u32>) -> String {
    let counts: Vec<_> = counts.collect();
    let run = |run: &[u32]| match run.len() {
        1 => run[0].to_string(),
        times => format!("{}(x{times})", run[0]),
    };
    let runs: Vec<_> = counts.chunk_by(u32::eq).map(run).collect();
    runs.join(",")
}
