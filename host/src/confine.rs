//! The second wall: Landlock rules that hold even if a guest escapes from WebAssembly.

use std::os::fd::BorrowedFd;

use landlock::{
    ABI, Access, AccessFs, AccessNet, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, RulesetStatus, Scope, make_bitflags,
};

/// The newest Landlock whose restrictions are asked for. Older kernels apply those they know.
const LANDLOCK: ABI = ABI::V9;

/// A directory that stays within reach.
pub(crate) struct Allowance<'a> {
    pub(crate) dir: BorrowedFd<'a>,
    pub(crate) writable: bool,
}

/// Takes from this thread, and from those it starts later, every file outside `allowances`, all of
/// TCP, and the power to signal other processes. Descriptors that are already open keep working.
pub(crate) fn confine<'a>(
    allowances: impl IntoIterator<Item = Allowance<'a>>,
) -> Result<RulesetStatus, RulesetError> {
    let read = make_bitflags!(AccessFs::{ReadFile | ReadDir});
    let write = make_bitflags!(AccessFs::{
        WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer
    });
    let mut ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(LANDLOCK))?
        .handle_access(AccessNet::BindTcp | AccessNet::ConnectTcp)?
        .scope(Scope::from_all(LANDLOCK))?
        .create()?;
    for Allowance { dir, writable } in allowances {
        let access = if writable { read | write } else { read };
        ruleset = ruleset.add_rule(PathBeneath::new(dir, access))?;
    }
    Ok(ruleset.restrict_self()?.ruleset)
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::io::ErrorKind::PermissionDenied;
    use std::net::{TcpListener, TcpStream};
    use std::os::fd::AsFd;
    use std::process::Command;

    use super::*;

    #[test]
    fn native_code_reaches_only_what_was_allowed() {
        let dirs = [(); 3].map(|()| tempfile::tempdir().unwrap());
        let [open, read_only, closed] = dirs.each_ref().map(|dir| dir.path().join("file"));
        for file in [&open, &read_only, &closed] {
            fs::write(file, "text").unwrap();
        }
        let handles = dirs.each_ref().map(|dir| File::open(dir).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();

        // Landlock binds the calling thread alone, so the other tests stay free.
        let confined = std::thread::spawn(move || {
            let allow = |index: usize, writable| Allowance {
                dir: handles[index].as_fd(),
                writable,
            };
            let status = confine([allow(0, true), allow(1, false)]).unwrap();
            if status == RulesetStatus::NotEnforced {
                return eprintln!("skipped: this kernel has no Landlock");
            }
            fs::write(&open, "new").unwrap();
            assert_eq!(fs::read(&read_only).unwrap(), b"text");
            let mut refusals = vec![
                fs::write(&read_only, "new"),
                fs::read(&closed).map(drop),
                std::os::unix::fs::symlink("file", open.with_file_name("link")),
                Command::new("/bin/true").status().map(drop),
            ];
            if status == RulesetStatus::FullyEnforced {
                refusals.push(TcpStream::connect(address).map(drop));
            } else {
                eprintln!("skipped the TCP check: this kernel's Landlock is older");
            }
            for refusal in refusals {
                assert_eq!(refusal.unwrap_err().kind(), PermissionDenied);
            }
        });
        confined.join().unwrap();
    }
}
