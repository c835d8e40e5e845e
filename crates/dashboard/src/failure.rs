//! Why a request has no answer, as a status and a sentence.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use gangway_client::ClientError;
use gangway_wire::text::escape;

/// How long the controller may take over one answer.
pub const PATIENCE: Duration = Duration::from_secs(25);

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure(pub StatusCode, pub String);

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        let status = match error {
            ClientError::Refused(_) => StatusCode::FORBIDDEN,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, error.to_string())
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, escape(&self.1) + "\n").into_response()
    }
}

pub async fn in_time<T>(answer: impl Future<Output = Result<T>>) -> Result<T> {
    let silence = |_| {
        let cause = format!("the controller gave no answer in {} s", PATIENCE.as_secs());
        Failure(StatusCode::SERVICE_UNAVAILABLE, cause)
    };
    (tokio::time::timeout(PATIENCE, answer).await).map_err(silence)?
}
