//! The built-in providers.

use super::{ANY_LOCAL_MODEL, Protocol};

pub const ANTHROPIC: &str = "anthropic";
pub const OLLAMA: &str = "ollama";
pub const LOCAL: &str = "local";
pub const ANTHROPIC_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
pub const ANTHROPIC_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";

pub struct Row {
    pub name: &'static str,
    pub protocol: Protocol,
    pub base_url: &'static str,
    pub base_url_variable: Option<&'static str>,
    /// The first that is set wins.
    pub key_variables: &'static [&'static str],
    /// Headers, each with the variable that holds its value.
    pub header_variables: &'static [(&'static str, &'static str)],
    pub default_model: Option<&'static str>,
}

const fn chat(
    name: &'static str,
    base_url: &'static str,
    key_variables: &'static [&'static str],
    default_model: Option<&'static str>,
) -> Row {
    let protocol = Protocol::Chat;
    Row {
        name,
        protocol,
        base_url,
        base_url_variable: None,
        key_variables,
        header_variables: &[],
        default_model,
    }
}

const OPENAI_COMPATIBLE: Row = Row {
    base_url_variable: Some("OPENAI_BASE_URL"),
    header_variables: &[
        ("openai-organization", "OPENAI_ORG_ID"),
        ("openai-project", "OPENAI_PROJECT_ID"),
    ],
    ..chat("openai-compatible", "https://api.openai.com/v1", &["OPENAI_API_KEY"], None)
};

/// In the order in which one is picked by its key.
pub const ROWS: &[Row] = &[
    Row {
        name: ANTHROPIC,
        protocol: Protocol::Messages,
        base_url: "https://api.anthropic.com",
        base_url_variable: Some("ANTHROPIC_BASE_URL"),
        key_variables: &["ANTHROPIC_API_KEY", ANTHROPIC_TOKEN],
        header_variables: &[],
        default_model: Some("claude-sonnet-5-6"),
    },
    Row {
        name: "openai",
        protocol: Protocol::Responses,
        default_model: Some("gpt-6.2-sol"),
        ..OPENAI_COMPATIBLE
    },
    OPENAI_COMPATIBLE,
    chat("deepseek", "https://api.deepseek.com/v1", &["DEEPSEEK_API_KEY"], Some("deepseek-flash")),
    chat("kimi", "https://api.moonshot.ai/v1", &["MOONSHOT_API_KEY"], Some("kimi-k3.1-pro")),
    chat(
        "qwen",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        &["DASHSCOPE_API_KEY"],
        Some("qwen3.7-plus"),
    ),
    chat(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        &["GEMINI_API_KEY"],
        Some("gemini-3.8-flash"),
    ),
    chat(
        "openrouter",
        "https://openrouter.ai/api/v1",
        &["OPENROUTER_API_KEY"],
        Some("anthropic/claude-sonnet-5.6"),
    ),
    Row {
        base_url_variable: Some("OLLAMA_HOST"),
        ..chat(OLLAMA, "http://localhost:11434/v1", &[], None)
    },
    // Its host replaces the address in every request.
    chat(LOCAL, "http://localhost/v1", &[], Some(ANY_LOCAL_MODEL)),
];

pub fn row(name: &str) -> Option<&'static Row> {
    ROWS.iter().find(|row| row.name == name)
}
