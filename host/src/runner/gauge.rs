//! What a kept runner has used since its last task, by the kernel's count.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use gangway_wire::job::Usage;
use gangway_wire::units::Size;

/// Written to `clear_refs`, this sets the peak of a process's memory to what it has now.
const FORGET_PEAK: &[u8] = b"5";

pub(super) struct Gauge {
    status: File,
    clear_refs: File,
    clock: libc::clockid_t,
    /// The processor time of its earlier tasks.
    pub(super) counted: Duration,
}

impl Gauge {
    /// `pid` must be a child that is not reaped while this is used.
    pub(super) fn attach(pid: u32) -> io::Result<Self> {
        let mut clock = 0;
        // SAFETY: the call writes only to `clock`.
        match unsafe { libc::clock_getcpuclockid(pid.cast_signed(), &raw mut clock) } {
            0 => Ok(Self {
                status: File::open(format!("/proc/{pid}/status"))?,
                clear_refs: (File::options().write(true))
                    .open(format!("/proc/{pid}/clear_refs"))?,
                clock,
                counted: Duration::ZERO,
            }),
            code => Err(io::Error::from_raw_os_error(code)),
        }
    }

    /// Also gives the memory that it still holds, apart from mapped files.
    pub(super) fn read(&self) -> Option<(Usage, Size)> {
        let mut text = [0; 4096];
        let len = self.status.read_at(&mut text, 0).ok()?;
        let text = String::from_utf8_lossy(&text[..len]);
        let size = |name| {
            let value = text.lines().find_map(|line| line.strip_prefix(name))?;
            let kib: u64 = value.strip_suffix("kB")?.trim().parse().ok()?;
            Some(Size(kib << 10))
        };
        let mut time = MaybeUninit::<libc::timespec>::zeroed();
        // SAFETY: the call writes only to `time`, for which all zeros are valid too.
        let time = unsafe {
            (libc::clock_gettime(self.clock, time.as_mut_ptr()) == 0).then(|| time.assume_init())
        }?;
        let total = Duration::new(time.tv_sec as u64, time.tv_nsec as u32);
        let usage = Usage {
            cpu: total.saturating_sub(self.counted),
            peak_memory: size("VmHWM:")?,
        };
        Some((usage, size("RssAnon:")?))
    }

    /// Counts afresh from what was just read.
    pub(super) fn restart(&mut self, read: Usage) -> io::Result<()> {
        self.clear_refs.write_all_at(FORGET_PEAK, 0)?;
        self.counted += read.cpu;
        Ok(())
    }
}
