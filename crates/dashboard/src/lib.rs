//! What a cluster shows over HTTP: a user's live page, and metrics for Prometheus. Both know only
//! what a client may ask.
//!
//! | Module | Holds |
//! |---|---|
//! | `page` | [`Dashboard`]: the page's routes |
//! | `guard` | the token, the other checks of a request, and the headers of every answer |
//! | `assets` | the files in `assets/`, whose map is in `main.js` |
//! | `answers` | the JSON that the page asks for |
//! | `metrics` | [`Metrics`] |
//! | `cache`, `failure`, `listener` | spares the controller; why there is no answer; bounds connections |

mod answers;
mod assets;
mod cache;
mod failure;
mod guard;
mod listener;
mod metrics;
mod page;

pub use metrics::Metrics;
pub use page::Dashboard;
