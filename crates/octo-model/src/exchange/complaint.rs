//! What a server means by an error.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::HttpResponse;
use crate::wire::Part;

const QUOTA: &[&str] = &[
    "insufficient_quota",
    "spend_limit",
    "credit_balance_exhausted",
    "organization_usage_limit_exceeded",
    "exceeded_current_quota_error",
    "credit balance is too low",
    "billing_error",
    "perday",
];
const BAD_KEY: &[&str] =
    &["api key not valid", "api_key_invalid", "invalid_api_key", "valid api key"];
const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "prompt too long",
    "request_too_large",
    "context_length_exceeded",
    "exceeds the context window",
    "exceed context limit",
    "maximum context length",
    "maximum allowed input length",
    "exceeded model token limit",
    "input token length too long",
    "range of input length should be",
    "input token count",
    "exceeds the available context size",
    "greater than the context length",
];
/// Words that the size of the window follows.
const BEFORE_WINDOW: &[&str] = &[
    "maximum context length",
    "available context size",
    "maximum allowed input length",
    "model token limit",
    "input length should be [1,",
    "tokens allowed",
    "context length of",
    "n_ctx",
    " > ",
];
const LIMIT_FIELDS: &[&str] =
    &["max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens"];
const ABOUT_IMAGES: &[&str] = &["image", " vision", "multimodal", "multi-modal"];
const ABOUT_REASONING: &[&str] =
    &["different conversation", "signature", "encrypted", "thinking", "reasoning", "not persisted"];
/// The status that goes with a type or code of error, for those that come inside a stream.
const STATUSES: &[(&str, u16)] = &[
    ("rate_limit", 429),
    ("slow_down", 429),
    ("authentication_error", 401),
    ("permission_error", 403),
    ("not_found", 404),
    ("invalid_", 400),
];
/// With less, a reply is of no use.
const SMALLEST_LIMIT: u64 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Quota,
    Auth,
    RateLimit,
    Overflow,
    /// The same request may work later.
    Passing,
    Permanent,
}

pub struct Complaint {
    pub status: u16,
    /// The server's own words.
    pub message: String,
    pub retry_after: Option<Duration>,
    should_retry: Option<bool>,
    /// The message and the whole body in lower case, since servers put their codes anywhere.
    evidence: String,
}

impl Complaint {
    pub async fn from_response(mut response: HttpResponse) -> Self {
        let mut complaint = Self::from_body(&response.short_body().await);
        if let Some(location) = response.header("location") {
            complaint.message =
                format!("moved to {}", location.split('?').next().unwrap_or_default());
        }
        Self {
            status: response.status,
            retry_after: retry_after(&response),
            should_retry: response.header("x-should-retry").and_then(|value| value.parse().ok()),
            ..complaint
        }
    }

    /// An error that has no status of its own, since it came after a 200.
    pub fn from_body(body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let outer = json.get(0).unwrap_or(&json);
        let error = outer.get("error").unwrap_or(outer);
        let message = [error, &error["message"], &outer["message"], &outer["detail"]]
            .into_iter()
            .find_map(Value::as_str);
        // OpenRouter's own message says only that the provider behind it failed.
        let message = match (message.unwrap_or(body), error["metadata"]["raw"].as_str()) {
            (message, Some(raw)) => format!("{message}: {raw}"),
            (message, None) => message.to_owned(),
        };
        let names = format!("{} {}", error["type"], error["code"]);
        let named =
            STATUSES.iter().find(|(name, _)| names.contains(name)).map(|(_, status)| *status);
        let numbered =
            error["code"].as_u64().filter(|code| (400..600).contains(code)).map(|code| code as u16);
        let evidence = format!("{message} {body}").to_lowercase();
        Self {
            status: numbered.or(named).unwrap_or(500),
            message,
            retry_after: None,
            should_retry: None,
            evidence,
        }
    }

    pub fn meaning(&self) -> Meaning {
        let meaning = match self.status {
            402 => return Meaning::Quota,
            _ if self.mentions(QUOTA) => return Meaning::Quota,
            // Larger than a whole minute's allowance.
            429 if self.mentions(&["request too large"]) => return Meaning::Quota,
            429 => Meaning::RateLimit,
            401 | 403 => Meaning::Auth,
            400 if self.mentions(BAD_KEY) => Meaning::Auth,
            413 => Meaning::Overflow,
            _ if self.mentions(OVERFLOW) && !self.mentions(&["rate limit", "rate_limit"]) => {
                Meaning::Overflow
            }
            408 | 409 | 500.. => Meaning::Passing,
            _ => Meaning::Permanent,
        };
        match (self.should_retry, meaning) {
            (Some(false), Meaning::RateLimit | Meaning::Passing) => Meaning::Permanent,
            (Some(true), Meaning::Auth | Meaning::Permanent) => Meaning::Passing,
            _ => meaning,
        }
    }

    pub fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.evidence.contains(phrase))
    }

    pub fn window(&self) -> Option<u64> {
        BEFORE_WINDOW.iter().find_map(|words| {
            let after = self.evidence.split_once(words)?.1;
            let start = after.find(|c: char| c.is_ascii_digit()).filter(|start| *start < 12)?;
            numbers(&after[start..]).next().filter(|window| *window >= 256)
        })
    }

    pub fn blames(&self, part: Part) -> bool {
        match (part, self.meaning()) {
            (Part::Image, Meaning::Permanent) => self.mentions(ABOUT_IMAGES),
            // Local servers answer 500 to an image that the model can't read.
            (Part::Image, Meaning::Passing) => {
                self.status == 500 && self.mentions(&["image input"])
            }
            (Part::Reasoning, Meaning::Permanent) => self.mentions(ABOUT_REASONING),
            _ => false,
        }
    }

    /// The output limit to try next, if the server refused `sent`. The inner `None` is no limit at all.
    pub fn lower_limit(&self, sent: u64, required: bool) -> Option<Option<u64>> {
        let named = match self.meaning() {
            Meaning::Permanent if self.mentions(LIMIT_FIELDS) => {
                numbers(&self.message).filter(|limit| (SMALLEST_LIMIT..sent).contains(limit)).max()
            }
            // Some servers count the limit against the window.
            Meaning::Overflow
                if self.mentions(LIMIT_FIELDS) || numbers(&self.message).any(|it| it == sent) =>
            {
                None
            }
            _ => return None,
        };
        match named {
            None if required => (sent / 4 >= SMALLEST_LIMIT).then_some(Some(sent / 4)),
            named => Some(named),
        }
    }
}

/// The whole numbers in a text, with or without commas between thousands.
fn numbers(text: &str) -> impl Iterator<Item = u64> {
    text.split(|c: char| !c.is_ascii_digit() && c != ',')
        .filter_map(|digits| digits.replace(',', "").parse().ok())
}

fn retry_after(response: &HttpResponse) -> Option<Duration> {
    let seconds = |name| Duration::try_from_secs_f64(response.header(name)?.parse().ok()?).ok();
    let date = |name| httpdate::parse_http_date(response.header(name)?).ok();
    seconds("retry-after-ms").map(|wait| wait / 1000).or_else(|| seconds("retry-after")).or_else(
        || date("retry-after")?.duration_since(date("date").unwrap_or_else(SystemTime::now)).ok(),
    )
}
