//! `qstat` and `qdel`.

use crate::harness::Site;
use crate::job_scripts::run_line;

#[test]
fn jobs_are_listed_and_deleted_under_the_ids_that_qsub_gave() {
    let site = Site::on_loopback("").with_nodes(1, 2);
    let run = |line: &str| run_line(&site, line, "");
    let out = |line: &str| run(line).success().stdout;
    let qsub = |flags: &str| {
        let queued = run_line(&site, &format!("qsub {flags}"), "#!/bin/sh\nsleep 600\n");
        queued.success().stdout.trim().to_owned()
    };
    assert_eq!(out("qstat"), "");
    let job = qsub("-N first -l select=1:ncpus=2:mem=1gb,walltime=1:30:00");
    site.wait_for_state("1", "RUNNING");
    let array = qsub("-N second -h -J 1-2");

    assert_eq!(
        out("qstat"),
        format!(
            "Job id            Name             User              Time Use S Queue\n\
             ----------------  ---------------- ----------------  -------- - -----\n\
             {job:17} first            operator                 0 R all\n\
             {array:17} second           operator                 0 H all\n"
        )
    );
    let table = out(&format!("qstat -u operator {job}"));
    let row = "1.gangway       operator all      first          --   1   2    1gb 01:30 R 00:0";
    assert!(table.lines().nth(5).unwrap().starts_with(row), "{table}");
    assert_eq!(table, out("qstat -a 1"));
    assert_eq!(out("qstat -u other"), "");
    let ids = |line: &str| -> Vec<String> {
        let records = out(line);
        let ids = records.lines().filter_map(|it| it.strip_prefix("Job Id: "));
        ids.map(String::from).collect()
    };
    assert_eq!(
        ids("qstat -ft 2[]"),
        [&array, "2[1].gangway", "2[2].gangway"]
    );
    assert_eq!(ids("qstat -f 2[2]"), ["2[2].gangway"]);
    // As Nextflow asks.
    assert!(out("qstat -B").contains("\ngangway "));
    assert_eq!(ids("qstat -f @gangway"), [&*job, &array]);
    assert!(out("qstat -f -1 all").contains("\n    job_state = R\n"));

    out(&format!("qdel {job} {array}"));
    run("qstat 1").exits(35).says("1.gangway Job has finished");
    run("qdel 1").exits(35).says("Job has finished");
    run("qstat 9").exits(153).says("Unknown Job Id 9.gangway");
    run("qdel 9").exits(153).says("Unknown Job Id");
    run("qdel x").exits(1).says("illegally formed");
    assert_eq!(ids("qstat -xf"), [&*job, &array]);
    let ended = &run("qstat -x -f -F json 1").json()["Jobs"][&job];
    assert_eq!(ended["job_state"], "F");
    assert_eq!(ended["Exit_status"], 125);
    assert_eq!(ended["Resource_List"]["walltime"], "01:30:00");
}
