//! Finds the cluster that the user has configured.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use gangway_client::{Client, ClientError};
use gangway_wire::cluster::Credentials;
use gangway_wire::link::Patience;
use gangway_wire::protocol::{AdminRequest, Reply, Request};

/// The variable that names a cluster file.
pub const VARIABLE: &str = "GANGWAY_CLUSTER";
/// The cluster file that a controller writes in its directory.
pub const ADMIN_FILE: &str = "admin.toml";
/// The cluster file of a user or a node that joined with a token.
pub const MEMBER_FILE: &str = "cluster.toml";

/// Where `login` saves, unless it is told otherwise.
pub fn login_file() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("gangway").join(MEMBER_FILE))
}

pub fn named_file() -> Option<PathBuf> {
    std::env::var_os(VARIABLE)
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
}

pub fn configured_file() -> Option<PathBuf> {
    named_file().or_else(|| login_file().filter(|file| file.symlink_metadata().is_ok()))
}

pub fn configured() -> anyhow::Result<Option<Credentials>> {
    let loaded = configured_file().map(|path| Credentials::load(&path));
    match named_file() {
        Some(_) => loaded.transpose().context(VARIABLE),
        None => Ok(loaded.transpose()?),
    }
}

/// Connects for a command that makes no sense without a cluster.
pub async fn connect() -> anyhow::Result<Client> {
    let credentials = configured()?.ok_or_else(|| {
        anyhow!(
            "this command needs a cluster, and none is configured. Join one with\n  \
             gangway login TOKEN\nor start one with\n  \
             gangway up --dir DIR\nand then, in another shell,\n  \
             export {VARIABLE}=DIR/{ADMIN_FILE}\n`gangway run` works without one."
        )
    })?;
    Ok(Client::connect(&credentials, Patience::Network).await?)
}

pub async fn ask_as_admin(request: AdminRequest) -> anyhow::Result<Reply> {
    Ok(connect().await?.request(Request::Admin(request)).await?)
}

/// Returns once the change is on the controller's disk.
pub async fn change_as_admin(request: AdminRequest) -> anyhow::Result<()> {
    ensure!(
        matches!(ask_as_admin(request).await?, Reply::Done),
        ClientError::out_of_turn()
    );
    Ok(())
}

/// The line that makes a shell's commands use `file`.
pub fn export_line(file: &Path) -> String {
    let file = file.to_string_lossy();
    let word = shlex::try_quote(&file).unwrap_or_else(|_| file.clone());
    format!("export {VARIABLE}={word}")
}
