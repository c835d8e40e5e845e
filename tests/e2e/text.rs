//! What users, guests and nodes write stays text, and their paths stay in their directory.

use std::fs;
use std::process::Command;
use std::time::Duration;

use gangway_wire::blob::BlobHash;
use gangway_wire::frame;
use gangway_wire::gang::Outcome;
use gangway_wire::protocol::{ClientRequest, NodeRequest, Order, Reply, Report, Request, ShareEnd};
use gangway_wire::{link, text};

use crate::guards::peer::{Peer, assert_says, file, idler, manifest_of, scribe, user};
use crate::harness::protocol::key_of;
use crate::harness::{Finished, Process, Site, wait_for, wat_module};

/// Clears the screen, forges a line, turns the text round, hides some, and ends a string of SQL.
const HOSTILE: &str = "x\u{1b}[2J\u{9b}\r\ngangway: forged\u{202e}\u{200f}\u{e0041}'); --";

/// Asserts that `shown` quotes [`HOSTILE`], and harmlessly.
#[track_caller]
fn assert_tamed(shown: &str) {
    let is_raw = |character| "\u{1b}\u{9b}\r\u{202e}\u{200f}\u{e0041}".contains(character);
    assert!(
        shown.contains("forged") && !shown.contains(is_raw) && !shown.contains("\ngangway: forged"),
        "{shown:?}"
    );
}

fn all_of(finished: Finished) -> String {
    finished.stdout + "\n" + &finished.stderr
}

