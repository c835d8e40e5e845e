//! Each script must give bash's output, exit code and files, and complain only where bash does.

use std::process::{Command, Stdio};

use crate::site::{ARGS, ENV, Job, Ran};

fn in_bash(job: &Job, script: &str) -> Ran {
    let mut bash = Command::new("bash");
    bash.args(["-c", script, "job.sh"]).args(ARGS);
    bash.current_dir(&job.path).env_clear().envs(ENV);
    let output = bash.stdin(Stdio::null()).output().unwrap();
    let code = output.status.code().unwrap() as u8;
    job.ran(code, &output.stdout, &output.stderr)
}

/// A blank line ends each script.
fn compare(scripts: &str) {
    let mut differences = Vec::new();
    for script in scripts.trim().split("\n\n") {
        let (theirs, ours, from_windows) = (Job::new(), Job::new(), Job::new());
        if let Err(refusal) = ours.check(script) {
            differences.push(format!("{script}\n  refused: {refusal}"));
        }
        let (expected, found) = (in_bash(&theirs, script), ours.run(script));
        let gist = |ran: &Ran| (ran.code, ran.stdout.clone(), ran.stderr.is_empty());
        if gist(&expected) != gist(&found) {
            differences.push(format!("{script}\n  bash {expected:?}\n  ours {found:?}"));
        }
        let (expected, files) = (theirs.files(), ours.files());
        if expected != files {
            differences.push(format!("{script}\n  bash {expected:?}\n  ours {files:?}"));
        }
        let saved = format!("\u{feff}{}\r\n", script.replace('\n', "\r\n"));
        assert_eq!(gist(&from_windows.run(&saved)), gist(&found), "{script}");
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

#[test]
fn words_expand_as_in_bash() {
    compare(include_str!("scripts/words.txt"));
}

#[test]
fn control_flows_as_in_bash() {
    compare(include_str!("scripts/control.txt"));
}

#[test]
fn streams_flow_as_in_bash() {
    compare(include_str!("scripts/streams.txt"));
}

#[test]
fn commands_act_as_gnus_do() {
    compare(include_str!("scripts/commands.txt"));
}

#[test]
fn whole_job_scripts_act_as_in_bash() {
    compare(include_str!("scripts/jobs.txt"));
}

#[test]
fn tracing_and_timing_look_as_in_bash() {
    let job = Job::new();
    let traced = "set -x; a='b c'; echo $a \"$a\" > /dev/null; set +x; echo quiet";
    assert_eq!(job.run(traced), in_bash(&job, traced));
    let timed = job.run("time sleep 0.05").stderr;
    let seconds = timed.strip_prefix("\nreal\t0m").unwrap().trim_end();
    assert!(seconds.strip_suffix('s').unwrap().parse::<f64>().unwrap() >= 0.05);
    assert_eq!(
        job.run("hostname; /bin/hostname -s").stdout,
        "n1.example\nn1\n"
    );
}
