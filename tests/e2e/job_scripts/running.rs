//! Scripts from submit to their output files.

use std::fs;

use super::{install_hello, read, with_script};
use crate::harness::{Cluster, Process};

const TWO_NODES: &str = "\
#!/bin/bash
#SBATCH --output=results/out.%j
#SBATCH --error=results/err.%j
#SBATCH --nodes=2          # number of nodes
#SBATCH --ntasks=2
#SBATCH --tasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=00:10:00    # walltime
set -e
source /etc/profile.d/modules.sh
module load mpich
srun ./hello_world_mpi
";

#[track_caller]
fn assert_greetings_from_two_nodes(output: &str) {
    let mut lines: Vec<_> = output
        .lines()
        .filter_map(|it| it.split_once(" on "))
        .collect();
    lines.sort_unstable();
    let [
        ("Hello from C, rank 0 of 2", first),
        ("Hello from C, rank 1 of 2", second),
    ] = lines[..]
    else {
        panic!("{output}");
    };
    assert_ne!(first, second);
    assert_eq!(output.lines().count(), 2);
}

#[test]
fn a_slurm_script_runs_unchanged_however_it_was_saved() {
    let cluster = Cluster::start(2, 2);
    install_hello(&cluster.dir().join("hello_world_mpi"));
    let from_windows = format!("\u{feff}{}", TWO_NODES.replace('\n', "\r\n"));
    for text in [TWO_NODES, &from_windows] {
        let queued = with_script(&cluster, text, "submit job.sh").success();
        assert!(!queued.stderr.contains("warning"), "{}", queued.stderr);
        let id = queued.stdout.trim_end();
        cluster.gangway(&["wait", id]).success();
        cluster.gangway(&["fetch", id]).success();
        assert_greetings_from_two_nodes(&read(&cluster, &format!("results/out.{id}")));
        assert_eq!(read(&cluster, &format!("results/err.{id}")), "");
    }

    fs::create_dir_all(cluster.dir().join("case/data")).unwrap();
    fs::write(cluster.dir().join("case/data/a"), "named\n").unwrap();
    fs::write(cluster.dir().join("case/b"), "asked for\n").unwrap();
    let text = "#!/bin/sh\n#SBATCH -D case -o logs/%N.out\n#GANGWAY --input b\n\
                cat data/a \"$(echo b)\" > logs/both\necho \"$1\"\nexit 3\n";
    with_script(&cluster, text, "submit --wait job.sh 'an argument'").exits(3);
    assert_eq!(read(&cluster, "case/logs/both"), "named\nasked for\n");
    let node = cluster.status("3")["nodes"][0].as_str().unwrap().to_owned();
    assert_eq!(
        read(&cluster, &format!("case/logs/{node}.out")),
        "an argument\n"
    );
}

#[test]
fn in_a_shared_directory_it_needs_no_fetch() {
    let shared = tempfile::tempdir().unwrap();
    let dir = shared.path().canonicalize().unwrap();
    let cluster = Cluster::start_with(2, 2, &["--shared-root", dir.to_str().unwrap()]);
    install_hello(&dir.join("hello_world_mpi"));
    fs::write(dir.join("job.sh"), TWO_NODES).unwrap();
    let run = |flags: &[&str]| {
        let mut command = cluster.command(&[&["submit"], flags, &["job.sh"]].concat());
        command.current_dir(&dir);
        let id = Process::spawn(command).finish().success().stdout;
        cluster.gangway(&["wait", id.trim_end()]).success();
    };
    let output = || fs::read_to_string(dir.join("results/out.1")).unwrap();
    run(&[]);
    assert_greetings_from_two_nodes(&output());
    // As in Slurm, the second run's output replaces the first's.
    run(&["-o", "results/out.1"]);
    assert_greetings_from_two_nodes(&output());
    fs::write(dir.join("job.sh"), "#SBATCH --open-mode=append\necho more").unwrap();
    run(&["-o", "results/out.1"]);
    assert_eq!(output().lines().count(), 3);
    run(&["-N", "2", "-o", "on/%N"]);
    let files = fs::read_dir(dir.join("on")).unwrap().map(Result::unwrap);
    let names: Vec<_> = files.map(|file| file.file_name()).collect();
    assert_eq!(names, [cluster.status("4")["nodes"][0].as_str().unwrap()]);
}