#[test]
fn names_reasons_and_backtraces_stay_text_wherever_they_are_shown() {
    let site = Site::on_loopback("").with_nodes(1, 1);
    let ada = site.log_in(&["ada"]);
    let trap = wat_module(&format!(
        r#"(module (memory (export "memory") 1)
             (func $f (@name "{}") unreachable) (func (export "_start") call $f))"#,
        HOSTILE.escape_unicode()
    ));
    let name = format!("../{HOSTILE}");
    let job = ada.submit(&["--hold", "-J", &name, "-o", "%x.out", &trap]);
    assert_tamed(&all_of(site.gangway(&["queue"])));
    ada.gangway(&["release", &job]).success();
    assert_tamed(&all_of(site.gangway(&["wait", &job]).exits(134)));
    (site.gangway(&["nodes", "drain", "node1", "--reason", HOSTILE])).success();
    for command in [
        &["status", &job][..],
        &["status", "--json", &job],
        &["history", "--all"],
        &["history", "--all", "--json"],
        &["nodes"],
        &["nodes", "--json"],
        &["fetch", &job],
    ] {
        assert_tamed(&all_of(site.gangway(command).success()));
    }
    assert_eq!(site.status(&job)["name"], name);
    let swf = site
        .gangway(&["history", "--all", "--swf"])
        .success()
        .stdout;
    assert!(
        swf.contains("MaxJobs: 1") && !swf.contains("forged"),
        "{swf}"
    );
    let by_owner = site.gangway(&["history", "--json", "--user", "' OR ''='"]);
    assert_eq!(by_owner.json(), serde_json::json!([]));

    let files = fs::read_dir(site.dir()).unwrap().flatten();
    let names: Vec<_> = files.map(|file| file.file_name()).collect();
    assert_eq!(names, [".._x_[2J___gangway: forged___'); --.out"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn no_manifest_or_pattern_of_a_users_leads_out_of_a_directory() {
    let site = Site::on_loopback("").with_nodes(1, 1);
    let (peer, module) = (Peer::dial(&user(&site, "ada").1).await, scribe());
    let outside = site.dir().with_file_name("outside");
    let absolute = outside.to_str().unwrap();
    peer.put(b"in").await;
    for path in ["../outside", "a/../../outside", absolute, "a\0"] {
        let manifest = manifest_of(path, file(b"in"));
        let reply = peer.submit(&module, Some(&manifest), |_| ()).await;
        assert_says(reply, "not a plain relative path");
    }

    std::os::unix::fs::symlink("..", site.dir().join("up")).unwrap();
    let odd_name = format!("write:{}:x", HOSTILE.replace(':', ""));
    let patterns = [
        ("", absolute),
        ("/", absolute),
        ("..", "../outside"),
        ("/w", "up/outside"),
    ];
    for (job, (submit_dir, pattern)) in (1..).zip(patterns) {
        let submitted = peer.submit(&module, None, |spec| {
            spec.step.args.extend(["say:out".into(), odd_name.clone()]);
            (spec.files.submit_dir, spec.files.stdout) = (submit_dir.into(), Some(pattern.into()));
        });
        assert!(matches!(submitted.await, Reply::Accepted(_)));
        site.gangway(&["wait", &job.to_string()]);
        let fetched = all_of(site.gangway(&["fetch", &job.to_string()]));
        assert!(
            fetched.contains("outside") && !fetched.contains('\u{1b}'),
            "{fetched:?}"
        );
        assert!(!outside.exists(), "{fetched}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn what_a_node_reports_forges_no_line_and_plants_no_file() {
    let mut site = Site::on_loopback("").with_nodes(1, 1);
    site.nodes[0].kill();
    let admin = Peer::dial(&key_of(&site.controller)).await;
    let Reply::Nodes(mut nodes) = admin.ask(ClientRequest::Nodes).await else {
        panic!("an admin may list the nodes");
    };
    let Peer(node) = Peer::dial(&key_of(&site.nodes[0])).await;
    let join = async |offer| -> Reply {
        let holds = Vec::new();
        let request = Request::Node(NodeRequest::Join { offer, holds });
        let (_, mut recv) = link::open(&node, &request).await.unwrap();
        frame::read(&mut recv).await.unwrap()
    };
    let offer = nodes.remove(0).offer;
    let mut bloated = offer.clone();
    bloated.features.push("x".repeat(1 << 16));
    assert_says(join(bloated).await, "features and devices takes");
    assert!(matches!(join(offer).await, Reply::Joined { .. }));

    let run = site.spawn(&["submit", "--wait", &idler()]);
    let (mut reports, mut cues) = node.accept_bi().await.unwrap();
    let order = frame::read(&mut cues).await.unwrap();
    assert!(matches!(order, Order::Follow { .. }), "{order:?}");
    let results = manifest_of("../planted", file(b""));
    let failure = Outcome::RankFailed {
        rank: 0,
        exit_code: 3,
        summary: HOSTILE.into(),
        backtrace: vec![HOSTILE.into()],
    };
    for report in [
        Report::Ready(None),
        Report::Ended {
            end: ShareEnd::Finished(failure),
            ago: Duration::ZERO,
            usage: Default::default(),
        },
        Report::Collected {
            results: Some(BlobHash::of(&results)),
            notes: vec![HOSTILE.into()],
            unopened: vec![HOSTILE.into()],
            sighting: None,
        },
    ] {
        frame::write(&mut reports, &report).await.unwrap();
    }
    let (mut send, _order) = node.accept_bi().await.unwrap();
    let size = Ok::<_, String>(results.len() as u64);
    frame::write(&mut send, &size).await.unwrap();
    send.write_all(&results).await.unwrap();
    let run = run.finish().exits(3).says("not a plain relative path");
    assert_tamed(&all_of(run));
    assert_tamed(&all_of(site.gangway(&["status", "1"])));
    assert!(!site.dir().join("../planted").exists());

    node.close(0u32.into(), HOSTILE.as_bytes());
    let log = wait_for("the loss to be logged", || {
        Some(site.controller.log()).filter(|log| log.contains("forged"))
    });
    assert_tamed(&log);
}

#[test]
fn another_users_output_cannot_drive_an_admins_terminal() {
    if Command::new("script").arg("--version").output().is_err() {
        return eprintln!("skipped: there is no `script` to make a terminal with");
    }
    let site = Site::on_loopback("").with_nodes(1, 1);
    let (ada, line) = (site.log_in(&["ada"]), "\u{1b}[2Jwiped");
    (ada.gangway(&["run", &scribe(), &format!("say:{line}")])).success();
    assert_eq!(site.log("1"), [line]);
    for (machine, expected) in [(&ada, line.into()), (&site.client, text::escape(line))] {
        let (gangway, mut script) = (machine.command(&[]), Command::new("script"));
        for (name, value) in gangway.get_envs() {
            script.env(name, value.unwrap_or_default());
        }
        script.env_remove("GANGWAY_CLUSTER");
        script.env("GANGWAY", gangway.get_program());
        script.args(["-qec", r#""$GANGWAY" logs 1"#, "/dev/null"]);
        let shown = Process::spawn(script).finish().success().stdout;
        assert_eq!(shown.trim_end(), expected);
    }
}
