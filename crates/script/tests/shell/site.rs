//! A job's directory, and a stand-in for its node that records the steps.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use cap_std::fs::Dir;
use gangway_script::{Invocation, Remark, Site, Step, Streams, Survey};

pub struct Job {
    _parent: tempfile::TempDir,
    pub path: PathBuf,
    dir: Dir,
    pub steps: Mutex<Vec<Step>>,
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: u8,
    pub stdout: String,
    pub stderr: String,
}

pub const ARGS: [&str; 2] = ["first", "second word"];
pub const ENV: [(&str, &str); 4] = [
    ("PATH", "/usr/bin:/bin"),
    ("LC_ALL", "C"),
    ("TZ", "UTC0"),
    ("SLURM_NTASKS", "8"),
];

impl Job {
    /// Its directory holds a few files, and has `secret` beside it.
    pub fn new() -> Self {
        let parent = tempfile::tempdir().unwrap();
        let path = parent.path().canonicalize().unwrap().join("job");
        fs::create_dir_all(path.join("data/deep")).unwrap();
        let twelve: String = (1..=12).map(|line| format!("line {line}\n")).collect();
        for (name, text) in [
            ("../secret", "hidden\n"),
            ("twelve.txt", &twelve),
            ("unended.txt", "one two\n\tthree"),
            ("a b.txt", "spaced\n"),
            ("empty", ""),
            ("prog", "\0asm"),
            ("data/x.in", "x\n"),
            ("data/y.in", "y\n"),
            ("data/.hidden", "h\n"),
            ("data/deep/z.dat", "z\n"),
        ] {
            fs::write(path.join(name), text).unwrap();
        }
        Self {
            _parent: parent,
            dir: Dir::open_ambient_dir(&path, cap_std::ambient_authority()).unwrap(),
            path,
            steps: Mutex::default(),
        }
    }

    fn invocation(&self, text: &str) -> Invocation {
        Invocation {
            name: "job.sh".into(),
            text: text.into(),
            args: ARGS.map(String::from).into(),
            env: ENV.map(|(name, value)| (name.into(), value.into())).into(),
            dir: self.path.clone(),
        }
    }

    pub fn check(&self, text: &str) -> Result<Survey, Remark> {
        gangway_script::check(&self.invocation(text))
    }

    pub fn run(&self, text: &str) -> Ran {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let streams = Streams {
            stdin: None,
            stdout: Box::new(&mut stdout),
            stderr: Box::new(&mut stderr),
        };
        let code = gangway_script::evaluate(&self.invocation(text), self, streams);
        self.ran(code, &stdout, &stderr)
    }

    /// With its directory's path made the same for every job.
    pub fn ran(&self, code: u8, stdout: &[u8], stderr: &[u8]) -> Ran {
        let parent = self.path.parent().unwrap().to_str().unwrap();
        let [stdout, stderr] =
            [stdout, stderr].map(|bytes| String::from_utf8_lossy(bytes).replace(parent, "/home"));
        Ran {
            code,
            stdout,
            stderr,
        }
    }

    /// The text of every file in and beside its directory. A directory has none.
    pub fn files(&self) -> BTreeMap<PathBuf, Option<String>> {
        let parent = self.path.parent().unwrap();
        let (mut found, mut pending) = (BTreeMap::new(), vec![parent.to_owned()]);
        while let Some(path) = pending.pop() {
            let entries = fs::read_dir(&path).into_iter().flatten();
            pending.extend(entries.map(|entry| entry.unwrap().path()));
            let name = path.strip_prefix(parent).unwrap().to_owned();
            found.insert(name, fs::read_to_string(&path).ok());
        }
        found
    }
}

impl Site for Job {
    fn hostname(&self) -> &str {
        "n1.example"
    }

    fn dir(&self) -> Option<&Dir> {
        Some(&self.dir)
    }

    fn meter(&self, file: File, _: bool) -> io::Result<Box<dyn Write + Send>> {
        Ok(Box::new(file))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.dir.create_dir(path)
    }

    fn unname(&self, _: &Path, unname: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        unname()
    }

    /// It copies its input to its output, and exits with its last argument if that is a number.
    fn run_step(&self, step: Step, mut streams: Streams<'_>) -> Result<u8, String> {
        if let Some(stdin) = &mut streams.stdin {
            io::copy(stdin, &mut streams.stdout).unwrap();
        }
        let code = step.args.last().unwrap().parse().unwrap_or(0);
        self.steps.lock().unwrap().push(step);
        Ok(code)
    }
}
