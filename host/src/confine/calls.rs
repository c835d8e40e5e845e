//! seccomp: the system calls that a confined process keeps.
//!
//! Any other fails with `ENOSYS`, on which libraries fall back to an older call that is listed.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::{Native, Profile};

/// Threads, memory, clocks, and descriptors that are open.
const ALWAYS: &[c_long] = &[
    SYS_brk,
    SYS_clock_getres,
    SYS_clock_gettime,
    SYS_clock_nanosleep,
    SYS_close,
    SYS_exit,
    SYS_exit_group,
    SYS_futex,
    SYS_getpid,
    SYS_getrandom,
    SYS_gettid,
    SYS_lseek,
    SYS_madvise,
    SYS_mremap,
    SYS_munmap,
    #[cfg(target_arch = "x86_64")]
    SYS_poll,
    SYS_ppoll,
    SYS_read,
    SYS_readv,
    SYS_recvfrom,
    SYS_restart_syscall,
    SYS_rseq,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_sched_getaffinity,
    SYS_sched_yield,
    SYS_sendto,
    SYS_set_robust_list,
    SYS_setsockopt,
    SYS_sigaltstack,
    SYS_write,
    SYS_writev,
];

/// Landlock decides where these may be used. Nothing here makes a link or changes permissions.
const FILES: &[c_long] = &[
    FADVISE,
    SYS_fallocate,
    SYS_fdatasync,
    SYS_fstat,
    SYS_fstatfs,
    SYS_fsync,
    SYS_ftruncate,
    SYS_getdents64,
    SYS_mkdirat,
    SYS_newfstatat,
    SYS_pread64,
    SYS_preadv,
    SYS_pwrite64,
    SYS_pwritev,
    SYS_readlinkat,
    RENAMEAT,
    SYS_renameat2,
    SYS_statx,
    SYS_unlinkat,
    SYS_utimensat,
];

#[cfg(target_arch = "x86_64")]
const FADVISE: c_long = SYS_fadvise64;
#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = SYS_renameat;
// The kernel's generic numbers, which libc does not name on every other processor.
#[cfg(not(target_arch = "x86_64"))]
const FADVISE: c_long = 223;
#[cfg(not(target_arch = "x86_64"))]
const RENAMEAT: c_long = 38;
const FCHMODAT2: c_long = 452;

/// No socket can be made, bound or connected.
const NETWORK: &[c_long] = &[
    SYS_eventfd2,
    SYS_getsockname,
    SYS_getsockopt,
    SYS_recvmmsg,
    SYS_recvmsg,
    SYS_sendmmsg,
    SYS_sendmsg,
];

/// Libraries place their buffers near their threads.
const LIBRARY: &[c_long] = &[
    #[cfg(target_arch = "x86_64")]
    SYS_arch_prctl,
    SYS_get_mempolicy,
    SYS_getcpu,
    SYS_mbind,
    SYS_sysinfo,
    SYS_uname,
];

/// A driver's calls change with its version, so only these are taken from it: ways into other
/// processes, to files' permissions, and into parts of the kernel that no driver uses.
const NOT_FOR_DRIVERS: &[c_long] = &[
    SYS_add_key,
    SYS_bpf,
    #[cfg(target_arch = "x86_64")]
    SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    SYS_chown,
    SYS_chroot,
    SYS_delete_module,
    SYS_fchmodat,
    FCHMODAT2,
    SYS_fchownat,
    SYS_finit_module,
    SYS_fsopen,
    SYS_init_module,
    SYS_io_uring_setup,
    SYS_kexec_load,
    SYS_keyctl,
    #[cfg(target_arch = "x86_64")]
    SYS_lchown,
    SYS_mount,
    SYS_open_by_handle_at,
    SYS_open_tree,
    SYS_perf_event_open,
    SYS_pidfd_getfd,
    SYS_pidfd_send_signal,
    SYS_pivot_root,
    SYS_process_vm_readv,
    SYS_process_vm_writev,
    SYS_ptrace,
    SYS_reboot,
    SYS_request_key,
    SYS_setns,
    SYS_umount2,
    SYS_unshare,
    SYS_userfaultfd,
];

/// An argument's index, and a test of its low 32 bits.
type Test = (u8, SeccompCmpOp, c_int);

/// For each call, the forms that match. With none, all do.
#[derive(Default)]
struct Rules(BTreeMap<c_long, Vec<SeccompRule>>);

impl Rules {
    fn add(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|&call| (call, Vec::new())));
    }

    fn add_if(&mut self, call: c_long, test: Test) -> seccompiler::Result<()> {
        self.add_if_all(call, vec![test])
    }

    fn add_if_all(&mut self, call: c_long, tests: Vec<Test>) -> seccompiler::Result<()> {
        let conditions = tests.into_iter().map(|(index, op, value)| {
            SeccompCondition::new(
                index,
                SeccompCmpArgLen::Dword,
                op,
                value.cast_unsigned().into(),
            )
        });
        let rule = SeccompRule::new(conditions.collect::<Result<_, _>>()?)?;
        self.0.entry(call).or_default().push(rule);
        Ok(())
    }

    fn apply(self, matched: SeccompAction, others: SeccompAction) -> seccompiler::Result<()> {
        let filter = SeccompFilter::new(self.0, others, matched, ARCH.try_into()?)?;
        seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)
    }
}

