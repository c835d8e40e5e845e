//! The flags of every command that starts a lasting node.

use gangway_host::discovery;
use gangway_wire::gpu::DeviceInfo;
use gangway_wire::native::Kernels;

use crate::terminal;

#[derive(clap::Args)]
pub struct NodeFlags {
    /// The built-in kernels that jobs may run outside the sandbox
    #[arg(long, value_name = "hpl|none", default_value_t = Kernels::ALL)]
    pub allow_native: Kernels,
}

impl NodeFlags {
    /// The devices to offer. Only kernels use any, and a broken driver must not keep a node down.
    pub async fn devices(&self) -> Vec<DeviceInfo> {
        if self.allow_native == Kernels::NONE {
            return Vec::new();
        }
        discovery::discover().await.unwrap_or_else(|error| {
            terminal::say(format_args!("offering no GPUs: {error}"));
            Vec::new()
        })
    }
}
