//! Who may talk to the server.
//!
//! A browser sends a host's cookies to all its ports, so any other local server that the user
//! visits learns ours. The cookie therefore counts only together with a key that the page keeps in
//! its own origin's storage, and neither of them is the token.

use std::io;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use subtle::ConstantTimeEq;

use crate::error::Failure;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub struct Access {
    port: u16,
    token: String,
    /// `name=value`. The name holds the port, so that two servers don't sign each other out.
    cookie: String,
    key: String,
}

impl Access {
    pub fn new(port: u16) -> io::Result<Self> {
        let cookie = format!("octo_{port}={}", secret()?);
        Ok(Self { port, token: secret()?, cookie, key: secret()? })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    fn admits(&self, headers: &HeaderMap) -> bool {
        let bearer =
            text(headers, "authorization").split_once(' ').is_some_and(|(scheme, token)| {
                scheme.eq_ignore_ascii_case("bearer") && same(token.trim(), &self.token)
            });
        // Another port's cookie need not be ASCII.
        let jar = headers.get(header::COOKIE).map(|jar| String::from_utf8_lossy(jar.as_bytes()));
        let cookie =
            jar.is_some_and(|jar| jar.split(';').any(|one| same(one.trim(), &self.cookie)));
        bearer || cookie && same(text(headers, "octo-key"), &self.key)
    }

    /// Trades the token in an address for the cookie and the key. A fragment reaches no server.
    fn sign_in(&self, request: &Request) -> Option<Response> {
        let token = request.uri().query()?.split('&').find_map(|one| one.strip_prefix("token="))?;
        let cookie = format!("{}; HttpOnly; SameSite=Strict; Path=/", self.cookie);
        let onward = Redirect::to(&format!("/#key={}", self.key));
        (request.uri().path() == "/" && same(token, &self.token))
            .then(|| ([(header::SET_COOKIE, cookie)], onward).into_response())
    }
}

/// What every request passes first, and every response last.
pub async fn front_door(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match (foreign(request.headers()), access.sign_in(&request)) {
        (Some(why), _) => Failure::new(StatusCode::FORBIDDEN, why).into_response(),
        (None, Some(signed_in)) => signed_in,
        (None, None) => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn require_token(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    if access.admits(request.headers()) {
        return next.run(request).await;
    }
    let why = "the token is missing or wrong. Send the one that `octo serve` printed, as \
               `Authorization: Bearer TOKEN`";
    ([(header::WWW_AUTHENTICATE, "Bearer")], Failure::new(StatusCode::UNAUTHORIZED, why))
        .into_response()
}

/// The host may name any port, since a tunnel's end may have another than ours.
fn foreign(headers: &HeaderMap) -> Option<&'static str> {
    let host = text(headers, "host");
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    if !matches!(name.map_or(host, |(name, _)| name), "127.0.0.1" | "localhost" | "[::1]") {
        return Some("the Host header is foreign. Reach octo as 127.0.0.1 or localhost");
    }
    let elsewhere = |origin: &HeaderValue| *origin != format!("http://{host}");
    (headers.get(header::ORIGIN).is_some_and(elsewhere))
        .then_some("the Origin header is foreign. Only octo's own page may call it from a browser")
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}

fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
