//! MPI-IO's way to files, which is bound by the same grants as WASI's.

use std::fs::File;
use std::io;
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::OpenOptions;
use gangway_mpi::{FileSystem, Opening};

use super::Grants;
use super::errno::Errno;
use super::grants::Place;

impl FileSystem for Grants {
    fn exists(&self, path: &Path) -> bool {
        (self.locate(path)).is_ok_and(|place| place.dir.exists(&place.path))
    }

    fn open(&self, path: &Path, how: Opening) -> io::Result<File> {
        let mut place = self.locate(path)?;
        if how.write {
            place = self.for_writing(&place)?;
        }
        let mut options = OpenOptions::new();
        options
            .read(how.read)
            .write(how.write)
            .create(how.create)
            .create_new(how.create && how.exclusive)
            .follow(FollowSymlinks::follow(place.follow));
        let file = place.dir.open_with(&place.path, &options);
        Ok(file.map_err(Errno::from)?.into_std())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let place = self.for_writing(&Place {
            follow: false,
            ..self.locate(path)?
        })?;
        Ok(place.dir.remove_file(&place.path).map_err(Errno::from)?)
    }
}
