//! Speaks to a test's controller directly, with whichever key the test likes.

use std::fs;

use gangway_wire::cluster::Credentials;
use gangway_wire::frame;
use gangway_wire::link::{self, Patience};
use gangway_wire::protocol::{Reply, Request};

use super::Daemon;

/// The controller's first reply, on a connection of its own.
pub fn ask(who: &Credentials, request: &Request) -> Reply {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(async {
        let connection = link::dial(who, Patience::Network).await.unwrap();
        let (_send, mut recv) = link::open(&connection, request).await.unwrap();
        frame::read(&mut recv).await.unwrap()
    })
}

#[track_caller]
pub fn assert_refused(who: &Credentials, request: &Request, cause: &str) {
    let reply = ask(who, request);
    let is_refused = matches!(&reply, Reply::Refused(why) if why.contains(cause));
    assert!(is_refused, "{request:?} got {reply:?}");
}

/// A node's own key, or the admin's key that a controller wrote.
pub fn key_of(daemon: &Daemon) -> Credentials {
    let files = fs::read_dir(daemon.state_dir()).unwrap().flatten();
    let mut keys = files.filter_map(|file| Credentials::load(&file.path()).ok());
    keys.next().unwrap()
}
