use reqwest::Method;

use crate::world::{World, answer};

#[tokio::test]
async fn data_needs_the_token() {
    let world = World::new().await;
    for path in ["/api/sessions", "/api/agent-types", "/api/none", "/ui/new", "/ui/none"] {
        assert_eq!(answer(world.stranger(Method::GET, path)).await.0, 401, "{path}");
        let wrong = world.stranger(Method::GET, path).bearer_auth(&world.token[1..]);
        assert_eq!(answer(wrong).await.0, 401, "{path}");
    }
    let wrong = world.stranger(Method::GET, "/?token=wrong").send().await.unwrap();
    assert!(!wrong.headers().contains_key("set-cookie"));
    let policy = wrong.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
}

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let world = World::new().await;
    for (name, value, status) in [
        ("host", "example.test", 403),
        ("host", "127.0.0.1.example.test:80", 403),
        ("host", "localhost:9000", 200),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
        ("origin", &world.origin, 200),
    ] {
        let request = world.request(Method::GET, "sessions").header(name, value);
        assert_eq!(answer(request).await.0, status, "{name}: {value}");
    }
}

#[tokio::test]
async fn the_cookie_that_other_ports_see_is_not_enough() {
    let world = World::new().await;
    let entry = world.stranger(Method::GET, &format!("/?token={}", world.token));
    let entry = entry.send().await.unwrap();
    let header = |name| entry.headers()[name].to_str().unwrap();
    let cookie = format!("other=1; {}", header("set-cookie").split(';').next().unwrap());
    let key = header("location").strip_prefix("/#key=").unwrap();
    assert!(!cookie.contains(&world.token) && key != world.token);
    for (cookie, key, status) in [(&*cookie, "", 401), ("", key, 401), (&cookie, key, 200)] {
        let request = world.stranger(Method::GET, "/api/sessions");
        assert_eq!(
            answer(request.header("cookie", cookie).header("octo-key", key)).await.0,
            status
        );
    }
}
