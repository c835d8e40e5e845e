//! Whom the dashboard answers, and with whose rights.

use std::net::TcpListener;

use rustix::process::Signal;
use serde_json::Value;

use super::http::{get, request};
use super::{Dashboard, sleeper};
use crate::harness::{Cluster, Site, Workspace, wait_for};

#[test]
fn every_request_needs_the_token_and_a_name_of_loopback() {
    let cluster = Cluster::start(1, 1);
    let job = cluster.submit(&[&sleeper()]);
    let dashboard = Dashboard::of(&cluster);
    let url = &dashboard.url;
    let (root, token) = url.trim_end_matches('/').rsplit_once('/').unwrap();
    let cancel = format!("api/jobs/{job}/cancel");
    for (method, path) in [
        ("GET", ""),
        ("GET", "main.js"),
        ("GET", "api/overview"),
        ("GET", "api/jobs/1/log/0"),
        ("GET", "no/such/path"),
        ("POST", &cancel),
    ] {
        for wrong in ["", &format!("{}/", &token[1..]), &format!("{token}0/")] {
            let answer = request(method, &format!("{root}/{wrong}{path}"), &[]);
            assert_eq!(answer.status, 403, "{wrong}{path}");
            assert!(!format!("{answer:?}").contains(token));
        }
        for header in ["Host: other.example", "Origin: http://other.example"] {
            let answer = request(method, &format!("{url}{path}"), &[header]);
            assert_eq!(answer.status, 403, "{path} with {header}");
        }
    }
    assert_eq!(get(&format!("{url}{cancel}")).status, 405);
    assert!(cluster.status(&job)["ended_at"].is_null());

    let page = request("GET", url, &["Host: localhost:8000"]);
    assert_eq!(page.status, 200);
    let policy = "content-security-policy: default-src 'none'; script-src 'self';";
    assert!(page.head.contains(policy), "{}", page.head);
    assert_eq!(get(&format!("{root}/{token}")).status, 307);
    assert_eq!(get(&format!("{url}api/jobs/one")).status, 400);
    assert_eq!(get(&format!("{url}..%2fCargo.toml")).status, 404);
    assert!(get(&format!("{url}api/jobs/9")).body.contains("no job 9"));

    dashboard.process.signal(Signal::INT);
    dashboard.process.finish().success().says("acts as admin");
}

#[test]
fn it_has_only_its_users_rights_and_outlasts_the_controller() {
    let mut site = Site::on_loopback("").with_nodes(1, 2);
    let (ada, bob) = (site.log_in(&["ada"]), site.log_in(&["bob"]));
    let [own, other] = [&ada, &bob].map(|user| user.submit(&[&sleeper(), "secret"]));
    let dashboard = Dashboard::of(&ada);
    let about = |job: &str, rest: &str| format!("{}api/jobs/{job}{rest}", dashboard.url);

    assert!(get(&about(&own, "")).body.contains("secret"));
    let outline = get(&about(&other, "")).body;
    assert!(outline.contains("bob") && !outline.contains("secret"));
    for (method, rest) in [("GET", "/log/0"), ("GET", "/profile"), ("POST", "/cancel")] {
        let answer = request(method, &about(&other, rest), &[]);
        assert!(
            answer.status == 403 && answer.body.contains("bob"),
            "{answer:?}"
        );
    }
    assert!(bob.status(&other)["ended_at"].is_null());

    site.controller.signal(Signal::TERM);
    site.controller.exit_code();
    site.restart_controller();
    let answer = wait_for("the dashboard to reconnect", || {
        Some(request("POST", &about(&own, "/cancel"), &[])).filter(|it| it.status != 503)
    });
    let job: Value = serde_json::from_str(&answer.body).unwrap();
    assert_eq!(job["state"], "CANCELLED");
}

#[test]
fn it_says_why_it_cannot_start() {
    let alone = Workspace::new().gangway(&["dashboard"]);
    alone.exits(2).says("needs a cluster");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let cluster = Cluster::start(1, 1);
    let dashboard = cluster.gangway(&["dashboard", "--port", &port]);
    dashboard.exits(2).says("choose another with --port");
    let controller = cluster.gangway(&["controller", "--dir", "other", "--metrics", &port]);
    let cause = format!("cannot serve metrics on 127.0.0.1:{port}");
    controller.exits(2).says(&cause);
}
