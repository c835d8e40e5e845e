//! What the head and a node say to each other through the command that starts the node.
//!
//! The node speaks first. Each message is a line of JSON, since `srun` passes on whole lines. It
//! also gives every task the same input, so one briefing serves all.

use std::net::IpAddr;

use gangway_wire::cluster::Credentials;
use gangway_wire::identity::{Identity, IdentityError};
use gangway_wire::units::Size;
use serde::{Deserialize, Serialize};

/// Sets a report apart from what a login script or a prolog prints.
const MARK: &str = "gangway-report ";

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Hello(Hello),
    Failed { name: String, cause: String },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    pub name: String,
    /// The head's address, as the command that started the node saw it.
    pub reached_from: Option<IpAddr>,
    pub cores: u32,
    /// Whether its scheduler granted it GPUs.
    pub has_gpus: bool,
}

impl Report {
    pub fn line(&self) -> serde_json::Result<String> {
        Ok(format!("{MARK}{}\n", serde_json::to_string(self)?))
    }

    pub fn find_in(line: &str) -> Option<serde_json::Result<Self>> {
        Some(serde_json::from_str(line.split_once(MARK)?.1))
    }
}

/// Goes by standard input, where no other account can read it.
#[derive(Serialize, Deserialize)]
pub(super) struct Briefing {
    /// The controller's.
    pub address: String,
    /// Every key of the cluster is made from it.
    pub secret: String,
    /// In the order of their ranks.
    pub seats: Vec<Seat>,
    /// The network interface for ranks.
    pub interface: Option<String>,
    /// Where the job may work in place, if every node turns out to see that directory.
    pub shared_dir: Option<String>,
    pub runs_hpl: bool,
    /// Whether the job is meant to have the hosts to itself.
    pub may_pin: bool,
}

/// What one node offers.
#[derive(Serialize, Deserialize)]
pub(super) struct Seat {
    pub name: String,
    pub cpus: u32,
    /// Otherwise what is available there.
    pub memory: Option<Size>,
}

impl Briefing {
    pub fn controller_key(&self) -> Result<Identity, IdentityError> {
        Identity::from_secret(&self.secret, "controller")
    }

    pub fn admin(&self) -> Result<Credentials, IdentityError> {
        self.credentials("admin")
    }

    pub fn node(&self, name: &str) -> Result<Credentials, IdentityError> {
        self.credentials(&format!("node {name}"))
    }

    fn credentials(&self, holder: &str) -> Result<Credentials, IdentityError> {
        Ok(Credentials {
            address: self.address.clone(),
            controller: self.controller_key()?.fingerprint(),
            identity: Identity::from_secret(&self.secret, holder)?,
        })
    }
}
