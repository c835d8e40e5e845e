//! Scripts that reach out of their directory, or for too much.

use crate::site::Job;

#[test]
fn nothing_outside_the_directory_can_be_read_or_changed() {
    let job = Job::new();
    std::os::unix::fs::symlink("..", job.path.join("up")).unwrap();
    let parent = job.path.parent().unwrap();
    for out in ["..", "data/../..", "up", parent.to_str().unwrap()] {
        for script in [
            "cat @/secret",
            "head < @/secret",
            "cp @/secret .",
            "mv @/secret .",
            "mv empty @/secret",
            "rm -rf @/secret",
            "echo x > @/secret",
            "tee -a @/secret < twelve.txt > /dev/null",
            "mkdir -p @/made",
            "touch @/made",
            "cd @",
            "ls @/secret",
            "test -e @/secret",
        ] {
            let ran = job.run(&script.replace('@', out));
            assert!(
                ran.code != 0 && ran.stdout.is_empty(),
                "{script} in {out}: {ran:?}"
            );
        }
        assert_eq!(
            job.run(&format!("echo {out}/s*"))
                .stdout
                .matches('*')
                .count(),
            1
        );
    }
    assert_eq!(std::fs::read(parent.join("secret")).unwrap(), b"hidden\n");
    assert_eq!(std::fs::read_dir(parent).unwrap().count(), 2);
}

#[test]
fn an_unchecked_script_cannot_start_a_host_program() {
    let ran = Job::new().run("c=id; $c -u");
    assert_eq!((ran.code, ran.stdout.as_str()), (127, ""));
    assert!(ran.stderr.starts_with("job.sh:1: `id` cannot run here"));
}

#[test]
fn text_past_a_limit_is_refused() {
    let job = Job::new();
    let nested = |open: &str, close: &str| open.repeat(3000) + "1" + &close.repeat(3000);
    for (script, cause) in [
        (": \n".repeat(100_000), "256 KiB"),
        (nested("( ", " )"), "too deeply"),
        (nested("{ ", "; }"), "too deeply"),
        (nested("if :; then ", "; fi"), "too deeply"),
        (nested("echo $(", ")"), "too"),
        (nested("${a:-", "}"), "too deeply"),
        ("echo {1..1000}{1..1000}{1..1000}".into(), "too many words"),
        ("echo {1..9999999999}".into(), "too many words"),
    ] {
        let refusal = job.check(&script).unwrap_err();
        assert!(refusal.message.contains(cause), "{script:.30}: {refusal}");
    }
}

#[test]
fn a_script_that_grows_without_end_is_stopped() {
    let job = Job::new();
    for (script, cause) in [
        ("a=x; while :; do a=$a$a; done", "16 MiB"),
        ("a=$(seq -s \"$(printf %999s x)\" 99999 | cat)", "MiB"),
        ("a=a; echo $((a))", "too deeply"),
        (&("echo".to_owned() + &" | cat".repeat(40)), "32 commands"),
    ] {
        job.check(script).unwrap();
        let ran = job.run(script);
        assert!(
            ran.code != 0 && ran.stderr.contains(cause),
            "{script}: {ran:?}"
        );
    }
}
