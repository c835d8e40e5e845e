//! The steps that a script's lines start.

use std::path::PathBuf;

use gangway_script::{Runs, Shape, Step};

use crate::site::Job;

fn only_step(script: &str) -> (Step, PathBuf) {
    let job = Job::new();
    let ran = job.run(script);
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{script}");
    let [step] = job.steps.into_inner().unwrap().try_into().unwrap();
    (step, job.path)
}

#[test]
fn each_launcher_gives_its_shape() {
    for (line, counts) in [
        ("srun ./prog", [0, 0, 0, 0]),
        ("./prog", [1, 0, 0, 0]),
        ("srun -n4 -N 2 -c3 --mpi=pmix ./prog", [4, 2, 0, 3]),
        (
            "/usr/bin/srun --tasks-per-node 2 --cpu-bind=cores --hint x prog",
            [0, 0, 2, 0],
        ),
        (
            "srun --ntasks=$SLURM_NTASKS --nodes=2-4 --exclusive -K -- ./prog",
            [8, 2, 0, 0],
        ),
        (
            "mpirun -np 3 --map-by ppr:2:node --mca a b ./prog",
            [3, 0, 2, 0],
        ),
        ("mpiexec.hydra -n 2 -ppn 1 -f hosts ./prog", [2, 0, 1, 0]),
        ("exec env A=1 srun -n 5 $PWD/data/../prog", [5, 0, 0, 0]),
    ] {
        let [ranks, nodes, ranks_per_node, cpus_per_rank] =
            counts.map(|count| Some(count).filter(|count| *count > 0));
        let shape = Shape {
            ranks,
            nodes,
            ranks_per_node,
            cpus_per_rank,
        };
        let (step, dir) = only_step(line);
        assert_eq!(
            (step.shape, step.runs),
            (shape, Runs::Module(dir.join("prog"))),
            "{line}"
        );
    }
    assert_eq!(only_step("mpirun /opt/hpl/bin/xhpl").0.runs, Runs::Hpl);
    assert_eq!(only_step("srun /bin/hostname").0.runs, Runs::Builtin);
}

#[test]
fn a_step_gets_its_words_its_directory_and_what_was_exported() {
    let (step, _) = only_step("cd data; A=1; export B=2; C=3 srun -l -J j ../prog -n *.in");
    assert_eq!(step.args, ["../prog", "-n", "x.in", "y.in"]);
    assert_eq!(step.subdirectory, PathBuf::from("data"));
    assert_eq!((step.label, step.name.as_deref()), (true, Some("j")));
    let names = |step: Step| step.env.into_iter().map(|it| it.0).collect::<Vec<_>>();
    assert_eq!(
        names(step),
        ["B", "C", "LC_ALL", "PATH", "SLURM_NTASKS", "TZ"]
    );
    let (step, _) = only_step("srun --export=TZ,D=4 ./prog");
    assert_eq!(names(step), ["D", "SLURM_NTASKS", "TZ"]);
}

#[test]
fn a_step_is_a_command_like_any_other() {
    let job = Job::new();
    let script = "echo in | srun ./prog 3 > out; echo $?; cat out
        SLURM_JOB_ID=9; srun -i data/x.in -o o.%3j ./prog; cat o.009
        set -e; ./prog 4 || echo failed; ./prog 5; echo dead";
    let ran = job.run(script);
    assert_eq!((ran.code, ran.stdout.as_str()), (5, "3\nin\nx\nfailed\n"));
}

#[test]
fn modules_and_ulimit_do_nothing() {
    let script = "set -e; source /etc/profile.d/modules.sh; . /usr/share/lmod/lmod/init/bash
        module purge; module load gcc/12 mpich; ml x; ulimit -s unlimited; ./prog";
    Job::new().check(script).unwrap();
    only_step(script);
}

#[test]
fn a_step_leaves_a_loop_its_lines() {
    let job = Job::new();
    let script = "printf 'a\\nb\\n' > list; while read it; do ./prog $it; done < list
        cat list | while read it; do echo own | srun ./prog; done";
    assert_eq!(job.run(script).stdout, "own\nown\n");
    assert_eq!(job.steps.lock().unwrap().len(), 4);
}

#[test]
fn each_step_has_its_own_number_in_file_names() {
    let script = "SLURM_JOB_ID=9; srun -o s.%s ./prog; srun -o s.%s -e s.%J ./prog; echo s.*";
    assert_eq!(Job::new().run(script).stdout, "s.0 s.1 s.9.1\n");
}
