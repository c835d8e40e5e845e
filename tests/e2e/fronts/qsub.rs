//! `qsub`.

use std::fs;

use crate::harness::Cluster;
use crate::job_scripts::{install_hello, read, run_line, with_script};

const SCRIPT: &str = "\
#PBS -N greet
#PBS -l select=2:ncpus=2:mpiprocs=2
#PBS -l walltime=00:05:00
cd $PBS_O_WORKDIR
echo \"[$A] [$B] $OMP_NUM_THREADS $PBS_O_HOME\" >&2
mpiexec -n $(wc -l < $PBS_NODEFILE) ./hello
";

#[test]
fn a_pbs_script_leaves_its_files_under_pbss_names() {
    let cluster = Cluster::start(2, 2);
    install_hello(&cluster.dir().join("hello"));
    let line = "A=1 B=2 HOME=/home/ann qsub -v A -W block=true job.sh";
    assert_eq!(
        with_script(&cluster, SCRIPT, line).success().stdout,
        "1.gangway\n"
    );
    assert_eq!(read(&cluster, "greet.o1").matches(" of 4 on ").count(), 4);
    assert_eq!(read(&cluster, "greet.e1"), "[1] [] 1 /home/ann\n");

    run_line(&cluster, "submit --wait job.sh", "").success();
    assert_eq!(read(&cluster, "greet.o2").lines().count(), 4);

    let line = "B=2 qsub -V -j oe -W depend=afterok:1.gangway,block=true";
    run_line(&cluster, line, "echo $B; echo error >&2; exit 4").exits(4);
    assert_eq!(read(&cluster, "STDIN.o3"), "2\nerror\n");
    assert!(!cluster.dir().join("STDIN.e3").exists());

    fs::create_dir(cluster.dir().join("logs")).unwrap();
    let queued = run_line(
        &cluster,
        "qsub -J 1-2 -N a -o logs -joe",
        "echo $PBS_ARRAY_INDEX",
    );
    assert_eq!(queued.success().stdout, "4[].gangway\n");
    cluster.gangway(&["wait", "4[].gangway"]).success();
    cluster.gangway(&["fetch", "4"]).success();
    assert_eq!(read(&cluster, "logs/a.o4.2"), "2\n");

    let refused = run_line(&cluster, "qsub -l waltime=5 job.sh", "").exits(2);
    refused.says("qsub: -l waltime=5: unknown resource waltime; did you mean walltime?");
}
