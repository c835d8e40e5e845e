//! Serves a cluster's state to Prometheus. `gauges` says what is measured, and `exposition` writes it.

mod exposition;
mod gauges;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;
use gangway_client::Client;

use crate::cache::Cache;
use crate::failure::Result;
use crate::listener::Socket;

const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Asks nobody who they are, so it names no user and no job.
pub struct Metrics(Socket);

impl Metrics {
    /// Needs a tokio runtime.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        Socket::bind(address).map(Self)
    }

    pub fn url(&self) -> String {
        format!("http://{}/metrics", self.0.address)
    }

    pub async fn serve(self, client: Client) -> io::Result<()> {
        let routes = Router::new().route("/metrics", get(scrape));
        let state = Arc::new((client, Cache::default()));
        self.0.serve(routes.with_state(state)).await
    }
}

async fn scrape(State(state): State<Arc<(Client, Cache)>>) -> Result<impl IntoResponse> {
    let (client, cache) = &*state;
    let make = async { Ok(gauges::measure(client).await?.into()) };
    let text = cache.get_or(make).await?;
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text))
}
