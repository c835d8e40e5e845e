//! The manifest for Volcano, and what its pods do.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{greetings, workspace};
use crate::harness::{Finished, Pods, Process, Workspace, skip};

/// Names `config/crd/volcano/bases/batch.volcano.sh_jobs.yaml` in Volcano's source.
const SCHEMA: &str = "VOLCANO_CRD";

const HPL_DAT: &str = "title\ntitle\nHPL.out\n6\n1\n240\n1\n32\n0\n1\n2\n2\n16.0\n1\n2\n1\n4\n1\n2\n\
                       1\n1\n1\n1\n1\n1\n2\n64\n0\n0\n1\n8\n";

fn print(workspace: &Workspace, line: &str) -> Finished {
    let line = format!("manifest volcano --image gangway:test --name job {line}");
    workspace.gangway(&line.split(' ').collect::<Vec<_>>())
}

fn with_hpl_dat() -> Workspace {
    let workspace = workspace();
    fs::write(workspace.dir().join("HPL.dat"), HPL_DAT).unwrap();
    workspace
}

#[test]
fn the_pods_of_a_manifest_find_each_other_and_run_a_module_or_hpl() {
    let Some(pods) = Pods::new() else { return };
    let workspace = with_hpl_dat();
    let run = |line| {
        let mut ended = pods.run(&print(&workspace, line).json());
        let head = ended.remove("job-head-0").unwrap();
        assert!(!ended.is_empty());
        for worker in ended.into_values() {
            assert_eq!(worker.code, Some(0), "{worker:?}\n{head:?}");
        }
        head
    };
    fs::rename(workspace.dir().join("in.txt"), workspace.dir().join("$$in")).unwrap();
    let head = run("run -N 3 --mem 64M copyist.wasm $$in 7").exits(7);
    let expected = greetings(&["job-head-0", "job-worker-0", "job-worker-1"]);
    assert_eq!(head.sorted_lines(), expected);

    let report = run("hpl -N 2 HPL.dat").success().stdout;
    assert!(
        report.contains("PASSED") && report.contains("     2     2 "),
        "{report}"
    );
}

#[test]
fn pods_are_sized_by_the_jobs_flags_and_what_cannot_work_is_refused() {
    let workspace = with_hpl_dat();
    let limits = |line| {
        let manifest = print(&workspace, line).json();
        let spec = &Pods::object(&manifest, "Job")["spec"];
        let container = &spec["tasks"][0]["template"]["spec"]["containers"][0];
        json!([spec["minAvailable"], container["resources"]["limits"]])
    };
    let module = limits("--claim data run -n 5 --ntasks-per-node 3 -c 2 there.wasm");
    assert_eq!(module, json!([2, {"cpu": "6"}]));
    let hpl = limits("hpl -N 4 --gres gpu:2 --mem 1G");
    let expected = json!({"cpu": "2", "memory": "1536Mi", "nvidia.com/gpu": "2"});
    assert_eq!(hpl, json!([4, expected]));

    fs::write(workspace.dir().join("large"), vec![0; 1 << 20]).unwrap();
    fs::create_dir_all(workspace.dir().join("data/deep")).unwrap();
    fs::write(workspace.dir().join("data/deep/in"), "").unwrap();
    let manifest = print(&workspace, "run --input data copyist.wasm").json();
    let pod = &Pods::object(&manifest, "Job")["spec"]["tasks"][0]["template"]["spec"];
    let mounts = pod["containers"][0]["volumeMounts"].as_array().unwrap();
    let writable = json!({"name": "work", "mountPath": "/work/data/deep", "subPath": "data/deep"});
    assert!(mounts.contains(&writable), "{mounts:?}");
    std::os::unix::fs::symlink("/etc/passwd", workspace.dir().join("data/out")).unwrap();
    for (line, cause) in [
        (
            "run --input data copyist.wasm",
            "leads out of the directory",
        ),
        ("run --input .. copyist.wasm", "under the current directory"),
        ("run --export HOME copyist.wasm", "NAME=VALUE"),
        ("run copyist.wasm large", "--claim"),
        ("run absent.wasm", "absent.wasm"),
        ("run --local copyist.wasm", "--local means nothing"),
        ("run --dir-ro . copyist.wasm", "--dir-ro means nothing"),
        ("hpl -N 2", "give --mem"),
        ("hpl -N 5 HPL.dat", "without a rank"),
        ("queue", "not `queue`"),
        ("--queue A_b hpl", "small letters"),
    ] {
        print(&workspace, line).exits(2).says(cause);
    }
}

#[test]
fn a_manifest_fits_volcanos_schema() {
    let Some(schema) = std::env::var_os(SCHEMA) else {
        return skip(SCHEMA, &format!("{SCHEMA} does not name Volcano's schema"));
    };
    let validate = |job: &Value| {
        let mut python = Command::new("/usr/bin/python3");
        python
            .args(["-c", include_str!("validate.py")])
            .arg(&schema);
        Process::spawn(python).finish_with_input(job.to_string().into())
    };
    let workspace = with_hpl_dat();
    let job = |line| Pods::object(&print(&workspace, line).json(), "Job").clone();
    validate(&job("--claim data hpl -N 2 --gpu --mem 1G HPL.dat")).success();
    let mut module = job("run -N 2 copyist.wasm in.txt");
    validate(&module).success();
    module["spec"]["tasks"][1]["template"]["spec"]["restartPolicey"] = "Never".into();
    validate(&module).exits(1).says("restartPolicey");
}
