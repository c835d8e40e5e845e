//! What is settled, refused or warned of before a script runs.

use std::fs;

use serde_json::{Value, json};

use super::{install_hello, run_line, with_script};
use crate::harness::{Cluster, Finished, Process};

const PARTITIONS: &str = r#"
[[partition]]
name = "short"
max_time = "30m"
default = true
[[partition]]
name = "long"
[[queue]]
name = "physics"
"#;

fn cluster() -> Cluster {
    let cluster = Cluster::with_config(2, 4, PARTITIONS);
    install_hello(&cluster.dir().join("hello"));
    cluster
}

fn try_out(cluster: &Cluster, lines: &str) -> Finished {
    let text = format!("#!/bin/bash\n{lines}\n");
    with_script(cluster, &text, "submit --test-only job.sh")
}

#[test]
fn directives_size_the_job_and_flags_outrank_them() {
    let cluster = cluster();
    let held = |directives: &str, flags: &str| {
        let text = format!("#!/bin/bash\n{directives}\nsrun ./hello\n");
        let queued = with_script(&cluster, &text, &format!("submit --hold {flags} job.sh"));
        queued.success().stdout.trim_end().to_owned()
    };
    let fields = |id: &str| {
        let job = cluster.status(id);
        let names = ["name", "ranks", "cpus", "time_limit_s", "partition"];
        Value::from_iter(names.map(|name| job[name].clone()))
    };
    let usual = "#SBATCH -N 2 --tasks-per-node 2 # four\r\n#SBATCH -J own -t 10 --mem=1G";
    for (directives, flags, expected) in [
        (usual, "", json!(["own", 4, 4, 600, "short"])),
        (
            usual,
            "-J flag -t 1 -n 3",
            json!(["flag", 3, 3, 60, "short"]),
        ),
        (
            "#SBATCH -N 1-2 -n 6 -t 40 -p short,long",
            "",
            json!(["job.sh", 6, 6, 2400, "long"]),
        ),
        (
            "#PBS -l nodes=2:ppn=3,walltime=90 -N pbs",
            "",
            json!(["pbs", 6, 6, 90, "short"]),
        ),
        (
            "#PBS -l select=2:ncpus=4:mpiprocs=2 -q long",
            "-t 1",
            json!(["job.sh", 4, 8, 60, "long"]),
        ),
        (
            "#PBS -l select=6:ncpus=1:mem=64mb",
            "-t 1",
            json!(["job.sh", 6, 6, 60, "short"]),
        ),
    ] {
        assert_eq!(fields(&held(directives, flags)), expected, "{directives}");
    }
    let status = |id: String| cluster.gangway(&["status", &id]).success().stdout;
    assert!(status(held(usual, "")).contains("1G on each node"));
    assert!(status(held(usual, "--mem-per-cpu 64M")).contains("64M for each CPU"));
    assert!(status(held("#SBATCH --mem=0", "")).contains(" on each node"));
    assert_eq!(
        cluster.status(&held("#SBATCH -A physics", ""))["account"],
        "physics"
    );
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    let cluster = cluster();
    fs::copy("/bin/true", cluster.dir().join("native")).unwrap();
    for (lines, cause) in [
        (
            "\n#SBATCH --ntaks=2",
            "unrecognized option --ntaks; did you mean --ntasks?",
        ),
        (
            "#SBATCH -n 2\n#SBATCH -t 1.5",
            "--time=1.5: expected minutes",
        ),
        (
            "\n#SBATCH -t 2:00:00",
            "--time=2:00:00 exceeds partition short's limit of 30:00; try -p long",
        ),
        ("#SBATCH -n 2\n#PBS -q batch", "there is no partition batch"),
        (
            "#SBATCH -n 3\n#SBATCH -N 3",
            "the job can never fit: it needs 3 nodes",
        ),
        (
            "#SBATCH -n 1\n#SBATCH -c 9",
            "the job can never fit: each rank needs 9 CPUs",
        ),
        (
            "#SBATCH -n 1\n#SBATCH --gpus=2",
            "the job can never fit: it needs 2 GPUs",
        ),
        (
            "#SBATCH -n 1\n#SBATCH -d afterok:99",
            "--dependency afterok:99: there is no such job",
        ),
        ("\n#SBATCH -D nowhere", "--chdir=nowhere: No such file"),
        (
            "\n#SBATCH -o hello/out",
            "--output=hello/out: you cannot make files in",
        ),
        (
            "\n#SBATCH --mail-user=-f",
            "--mail-user=-f: expected up to 8 addresses",
        ),
        (
            "#SBATCH -n 2\nsrun -n 3 ./hello",
            "the step needs 3 CPUs, and the job has 2",
        ),
        ("\nsrun ./native", ""),
        ("\npython3 run.py", ""),
    ] {
        try_out(&cluster, lines)
            .exits(2)
            .says(&format!("gangway: job.sh:3: {cause}"));
    }
    (run_line(&cluster, "submit native", "").exits(2)).says("native executable");
    fs::write(cluster.dir().join("wide.sh"), b"\xff\xfe#\0!\0").unwrap();
    (run_line(&cluster, "submit wide.sh", "").exits(2)).says("UTF-16");
    assert_eq!(cluster.gangway(&["queue", "--json"]).json(), json!([]));
}

