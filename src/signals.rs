//! The signals by which a person or a service manager asks a command to stop.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// Ctrl-C and `kill`. A hang-up counts only where it is asked for.
pub struct Interrupts {
    interrupt: Signal,
    terminate: Signal,
    hang_up: Option<Signal>,
}

impl Interrupts {
    /// From now on these signals no longer end the process by themselves.
    pub fn catch() -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hang_up: None,
        })
    }

    /// Also catches a hang-up, unless that is ignored, as under `nohup`.
    pub fn catch_with_hang_up() -> io::Result<Self> {
        let is_fatal = is_ignored(SignalKind::hangup()) == Some(false);
        Ok(Self {
            hang_up: is_fatal.then(|| signal(SignalKind::hangup())).transpose()?,
            ..Self::catch()?
        })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
            Some(()) = async { self.hang_up.as_mut()?.recv().await } => {}
        }
    }
}

fn is_ignored(signal: SignalKind) -> Option<bool> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status
        .lines()
        .find_map(|line| line.strip_prefix("SigIgn:"))?;
    let mask = u128::from_str_radix(mask.trim(), 16).ok()?;
    Some(mask & (1 << (signal.as_raw_value() - 1)) != 0)
}
