//! Finds the cluster that the user has configured.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use gangway_client::Client;
use gangway_wire::cluster::Credentials;
use gangway_wire::link::Patience;

/// The variable that names a cluster file.
pub const VARIABLE: &str = "GANGWAY_CLUSTER";
/// The cluster file that `up` writes in its directory.
pub const ADMIN_FILE: &str = "admin.toml";

pub fn configured_file() -> Option<PathBuf> {
    std::env::var_os(VARIABLE)
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
}

pub fn configured() -> anyhow::Result<Option<Credentials>> {
    configured_file()
        .map(|path| Credentials::load(&path))
        .transpose()
        .context(VARIABLE)
}

/// Connects for a command that makes no sense without a cluster.
pub async fn connect() -> anyhow::Result<Client> {
    let credentials = configured()?.ok_or_else(|| {
        anyhow!(
            "this command needs a cluster, and none is configured. Start one with\n  \
             gangway up --dir DIR\nand then, in another shell,\n  \
             export {VARIABLE}=DIR/{ADMIN_FILE}\n`gangway run` works without one."
        )
    })?;
    Ok(Client::connect(&credentials, Patience::Network).await?)
}