#[test]
fn what_would_be_lost_or_wasted_gets_a_warning() {
    let cluster = cluster();
    for (lines, warning) in [
        ("\n#SBATCH --hint=nomultithread", "ignoring --hint"),
        ("\n#SBATCH -A elsewhere", "ignoring --account=elsewhere"),
        (
            "date\n#SBATCH -n 2",
            "ignoring this directive: it comes after",
        ),
        ("\n#SBATCH --mail-type=END", "no mail will be sent"),
        ("\n#SBATCH -N 2 -n 1", "--nodes=2 is more than --ntasks=1"),
        (
            "#SBATCH -n 2\n#SBATCH -c 4\nsrun ./hello",
            "the job can use only 2 of its 8 CPUs: a rank has one",
        ),
        (
            "\n#SBATCH -n 8\n./hello",
            "the job can use only 1 of its 8 CPUs: no step starts",
        ),
        (
            "\necho $GANGWAY_CACHE",
            "$GANGWAY_CACHE is set here, but not in the job",
        ),
    ] {
        try_out(&cluster, lines)
            .success()
            .says(&format!("warning: job.sh:3: {warning}"));
    }
    try_out(&cluster, "#SBATCH --gres=gpu:1\n./hello").says("job.sh:2: only xhpl can use a GPU");
    for lines in [
        "#SBATCH -c 4\nmpirun -np 4 ./hello",
        "#SBATCH -N 2 --exclusive\nsrun -n 8 ./hello",
    ] {
        assert_eq!(try_out(&cluster, lines).success().stderr, "", "{lines}");
    }
}

#[test]
fn what_a_site_takes_for_granted_is_no_refusal() {
    let cluster = cluster();
    try_out(&cluster, "#SBATCH --gres=tmp:10G\n./hello").says("ignoring --gres=tmp:10G");
    try_out(&cluster, "#PBS -l wd\n./hello").says("ignoring the resource wd");
    let guarded = "for n in 1 64; do [ $n -le $SLURM_NTASKS ] && srun -n $n ./hello; done";
    try_out(&cluster, guarded).success().says("if it is to run");

    let link = cluster.dir().join("../link");
    std::os::unix::fs::symlink(cluster.dir(), &link).unwrap();
    let link = link.parent().unwrap().canonicalize().unwrap().join("link");
    let script = format!("cd {}; echo $PBS_JOBID > id", link.display());
    let mut sbatch = cluster.command(&["sbatch", "-W", "--wrap", &script]);
    sbatch.env("PWD", &link);
    Process::spawn(sbatch).finish().success();
    let id = std::fs::read_to_string(cluster.dir().join("id"));
    assert_eq!(id.unwrap(), "1.gangway\n");
}