const ARCH: &str = std::env::consts::ARCH;
const REFUSE: SeccompAction = SeccompAction::Errno(ENOSYS as u32);

fn is(index: u8, value: c_int) -> Test {
    (index, SeccompCmpOp::Eq, value)
}

fn masked(index: u8, mask: c_int, value: c_int) -> Test {
    let mask = mask.cast_unsigned().into();
    (index, SeccompCmpOp::MaskedEq(mask), value)
}

pub(super) fn is_available() -> bool {
    let (query, action) = (SECCOMP_GET_ACTION_AVAIL, SECCOMP_RET_ERRNO);
    // SAFETY: the call only reads the number.
    let answer = unsafe { syscall(SYS_seccomp, query, 0, &raw const action) };
    answer == 0 && seccompiler::TargetArch::try_from(ARCH).is_ok()
}

/// `guards_truncation` is whether Landlock decides which files may be truncated.
pub(super) fn restrict(profile: &Profile, guards_truncation: bool) -> seccompiler::Result<()> {
    match profile.native {
        Native::Driver { runs_programs } => {
            seccompiler::apply_filter_all_threads(&refuse_x32())?;
            refused_to_drivers(runs_programs)?.apply(REFUSE, SeccompAction::Allow)
        }
        _ => allowed(profile, guards_truncation)?.apply(SeccompAction::Allow, REFUSE),
    }
}

fn allowed(profile: &Profile, guards_truncation: bool) -> seccompiler::Result<Rules> {
    let mut rules = Rules::default();
    rules.add(ALWAYS);
    // MKL generates code for small matrices.
    let forbidden = if profile.native == Native::Library {
        0
    } else {
        PROT_EXEC
    };
    // The kernel's limit on memory would not count these.
    let counted = masked(3, MAP_SHARED | MAP_GROWSDOWN, 0);
    rules.add_if_all(SYS_mmap, vec![masked(2, forbidden, 0), counted])?;
    for (call, test) in [
        // Threads, but no processes. The flags of `clone3` cannot be seen, so it is refused.
        (SYS_clone, masked(0, CLONE_THREAD, CLONE_THREAD)),
        (SYS_tgkill, is(0, std::process::id().cast_signed())),
        (SYS_sched_setaffinity, is(0, 0)),
        (SYS_prctl, is(0, PR_SET_NAME)),
        (SYS_mprotect, masked(2, forbidden, 0)),
        (SYS_ioctl, is(1, FIONREAD as c_int)),
        (SYS_ioctl, is(1, FIONBIO as c_int)),
        // Not `F_SETOWN`, by which the kernel would send signals on the process's behalf.
        (SYS_fcntl, is(1, F_DUPFD_CLOEXEC)),
        (SYS_fcntl, is(1, F_GETFD)),
        (SYS_fcntl, is(1, F_GETFL)),
        (SYS_fcntl, is(1, F_SETFL)),
    ] {
        rules.add_if(call, test)?;
    }
    if !profile.allowances.is_empty() {
        rules.add(FILES);
        if guards_truncation {
            rules.add(&[SYS_openat, SYS_openat2]);
        } else {
            // Linux truncates a file however it is opened, so that is allowed only together with
            // writing, which Landlock does guard. The flags of `openat2` cannot be seen.
            rules.add_if(SYS_openat, masked(2, O_TRUNC, 0))?;
            rules.add_if(SYS_openat, masked(2, O_ACCMODE, O_WRONLY))?;
            rules.add_if(SYS_openat, masked(2, O_ACCMODE, O_RDWR))?;
        }
    }
    if profile.network {
        rules.add(NETWORK);
    }
    if profile.native == Native::Library {
        rules.add(LIBRARY);
    }
    Ok(rules)
}

fn refused_to_drivers(runs_programs: bool) -> seccompiler::Result<Rules> {
    let mut rules = Rules::default();
    rules.add(NOT_FOR_DRIVERS);
    let own = std::process::id().cast_signed();
    for call in [
        SYS_kill,
        SYS_tgkill,
        SYS_rt_sigqueueinfo,
        SYS_rt_tgsigqueueinfo,
    ] {
        rules.add_if(call, (0, SeccompCmpOp::Ne, own))?;
    }
    rules.add(&[SYS_tkill]);
    rules.add_if(SYS_socket, (0, SeccompCmpOp::Ne, AF_UNIX))?;
    if !runs_programs {
        rules.add(&[SYS_execve, SYS_execveat]);
    }
    Ok(rules)
}

/// On x86-64 each call may have a second number, which a list of refusals would miss.
fn refuse_x32() -> BpfProgram {
    const X32: u32 = 1 << 30;
    let instructions = [
        (BPF_LD | BPF_W | BPF_ABS, 0, 0),
        (BPF_JMP | BPF_JGE | BPF_K, 1, X32),
        (BPF_RET | BPF_K, 0, REFUSE.into()),
        (BPF_RET | BPF_K, 0, SECCOMP_RET_ALLOW),
    ];
    let assemble = |(code, skipped_if_false, k)| seccompiler::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skipped_if_false,
        k,
    };
    instructions.map(assemble).into()
}
