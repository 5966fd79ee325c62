//! The real transport, against a socket on loopback.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use octo_model::*;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::fake::*;
use crate::transcripts::saying;

fn conversation(address: std::net::SocketAddr) -> Conversation {
    let env = HashMap::from([("ANTHROPIC_API_KEY".to_owned(), KEY.to_owned())]);
    let mut providers =
        Providers::new(env, BTreeMap::new(), BTreeMap::new(), Arc::new(HttpTransport::new()));
    providers.override_base_url(MESSAGES, &format!("http://{address}"));
    started(providers.get(MESSAGES).unwrap(), "m")
}

async fn listen() -> (TcpListener, Conversation) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let conversation = conversation(listener.local_addr().unwrap());
    (listener, conversation)
}

async fn accept(listener: &TcpListener) -> BufReader<TcpStream> {
    BufReader::new(listener.accept().await.unwrap().0)
}

/// Reads one request, answers it, and returns its head.
async fn serve(socket: &mut BufReader<TcpStream>, answer: &str) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(socket.read_line(&mut head).await.unwrap(), 0, "the client hung up");
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    socket.read_exact(&mut body).await.unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&body).unwrap()["model"], "m");
    socket.write_all(answer.as_bytes()).await.unwrap();
    head
}

fn chunked(text: &str, whole: bool) -> String {
    let end = if whole { "0\r\n\r\n" } else { "" };
    format!(
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n{:x}\r\n{text}\r\n{end}",
        text.len()
    )
}

#[tokio::test]
async fn rounds_share_a_connection_and_a_dropped_one_is_replaced() {
    let (listener, conversation) = listen().await;
    let whole = chunked(&saying("/messages", "Hi"), true);
    let server = async {
        let mut first = accept(&listener).await;
        let head = serve(&mut first, &whole).await;
        serve(&mut first, &chunked("event: ping\n", false)).await;
        drop(first);
        serve(&mut accept(&listener).await, &whole).await;
        head
    };
    let client = async {
        [ask(&conversation).await.unwrap().text(), ask(&conversation).await.unwrap().text()]
    };
    let (head, texts) = tokio::join!(server, client);
    assert_eq!(texts, ["Hi", "Hi"]);
    assert!(
        head.starts_with("POST /v1/messages ") && head.contains(KEY) && !head.contains("chunked"),
        "{head}"
    );
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let (listener, conversation) = listen().await;
    let moved = "HTTP/1.1 302 Found\r\nlocation: /elsewhere\r\ncontent-length: 0\r\n\r\n";
    let (_, outcome) = tokio::join!(
        async { serve(&mut accept(&listener).await, moved).await },
        ask(&conversation)
    );
    assert!(outcome.unwrap_err().to_string().contains("302: moved to /elsewhere"));
}

#[tokio::test]
async fn cancelling_hangs_up() {
    let (listener, conversation) = listen().await;
    let mut socket = tokio::select! {
        _ = ask(&conversation) => panic!("the stream has no end"),
        socket = async {
            let mut socket = accept(&listener).await;
            serve(&mut socket, &chunked(": wait\n\n", false)).await;
            socket
        } => socket,
    };
    assert_eq!(socket.read(&mut [0]).await.unwrap_or(0), 0);
}

#[tokio::test]
async fn a_port_where_nothing_listens_is_named() {
    // Bound, so that nobody else takes the port, but not listening.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let error = ask(&conversation(address)).await.unwrap_err().to_string();
    assert!(error.contains(&address.to_string()) && error.contains("tried 3 times"), "{error}");
}
