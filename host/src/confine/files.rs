//! Landlock: takes away every file but those allowed. Descriptors that are open keep working.

use std::os::fd::BorrowedFd;

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, make_bitflags,
};

/// A file or directory that stays within reach, with all that is beneath it.
pub(crate) struct Allowance<'a> {
    pub(crate) place: BorrowedFd<'a>,
    pub(crate) purpose: Use,
}

#[derive(Clone, Copy)]
pub(crate) enum Use {
    Read,
    Write,
    /// Read, and run.
    Programs,
    /// Read, write and control what is there already.
    Devices,
}

impl Use {
    fn rights(self) -> BitFlags<AccessFs> {
        let read = make_bitflags!(AccessFs::{ReadFile | ReadDir});
        read | match self {
            Self::Read => BitFlags::EMPTY,
            Self::Write => make_bitflags!(AccessFs::{
                WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer
            }),
            Self::Programs => AccessFs::Execute.into(),
            Self::Devices => make_bitflags!(AccessFs::{WriteFile | Truncate | IoctlDev}),
        }
    }
}

pub(super) fn kernel_abi() -> ABI {
    const VERSION: libc::c_uint = 1;
    let (call, no_rules) = (libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>());
    // SAFETY: with this flag the call only gives a number.
    ABI::from(unsafe { libc::syscall(call, no_rules, 0usize, VERSION) } as i32)
}

/// Binds this thread and those that it starts later. Gives the version that was applied.
pub(super) fn restrict(allowances: &[Allowance], newest: ABI) -> Result<ABI, RulesetError> {
    let handled = AccessFs::from_all(newest);
    let mut ruleset = Ruleset::default().handle_access(handled)?;
    if newest >= ABI::V4 {
        ruleset = ruleset.handle_access(AccessNet::BindTcp | AccessNet::ConnectTcp)?;
    }
    if newest >= ABI::V6 {
        ruleset = ruleset.scope(Scope::from_all(newest))?;
    }
    let mut ruleset = ruleset.create()?;
    for Allowance { place, purpose } in allowances {
        ruleset = ruleset.add_rule(PathBeneath::new(place, purpose.rights() & handled))?;
    }
    ruleset.restrict_self()?;
    Ok(kernel_abi().min(newest))
}
