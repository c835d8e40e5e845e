//! The flags of every command that starts a lasting node.

use gangway_wire::native::Kernels;
use gangway_wire::units::Size;

use crate::config::NodeSection;
use crate::values::{CPUS, SharedRoot};

#[derive(clap::Args)]
pub struct NodeFlags {
    /// The CPUs that a node offers [default: this machine's]
    #[arg(long, value_name = "C", value_parser = clap::value_parser!(u32).range(CPUS))]
    cpus: Option<u32>,
    /// The memory that a node offers [default: this machine's, shared equally]
    #[arg(long, value_name = "SIZE")]
    mem: Option<Size>,
    /// The native code that jobs may run outside the sandbox: hpl, blas or none [default: hpl,blas for `up`, none for `node`]
    #[arg(long, value_name = "LIST")]
    allow_native: Option<Kernels>,
    /// Let jobs work in place under this shared directory, such as '/home/{user}'
    #[arg(long, value_name = "PATH")]
    shared_root: Option<SharedRoot>,
    /// Refuse to start unless the kernel has both Landlock and seccomp
    #[arg(long)]
    require_confinement: bool,
}

impl NodeFlags {
    pub fn over(self, file: NodeSection) -> NodeSection {
        NodeSection {
            cpus: self.cpus.or(file.cpus),
            mem: self.mem.or(file.mem),
            allow_native: self.allow_native.or(file.allow_native),
            shared_root: self.shared_root.or(file.shared_root),
            require_confinement: self.require_confinement || file.require_confinement,
            ..file
        }
    }
}
