//! `scripts/dist.sh`, and the commands in docs/install.md.

use super::shell;
use crate::harness::{GANGWAY, Workspace};

#[test]
fn the_archive_installs_into_a_prefix_and_runs_a_job_from_there() {
    let workspace = Workspace::new();
    let checkout = env!("CARGO_MANIFEST_DIR");
    let script = format!(
        r#"CARGO_NET_OFFLINE=true '{checkout}/scripts/dist.sh' '{GANGWAY}' dist >&2
        (cd dist && sha256sum --check --quiet gangway-*.tar.gz.sha256)
        mkdir prefix
        tar -xf dist/gangway-*-linux.tar.gz -C prefix --strip-components=1 --no-overwrite-dir
        PATH=$PWD/prefix/bin:$PATH
        gangway cc -O2 -o hello.wasm prefix/share/doc/gangway/examples/hello.c
        gangway run hello.wasm"#
    );
    let ran = shell(&workspace, &script).success();
    assert_eq!(ran.stdout, "Hello from C, rank 0 of 1 on node1\n");
    for (file, text) in [
        ("man/man1/gangway-c++.1", "mpicxx"),
        ("bash-completion/completions/gangway", "complete -F"),
        ("zsh/site-functions/_gangway", "#compdef gangway"),
        (
            "fish/vendor_completions.d/gangway.fish",
            "complete -c gangway",
        ),
        ("doc/gangway/README.md", "# Gangway"),
        ("doc/gangway/docs/install.md", "gangway doctor"),
        ("doc/gangway/LICENSE-MIT", "Permission is hereby granted"),
        ("doc/gangway/LICENSE-THIRD-PARTY", "LLVM Exceptions"),
    ] {
        let found = std::fs::read_to_string(workspace.dir().join("prefix/share").join(file));
        assert!(found.is_ok_and(|found| found.contains(text)), "{file}");
    }
}
