//! Misbehaving guests, each on a live cluster beside an honest job.
//!
//! | Module | Holds |
//! |---|---|
//! | `escapes`, `arguments`, `floods`, `modules` | the guests, and how each must end |
//! | `limits` | how limits are raised and capped, and what must not meet one |
//! | `second_wall` | native code in a runner; a kernel that cannot confine it |

mod arguments;
mod escapes;
mod floods;
mod limits;
mod modules;
mod second_wall;

use std::path::PathBuf;

use crate::harness::{Daemon, Site, c_module, is_alive, proc_field, wait_for};

/// How much more memory a daemon may ever have held than before the first guest, in KiB.
const MOST_GROWTH: u64 = 24 << 10;

/// One misbehaving guest.
struct Case {
    /// The arguments of `gangway run`.
    command: Vec<String>,
    exit_code: i32,
    words: String,
}

/// `flags` and `args` are split at spaces.
fn case(flags: &str, module: &str, args: &str, exit_code: i32, words: &str) -> Case {
    let command = flags.split_whitespace().chain([module]);
    Case {
        command: command
            .chain(args.split_whitespace())
            .map(str::to_owned)
            .collect(),
        exit_code,
        words: words.to_owned(),
    }
}

/// Two nodes, and a directory in which jobs work in place.
struct Arena {
    site: Site,
    shared: PathBuf,
}

impl Arena {
    fn new() -> Self {
        let mut site = Site::on_loopback("");
        let shared = site.dir().join("shared");
        std::fs::create_dir(&shared).unwrap();
        let root = format!("--shared-root={}", shared.display());
        site.add_nodes(2, &["--no-pin", "--cpus=3", "--allow-native=blas", &root]);
        Self { site, shared }
    }

    fn daemons(&self) -> impl Iterator<Item = &Daemon> {
        self.site.nodes.iter().chain([&self.site.controller])
    }

    fn peaks(&self) -> Vec<u64> {
        let peak = |daemon: &Daemon| {
            assert!(is_alive(daemon.pid()), "{} died", daemon.name);
            let peak = proc_field(daemon.pid(), "VmHWM").unwrap();
            peak.trim_end_matches(" kB").parse().unwrap()
        };
        self.daemons().map(peak).collect()
    }

    /// Runs each case from `dir`, and checks that nothing else noticed.
    fn withstands(&self, dir: PathBuf, cases: &[Case]) {
        let honest = c_module(include_str!("../guests/hostile/honest.c"));
        let mut honest = self
            .site
            .spawn(&["run", "-N2", "--limit=disk=100K", &honest]);
        assert_eq!(honest.read_line(), "working");
        let before = self.peaks();

        let mut wrong = Vec::new();
        for case in cases {
            let mut command = self.site.command(&["run"]);
            command.args(&case.command).current_dir(&dir);
            let ended = crate::harness::Process::spawn(command).finish();
            if ended.code != Some(case.exit_code) || !ended.stderr.contains(&case.words) {
                let last = ended.stderr.len().saturating_sub(600);
                let last = &ended.stderr[ended.stderr.ceil_char_boundary(last)..];
                wrong.push(format!("{:?} gave {:?}: {last}", case.command, ended.code));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));

        assert_eq!(honest.finish().success().stdout, "all correct\n");
        for ((daemon, before), after) in self.daemons().zip(before).zip(self.peaks()) {
            let name = &daemon.name;
            assert!(
                after < before + MOST_GROWTH,
                "{name}: {before} to {after} KiB"
            );
            assert!(!daemon.log().contains("panicked"), "{name} panicked");
        }
        self.site.wait_until_nothing_runs();
        for node in &self.site.nodes {
            let scratch = node.state_dir().join("scratch");
            wait_for("scratch to be cleared", || {
                scratch.read_dir().unwrap().next().is_none().then_some(())
            });
        }
    }
}
