//! `gangway netcheck` finds the links that ranks could not use, or would crawl on.

use serde_json::{Value, json};

use crate::harness::Site;

const NODE_FLAGS: &[&str] = &["--rank-address=eth0", "--rank-ports=7500-7509"];

/// The pairs whose link has this problem, and what was said of them.
fn pairs_with(problem: &str, site: &Site) -> (Value, String) {
    let finished = site.gangway(&["netcheck", "--json"]).exits(1);
    let links: Vec<Value> = serde_json::from_str(&finished.stdout).unwrap();
    assert_eq!(links.len(), 3);
    let has_it = |link: &&Value| {
        link["problem"]
            .as_str()
            .is_some_and(|it| it.contains(problem))
    };
    let pairs = links
        .iter()
        .filter(has_it)
        .map(|link| link["nodes"].clone());
    (pairs.collect(), finished.stderr)
}

#[test]
fn a_blocked_rank_port_is_named() {
    let Some(mut site) = Site::in_namespaces("") else {
        return;
    };
    site.add_nodes(2, NODE_FLAGS);
    let open = site.gangway(&["netcheck", "--json"]).json();
    assert!(open[0]["bytes_per_second"].as_f64() > Some(0.0), "{open}");

    site.add_nodes(1, NODE_FLAGS);
    site.network()
        .drop_packets(&site.nodes[2].machine, "udp dport 7500-7509");
    let (blocked, said) = pairs_with("blocked", &site);
    assert_eq!(
        blocked,
        json!([["node1", "node3"], ["node2", "node3"]]),
        "{said}"
    );
    assert!(said.contains("192.0.2.5:750"), "{said}");
}

#[test]
fn a_slow_link_is_named() {
    let Some(mut site) = Site::in_namespaces("") else {
        return;
    };
    site.add_nodes(3, NODE_FLAGS);
    site.network().slow_down(&site.nodes[1].machine, "2mbit");
    let (slow, said) = pairs_with("MB/s is under", &site);
    assert_eq!(
        slow,
        json!([["node1", "node2"], ["node2", "node3"]]),
        "{said}"
    );
    assert!(said.contains("between node1 and node2 is slow"), "{said}");
}
