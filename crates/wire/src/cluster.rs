//! The file that tells a client where a cluster is, and holds the key to it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::identity::{Fingerprint, Identity};

/// All that a client or a node needs to reach a controller.
#[derive(Clone, Debug)]
pub struct Credentials {
    /// A host name or IP address, and a port.
    pub address: String,
    pub controller: Fingerprint,
    pub identity: Identity,
}

#[derive(Debug, thiserror::Error)]
pub enum ClusterFileError {
    #[error("cannot read the cluster file {path}: {cause}")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{path} is not a cluster file such as `gangway up` or `gangway login` writes: {cause}")]
    Malformed { path: PathBuf, cause: String },
}

#[derive(Deserialize)]
struct Fields {
    address: String,
    controller: String,
    key: String,
}

impl Credentials {
    pub fn load(path: &Path) -> Result<Self, ClusterFileError> {
        let text = std::fs::read_to_string(path).map_err(|cause| ClusterFileError::Unreadable {
            path: path.into(),
            cause,
        })?;
        Self::parse(&text).map_err(|cause| ClusterFileError::Malformed {
            path: path.into(),
            cause,
        })
    }

    /// Writes the file whole or not at all, readable by its owner only.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        let Self {
            address,
            controller,
            identity,
        } = self;
        let key = identity.to_pem();
        let text = format!(
            "# Whoever can read this file can use the cluster.\n\
             address = {address:?}\ncontroller = \"{controller}\"\nkey = '''\n{key}'''\n"
        );
        write_secret(path, &text)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        // The parser's own report would quote the line, which may be part of the key.
        let fields: Fields = toml::from_str(&text).map_err(|error| {
            let before = error.span().map_or(0, |span| span.start);
            let line = text
                .bytes()
                .take(before)
                .filter(|&byte| byte == b'\n')
                .count()
                + 1;
            format!("line {line}: {}", error.message())
        })?;
        Ok(Self {
            address: fields.address,
            controller: fields
                .controller
                .parse()
                .map_err(|error| format!("controller: {error}"))?,
            identity: Identity::from_pem(&fields.key).map_err(|error| error.to_string())?,
        })
    }
}

/// Durably replaces `path` with a file that only its owner was ever able to read.
pub fn write_secret(path: &Path, text: &str) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let dir = path.parent().unwrap_or(&path);
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    std::fs::File::open(dir)?.sync_all()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_file_is_private_and_survives_a_windows_editor() {
        let identity = Identity::generate().unwrap();
        let controller = Identity::generate().unwrap().fingerprint();
        let saved = Credentials {
            address: "127.0.0.1:7000".parse().unwrap(),
            controller,
            identity,
        };
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("admin.toml");
        saved.save(&path).unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);

        let text = std::fs::read_to_string(&path).unwrap();
        for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
            let read = Credentials::parse(&text).unwrap();
            assert_eq!(
                (&read.address, read.controller),
                (&saved.address, controller)
            );
            assert_eq!(read.identity.fingerprint(), saved.identity.fingerprint());
        }
    }

    #[test]
    fn a_mistake_is_named_by_its_line() {
        let error = Credentials::parse("# cluster\naddress = 7\n").unwrap_err();
        assert!(error.starts_with("line 2: "), "{error}");
    }
}
