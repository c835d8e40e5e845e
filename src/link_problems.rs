//! Says which of the links that `netcheck` measured are blocked or slow.

use std::time::Duration;

use gangway_wire::protocol::{LinkReport, LinkSpeed};

/// A link is slow if the median of the others carries this many times as much,
const THROUGHPUT_FACTOR: f64 = 4.0;
/// or if its latency is this many times theirs,
const LATENCY_FACTOR: u32 = 10;
/// and also more than a busy processor would explain.
const LATENCY_FLOOR: Duration = Duration::from_millis(2);

pub fn megabytes_per_second(speed: LinkSpeed) -> f64 {
    speed.bytes_per_second / 1e6
}

pub fn microseconds(speed: LinkSpeed) -> f64 {
    speed.latency.as_secs_f64() * 1e6
}

/// What is wrong with each link, if anything.
pub fn find(links: &[LinkReport]) -> Vec<Option<String>> {
    let mut widest: Vec<_> = links
        .iter()
        .filter_map(|link| link.speed.clone().ok())
        .collect();
    let mut quickest = widest.clone();
    widest.sort_by(|a, b| b.bytes_per_second.total_cmp(&a.bytes_per_second));
    quickest.sort_by_key(|speed| speed.latency);
    // For any link behind it, this is the median of the others, or the better of their middle two.
    let middle = widest.len().checked_sub(2).map(|rest| rest / 2);
    let medians = middle.map(|middle| (widest[middle], quickest[middle]));
    let problem = |link: &LinkReport| match &link.speed {
        Ok(speed) => medians.and_then(|(wide, quick)| slowness(*speed, wide, quick)),
        Err(cause) => Some(blockage(link, cause)),
    };
    links.iter().map(problem).collect()
}

fn slowness(speed: LinkSpeed, wide: LinkSpeed, quick: LinkSpeed) -> Option<String> {
    if speed.bytes_per_second * THROUGHPUT_FACTOR < wide.bytes_per_second {
        Some(format!(
            "slow: {:.1} MB/s is under 1/{THROUGHPUT_FACTOR} of the other pairs' median of {:.1} MB/s",
            megabytes_per_second(speed),
            megabytes_per_second(wide)
        ))
    } else if speed.latency
        > quick
            .latency
            .saturating_mul(LATENCY_FACTOR)
            .max(LATENCY_FLOOR)
    {
        Some(format!(
            "slow: a latency of {:.0} µs is over {LATENCY_FACTOR} times the other pairs' median of {:.0} µs",
            microseconds(speed),
            microseconds(quick)
        ))
    } else {
        None
    }
}

fn blockage(link: &LinkReport, cause: &str) -> String {
    let ([first, second], [Some(here), Some(there)]) = (&link.nodes, link.addresses) else {
        return format!("blocked: {cause}; check that node's --rank-address and --rank-ports");
    };
    let advice = if here.ip().is_loopback() != there.ip().is_loopback()
        || here.is_ipv4() != there.is_ipv4()
    {
        "They cannot reach each other; give each node a --rank-address on one network".into()
    } else {
        format!(
            "Open UDP both ways between {} and {} for each node's --rank-ports, or for every port if it has none",
            here.ip(),
            there.ip()
        )
    };
    let tried = format!("UDP between {here} on {first} and {there} on {second}");
    // A node that heard nothing says so with the same addresses, which need not be read twice.
    if cause.contains(&here.to_string()) && cause.contains(&there.to_string()) {
        format!("blocked: no {tried} got through. {advice}")
    } else {
        format!("blocked: {cause}. Tried {tried}. {advice}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(speed: Result<LinkSpeed, String>) -> LinkReport {
        LinkReport {
            nodes: ["a", "b"].map(String::from),
            addresses: ["192.0.2.1:7500", "192.0.2.2:7501"].map(|address| address.parse().ok()),
            speed,
        }
    }

    /// Which of the links, each given in MB/s and µs, are slow.
    fn slow(speeds: &[(u32, u64)]) -> Vec<usize> {
        let measured = |&(megabytes, micros): &(u32, u64)| {
            link(Ok(LinkSpeed {
                latency: Duration::from_micros(micros),
                bytes_per_second: f64::from(megabytes) * 1e6,
            }))
        };
        let problems = find(&speeds.iter().map(measured).collect::<Vec<_>>());
        (0..speeds.len())
            .filter(|&index| problems[index].is_some())
            .collect()
    }

    #[test]
    fn a_link_is_slow_only_beside_better_ones() {
        assert_eq!(slow(&[(1, 90_000)]), [0; 0]);
        assert_eq!(slow(&[(110, 60), (40, 900), (100, 50)]), [0; 0]);
        assert_eq!(slow(&[(110, 60), (100, 5000), (100, 50)]), [1]);
        // One bad cable among three nodes spoils two of the three pairs.
        assert_eq!(slow(&[(11, 60), (110, 60), (11, 60)]), [0, 2]);
        // One fast pair among four nodes does not condemn the rest.
        assert_eq!(
            slow(&[(900, 9), (90, 60), (90, 60), (90, 60), (90, 60), (90, 60)]),
            [0; 0]
        );
    }

    #[test]
    fn a_blocked_pair_is_told_what_to_open() {
        let problem = find(&[link(Err("no answer".into()))]).remove(0).unwrap();
        for part in ["192.0.2.1:7500 on a", "192.0.2.2:7501 on b", "Open UDP"] {
            assert!(problem.contains(part), "{problem}");
        }
    }
}
