//! A script's nodes have no file system in common, and see one directory all the same.

use std::fs;

use super::{add_scribe, read, run_script};
use crate::harness::Cluster;

#[test]
fn what_the_script_makes_moves_and_removes_is_so_on_every_node_at_the_next_step() {
    let cluster = Cluster::start(2, 1);
    add_scribe(&cluster);
    let body = "set -e
        mkdir -p deep/er
        echo -n one > deep/er/made
        srun ./scribe read:deep/er/made
        echo -n two > deep/er/made
        srun ./scribe read:deep/er/made
        mv deep moved
        cp scribe moved/er/copy
        cd moved/er
        srun ./copy read:made read:../er/made read:$SLURM_SUBMIT_DIR/moved/er/made
        srun test ! -e ../../deep
        rm made copy
        srun test ! -e made
        srun test -d ../er
        echo end";
    let ran = run_script(&cluster, "-N 2", body).success();
    assert_eq!(ran.stdout, format!("one\none\n{}end\n", "two\n".repeat(8)));
    assert!(cluster.dir().join("moved/er").is_dir() && !cluster.dir().join("deep").exists());
}

#[test]
fn what_ranks_write_elsewhere_reaches_the_script_and_no_copy_is_lost() {
    let cluster = Cluster::start(2, 1);
    add_scribe(&cluster);
    let body = "set -e
        srun ./scribe sign:who write:same:text | wc -l
        cat who who.node2 same
        mv who.node2 second
        srun ./scribe read:second | tee seen | head -n 1 > /dev/null
        rm same";
    let ran = run_script(&cluster, "-N 2", body).success();
    let note =
        "gangway: step 0 (scribe): several nodes wrote who; the copy from node2 is who.node2";
    assert_eq!(ran.stdout, format!("{note}\n0\n01text"));
    assert_eq!(
        [read(&cluster, "who"), read(&cluster, "second")],
        ["0", "1"]
    );
    for gone in ["same", "who.node2"] {
        assert!(!cluster.dir().join(gone).exists(), "{gone}");
    }
}

#[test]
fn a_step_reads_and_writes_through_pipes_of_any_length() {
    let cluster = Cluster::start(2, 1);
    let text = "0123456789abcde\n".repeat(100_000);
    fs::write(cluster.dir().join("long"), &text).unwrap();
    let body = "srun cat < long > copy
        cat long | srun -n 1 wc -c
        srun -n 1 cat long | head -n 1
        cat long | srun -l -n 1 hostname
        echo \"$(srun -n 1 echo inner)\"";
    let ran = run_script(&cluster, "-N 2", body).success();
    assert_eq!(ran.stdout, "1600000\n0123456789abcde\n0: node1\ninner\n");
    assert!(read(&cluster, "copy") == text);
}

#[test]
fn steps_and_the_script_are_held_to_the_jobs_disk_limit() {
    let cluster = Cluster::start(1, 1);
    fs::write(cluster.dir().join("block"), vec![7; 400 << 10]).unwrap();
    for (copy, breach) in [("srun cp", "step 2 (cp) FAILED"), ("cp", "job 2 FAILED")] {
        let body =
            format!("set -e\nfor i in 1 2 3 4; do {copy} block $i.$SLURM_JOB_ID; echo $i; done");
        let ran = run_script(&cluster, "\n#GANGWAY --limit disk=1M", &body).exits(125);
        assert!(
            ran.stdout.starts_with("1\n2\n") && !ran.stdout.contains("3\n"),
            "{ran:?}"
        );
        let told = format!("{}{}", ran.stdout, ran.stderr);
        assert!(told.contains(breach) && told.contains("disk"), "{told}");
    }
}

#[test]
fn xhpl_runs_the_kernel_on_the_file_that_the_script_has_just_written() {
    let cluster = Cluster::start(2, 1);
    let values = "1 $N 1 32 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8";
    let lines = values.replace(' ', "\n");
    let body = format!(
        "set -e\nmkdir run; cd run; N=200\ncat > HPL.dat <<END\ntitle\n\nHPL.out\n1\n{lines}\nEND\n\
         mpirun -np 2 ./xhpl"
    );
    let ran = run_script(&cluster, "-N 2", &body).success();
    let report = read(&cluster, "run/HPL.out");
    assert!(
        report.contains("PASSED") && report.contains(" 200 "),
        "{report} {ran:?}"
    );
}
