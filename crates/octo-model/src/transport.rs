//! HTTP, behind a trait so that tests and simulations can stand in for the network.

use std::error::Error;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{self, BoxFuture};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use reqwest::{Body, Client, ClientBuilder, Method, Url, header, redirect};

/// How an error starts when no connection came about.
pub(crate) const NO_CONNECTION: &str = "no connection";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub trait Transport: Send + Sync {
    fn post(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpResponse, String>>;

    /// Only used to ask a local server about its models, which callers can do without.
    fn get(&self, _request: HttpRequest) -> BoxFuture<'static, Result<HttpResponse, String>> {
        future::ready(Err("this transport only posts".to_owned())).boxed()
    }
}

#[derive(Clone)]
pub struct HttpRequest {
    pub url: String,
    pub headers: Vec<(String, String)>,
    /// Sent one after the other, under a `content-length`.
    pub body: Vec<Bytes>,
}

pub struct HttpResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: BoxStream<'static, Result<Bytes, String>>,
}

impl HttpResponse {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim())
    }

    /// As much of a short body as arrives soon.
    pub(crate) async fn short_body(&mut self) -> String {
        let mut body = Vec::new();
        let read = async {
            while body.len() < 64 * 1024
                && let Some(Ok(chunk)) = self.body.next().await
            {
                body.extend_from_slice(&chunk);
            }
        };
        let _ = tokio::time::timeout(Duration::from_secs(5), read).await;
        String::from_utf8_lossy(&body).into_owned()
    }
}

/// The real network. It follows no redirect, since that would hand the key to another host.
#[derive(Default)]
pub struct HttpTransport {
    /// Indexed by "uses TLS" and "is loopback". A run builds only the one that it needs.
    clients: Arc<[[LazyClient; 2]; 2]>,
}

type LazyClient = OnceLock<Result<Client, String>>;

impl HttpTransport {
    pub fn new() -> Self {
        Self::default()
    }

    fn send(
        &self,
        method: Method,
        request: HttpRequest,
    ) -> BoxFuture<'static, Result<HttpResponse, String>> {
        let clients = self.clients.clone();
        Box::pin(async move {
            let url = Url::parse(&request.url).map_err(|error| error.to_string())?;
            let (tls, loopback) = (url.scheme() == "https", is_loopback(&url));
            let client = clients[usize::from(tls)][usize::from(loopback)]
                .get_or_init(|| build_client(tls, loopback));
            let mut builder = client.clone()?.request(method, url);
            for (name, value) in request.headers {
                builder = builder.header(name, value);
            }
            let length: usize = request.body.iter().map(Bytes::len).sum();
            if length > 0 {
                let pieces = stream::iter(request.body).map(Ok::<_, !>);
                builder =
                    builder.header(header::CONTENT_LENGTH, length).body(Body::wrap_stream(pieces));
            }
            let response = builder.send().await.map_err(describe)?;
            let readable = response
                .headers()
                .iter()
                .filter_map(|(name, value)| Some((name, value.to_str().ok()?)));
            Ok(HttpResponse {
                status: response.status().as_u16(),
                headers: readable
                    .map(|(name, value)| (name.to_string(), value.to_owned()))
                    .collect(),
                body: response.bytes_stream().map_err(describe).boxed(),
            })
        })
    }
}

impl Transport for HttpTransport {
    fn post(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpResponse, String>> {
        self.send(Method::POST, request)
    }

    fn get(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpResponse, String>> {
        self.send(Method::GET, request)
    }
}

/// What every HTTP client of octo starts from. One for addresses that are [`is_loopback`] takes no
/// proxy, which would reach its own machine instead.
pub fn client_builder(loopback: bool) -> ClientBuilder {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "the alternative to ring needs cmake to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().user_agent(concat!("octo/", env!("CARGO_PKG_VERSION")));
    if loopback { builder.no_proxy() } else { builder }
}

fn build_client(tls: bool, loopback: bool) -> Result<Client, String> {
    let mut builder = client_builder(loopback)
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if tls {
        // All agents share one HTTP/2 connection, so a dead one must be noticed.
        builder = builder.http2_keep_alive_interval(Duration::from_secs(30));
    } else {
        // Loading the system's roots takes milliseconds.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(describe)
}

/// Whether the address names this machine. Servers often print theirs as `0.0.0.0`.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    match host.trim_matches(['[', ']']).parse().map(|address: IpAddr| address.to_canonical()) {
        Ok(address) => address.is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// The innermost cause: the outer ones say little, and hold the URL, which may hold a secret.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    if error.is_connect() { format!("{NO_CONNECTION}: {cause}") } else { cause.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_known_in_every_spelling_and_nothing_else_is() {
        let judge = |host: &str| is_loopback(&Url::parse(&format!("http://{host}:1/")).unwrap());
        let names = "localhost LOCALHOST localhost. app.localhost";
        let numbers = "127.0.0.1 127.8.9.1 0.0.0.0 [::1] [::] [::ffff:127.0.0.1]";
        for host in names.split(' ').chain(numbers.split(' ')) {
            assert!(judge(host), "{host}");
        }
        for host in ["localhost.example", "notlocalhost", "127.0.0.1.example", "192.0.2.1"] {
            assert!(!judge(host), "{host}");
        }
    }
}
