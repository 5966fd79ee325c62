//! The scripted model on a loopback port. It writes its own chunks, so that a cut stream is a
//! dropped connection right after the last block.

use std::io;

use futures_util::StreamExt;
use octo_model::HttpRequest;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

use crate::ScriptedModel;

/// Dropping it closes the port and every connection.
pub struct Server {
    url: String,
    accepting: JoinHandle<()>,
}

impl Server {
    pub(crate) async fn start(model: ScriptedModel) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a loopback port");
        let url = format!("http://{}", listener.local_addr().expect("a bound address"));
        let accepting = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(converse(model.clone(), stream));
            }
        });
        Self { url, accepting }
    }

    /// `http://127.0.0.1:PORT`. Any path that ends like a wire format's is served.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

/// Serves one connection until either side ends it.
async fn converse(model: ScriptedModel, stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufReader::new(stream);
    loop {
        let mut response = model.answer(read_request(&mut stream).await?).await;
        let mut head = format!("HTTP/1.1 {} Scripted\r\n", response.status);
        head.extend(response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        head.push_str("transfer-encoding: chunked\r\n\r\n");
        stream.write_all(head.as_bytes()).await?;
        while let Some(chunk) = response.body.next().await {
            let chunk = chunk.map_err(io::Error::other)?;
            let length = format!("{:x}\r\n", chunk.len());
            stream.write_all(&[length.as_bytes(), &chunk, b"\r\n"].concat()).await?;
        }
        stream.write_all(b"0\r\n\r\n").await?;
    }
}

async fn read_request(stream: &mut BufReader<TcpStream>) -> io::Result<HttpRequest> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if stream.read_until(b'\n', &mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut fields = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut fields);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers: Vec<(String, String)> = (parsed.headers.iter())
        .map(|field| (field.name.to_lowercase(), String::from_utf8_lossy(field.value).into()))
        .collect();
    let length = headers.iter().find(|(name, _)| name == "content-length");
    let length = length.map_or(Ok(0), |(_, value)| value.parse()).map_err(io::Error::other)?;
    let mut body = vec![0; length];
    stream.read_exact(&mut body).await?;
    Ok(HttpRequest { url: parsed.path.unwrap_or("/").into(), headers, body: vec![body.into()] })
}
