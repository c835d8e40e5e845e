//! MPI-IO's way to files, which is bound by the same grants as WASI's.

use std::io;
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{MetadataExt, OpenOptions};
use gangway_mpi::{FileSystem, Opening, Storage};

use super::Grants;
use super::errno::Errno;
use super::grants::Place;

impl FileSystem for Grants {
    fn changed_at(&self, path: &Path) -> Option<i128> {
        let place = self.locate(path).ok()?;
        let found = place.dir.metadata(&place.path).ok()?;
        Some(i128::from(found.ctime()) * 1_000_000_000 + i128::from(found.ctime_nsec()))
    }

    fn open(&self, path: &Path, how: Opening) -> io::Result<Box<dyn Storage>> {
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
        let file = file.map_err(Errno::from)?.into_std();
        Ok(Box::new(self.disk.meter(file, how.write)?))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let place = self.for_writing(&Place {
            follow: false,
            ..self.locate(path)?
        })?;
        Ok(self.unname(&place, || place.dir.remove_file(&place.path))?)
    }
}
