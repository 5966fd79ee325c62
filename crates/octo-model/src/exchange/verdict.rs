//! For each fault: whether to try again, and what to tell the user.

use std::time::Duration;

use super::attempt::Fault;
use super::complaint::{Complaint, Meaning};
use crate::transport::NO_CONNECTION;
use crate::{ModelError, Provider};

/// For faults that are slow to show or unlikely to pass.
const FEW_RETRIES: u32 = 2;
/// Nobody wants to watch an agent wait for longer.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const CHECK_ADDRESS: &str = "Check the base URL and the provider's protocol.";

pub enum Verdict {
    Retry {
        cause: String,
        /// What to say when `limit` retries for this kind of fault have not helped.
        advice: &'static str,
        limit: u32,
        wait: Option<Duration>,
    },
    RateLimited {
        cause: String,
        wait: Option<Duration>,
    },
    Fail(ModelError),
}

pub fn judge(fault: &Fault, provider: &Provider) -> Verdict {
    let (name, address) = (provider.name(), provider.address());
    let retry = |cause, advice, limit: u32| Verdict::Retry { cause, advice, limit, wait: None };
    let fail = |message| Verdict::Fail(ModelError::Other(message));
    match fault {
        Fault::Complaint(complaint) => judge_complaint(complaint, provider),
        Fault::Unreachable(cause) => {
            // An address that has worked in this run is worth waiting for, unless nothing listens there.
            let hopeless = cause.to_lowercase().contains("connection refused")
                || (cause.starts_with(NO_CONNECTION) && !provider.gate.has_served());
            retry(
                format!("could not reach {name} at {address} ({})", provider.quote(cause)),
                "Check the network, that the server is running, and the base URL.",
                if hopeless { FEW_RETRIES } else { u32::MAX },
            )
        }
        Fault::Broken(cause) => retry(
            format!("{name} gave no usable reply: {}", provider.quote(cause)),
            "Try again later.",
            u32::MAX,
        ),
        Fault::Stalled(silence) => retry(
            format!("{name} stalled: nothing of the reply came for {} s", silence.as_secs()),
            "If the model is just slow, raise the provider's stall_timeout in config.toml.",
            FEW_RETRIES,
        ),
        Fault::NotAStream(start) => {
            let start: String = provider.quote(start).chars().take(160).collect();
            fail(format!(
                "{address} did not answer with an event stream, but with: {start}. {CHECK_ADDRESS}"
            ))
        }
        Fault::TooLarge(mib) => fail(format!(
            "{name} sent more than {mib} MiB for one reply. Set max_output for the model."
        )),
        Fault::WindowFull => {
            Verdict::Fail(overflow(format!("{name} ran out of room while replying"), None))
        }
    }
}

fn judge_complaint(complaint: &Complaint, provider: &Provider) -> Verdict {
    let (name, wait) = (provider.name(), complaint.retry_after);
    let words = provider.quote(&complaint.message);
    let cause = format!(
        "{name} answered {}{}{words}",
        complaint.status,
        if words.is_empty() { "" } else { ": " }
    );
    Verdict::Fail(match complaint.meaning() {
        Meaning::RateLimit | Meaning::Passing if wait > Some(LONGEST_WAIT) => {
            let minutes = wait.unwrap_or_default().as_secs().div_ceil(60);
            ModelError::Other(format!(
                "{cause}. It asks for a wait of {minutes} minutes; try again then."
            ))
        }
        Meaning::RateLimit => return Verdict::RateLimited { cause, wait },
        Meaning::Passing => {
            return Verdict::Retry { cause, advice: "Try again later.", limit: u32::MAX, wait };
        }
        Meaning::Overflow => overflow(cause, complaint.window()),
        Meaning::Quota => {
            ModelError::Quota(format!("{cause}. Check the account's balance and limits."))
        }
        Meaning::Auth => ModelError::Auth(match &provider.key_variable {
            Some(variable) => format!("{cause}. Check the API key in {variable}."),
            None => format!(
                "{cause}. Name an API key's variable as api_key_env under [providers.{name}] in config.toml."
            ),
        }),
        Meaning::Permanent => ModelError::Other(match complaint.status {
            300..400 | 405 => {
                format!("{cause}. The request went to {}. {CHECK_ADDRESS}", provider.address())
            }
            404 => format!(
                "{cause}. Check the model's name, and that {} is the right address.",
                provider.address()
            ),
            _ if complaint.mentions(&["reasoning_effort"]) => {
                format!(
                    "{cause}. Check the model's reasoning_effort; recent GPT models need the provider `openai`."
                )
            }
            _ => cause,
        }),
    })
}

fn overflow(cause: String, window: Option<u64>) -> ModelError {
    let message = format!(
        "{cause}. The conversation does not fit the model's context window; shorten it or use a larger model."
    );
    ModelError::Overflow { message, window }
}

pub fn rate_limited(cause: &str) -> ModelError {
    ModelError::Other(format!(
        "{cause}. The rate limit did not lift; try again later, or check the account's limits."
    ))
}
