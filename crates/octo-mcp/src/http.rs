//! A server that is reached by streamable HTTP.

use octo_model::{client_builder, is_loopback};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, Url};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use crate::connection::MESSAGE_BYTES;

const MOST_REDIRECTS: usize = 5;
/// rmcp queues the rest, and each child may have several calls under way.
const MOST_REQUESTS: usize = 256;

pub async fn transport(
    url: &str,
    headers: &[(String, String)],
) -> Result<StreamableHttpClientTransport<Client>, String> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("its `url` is not an address that starts with https:// or http://")?;
    let header = |(name, value): &(String, String)| {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
        header.ok_or_else(|| format!("its header `{name:.80}` holds characters that HTTP forbids"))
    };
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers.iter().map(header).collect::<Result<_, _>>()?)
        .max_concurrent_requests(MOST_REQUESTS)
        .max_sse_event_size(MESSAGE_BYTES)
        .max_json_response_size(MESSAGE_BYTES);
    // Loading the system's roots reads the disk.
    let client = tokio::task::spawn_blocking(move || client(&url)).await;
    let client = client.map_err(|cause| cause.to_string())?.map_err(|cause| cause.to_string())?;
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// Errors quote the address, whose path or query may hold a token.
pub fn without_address(text: &str, url: &str) -> String {
    let Ok(url) = Url::parse(url) else { return text.into() };
    let origin = url.origin().ascii_serialization();
    let in_brief = |word: &'_ str| match word.find(url.host_str().unwrap_or_default()) {
        Some(_) if word.contains("://") => format!("({origin})"),
        _ => word.into(),
    };
    Vec::from_iter(text.split(' ').map(in_brief)).join(" ")
}

fn client(url: &Url) -> reqwest::Result<Client> {
    // Headers hold tokens, so they go to no other origin.
    let origin = url.origin();
    let redirect = move |attempt: Attempt| {
        let keeps_body = matches!(attempt.status().as_u16(), 307 | 308);
        let stays = attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS;
        if keeps_body && stays { attempt.follow() } else { attempt.stop() }
    };
    let mut builder = client_builder(is_loopback(url))
        .redirect(Policy::custom(redirect))
        // A call that went out on a connection which the server had just closed can't be repeated.
        .pool_max_idle_per_host(0);
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder.build()
}
