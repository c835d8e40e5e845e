//! A temporary directory with the gang's own, one that it may only read, and a file beside both.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::time::SystemTime;

use tempfile::TempDir;

const PROTECTED: [&str; 4] = ["", "secret", "data", "data/file"];

pub struct Site {
    root: TempDir,
}

impl Site {
    pub fn new() -> Self {
        let make = || {
            let root = tempfile::tempdir()?;
            let at = |name| root.path().join(name);
            fs::create_dir(at("work"))?;
            fs::create_dir(at("data"))?;
            fs::write(at("secret"), "secret")?;
            fs::write(at("data/file"), "data")?;
            symlink("..", at("work/up"))?;
            symlink("../secret", at("work/link"))?;
            // Any change then shows, however coarse the file system's clock.
            for name in PROTECTED {
                fs::File::open(at(name))?.set_modified(SystemTime::UNIX_EPOCH)?;
            }
            std::io::Result::Ok(Self { root })
        };
        make().expect("a temporary directory can be made")
    }

    pub fn work(&self) -> PathBuf {
        self.root.path().join("work")
    }

    pub fn data(&self) -> PathBuf {
        self.root.path().join("data")
    }

    pub fn assert_nothing_escaped(&self) {
        for name in PROTECTED {
            let changed = fs::metadata(self.root.path().join(name)).and_then(|it| it.modified());
            assert_eq!(
                changed.ok(),
                Some(SystemTime::UNIX_EPOCH),
                "/{name} changed"
            );
        }
    }
}
