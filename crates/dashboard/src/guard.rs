//! Keeps the page from other accounts on this machine, and from other sites in the user's browser.

use std::io;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::failure::Failure;

/// With no trusted types allowed, the browser refuses to parse any string as markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// The first part of every path. A cookie would go to whoever listens on any port of loopback.
#[derive(Clone)]
pub struct Token(Arc<str>);

impl Token {
    pub fn generate() -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes)).into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Takes as long wherever the first difference is.
    fn is(&self, guess: &str) -> bool {
        let pairs = self.0.bytes().zip(guess.bytes());
        let difference = pairs.fold(0, |all, (a, b)| std::hint::black_box(all | (a ^ b)));
        guess.len() == self.0.len() && difference == 0
    }
}

pub async fn check(State(token): State<Token>, request: Request, next: Next) -> Response {
    let mut response = match objection(&token, &request) {
        Some(cause) => Failure(StatusCode::FORBIDDEN, cause.into()).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    response
}

fn objection(token: &Token, request: &Request) -> Option<&'static str> {
    let headers = request.headers();
    let host = (headers.get(header::HOST)).and_then(|host| host.to_str().ok());
    let Some(host) = host.filter(|host| is_loopback(host)) else {
        return Some("the dashboard answers only as 127.0.0.1 or localhost");
    };
    if (headers.get(header::ORIGIN)).is_some_and(|origin| *origin != format!("http://{host}")) {
        return Some("the dashboard answers only its own page");
    }
    let guess = request.uri().path().split('/').nth(1).unwrap_or_default();
    (!token.is(guess)).then_some("open the whole address that `gangway dashboard` printed last")
}

/// On any port, since `ssh -L` may change that.
fn is_loopback(host: &str) -> bool {
    let split = host.rsplit_once(':');
    let with_port = split.filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = with_port.map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_names_of_loopback_pass_as_hosts() {
        for host in ["127.0.0.1:8080", "localhost", "[::1]", "[::1]:1"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in ["", "localhost.example", "localhost:1.example", "a:80"] {
            assert!(!is_loopback(host), "{host}");
        }
    }

    #[test]
    fn a_token_must_match_whole() {
        let token = Token::generate().unwrap();
        let text = token.as_str();
        assert!(token.is(text));
        let other = Token::generate().unwrap();
        for guess in ["", &text[..31], &format!("{text}0"), other.as_str()] {
            assert!(!token.is(guess), "{guess}");
        }
    }
}
