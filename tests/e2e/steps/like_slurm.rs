//! `srun` and `salloc`, and what they tell a job, beside Debian's Slurm.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::{Cluster, Finished, Process, Slurm, Workspace, c_module};

const PRINTENV: &str = "#include <stdio.h>\n#include <stdlib.h>
    int main(int argc, char **argv) {
        for (int i = 1; i < argc; i++) if (getenv(argv[i])) puts(getenv(argv[i]));
    }";
const OF_THE_JOB: &str = "$SLURM_JOB_NAME $SLURM_JOB_PARTITION $SLURM_JOB_NODELIST $SLURM_NODELIST \
    $SLURM_JOB_NUM_NODES $SLURM_NNODES $SLURM_TASKS_PER_NODE $SLURM_JOB_CPUS_PER_NODE \
    n=$SLURM_NTASKS c=$SLURM_CPUS_PER_TASK each=$SLURM_NTASKS_PER_NODE";
const OF_A_RANK: &str = "SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURMD_NODENAME SLURM_NTASKS \
    SLURM_STEP_ID SLURM_STEP_NODELIST SLURM_STEP_NUM_TASKS SLURM_STEP_TASKS_PER_NODE GREETING";

/// Each rank's lines stay in their order.
fn by_rank(finished: &Finished) -> (Option<i32>, Vec<&str>) {
    let mut lines: Vec<_> = finished.stdout.lines().collect();
    lines.sort_by_key(|line| line.split_once(": ").map(|(rank, _)| rank));
    (finished.code, lines)
}

#[test]
fn the_same_commands_and_scripts_print_the_same_and_exit_alike() {
    let partition = "PartitionName=all Nodes=ALL Default=YES";
    let Some(slurm) = Slurm::start(&[("node1", 2), ("node2", 2)], partition) else {
        return;
    };
    let (cluster, native) = (Cluster::start(2, 2), Workspace::new());
    cluster
        .gangway(&["aliases", "--scheduler", "../bin"])
        .success();
    fs::copy(c_module(PRINTENV), cluster.dir().join("show")).unwrap();
    fs::copy("/usr/bin/printenv", native.dir().join("show")).unwrap();
    // Slurm's two nodes are one host here.
    let hostname = native.dir().join("hostname");
    fs::write(&hostname, "#!/bin/sh\necho $SLURMD_NODENAME\n").unwrap();
    fs::set_permissions(&hostname, fs::Permissions::from_mode(0o755)).unwrap();
    let script = format!(
        "#!/bin/bash\n#SBATCH -N 2 --ntasks-per-node=2 -o out\nexport GREETING=hello\n\
         echo {OF_THE_JOB} $SLURM_CPUS_ON_NODE $SLURM_PROCID $SLURMD_NODENAME $(hostname) \"$@\"\n\
         srun -l ./show {OF_A_RANK}\nsrun -l -N 1 -n 1 ./show {OF_A_RANK}\n\
         srun -n 2 false 2> /dev/null; echo $?\ntest $PWD = $SLURM_SUBMIT_DIR && exit 3\n"
    );
    for line in [
        "srun -l -N 2 -n 4 hostname".to_owned(),
        "srun -n 2 false".into(),
        "srun --bogus hostname".into(),
        "srun -p none hostname".into(),
        "srun ./missing".into(),
        format!("salloc -N 2 -c 2 -J shell sh -c 'echo {OF_THE_JOB}; srun -l hostname; exit 4'"),
        "salloc -N 2 srun -n 5 hostname".into(),
        "sbatch -Q --wait job.sh 'two words'; code=$?; cat out; exit $code".into(),
    ] {
        for workspace in [&*cluster, &native] {
            fs::write(workspace.dir().join("job.sh"), &script).unwrap();
        }
        let theirs = format!("PATH=$PWD:$PATH; {line}");
        let theirs = Process::spawn(slurm.command(&native.dir(), &["sh", "-c", &theirs]));
        let path = format!("{}/../bin:/usr/bin:/bin", cluster.dir().display());
        let mut command = std::process::Command::new("sh");
        let usual = cluster.command(&[]);
        command.envs(
            usual
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command
            .args(["-c", &line])
            .current_dir(cluster.dir())
            .env("PATH", path);
        let (ours, theirs) = (Process::spawn(command).finish(), theirs.finish());
        assert_eq!(
            by_rank(&ours),
            by_rank(&theirs),
            "{line}: {ours:?} {theirs:?}"
        );
    }
}
