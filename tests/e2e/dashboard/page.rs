//! The page, as a person uses it.

use super::browser::Browser;
use super::{Dashboard, sleeper};
use crate::harness::{Cluster, c_module, wait_for};

const MARKUP: &str = r#"<img src=x onerror="window.pwned=1"><b>&amp;</b>"#;

/// Each rank sends 64 KiB to the next, and rank 0 then writes its argument to both streams.
fn ring() -> String {
    c_module(
        r#"
        #include <mpi.h>
        #include <stdio.h>

        char out[65536], in[65536];

        int main(int argc, char **argv) {
            int rank, size;
            MPI_Init(&argc, &argv);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            MPI_Comm_size(MPI_COMM_WORLD, &size);
            MPI_Sendrecv(out, sizeof out, MPI_BYTE, (rank + 1) % size, 0, in, sizeof in, MPI_BYTE,
                         (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (rank == 0) printf("out %s\n", argv[1]), fprintf(stderr, "err %s\n", argv[1]);
            return MPI_Finalize();
        }"#,
    )
}

/// No markup became an element or ran, and nothing came from elsewhere.
#[track_caller]
fn assert_unharmed(browser: &mut Browser, dashboard: &Dashboard) {
    let harm = "'pwned' in window || document.querySelector('b, img:not(.brand img)') != null";
    assert_eq!(browser.eval(harm), false);
    assert_eq!(browser.complaints, [""; 0]);
    let mut fetched = browser.fetched.iter();
    assert_eq!(fetched.find(|url| !url.starts_with(&dashboard.url)), None);
}

#[test]
fn the_cluster_is_shown_live_with_markup_as_text_and_a_job_is_cancelled() {
    let Some(mut browser) = Browser::start() else {
        return;
    };
    let (cluster, sleeper) = (Cluster::start(2, 4), sleeper());
    let first = cluster.submit(&["-J", MARKUP, "-N", "2", "-n", "6", "-t", "60", &sleeper]);
    cluster.wait_for_state(&first, "RUNNING");
    let second = cluster.submit(&["-J", "next\u{202e}", "-n", "8", "-t", "60", &sleeper]);
    let dashboard = Dashboard::of(&cluster);
    browser.open(&dashboard.url);

    let row = browser.wait_for_text("#queue tr", MARKUP);
    assert!(
        row.contains("RUNNING") && row.contains("node[1-2]"),
        "{row}"
    );
    let row = browser.wait_for_text("#queue tr", r"next\u{202e}");
    assert!(
        row.contains("Resources: needs") && row.contains(" min"),
        "{row}"
    );
    browser.wait_for_text("#totals", "6 of 8");
    browser.wait_for_text("#legend", MARKUP);
    browser.wait_for_text("#mean-use", "% of CPUs");

    // The job holds three of each node's four CPUs, and the hour from now.
    for (selector, point, tip) in [
        (".node canvas", [0.6, 0.5], MARKUP),
        (".node canvas", [0.9, 0.5], "node1: MIXED"),
        ("#timeline", [0.4, 0.7], MARKUP),
        ("#timeline", [0.8, 0.2], "Expected start"),
    ] {
        browser.point_at(selector, point);
        browser.wait_for_text("#tip", tip);
    }
    browser.click_at(".node canvas", [0.1, 0.5]);
    browser.wait_for_text("h1", MARKUP);
    browser.click("#job [data-cancel]");
    browser.wait_for_text("#question", MARKUP);
    browser.click("#keep");
    assert_eq!(cluster.status(&first)["state"], "RUNNING");
    browser.click("#job [data-cancel]");
    browser.click("#end");
    browser.wait_for_text("#job-notes", "cancelled by admin");
    assert_eq!(cluster.status(&first)["state"], "CANCELLED");

    cluster.wait_for_state(&second, "RUNNING");
    browser.click(".brand");
    browser.wait_for_text("#totals", "8 of 8");
    browser.click("#tabs [value=ended]");
    browser.wait_for_text("#queue tr", "CANCELLED");
    assert_unharmed(&mut browser, &dashboard);

    drop(dashboard);
    wait_for("the page to say that it is stale", || {
        let mut alerts = browser.texts("#trouble").into_iter();
        alerts.find(|text| text.contains("cannot reach"))
    });
}

#[test]
fn a_jobs_page_has_its_output_its_ranks_and_their_traffic() {
    let Some(mut browser) = Browser::start() else {
        return;
    };
    let cluster = Cluster::start(2, 2);
    let job = cluster.submit(&["--wait", "-N", "2", "-n", "4", &ring(), MARKUP]);
    let dashboard = Dashboard::of(&cluster);
    browser.open(&format!("{}#job/{job}", dashboard.url));

    browser.wait_for_text("#facts code", MARKUP);
    browser.wait_for_text("#log .stdout", &format!("out {MARKUP}"));
    browser.wait_for_text("#log .stderr", &format!("err {MARKUP}"));
    browser.wait_for_text("#rank-summary", "Compute");
    let ranks = browser.texts("#ranks tbody tr");
    assert_eq!(ranks.len(), 4);
    let last = &ranks[3];
    assert!(last.contains("node2") && last.contains("64 KiB"), "{last}");
    browser.point_at("#traffic", [0.2, 0.9]);
    let tip = browser.wait_for_text("#tip", "from rank 3 to rank 0");
    assert!(tip.starts_with("64 KiB"), "{tip}");
    browser.point_at("#traffic", [0.9, 0.2]);
    let tip = browser.wait_for_text("#tip", "from rank 0 to rank 3");
    assert!(tip.starts_with("0 B"), "{tip}");
    assert_unharmed(&mut browser, &dashboard);
}
