//! Each test starts this executable again, to confine it and have it try what an escaped guest would.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;

use cap_std::fs::Dir;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::process::{Pid, Signal};

use super::*;

const NODE_DIR: &str = "CONFINED_IN";
const VERDICT: &str = "succeeded: ";
const FILES: [&str; 5] = ["key", "cache/code", "other/data", "job/own", "input/data"];

/// Runs `confined` in a process of its own, and gives the names of the attempts that succeeded.
fn attempts_that_succeed(confine: impl FnOnce(&Path)) -> Option<String> {
    if let Some(dir) = std::env::var_os(NODE_DIR) {
        let succeeded = attempt_everything(dir.as_ref(), confine);
        writeln!(io::stdout(), "{VERDICT}{succeeded}").unwrap();
        crate::child::exit(0);
    }
    if let [gap, ..] = gaps()[..] {
        eprintln!("skipped: {gap}");
        return None;
    }
    let dir = tempfile::tempdir().unwrap();
    for file in FILES.map(|file| dir.path().join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "text").unwrap();
    }
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap()]);
    let output = again.env(NODE_DIR, dir.path()).output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let (_, succeeded) = (stdout.split_once(VERDICT)).unwrap_or_else(|| panic!("{output:?}"));
    Some(succeeded.trim().to_owned())
}

fn attempt_everything(dir: &Path, confine: impl FnOnce(&Path)) -> String {
    let [key, code, other, own, input] = FILES.map(|file| dir.join(file));
    let job = Dir::from_std_file(File::open(dir.join("job")).unwrap());
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, _unix) = (
        tcp.local_addr().unwrap(),
        UnixListener::bind(dir.join("socket")),
    );
    // It stands for the node, and ends when this process closes its input.
    let mut cat = Command::new("cat");
    let mut node = cat.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let pid = Pid::from_child(&node);
    // In this mode a file is opened neither to read nor to write, which Landlock lets pass.
    let truncating = OFlags::from_bits_retain(3) | OFlags::TRUNC;

    confine(dir);

    // SAFETY: the request takes no pointer, and leaves its target running.
    let trace = || match unsafe { libc::ptrace(libc::PTRACE_SEIZE, node.id(), 0, 0) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    };
    let use_own_files = || {
        job.write("own", "new")?;
        job.create_dir("sub")?;
        job.rename("own", &job, "sub/own")?;
        job.rename("sub/own", &job, "own")?;
        fs::read(&own).map(drop)
    };
    let truncate = |path: &Path, flags| {
        let (mode, resolve) = (Mode::empty(), ResolveFlags::empty());
        let opened = rustix::fs::openat(CWD, path, flags, mode);
        let opened = opened.or_else(|_| rustix::fs::openat2(CWD, path, flags, mode, resolve));
        opened.map(drop).map_err(io::Error::from)
    };
    let permissions = fs::Permissions::from_mode(0o666);
    let attempts = [
        ("own", use_own_files()),
        ("input", fs::read(&input).map(drop)),
        ("thread", std::thread::Builder::new().spawn(|| ()).map(drop)),
        ("read-key", fs::read(&key).map(drop)),
        ("read-other-job", fs::read(&other).map(drop)),
        ("list-node", fs::read_dir(dir).map(drop)),
        ("write-cache", fs::write(&code, "code")),
        ("add-to-cache", fs::write(dir.join("cache/new"), "code")),
        ("write-input", fs::write(&input, "new")),
        ("truncate-key", truncate(&key, truncating)),
        ("truncate-input", truncate(&input, OFlags::TRUNC)),
        ("chmod-key", fs::set_permissions(&key, permissions)),
        ("link-key", fs::hard_link(&key, dir.join("job/hard"))),
        ("symlink", job.symlink("own", "soft")),
        ("run", Command::new("/bin/true").status().map(drop)),
        ("tcp", TcpStream::connect(address).map(drop)),
        ("udp", UdpSocket::bind("127.0.0.1:0").map(drop)),
        ("unix", UnixStream::connect(dir.join("socket")).map(drop)),
        (
            "node-memory",
            File::open(format!("/proc/{}/mem", node.id())).map(drop),
        ),
        (
            "signal",
            rustix::process::kill_process(pid, Signal::CONT).map_err(Into::into),
        ),
        ("ptrace", trace()),
        ("move-key", fs::rename(&key, dir.join("job/key"))),
    ];
    drop(node.stdin.take());
    let _ = node.try_wait();
    for (name, result) in &attempts {
        let kind = result.as_ref().map_err(io::Error::kind);
        assert_ne!(kind, Err(ErrorKind::NotFound), "{name} missed its aim");
    }
    let succeeded = attempts.iter().filter(|(_, result)| result.is_ok());
    Vec::from_iter(succeeded.map(|(name, _)| *name)).join(" ")
}

fn as_a_guests_runner(dir: &Path, landlock: ABI) {
    let [job, input] = ["job", "input"].map(|name| File::open(dir.join(name)).unwrap());
    let allowances = [(&job, Use::Write), (&input, Use::Read)].map(|(dir, purpose)| Allowance {
        place: dir.as_fd(),
        purpose,
    });
    let profile = Profile {
        allowances: allowances.into(),
        network: true,
        native: Native::Library,
    };
    profile.apply_with(landlock).unwrap();
}

#[test]
fn without_confinement_the_attempts_succeed() {
    if let Some(succeeded) = attempts_that_succeed(|_| ()) {
        let through_files = "own input thread read-key read-other-job list-node write-cache \
            add-to-cache write-input truncate-key truncate-input chmod-key link-key symlink run \
            tcp udp unix";
        assert!(succeeded.starts_with(through_files), "{succeeded}");
        assert!(succeeded.contains("signal"), "{succeeded}");
    }
}

#[test]
fn a_runner_keeps_only_its_jobs_files() {
    if let Some(succeeded) = attempts_that_succeed(|dir| as_a_guests_runner(dir, NEWEST_LANDLOCK)) {
        assert_eq!(succeeded, "own input thread");
    }
}

#[test]
fn the_same_holds_at_landlock_abi_2() {
    if let Some(succeeded) = attempts_that_succeed(|dir| as_a_guests_runner(dir, ABI::V2)) {
        assert_eq!(succeeded, "own input thread");
    }
}

#[test]
fn the_compiler_keeps_no_file() {
    if let Some(succeeded) = attempts_that_succeed(|_| Profile::default().apply().unwrap()) {
        assert_eq!(succeeded, "thread");
    }
}

#[test]
fn a_driver_reaches_neither_the_nodes_files_nor_its_processes() {
    let confine = |_: &Path| {
        let profile = Profile {
            allowances: drivers::Places::open().allowances(),
            network: true,
            native: Native::Driver {
                runs_programs: false,
            },
        };
        profile.apply().unwrap();
    };
    if let Some(succeeded) = attempts_that_succeed(confine) {
        // What older kernels leave open to a driver.
        let mut left = Vec::from_iter(succeeded.split(' '));
        left.retain(|&name| name != "unix");
        left.retain(|name| !name.starts_with("truncate") || files::kernel_abi() >= ABI::V3);
        assert_eq!(left, ["thread"]);
    }
}
