//! Names, addresses, keys and prices.

use octo_model::*;
use serde_json::{Value, json};

use crate::fake::*;

async fn request(name: &str, env: &[(&str, &str)], config: Value, flag: Option<&str>) -> Sent {
    let fake = Fake::agreeable();
    let mut providers = fake.providers(env, json!({"providers": {name: config}}));
    if let Some(url) = flag {
        providers.override_base_url(name, url);
    }
    ask(&started(providers.get(name).unwrap(), "m")).await.unwrap();
    fake.sent().remove(0)
}

#[tokio::test(start_paused = true)]
async fn a_base_url_works_in_every_usual_form() {
    for (name, base, url) in [
        (MESSAGES, "http://h.test", "http://h.test/v1/messages"),
        (MESSAGES, "http://h.test/v1/", "http://h.test/v1/messages"),
        (MESSAGES, "http://h.test/anthropic", "http://h.test/anthropic/v1/messages"),
        (RESPONSES, " http://h.test/ ", "http://h.test/v1/responses"),
        (
            RESPONSES,
            "http://h.test/openai?api-version=1",
            "http://h.test/openai/responses?api-version=1",
        ),
        (CHAT, "http://h.test/v1beta/openai", "http://h.test/v1beta/openai/chat/completions"),
        (CHAT, "http://h.test/v1/chat/completions", "http://h.test/v1/chat/completions"),
    ] {
        assert_eq!(request(name, &[], json!({}), Some(base)).await.url, url);
    }
    for (host, origin) in [
        ("h.test", "http://h.test:11434"),
        ("h.test:9", "http://h.test:9"),
        ("https://h.test", "https://h.test"),
    ] {
        let sent = request("ollama", &[("OLLAMA_HOST", host)], json!({}), None).await;
        assert_eq!(sent.url, format!("{origin}/v1/chat/completions"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_flag_beats_the_environment_which_beats_the_config() {
    let config = json!({"base_url": "http://config.test"});
    for (flag, variable, host) in [
        (Some("http://flag.test"), "http://env.test", "flag"),
        (None, "http://env.test", "env"),
        (None, "", "config"),
    ] {
        let sent =
            request(MESSAGES, &[("ANTHROPIC_BASE_URL", variable)], config.clone(), flag).await;
        assert_eq!(sent.url, format!("http://{host}.test/v1/messages"));
    }
}

#[tokio::test(start_paused = true)]
async fn exactly_one_header_carries_the_key() {
    let own = json!({"base_url": "http://h.test", "api_key_env": "MINE"});
    for (name, env, config, expected) in [
        (
            MESSAGES,
            vec![("ANTHROPIC_API_KEY", "k\n"), ("ANTHROPIC_AUTH_TOKEN", "t")],
            json!({}),
            (Some("k"), None),
        ),
        (MESSAGES, vec![("ANTHROPIC_AUTH_TOKEN", "t")], json!({}), (None, Some("Bearer t"))),
        ("mine", vec![("MINE", "k"), ("OPENAI_API_KEY", "other")], own, (None, Some("Bearer k"))),
        ("ollama", vec![("OPENAI_API_KEY", "other")], json!({}), (None, None)),
    ] {
        let headers = request(name, &env, config, None).await.headers;
        let header = |name| headers.get(name).map(String::as_str);
        assert_eq!((header("x-api-key"), header("authorization")), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn extra_headers_go_to_their_own_provider() {
    let env = [("ANTHROPIC_CUSTOM_HEADERS", "X-Team: a\nX-Route: b:c"), ("OPENAI_ORG_ID", "org")];
    let headers = request(MESSAGES, &env, json!({}), Some("http://h.test")).await.headers;
    assert_eq!(
        [&headers["x-team"], &headers["x-route"], &headers["anthropic-version"]],
        ["a", "b:c", "2023-06-01"]
    );
    let headers = request(RESPONSES, &env, json!({}), Some("http://h.test")).await.headers;
    assert_eq!((headers["openai-organization"].as_str(), headers.len()), ("org", 2));
}

#[test]
fn a_set_up_mistake_names_the_way_forward() {
    let config = json!({"providers": {"mine": {}}});
    for (name, env, words) in [
        ("nope", None, "ollama, local, mine, or add [providers.nope]"),
        ("kimi", Some(("MOONSHOT_API_KEY", " ")), "set MOONSHOT_API_KEY"),
        ("mine", None, "set base_url"),
        (CHAT, Some(("OPENAI_BASE_URL", "localhost:8080")), "OPENAI_BASE_URL is not a web address"),
        (CHAT, Some(("OPENAI_API_KEY", "“sk-1”")), "OPENAI_API_KEY holds"),
    ] {
        let error = Fake::agreeable()
            .providers(env.as_slice(), config.clone())
            .get(name)
            .unwrap_err()
            .to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(serde_json::from_value::<ProviderConfig>(json!({"api_key": "k"})).is_err());
}

#[test]
fn keys_pick_a_provider_and_are_listed_for_hiding() {
    let config = json!({"providers": {"mine": {"api_key_env": "MINE"}}});
    let with = |env: &[(&str, &str)]| Fake::agreeable().providers(env, config.clone());
    assert_eq!(with(&[("ANTHROPIC_API_KEY", "")]).first_with_key(), None);
    assert_eq!(with(&[("MINE", KEY)]).first_with_key().unwrap(), "mine");
    let providers = with(&[
        ("MINE", KEY),
        ("OPENAI_API_KEY", "none"),
        ("ANTHROPIC_CUSTOM_HEADERS", "Authorization: Bearer hidden-token"),
    ]);
    assert_eq!(providers.first_with_key().unwrap(), "openai");
    assert_eq!(providers.keys(), ["Authorization: Bearer hidden-token", KEY, "hidden-token"]);
    assert!(
        ["MINE", "GEMINI_API_KEY"]
            .iter()
            .all(|name| providers.key_variables().contains(&name.to_string()))
    );
}

#[tokio::test(start_paused = true)]
async fn windows_and_prices_come_from_the_table_or_the_config() {
    let mine = json!({"context_window": 9000, "prices": {"input": 1, "output": 4}});
    let provider = Fake::agreeable().provider(MESSAGES, json!({"models": {"mine": mine}}));
    // For 10 fresh, 70 read, 20 written and 5 output tokens, in millionths of a dollar.
    for (model, window, cost) in [
        (provider.family_model("sonnet").unwrap(), 1_000_000, Some(127.0)),
        ("anthropic/claude-sonnet-5.6", 1_000_000, Some(127.0)),
        ("claude-opus-5-6-20261201", 1_000_000, Some(254.0)),
        ("gpt-6.2-sol-pro", 272_000, None),
        ("unheard-of", 128_000, None),
        ("mine", 9000, Some(120.0)),
    ] {
        let usage = ask(&started(provider.clone(), model)).await.unwrap().usage;
        assert_eq!(
            (provider.context_window(model), usage.cost_usd.map(|it| (it * 1e6).round())),
            (window, cost),
            "{model}"
        );
    }
    assert_eq!(Fake::agreeable().provider(RESPONSES, json!({})).family_model("sonnet"), None);
}

#[tokio::test(start_paused = true)]
async fn long_input_changes_the_price_or_makes_it_unknown() {
    let end = json!({"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": 400_000}});
    let fake = Fake::new(move |_| streamed(&crate::transcripts::sse([end.clone()])));
    for (model, cents) in [("claude-haiku-5-5", Some(20.0)), ("gpt-6-luna", None)] {
        let usage = ask(&fake.conversation(CHAT, model)).await.unwrap().usage;
        assert_eq!(usage.cost_usd.map(|it| (it * 100.0).round()), cents);
    }
}
