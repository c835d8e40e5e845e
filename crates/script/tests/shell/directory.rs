//! The job's directory: scratch space in it, links in it, and ways out of it.

use std::os::unix::fs::symlink;

use crate::site::Job;

#[test]
fn tmpdir_is_a_directory_of_its_own_that_goes_with_the_script() {
    let job = Job::new();
    let before = job.files();
    let script = "work=$TMPDIR/run; mkdir -p $work; cp prog empty $work; cd $work
        ./prog; ls; rm -rf *; test $SLURM_TMPDIR = $PBS_JOBFS";
    assert_eq!(job.check(script).unwrap().warnings, []);
    let ran = job.run(script);
    assert_eq!((ran.code, ran.stdout.as_str()), (0, "empty\nprog\n"));
    assert_eq!(job.files(), before);
}

#[test]
fn a_script_does_not_go_on_in_the_wrong_directory() {
    let job = Job::new();
    let before = job.files();
    let ran = job.run("cd $UNSET/7 || echo tested; cd $UNSET/7; rm -rf *");
    assert_eq!((ran.code, ran.stdout.as_str()), (1, "tested\n"));
    assert_eq!(job.files(), before);
}

#[test]
fn a_link_is_neither_copied_onto_nor_followed_by_rm() {
    let job = Job::new();
    for (target, name) in [("data/x.in", "x.in"), ("data", "folder"), ("gone", "loose")] {
        symlink(target, job.path.join(name)).unwrap();
    }
    let script = "cp data/x.in . || mv x.in data || cat data/x.in
        [ -L loose ] && [ ! -L data ] && rm folder && rm -f loose; ls -d data/x.in f* l*";
    let ran = job.run(script);
    assert_eq!(ran.stdout, "x\ndata/x.in\n", "{ran:?}");
    assert!(job.path.join("loose").symlink_metadata().is_err());
}

#[test]
fn the_directories_and_programs_of_an_arrays_tasks_are_staged() {
    let job = Job::new();
    for dir in ["run_1", "run_2", "other"] {
        std::fs::create_dir(job.path.join(dir)).unwrap();
    }
    std::fs::write(job.path.join("prog.c"), "int main;").unwrap();
    let survey = job.check("cd run_$SLURM_ARRAY_TASK_ID; ../pro$SLURM_ARRAY_TASK_ID");
    let survey = survey.unwrap();
    assert_eq!(survey.dirs, ["run_1", "run_2"].map(|it| job.path.join(it)));
    assert_eq!(survey.files, [job.path.join("prog")]);
}
