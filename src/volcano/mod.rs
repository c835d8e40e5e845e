//! Describes a job to Kubernetes, as a Volcano Job with the Secret and the ConfigMap that it needs.
//!
//! | Module | Holds |
//! |---|---|
//! | `request` | the pods and files that a command line needs |
//! | `luggage` | the files that travel in the ConfigMap |
//! | `objects` | the manifest |

mod luggage;
mod objects;
mod request;

pub use self::objects::{Settings, manifest};
pub use self::request::Request;

/// The pods' working directory.
const WORK_DIR: &str = "/work";
