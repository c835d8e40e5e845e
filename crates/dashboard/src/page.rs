//! The page's routes.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Router, middleware};
use gangway_client::Client;
use gangway_wire::job::{JobId, StepId};
use gangway_wire::member::Member;
use serde::{Deserialize, Serialize};

use crate::answers::{self, Row};
use crate::assets;
use crate::cache::Cache;
use crate::failure::{Result, in_time};
use crate::guard::{self, Token};
use crate::listener::Socket;

/// One user's page, on loopback.
pub struct Dashboard {
    socket: Socket,
    token: Token,
}

struct Session {
    client: Client,
    user: Member,
    overview: Cache,
}

type Shared = State<Arc<Session>>;

/// What a path says of a job.
#[derive(Deserialize)]
struct About {
    job: u64,
    step: Option<u32>,
    #[serde(default)]
    cursor: u64,
}

impl Dashboard {
    /// Port 0 is any that is free. Needs a tokio runtime.
    pub fn bind(port: u16) -> io::Result<Self> {
        Ok(Self {
            socket: Socket::bind((Ipv4Addr::LOCALHOST, port).into())?,
            token: Token::generate()?,
        })
    }

    pub fn port(&self) -> u16 {
        self.socket.address.port()
    }

    /// Whoever has this, and can reach loopback, acts as the user.
    pub fn url(&self) -> String {
        format!("http://{}/{}/", self.socket.address, self.token.as_str())
    }

    /// `user` is whose key `client` holds.
    pub async fn serve(self, client: Client, user: Member) -> io::Result<()> {
        let session = Session {
            client,
            user,
            overview: Cache::default(),
        };
        let home = Redirect::temporary(&format!("/{}/", self.token.as_str()));
        let routes = Router::new()
            .route("/{token}", get(home))
            .route("/{token}/", get(async || assets::named("index.html")))
            .route("/{token}/{file}", get(asset))
            .route("/{token}/api/overview", get(overview))
            .route("/{token}/api/jobs/{job}", get(job))
            .route("/{token}/api/jobs/{job}/log/{cursor}", get(log))
            .route("/{token}/api/jobs/{job}/profile", get(profile))
            .route("/{token}/api/jobs/{job}/profile/{step}", get(profile))
            .route("/{token}/api/jobs/{job}/cancel", post(cancel))
            .with_state(Arc::new(session))
            .layer(middleware::from_fn_with_state(self.token, guard::check));
        self.socket.serve(routes).await
    }
}

async fn asset(Path((_, file)): Path<(String, String)>) -> Response {
    assets::named(&file)
}

async fn overview(State(session): Shared) -> Result<Response> {
    let make = async { encode(&answers::overview(&session.client, &session.user).await?) };
    session.overview.get_or(make).await.map(as_json)
}

async fn job(State(session): Shared, Path(about): Path<About>) -> Result<Response> {
    let (client, user) = (&session.client, &session.user);
    reply(answers::job(client, user, JobId(about.job))).await
}

async fn log(State(session): Shared, Path(about): Path<About>) -> Result<Response> {
    let job = JobId(about.job);
    reply(answers::log(&session.client, job, about.cursor)).await
}

async fn profile(State(session): Shared, Path(about): Path<About>) -> Result<Response> {
    let (job, step) = (JobId(about.job), about.step.map(StepId));
    reply(answers::profile(&session.client, job, step)).await
}

async fn cancel(State(session): Shared, Path(about): Path<About>) -> Result<Response> {
    reply(async {
        let job = session.client.cancel(JobId(about.job)).await?;
        session.overview.forget().await;
        Ok(Row::of(&job))
    })
    .await
}

async fn reply<T: Serialize>(answer: impl Future<Output = Result<T>>) -> Result<Response> {
    encode(&in_time(answer).await?).map(as_json)
}

fn encode(answer: &impl Serialize) -> Result<Bytes> {
    Ok(serde_json::to_vec(answer)?.into())
}

fn as_json(bytes: Bytes) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], bytes).into_response()
}
