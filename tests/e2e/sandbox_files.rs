//! What a rank can and cannot do to files.

use std::fs;
use std::os::unix::fs::symlink;

use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};

use crate::harness::{Workspace, c_module, wat_module};

/// Does each `verb:path[:path]` among its arguments, and prints one line for each.
const FILE_TOOL: &str = r#"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char answer[4096];

static int act(const char *verb, const char *path, const char *other) {
    if (!strcmp(verb, "read")) {
        FILE *file = fopen(path, "r");
        return file && fgets(answer, sizeof answer, file) ? fclose(file) : -1;
    }
    if (!strcmp(verb, "write") || !strcmp(verb, "append")) {
        FILE *file = fopen(path, verb[0] == 'w' ? "w" : "a");
        return file && fputs("new", file) >= 0 ? fclose(file) : -1;
    }
    if (!strcmp(verb, "empty")) {
        DIR *dir = opendir(path);
        int removed = 0;
        for (struct dirent *entry; dir && (entry = readdir(dir));)
            removed += unlinkat(dirfd(dir), entry->d_name, 0) == 0;
        sprintf(answer, "%d", removed);
        return dir ? 0 : -1;
    }
    if (!strcmp(verb, "touch")) return utimensat(AT_FDCWD, path, NULL, 0);
    if (!strcmp(verb, "touch-open")) return futimens(open(path, O_RDONLY), NULL);
    if (!strcmp(verb, "getcwd")) return getcwd(answer, sizeof answer) ? 0 : -1;
    if (!strcmp(verb, "mkdir")) return mkdir(path, 0777);
    if (!strcmp(verb, "remove")) return unlink(path);
    if (!strcmp(verb, "rename")) return rename(path, other);
    if (!strcmp(verb, "link")) return link(path, other);
    if (!strcmp(verb, "symlink")) return symlink(path, other);
    __builtin_trap();
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        char *verb = strtok(argv[i], ":"), *path = strtok(NULL, ":"), *other = strtok(NULL, ":");
        strcpy(answer, "ok");
        puts(act(verb, path, other) == 0 ? answer : strerror(errno));
    }
}
"#;

const FORBIDDEN: &str = "Operation not permitted";
const MISSING: &str = "No such file or directory";
const READ_ONLY: &str = "Read-only file system";

#[track_caller]
fn expect(workspace: &Workspace, flags: &[&str], steps: &[(&str, &str)]) {
    let tool = c_module(FILE_TOOL);
    let actions: Vec<_> = steps.iter().map(|(action, _)| *action).collect();
    let finished = workspace.gangway(&[&["run"], flags, &[&tool], &actions].concat());
    let stdout = finished.success().stdout;
    let seen: Vec<_> = actions.into_iter().zip(stdout.lines()).collect();
    assert_eq!(seen, steps);
}

/// A workspace with `data/file` at `place`, relative to its working directory.
fn workspace_with_data(place: &str) -> Workspace {
    let workspace = Workspace::new();
    let data = workspace.dir().join(place).join("data");
    fs::create_dir_all(&data).unwrap();
    fs::write(data.join("file"), "old").unwrap();
    workspace
}

#[test]
fn relative_and_absolute_paths_reach_the_working_directory() {
    let workspace = workspace_with_data(".");
    let dir = workspace.dir().display().to_string();
    let steps = [
        ("getcwd", &*dir),
        ("mkdir:out", "ok"),
        ("write:out/a", "ok"),
        ("rename:out/a:out/../b", "ok"),
        ("append:data/file", "ok"),
        (&format!("read:{dir}/data/file"), "oldnew"),
        ("read:../work/b", "new"),
    ];
    expect(&workspace, &[], &steps);
    assert_eq!(fs::read(workspace.dir().join("b")).unwrap(), b"new");
}

