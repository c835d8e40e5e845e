//! Clocks, and `poll_oneoff`, which sleeps until a time or until a descriptor is ready.

use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use super::errno::{Errno, Result};
use super::table::Object;
use super::{Wasi, rights};

const MAX_SUBSCRIPTIONS: u32 = 4096;

const CLOCK: u8 = 0;
const FD_READ: u8 = 1;
const FD_WRITE: u8 = 2;

const ABSOLUTE_TIME: u64 = 1;
const HANGUP: u64 = 1;

/// `subscription`: user data, kind, clock or descriptor, time-out, precision, clock flags.
type Subscription = [u64; 6];

/// What a subscription waits for.
enum Wait {
    /// This long after the call began.
    Elapsed(Duration),
    Stdin,
    /// Nothing: it is ready, or in error.
    Over(Result<Readiness>),
}

#[derive(Clone, Copy, Default)]
struct Readiness {
    bytes: u64,
    flags: u64,
}

fn host_clock(id: u32) -> Result<ClockId> {
    match id {
        0 => Ok(ClockId::Realtime),
        1 => Ok(ClockId::Monotonic),
        // A rank takes itself for a process, and must not be charged for its neighbours.
        2 | 3 => Ok(ClockId::ThreadCPUTime),
        _ => Err(Errno::INVAL),
    }
}

fn nanoseconds(time: Timespec) -> u64 {
    Duration::try_from(time).map_or(0, |time| time.as_nanos() as u64)
}

pub(super) fn thread_time() -> u64 {
    nanoseconds(clock_gettime(ClockId::ThreadCPUTime))
}

impl Wasi {
    pub(super) fn clock_res_get(&self, id: u32, resolution: u32) -> Result {
        let value = nanoseconds(clock_getres(host_clock(id)?));
        Ok(self.memory.write(resolution, value)?)
    }

    pub(super) fn clock_time_get(&self, id: u32, time: u32) -> Result {
        let value = match host_clock(id)? {
            ClockId::ThreadCPUTime => thread_time().saturating_sub(self.thread_time_before),
            clock => nanoseconds(clock_gettime(clock)),
        };
        Ok(self.memory.write(time, value)?)
    }

    pub(super) fn poll_oneoff(&self, list: u32, events: u32, count: u32, happened: u32) -> Result {
        if !(1..=MAX_SUBSCRIPTIONS).contains(&count) {
            return Err(Errno::INVAL);
        }
        let subscriptions: Vec<Subscription> = self.memory.read_vec(list, count)?;
        let waits = subscriptions.iter().map(|s| self.wait_of(s));
        let waits = waits.collect::<Result<Vec<_>>>()?;
        let began = Instant::now();
        let watches_stdin = waits.iter().any(|wait| matches!(wait, Wait::Stdin));
        let timeouts = waits.iter().filter_map(|wait| match wait {
            Wait::Elapsed(timeout) => Some(*timeout),
            Wait::Over(_) => Some(Duration::ZERO),
            Wait::Stdin => None,
        });
        let timeout = timeouts.min();

        loop {
            let left = timeout.map(|timeout| timeout.saturating_sub(began.elapsed()));
            let stdin = sleep(watches_stdin, left)?;
            let elapsed = began.elapsed();
            let mut ready = Vec::new();
            for (&[user_data, kind, ..], wait) in subscriptions.iter().zip(&waits) {
                let result = match (wait, stdin) {
                    (Wait::Over(result), _) => *result,
                    (Wait::Stdin, Some(readiness)) => Ok(readiness),
                    (Wait::Elapsed(timeout), _) if *timeout <= elapsed => Ok(Readiness::default()),
                    _ => continue,
                };
                let errno = result.err().map_or(0, |errno| u64::from(errno.0));
                let Readiness { bytes, flags } = result.unwrap_or_default();
                ready.push([user_data, errno | (kind & 0xff) << 16, bytes, flags]);
            }
            if !ready.is_empty() {
                self.memory.write_slice(events, &ready)?;
                return Ok(self.memory.write(happened, ready.len() as u32)?);
            }
        }
    }

    fn wait_of(&self, &[_, kind, subject, timeout, _, flags]: &Subscription) -> Result<Wait> {
        let subject = subject as u32;
        let needed = match kind as u8 {
            CLOCK => return Ok(clock_wait(subject, timeout, flags & ABSOLUTE_TIME != 0)),
            FD_READ => rights::FD_READ,
            FD_WRITE => rights::FD_WRITE,
            _ => return Err(Errno::INVAL),
        };
        let ready = |bytes, flags| Wait::Over(Ok(Readiness { bytes, flags }));
        Ok(match self.table.get(subject, needed).map(|d| &d.object) {
            Ok(Object::Stdin) => Wait::Stdin,
            Ok(Object::EmptyInput) => ready(0, HANGUP),
            Ok(Object::File(file)) if needed == rights::FD_READ => {
                ready(rustix::io::ioctl_fionread(file).unwrap_or(0), 0)
            }
            Ok(_) => ready(0, 0),
            Err(errno) => Wait::Over(Err(errno)),
        })
    }
}

fn clock_wait(id: u32, timeout: u64, absolute: bool) -> Wait {
    match host_clock(id) {
        // It stands still while the rank sleeps.
        Ok(ClockId::ThreadCPUTime) => Wait::Over(Err(Errno::NOTSUP)),
        Ok(clock) => {
            let origin = absolute.then(|| nanoseconds(clock_gettime(clock)));
            let left = timeout.saturating_sub(origin.unwrap_or(0));
            Wait::Elapsed(Duration::from_nanos(left))
        }
        Err(errno) => Wait::Over(Err(errno)),
    }
}

/// Sleeps for at most `timeout`, and says whether standard input ended the sleep.
fn sleep(watches_stdin: bool, timeout: Option<Duration>) -> Result<Option<Readiness>> {
    let stdin = std::io::stdin();
    let mut watched = [PollFd::new(&stdin, PollFlags::IN)];
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    match poll(&mut watched[..watches_stdin.into()], timeout.as_ref()) {
        Ok(0) | Err(rustix::io::Errno::INTR) => Ok(None),
        Ok(_) => {
            let closed = watched[0].revents().contains(PollFlags::HUP);
            Ok(Some(Readiness {
                bytes: rustix::io::ioctl_fionread(&stdin).unwrap_or(0),
                flags: if closed { HANGUP } else { 0 },
            }))
        }
        Err(error) => Err(error.into()),
    }
}
