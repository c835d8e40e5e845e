//! Native code in a real runner, and a kernel that cannot confine it.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::FdFlags;
use rustix::process::Pid;

use crate::harness::{Process, Site, Workspace, c_module, lacking};

/// Prints what the stand-in library leaves in the product.
const CALLER: &str = r#"
#include <cblas.h>
#include <stdio.h>
enum { N = 200 };
static double a[N * N], c[N * N];
int main(void) {
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, a, N, 0, c, N);
    printf("before: key %g, cache %g, program %g\n", c[0], c[1], c[2]);
    printf("confined: key %g, cache %g, program %g\n", c[3], c[4], c[5]);
}
"#;

#[test]
fn native_code_in_a_runner_cannot_read_the_key_write_the_cache_or_run_a_program() {
    if let [gap, ..] = gangway_host::confinement_gaps()[..] {
        return eprintln!("skipped: {gap}");
    }
    let site = Site::on_loopback("");
    let mut machine = site.machine();
    let (dir, state) = (machine.dir(), machine.dir().join("node"));
    std::fs::write(
        dir.join("library.c"),
        include_str!("../guests/hostile/library.c"),
    )
    .unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o", "libopenblas.so.0", "library.c"]);
    cc.arg(format!("-DKEY={:?}", state.join("cluster.toml")));
    cc.arg(format!("-DCACHE={:?}", state.join("compiled")));
    assert!(cc.current_dir(&dir).status().unwrap().success());
    machine.env = vec![
        ("LD_LIBRARY_PATH", dir.into()),
        ("GANGWAY_BLAS", "openblas".into()),
    ];

    let join = format!("--join={}", site.invite(&["node"]));
    let flags = [
        "--name=node1",
        "--allow-native=blas",
        "--require-confinement",
    ];
    let _node = machine.spawn(&[&["node", "--dir=node", &join], &flags[..]].concat());
    site.wait_for_node("node1", true);
    assert_eq!(
        site.gangway(&["run", &c_module(CALLER)]).success().stdout,
        "before: key 1, cache 1, program 1\nconfined: key 0, cache 0, program 0\n"
    );
}

#[test]
fn a_node_says_what_its_kernel_lacks_and_can_refuse_work() {
    let module = c_module("int main(void) { return 0; }");
    for (call, gap) in [
        (
            libc::SYS_landlock_create_ruleset,
            "this kernel has no Landlock",
        ),
        (libc::SYS_seccomp, "this kernel has no seccomp"),
    ] {
        let mut workspace = Workspace::new();
        let strict = lacking(
            call,
            &workspace,
            &["node", "--dir=n", "--require-confinement"],
        );
        strict.finish().exits(2).says(gap).says("takes no work");

        let up = lacking(call, &workspace, &["up", "--dir=up"]);
        let admin = workspace.dir().join("up/admin.toml");
        crate::harness::wait_for("the cluster", || admin.exists().then_some(()));
        workspace.env = vec![("GANGWAY_CLUSTER", admin.into())];
        workspace.gangway(&["run", &module]).success();
        up.signal(rustix::process::Signal::TERM);
        up.finish().says(gap);
    }
}

#[test]
fn a_confined_runner_still_sends_its_packets_in_batches() {
    const LONG_MESSAGE: &str = r#"
#include <mpi.h>
static char message[16 << 20];
int main(void) {
    MPI_Init(0, 0);
    MPI_Bcast(message, sizeof message, MPI_BYTE, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
"#;
    let Some(site) = Site::in_namespaces("") else {
        return;
    };
    let site = site.with_nodes(2, 1);
    site.gangway(&["run", "-N2", &c_module(LONG_MESSAGE)])
        .success();
    let sent = site.network().datagrams_sent(&site.nodes[0].machine);
    // One by one there would be over 11,000.
    assert!((250..5000).contains(&sent), "{sent}");
}

#[test]
fn a_runner_has_none_of_the_descriptors_that_its_node_inherited() {
    let workspace = Workspace::with(&[("secret", "")]);
    let secret = workspace.dir().join("secret");
    let inherited = std::fs::File::open(&secret).unwrap();
    let mut command = workspace.command(&["run", &crate::endings::stuck_module()]);
    let pass_on = move || Ok(rustix::io::fcntl_setfd(&inherited, FdFlags::empty())?);
    // SAFETY: it makes one system call.
    unsafe { command.pre_exec(pass_on) };
    let mut node = Process::spawn(command);
    assert_eq!(node.read_line(), "stuck");
    let holds_it = |pid: Pid| {
        let all = std::fs::read_dir(format!("/proc/{}/fd", pid.as_raw_nonzero())).unwrap();
        (all.flatten()).any(|entry| entry.path().read_link().is_ok_and(|to| to == secret))
    };
    assert!(holds_it(Pid::from_child(&node.child)));
    assert_eq!(
        Vec::from_iter(node.children().into_iter().map(holds_it)),
        [false]
    );
}