#[test]
fn a_module_that_never_changes_directory_finds_the_working_directory_at_the_root() {
    let module = wat_module(
        r#"(module
          (import "wasi_snapshot_preview1" "fd_prestat_dir_name"
            (func $name (param i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "path_create_directory"
            (func $mkdir (param i32 i32 i32) (result i32)))
          (memory (export "memory") 1) (data (i32.const 0) "made")
          (func (export "_start")
            (drop (call $name (i32.const 3) (i32.const 8) (i32.const 1)))
            (if (i32.ne (i32.load (i32.const 8)) (i32.const 0x2f)) (then unreachable))
            (drop (call $mkdir (i32.const 3) (i32.const 0) (i32.const 4)))))"#,
    );
    let workspace = Workspace::new();
    workspace.gangway(&["run", &module]).success();
    assert!(workspace.dir().join("made").is_dir());
}

#[test]
fn no_path_leads_out_of_the_working_directory() {
    let workspace = workspace_with_data("..");
    let outside = workspace.dir().with_file_name("data");
    let secret = outside.join("file").display().to_string();
    symlink("../data", workspace.dir().join("up")).unwrap();
    symlink(&secret, workspace.dir().join("absolute")).unwrap();
    symlink("../data/fresh", workspace.dir().join("dangling")).unwrap();
    let steps = [
        ("read:../data/file", FORBIDDEN),
        ("read:../work/../data/file", FORBIDDEN),
        ("write:../data/fresh", FORBIDDEN),
        ("remove:../data/file", FORBIDDEN),
        ("rename:../data/file:stolen", FORBIDDEN),
        (&format!("read:{secret}"), MISSING),
        (&format!("write:{secret}"), MISSING),
        ("read:up/file", FORBIDDEN),
        ("touch:up/file", FORBIDDEN),
        ("read:absolute", FORBIDDEN),
        ("write:absolute", FORBIDDEN),
        ("write:dangling", FORBIDDEN),
    ];
    expect(&workspace, &[], &steps);
    assert_eq!(fs::read(secret).unwrap(), b"old");
    assert_eq!(fs::read_dir(outside).unwrap().count(), 1);
}

#[test]
fn links_inside_are_followed_but_none_can_be_made() {
    let workspace = workspace_with_data(".");
    symlink("data/file", workspace.dir().join("inside")).unwrap();
    let steps = [
        ("read:inside", "old"),
        ("symlink:data/file:soft", FORBIDDEN),
        ("link:data/file:hard", FORBIDDEN),
    ];
    expect(&workspace, &[], &steps);
}

/// WASI lets this rename through. Only Landlock sees that it would make a link in a new place.
#[test]
fn the_runner_is_under_landlock() {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if ruleset.handle_access(AccessFs::MakeSym).is_err() {
        return eprintln!("skipped: this kernel has no Landlock");
    }
    let workspace = workspace_with_data(".");
    symlink("data/file", workspace.dir().join("link")).unwrap();
    expect(&workspace, &[], &[("rename:link:b", "Permission denied")]);
}

#[test]
fn no_files_withholds_the_working_directory() {
    let steps = [("read:data/file", MISSING), ("write:new", MISSING)];
    expect(&workspace_with_data("."), &["--no-files"], &steps);
}

#[test]
fn a_writable_grant_is_reached_by_climbing_to_it() {
    let steps = [
        ("append:../data/file", "ok"),
        ("read:../data/file", "oldnew"),
    ];
    expect(&workspace_with_data(".."), &["--dir", "../data"], &steps);
}

#[test]
fn a_read_only_grant_refuses_every_change() {
    let steps = [
        ("write:../data/file", READ_ONLY),
        ("append:../data/file", READ_ONLY),
        ("write:../data/fresh", READ_ONLY),
        ("mkdir:../data/sub", READ_ONLY),
        ("remove:../data/file", READ_ONLY),
        ("rename:../data/file:mine", READ_ONLY),
        ("touch:../data/file", READ_ONLY),
        ("touch-open:../data/file", READ_ONLY),
        ("read:../data/file", "old"),
    ];
    expect(&workspace_with_data(".."), &["--dir-ro", "../data"], &steps);
}

#[test]
fn a_read_only_grant_inside_the_working_directory_has_no_back_door() {
    let workspace = workspace_with_data(".");
    fs::create_dir(workspace.dir().join("data/sub")).unwrap();
    symlink("data/file", workspace.dir().join("link")).unwrap();
    let steps = [
        ("mkdir:side", "ok"),
        ("write:side/file", "ok"),
        ("write:data/file", READ_ONLY),
        ("write:side/../data/file", READ_ONLY),
        ("write:side/../data/sub/fresh", READ_ONLY),
        ("write:link", READ_ONLY),
        ("touch-open:link", READ_ONLY),
        ("touch:side/../data/sub/..", READ_ONLY),
        ("rename:side/../data:moved", READ_ONLY),
        ("rename:side/file:side/../data/file", READ_ONLY),
        ("read:link", "old"),
    ];
    expect(&workspace, &["--dir-ro", "data"], &steps);
}

#[test]
fn removing_entries_while_listing_a_large_directory_misses_none() {
    let workspace = workspace_with_data(".");
    for index in 1..1000 {
        fs::write(workspace.dir().join(format!("data/entry-{index}")), "").unwrap();
    }
    expect(&workspace, &[], &[("empty:data", "1000")]);
}
