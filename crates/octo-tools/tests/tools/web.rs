use std::sync::Arc;

use octo_protocol::{Answer, PermissionMode};
use octo_tools::Output;
use parking_lot::Mutex;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::rig::*;

struct Site {
    url: String,
    paths: Arc<Mutex<Vec<String>>>,
}

/// `/to/URL` redirects, `/stall` never answers, and `/endless` never ends.
async fn site() -> Site {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site =
        Site { url: format!("http://{}", listener.local_addr().unwrap()), paths: Arc::default() };
    let paths = site.paths.clone();
    tokio::spawn(async move {
        loop {
            let (mut stream, paths) =
                (BufReader::new(listener.accept().await.unwrap().0), paths.clone());
            tokio::spawn(async move {
                let mut request = String::new();
                while stream.read_line(&mut request).await.unwrap() > 2 {}
                let path = request.split(' ').nth(1).unwrap();
                paths.lock().push(path.into());
                if path == "/stall" {
                    std::future::pending::<()>().await;
                }
                let _ = stream.write_all(&response(path)).await;
                while path == "/endless" && stream.write_all(&[b'x'; 65536]).await.is_ok() {}
            });
        }
    });
    site
}

fn response(path: &str) -> Vec<u8> {
    let html = "200 OK\r\ncontent-type: text/html; charset=ISO-8859-1";
    let (head, body): (String, Vec<u8>) = match path {
        "/page" => {
            (html.into(), b"<script>no()</script><h1>Caf\xe9</h1><a href='/x'>link</a>".into())
        }
        "/deep" => (html.into(), ("<b><ul>".repeat(200_000) + "bottom").into()),
        "/nested" => (html.into(), ("<div>".repeat(120) + "<h1>bottom").into()),
        "/binary" => ("200 OK".into(), b"PK\0\0".into()),
        "/endless" => ("200 OK".into(), Vec::new()),
        "/loop" => ("302 Found\r\nlocation: /loop".into(), Vec::new()),
        _ => match path.strip_prefix("/to/") {
            Some(target) => (format!("302 Found\r\nlocation: {target}"), Vec::new()),
            None => ("404 Not Found".into(), b"no such page".into()),
        },
    };
    [format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n").into(), body].concat()
}

async fn fetch(rig: &Rig, site: &Site, path: &str) -> Output {
    rig.root_agent.call("web_fetch", json!({"url": format!("{}{path}", site.url)})).await
}

#[tokio::test]
async fn calls_at_the_same_time_share_one_question_per_host() {
    let (rig, site) = (Rig::new(), site().await);
    for answer in [Answer::Refuse(String::new()), Answer::Once] {
        rig.answer(None);
        let user = async { rig.answer(Some(answer.clone())) };
        let (first, second, ()) =
            tokio::join!(biased; fetch(&rig, &site, "/page"), fetch(&rig, &site, "/page"), user);
        assert_eq!([first.is_error, second.is_error], [answer != Answer::Once; 2]);
        assert_eq!(Vec::from_iter(rig.questions().iter().map(|it| &it.flag)), ["--allow-network"]);
    }
    holds(&fetch(&rig, &site, "/page").await.text(), "200 OK]\n# Café\n\n[link](/x)");
    assert_eq!((rig.questions().len(), site.paths.lock().len()), (0, 3));
}

#[tokio::test]
async fn a_redirect_to_another_host_asks_again() {
    let (rig, first, second) = (Rig::new(), site().await, site().await);
    fetch(&rig, &first, "/page").await.is_refused();
    rig.workspace.allow(rig.questions().remove(0).rule.unwrap());
    holds(&fetch(&rig, &first, "/to//page").await.text(), "Café");
    fetch(&rig, &first, &format!("/to/{}/page", second.url)).await.is_refused();
    assert_eq!((rig.questions().len(), second.paths.lock().len()), (1, 0));
}

#[tokio::test]
async fn a_denied_host_is_never_contacted() {
    let rig = Rig::with(|settings| {
        (settings.allow_network, settings.deny) = (true, denials(&["web_fetch(localhost)"]))
    });
    let site = site().await;
    let other_name = site.url.replace("127.0.0.1", "LOCALHOST.");
    fetch(&rig, &site, &format!("/to/{other_name}/page")).await.is_refused();
    assert_eq!(site.paths.lock().len(), 1);
}

#[tokio::test]
async fn awkward_pages_end_in_a_short_result() {
    let (rig, site) = (Rig::in_mode(PermissionMode::Auto), site().await);
    fetch(&rig, &site, "/absent").await.fails_with("404 Not Found]\nno such page");
    fetch(&rig, &site, "/binary").await.fails_with("not text");
    fetch(&rig, &site, "/loop").await.fails_with("redirects");
    fetch(&rig, &site, &format!("/to/file://{}/notes.txt", rig.project.display()))
        .await
        .fails_with("Only http");
    holds(&fetch(&rig, &site, "/nested").await.text(), "# bottom");
    holds(&fetch(&rig, &site, "/deep").await.text(), "bottom");
    let endless = fetch(&rig, &site, "/endless").await.text();
    assert!(endless.len() < 31_000 && endless.contains("cut at 5 MB"));
    let (stall, stalled) = (json!({"url": format!("{}/stall", site.url)}), || {
        site.paths.lock().contains(&"/stall".into())
    });
    rig.root_agent.interrupt("web_fetch", stall, stalled).await.fails_with("Interrupted");
}
