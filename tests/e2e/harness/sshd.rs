//! A private OpenSSH server on loopback, with its own keys.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::server::{self, Server};
use super::{Process, wait_for};

pub struct Sshd {
    server: Server,
    dir: TempDir,
}

impl Sshd {
    /// Every host name leads to it, except `closed`, where nothing listens. Its sessions have
    /// `tmp` as `TMPDIR`. Gives nothing, and says that the test is skipped, where it cannot run.
    pub fn start(tmp: &Path) -> Option<Self> {
        if !server::are_installed(&["sshd", "ssh", "ssh-keygen"]) {
            return None;
        }
        if rustix::process::getuid().is_root() {
            // Debian's service makes this empty directory, without which root's sshd will not start.
            fs::create_dir_all("/run/sshd").unwrap();
        }
        let dir = tempfile::tempdir().unwrap();
        for key in ["host", "user"] {
            let mut keygen = Command::new("ssh-keygen");
            keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]);
            keygen.arg(dir.path().join(key));
            Process::spawn(keygen).finish().success();
        }
        let (at, tmp, ports) = (dir.path().display(), tmp.display(), server::free_ports(2));
        let write = |name, text: String| fs::write(dir.path().join(name), text).unwrap();
        let host_key = fs::read_to_string(dir.path().join("host.pub")).unwrap();
        write("known_hosts", format!("test {host_key}"));
        let (open, closed) = (ports[0], ports[1]);
        let server = format!(
            "ListenAddress 127.0.0.1:{open}\nHostKey {at}/host\nAuthorizedKeysFile {at}/user.pub\n\
             AuthenticationMethods publickey\nStrictModes no\nPidFile none\nPermitUserRC no\n\
             SetEnv TMPDIR={tmp} HOME={at}\n"
        );
        write("sshd_config", server);
        let client = format!(
            "Host closed\nPort {closed}\nHost *\nHostName 127.0.0.1\nPort {open}\n\
             IdentityFile {at}/user\nIdentityAgent none\nHostKeyAlias test\n\
             UserKnownHostsFile {at}/known_hosts\nKexAlgorithms curve25519-sha256\n"
        );
        write("ssh_config", client);

        let mut sshd = Command::new(server::installed("sshd")?);
        sshd.args(["-D", "-e", "-f", &format!("{at}/sshd_config")]);
        let mut server = Server::start(sshd.env_clear(), dir.path().join("log"));
        wait_for("sshd", || {
            server.assert_alive();
            server.log().contains("Server listening").then_some(())
        });
        Some(Self { server, dir })
    }

    /// The value for `GANGWAY_SSH`.
    pub fn client(&self) -> String {
        format!("ssh -F '{}/ssh_config'", self.dir.path().display())
    }

    pub fn logins(&self) -> usize {
        self.server.log().matches("Accepted publickey").count()
    }
}
