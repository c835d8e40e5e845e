//! Write Gangway jobs in Rust: typed message passing over the same imports that C programs use.
//!
//! Build with `cargo build --release --target wasm32-wasip1`, and start with `gangway run`.
//!
//! ```no_run
//! use gangway_sdk::op::Sum;
//!
//! let world = gangway_sdk::init()?;
//! let total = world.all_reduce_one(world.rank() as u64, Sum)?;
//! if world.rank() == 0 {
//!     println!("the {} ranks add up to {total}", world.size());
//! }
//! # Ok::<(), gangway_sdk::Error>(())
//! ```
//!
//! Slices of an [`Element`] type travel without a copy in the guest. Any serde value can travel
//! too, through the methods that end in `_value`. Those need the feature `serde`, and
//! `#[derive(Element)]` needs `derive`.
//!
//! - `world`: [`init`], the [`World`] that finalises when dropped, and [`time_left`].
//! - `communicator`: a [`Communicator`]'s ranks, splitting and duplicating.
//! - `point_to_point`: blocking sends, receives and probes; `status`: what they report.
//! - `request`: non-blocking operations, inside a [`Scope`]; `held`: their buffers meanwhile.
//! - `collective`: moving data among all ranks; `reduction`: combining it, with an [`op`].
//! - `custom`: reductions by the program's own functions.
//! - `topology`: grids and graphs, and collectives in a [`Neighbourhood`].
//! - [`blas`]: dense linear algebra.
//! - `value`: serde values.
//! - `element`: the types that travel as they are; `layout`: their MPI datatypes.
//! - `sys`: the raw imports; `error`: their failures.

#![deny(missing_docs)]

pub mod blas;
mod collective;
mod communicator;
mod custom;
mod element;
mod error;
mod held;
mod layout;
pub mod op;
mod point_to_point;
mod reduction;
mod request;
mod status;
mod sys;
mod topology;
#[cfg(feature = "serde")]
mod value;
mod world;

pub use communicator::Communicator;
pub use element::Element;
pub use error::{Error, Result};
#[cfg(feature = "derive")]
pub use gangway_sdk_derive::Element;
pub use held::{Held, Lent, Receiving};
pub use layout::Layout;
pub use request::{Request, Scope, scope};
pub use status::{Any, Source, Status, Tag};
pub use topology::{Cartesian, Dimension, Graph, Neighbourhood, Shift, balanced_dimensions};
pub use world::{World, init, node_name, time_left};
