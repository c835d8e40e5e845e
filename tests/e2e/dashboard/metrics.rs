//! What the controller tells Prometheus.

use std::collections::HashSet;
use std::net::TcpStream;

use super::http::get;
use super::sleeper;
use crate::harness::{Site, wait_for};

#[test]
fn a_controller_that_is_asked_to_serves_metrics_on_loopback() {
    let site = Site::on_loopback("metrics = '0'").with_nodes(2, 4);
    let url = wait_for("the address", || {
        let log = site.controller.log();
        let (_, rest) = log.split_once("metrics are at ")?;
        rest.split_once('\n').map(|(url, _)| url.to_owned())
    });
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");
    let reason = "a \"fan\"\\\nbroke";
    (site.gangway(&["nodes", "drain", "node2", "--reason", reason])).success();
    let running = site.submit(&["-J", "private", "-n", "3", "-t", "60", &sleeper()]);
    site.wait_for_state(&running, "RUNNING");
    site.submit(&["--hold", "-n", "2", "-a", "1-100", &sleeper()]);
    let cancelled = site.submit(&["--hold", "-a", "1-50", &sleeper()]);
    site.gangway(&["cancel", &cancelled]).success();

    let address = url.split('/').nth(2).unwrap();
    let _silent: Vec<_> = (0..200).map(|_| TcpStream::connect(address)).collect();
    let answer = get(&url);
    assert!(answer.head.contains("text/plain; version=0.0.4"));
    let text = answer.body;
    for sample in [
        r#"gangway_nodes{state="MIXED"} 1"#,
        r#"gangway_nodes{state="DOWN"} 0"#,
        r#"gangway_node_cpus_used{node="node1"} 3"#,
        r#"gangway_node_drained{node="node2",reason="a \"fan\"\\\nbroke"} 1"#,
        r#"gangway_jobs{partition="all",state="RUNNING"} 1"#,
        r#"gangway_jobs{partition="all",state="PENDING"} 100"#,
        r#"gangway_job_cpus{partition="all",state="PENDING"} 200"#,
        r#"gangway_jobs_ended_lately{partition="all",state="CANCELLED"} 50"#,
    ] {
        assert!(
            text.lines().any(|it| it == sample),
            "no {sample} in\n{text}"
        );
    }
    assert!(text.contains(r#"reason="JobHeld"#), "{text}");
    assert!(!text.contains("private") && !text.contains("operator"));

    let manual = include_str!("../../../docs/operating.md");
    let (mut family, mut seen) = ("", HashSet::new());
    for line in text.lines().filter(|line| !line.starts_with("# HELP ")) {
        let (start, last) = line.rsplit_once(' ').unwrap();
        assert!(seen.insert(start), "{start} comes twice");
        if let Some(name) = start.strip_prefix("# TYPE ") {
            assert!(manual.contains(&format!("`{name}`")), "document {name}");
            family = name;
        } else {
            let is_in_its_family = start.starts_with(&format!("{family}{{"));
            assert!(is_in_its_family && last.parse::<f64>().is_ok(), "{line}");
        }
    }
}
