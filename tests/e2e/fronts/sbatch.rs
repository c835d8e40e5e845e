//! `sbatch`, by itself and beside Slurm's.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::harness::{Cluster, Finished, Process, Slurm, Workspace, wait_for};
use crate::job_scripts::{read, run_line, split_line};

const FILES: [(&str, &str); 8] = [
    (
        "show.sh",
        "#!/bin/bash\n#SBATCH --job-name=line # why\n\n#SBATCH --tasks-per-node 2 -N2\n  #SBATCH -J indented\n\
         echo \"$SLURM_JOB_NAME $SLURM_NTASKS $SLURM_NTASKS_PER_NODE $SLURM_JOB_NUM_NODES $*\"\n\
         #SBATCH -J late\n",
    ),
    (
        "plain.sh",
        "#!/bin/bash\necho \"$SLURM_JOB_NAME [$SLURM_NTASKS] [$SLURM_CPUS_PER_TASK] [$A] [$B]\"\n\
         echo error >&2\n",
    ),
    ("pbs.sh", "#!/bin/bash\n#PBS -N pbs\necho $SLURM_JOB_NAME\n"),
    ("bogus.sh", "#!/bin/bash\n#SBATCH --bogus=1\ndate\n"),
    ("spaced.sh", "#!/bin/bash\n#SBATCH --time = 5\ndate\n"),
    ("bare.sh", "date\n"),
    ("empty.sh", ""),
    ("sub/keep", ""),
];

/// Each is given [`INPUT`].
const LINES: [&str; 23] = [
    "sbatch show.sh a 'b c'",
    "SBATCH_JOB_NAME=variable sbatch --parsable show.sh",
    "SBATCH_JOB_NAME=variable sbatch -Q --job flag -n3 show.sh -n 1",
    "A=1 B=2 sbatch plain.sh",
    "A=1 B=2 sbatch --export=B,A=3 -c2 -o %x-%4j.%J.%t.%n.%%.out -e err.%j plain.sh",
    "sbatch -N2 -n1 -D sub plain.sh",
    "sbatch pbs.sh",
    "sbatch",
    "sbatch --wrap 'echo $SLURM_JOB_NAME; exit 3'",
    "sbatch --test-only plain.sh",
    "sbatch --wrap date extra",
    "sbatch bogus.sh",
    "sbatch spaced.sh",
    "sbatch --node=1 plain.sh",
    "sbatch -t 1.5 plain.sh",
    "sbatch bare.sh",
    "sbatch empty.sh",
    "sbatch missing.sh",
    "sbatch /bin/true",
    "sbatch -p nowhere plain.sh",
    "sbatch -c 5 plain.sh",
    "sbatch --mem=1T plain.sh",
    "sbatch -C nothing plain.sh",
];
const INPUT: &str = "#!/bin/sh\necho from standard input\n";
/// Last, since the two number an array's tasks differently.
const ARRAY: &str = "sbatch -a 1-3:2 --wrap 'echo $SLURM_ARRAY_TASK_ID'";

/// Slurm spends ids on jobs that it refuses, so the lines that make jobs come first.
fn outcomes(run: impl Fn(&str) -> Finished) -> Vec<(&'static str, Option<i32>, String)> {
    let (accepted, others) = LINES.split_at(9);
    let lines = accepted.iter().chain([&ARRAY]).chain(others);
    let outcome = |&line| {
        let Finished { code, stdout, .. } = run(line);
        (line, code, stdout)
    };
    lines.map(outcome).collect()
}

fn files_under(dir: &Path) -> BTreeMap<String, String> {
    let entries = walkdir::WalkDir::new(dir).into_iter().map(Result::unwrap);
    let file = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(dir).unwrap().display();
        Some((name.to_string(), fs::read_to_string(entry.path()).ok()?))
    };
    entries.filter_map(file).collect()
}

#[test]
fn the_same_commands_give_the_same_codes_output_and_files_as_in_slurm() {
    let partition = "PartitionName=all Nodes=ALL Default=YES";
    let Some(slurm) = Slurm::start(&[("n1", 4), ("n2", 4)], partition) else {
        return;
    };
    let (cluster, theirs) = (Cluster::start(2, 4), Workspace::with(&FILES));
    for (name, text) in FILES {
        fs::create_dir_all(cluster.dir().join(name).parent().unwrap()).unwrap();
        fs::write(cluster.dir().join(name), text).unwrap();
    }
    let expected = outcomes(|line| {
        let (variables, words) = split_line(line);
        let mut command = slurm.command(&theirs.dir(), &["sbatch"]);
        command.args(&words[1..]).envs(variables);
        Process::spawn(command).finish_with_input(INPUT.into())
    });
    let found = outcomes(|line| run_line(&cluster, line, INPUT));
    for (found, expected) in found.iter().zip(&expected) {
        assert_eq!(found, expected);
    }
    for id in (1..=10).map(|id: u32| id.to_string()) {
        cluster.gangway(&["wait", &id]);
        cluster.gangway(&["fetch", &id]).success();
    }
    wait_for("Slurm's jobs", || slurm.jobs().is_empty().then_some(()));
    assert_eq!(files_under(&cluster.dir()), files_under(&theirs.dir()));
}

#[test]
fn wait_gives_the_scripts_code_and_never_hides_a_bad_end() {
    let cluster = Cluster::start(1, 2);
    let sbatch = |flags: &str| run_line(&cluster, &format!("sbatch {flags}"), "");
    let failed = sbatch("-W --wrap 'echo out; exit 3'").exits(3);
    assert_eq!(failed.stdout, "Submitted batch job 1\n");
    assert_eq!(read(&cluster, "slurm-1.out"), "out\n");
    sbatch("-W -t 0:01 --wrap 'sleep 100'")
        .exits(1)
        .says("TIMEOUT");
    let mut held = cluster.spawn(&["sbatch", "-WH", "--parsable", "--wrap=date"]);
    cluster.gangway(&["cancel", &held.read_line()]).success();
    held.finish().exits(1).says("CANCELLED");
    sbatch("-W -a 0,5,2 --wrap 'exit $SLURM_ARRAY_TASK_ID'").exits(5);
    sbatch("--test-only -n 2 --wrap 'srun hostname'")
        .success()
        .says(" using 2 processors on ");
    let inside = "SLURM_NTASKS=9 sbatch -W -o inner --wrap 'echo [$SLURM_NTASKS]'";
    run_line(&cluster, inside, "").success();
    assert_eq!(read(&cluster, "inner"), "[]\n");
}

#[test]
fn the_aliases_are_written_beside_those_of_mpi_and_over_nothing_else() {
    let workspace = Workspace::with(&[("taken/squeue", "#!/bin/sh\n")]);
    workspace.gangway(&["aliases", "bin"]).exits(2);
    (workspace
        .gangway(&["aliases", "--scheduler", "taken"])
        .exits(2))
    .says("squeue exists");
    workspace
        .gangway(&["aliases", "--scheduler", "bin"])
        .success();
    let bin = workspace.dir().join("bin");
    assert_eq!(files_under(&bin).len(), 11);
    workspace
        .gangway(&["aliases", "--scheduler", "--mpi", "bin"])
        .success();
    assert!(bin.join("mpicc").exists());
    for name in ["sbatch", "qsub"] {
        let mut command = Command::new(bin.join(name));
        command.arg("--help");
        let help = Process::spawn(command).finish().success().stdout;
        assert!(help.starts_with(&format!("Usage: {name} ")), "{help}");
    }
}
