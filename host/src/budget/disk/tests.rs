use cap_std::fs::OpenOptions;
use gangway_wire::limits::Limit;

use super::totals::BLOCK;
use super::*;

const LIMIT: u64 = 5 * BLOCK;
/// What is left of it for the contents of one file.
const ROOM: u64 = LIMIT - BLOCK;

struct Job(
    Disk,
    Dir,
    #[expect(dead_code, reason = "keeps it")] tempfile::TempDir,
);

impl Job {
    fn new() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        std::fs::write(temporary.path().join("input"), [0; 5000]).unwrap();
        let limits = Limits::from_iter([Limit::Disk.at(LIMIT), Limit::Files.at(3)]);
        let dir = Dir::from_std_file(File::open(&temporary).unwrap());
        Self(Disk::new(&limits, false, drop), dir, temporary)
    }

    fn open(&self, name: &str, truncate: bool) -> io::Result<MeteredFile> {
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(truncate);
        self.0
            .meter(self.1.open_with(name, &options)?.into_std(), true)
    }

    fn remove(&self, name: &str) {
        let remove = || self.1.remove_file(name);
        self.0.unname(&self.1, name.as_ref(), remove).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        let rename = || self.1.rename(from, &self.1, to);
        self.0.unname(&self.1, to.as_ref(), rename).unwrap();
    }

    /// The bytes of contents, and the files.
    fn used(&self) -> [u64; 2] {
        let [bytes, files] = self.0.totals.used();
        [bytes - files * BLOCK, files]
    }
}

#[test]
fn a_checkpoint_that_is_rewritten_or_replaced_is_paid_for_once() {
    let job = Job::new();
    for _ in 0..10 {
        for name in ["same", "new"] {
            let file = job.open(name, true).unwrap();
            file.write_all_at(&[1; 30], 0).unwrap();
            file.write_all_at(&[2; 20], 5).unwrap();
        }
        job.rename("new", "last");
        assert_eq!(job.used(), [60, 2]);
    }
}

#[test]
fn holes_reservations_and_removed_files_that_are_open_all_count() {
    let job = Job::new();
    let file = job.open("a", false).unwrap();
    assert!(file.write_all_at(&[1], ROOM).is_err());
    assert!(file.set_len(ROOM + 1).is_err() && file.allocate(u64::MAX, 2).is_err());
    assert_eq!(file.metadata().unwrap().len(), 0);
    file.set_len(ROOM).unwrap();
    job.rename("a", "a");
    assert_eq!(job.used(), [ROOM, 1]);
    job.remove("a");
    assert_eq!(job.used(), [ROOM, 1]);
    drop(file);
    assert_eq!(job.used(), [0, 0]);
}

#[test]
fn a_file_that_was_there_costs_only_its_growth_and_earns_nothing() {
    let job = Job::new();
    let file = job.open("input", false).unwrap();
    file.write_all_at(&[1; 1000], 4010).unwrap();
    assert_eq!(job.used(), [10, 1]);
    file.set_len(4000).unwrap();
    assert_eq!(job.used(), [0, 1]);
    assert!(file.append(ROOM + 1, || Ok(())).is_err());
}

#[test]
fn directories_count_as_files() {
    let job = Job::new();
    let made = ["a", "b", "c", "d"].map(|name| job.0.create_dir(&job.1, name.as_ref()).is_ok());
    assert_eq!(made, [true, true, true, false]);
}

#[test]
fn a_reader_keeps_a_removed_file_paid_for_whenever_it_opened_it() {
    let job = Job::new();
    let read = || job.1.open("input").unwrap().into_std();
    let (early, late) = (job.0.meter(read(), false).unwrap(), read());
    job.open("input", true).unwrap().set_len(50).unwrap();
    job.remove("input");
    assert_eq!(job.used(), [50, 1]);
    drop(early);
    let late = job.0.meter(late, false).unwrap();
    assert_eq!(job.used(), [50, 1]);
    drop(late);
    assert_eq!(job.used(), [0, 0]);
}
