//! The page's files, which are part of the binary.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::failure::Failure;

macro_rules! assets {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../assets/", $name)))),*]
    };
}

const ASSETS: &[(&str, &str)] = assets![
    "index.html",
    "icon.svg",
    "page.css",
    "charts.css",
    "api.js",
    "cancel.js",
    "chart.js",
    "cluster.js",
    "dom.js",
    "format.js",
    "job.js",
    "log.js",
    "main.js",
    "map.js",
    "queue.js",
    "ranks.js",
    "timeline.js",
    "traffic.js",
    "utilisation.js",
];

pub fn named(name: &str) -> Response {
    let Some((_, text)) = ASSETS.iter().find(|(known, _)| *known == name) else {
        return Failure(StatusCode::NOT_FOUND, "there is no such file".into()).into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind)], *text).into_response()
}
