//! WASI's error numbers, and the host errors that become them.

use std::io;

use rustix::io::Errno as Os;

use crate::sandbox::BadAddress;

pub(super) type Result<T = ()> = std::result::Result<T, Errno>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Errno(pub(super) u16);

macro_rules! errnos {
    ($($name:ident = $number:literal),* $(,)?) => {
        impl Errno {
            $(pub(super) const $name: Self = Self($number);)*

            fn on_host(self) -> Option<Os> {
                match self {
                    $(Self::$name => Some(Os::$name),)*
                    _ => None,
                }
            }
        }

        impl From<Os> for Errno {
            fn from(error: Os) -> Self {
                match error {
                    $(Os::$name => Self::$name,)*
                    _ => Self::IO,
                }
            }
        }
    };
}

errnos! {
    TOOBIG = 1, ACCESS = 2, AGAIN = 6, BADF = 8, BUSY = 10, DQUOT = 19, EXIST = 20, FAULT = 21,
    FBIG = 22, ILSEQ = 25, INTR = 27, INVAL = 28, IO = 29, ISDIR = 31, LOOP = 32, MFILE = 33,
    MLINK = 34, NAMETOOLONG = 37, NFILE = 41, NODEV = 43, NOENT = 44, NOMEM = 48, NOSPC = 51,
    NOSYS = 52, NOTDIR = 54, NOTEMPTY = 55, NOTSOCK = 57, NOTSUP = 58, NXIO = 60, OVERFLOW = 61,
    PERM = 63, PIPE = 64, ROFS = 69, SPIPE = 70, STALE = 72, TXTBSY = 74, XDEV = 75,
}

impl Errno {
    pub(super) const NOTCAPABLE: Self = Self(76);

    /// Why a path was not opened, as the job's owner is told.
    pub(super) fn cause(self) -> String {
        match self.on_host() {
            None | Some(Os::PERM) => "Not permitted, or outside the job's directories".into(),
            Some(error) => without_number(&error.to_string()).into(),
        }
    }
}

/// The text of a host's error, less the number at its end.
pub(super) fn without_number(text: &str) -> &str {
    text.split(" (os error").next().unwrap_or(text)
}

impl From<Errno> for io::Error {
    fn from(errno: Errno) -> Self {
        errno.on_host().unwrap_or(Os::PERM).into()
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        match (Os::from_io_error(&error), error.kind()) {
            (Some(os), _) => os.into(),
            // How cap-std refuses a path that leads out of its directory.
            (None, io::ErrorKind::PermissionDenied) => Self::PERM,
            (None, io::ErrorKind::NotFound) => Self::NOENT,
            (None, io::ErrorKind::InvalidInput) => Self::INVAL,
            (None, _) => Self::IO,
        }
    }
}

impl From<BadAddress> for Errno {
    fn from(_: BadAddress) -> Self {
        Self::FAULT
    }
}
