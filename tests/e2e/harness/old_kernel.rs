//! A kernel that lacks a system call.

use std::os::unix::process::CommandExt;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::{Process, Workspace};

/// `gangway ARGS`, to which the kernel answers as if it lacked the system call.
pub fn lacking(call: libc::c_long, workspace: &Workspace, args: &[&str]) -> Process {
    let (refuse, arch) = (
        SeccompAction::Errno(libc::ENOSYS as u32),
        std::env::consts::ARCH,
    );
    let rules = [(call, Vec::new())].into();
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        refuse,
        arch.try_into().unwrap(),
    );
    let filter = BpfProgram::try_from(filter.unwrap()).unwrap();
    let mut command = workspace.command(args);
    // SAFETY: it makes two system calls, and allocates only if they fail.
    unsafe {
        command.pre_exec(move || seccompiler::apply_filter(&filter).map_err(std::io::Error::other))
    };
    Process::spawn(command)
}
