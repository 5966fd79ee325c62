//! HTML that several views share. `maud` escapes all text, and only `markdown` writes markup itself.

pub mod code;
pub mod icon;
pub mod items;
pub mod markdown;

use maud::{Html, html};
use octo_protocol::{Status, Usage, text};
use octo_store::SessionInfo;

use self::icon::Icon;

/// The mark for a status: its shape differs too, not its colour alone.
pub fn mark(status: Status) -> Html {
    let icon = match status {
        Status::Queued => Icon::Clock,
        Status::Running => Icon::Spinner,
        Status::Completed => Icon::Check,
        Status::Incomplete | Status::Interrupted => Icon::Pause,
        Status::Failed => Icon::Alert,
        Status::Killed => Icon::Cross,
    };
    html! { span class={"mark " (status)} role="img" aria-label=(status) title=(status) { (icon) } }
}

pub fn spending(usage: &Usage) -> Html {
    let detail = format!(
        "{} sent, {} from cache; {} received",
        text::tokens(usage.sent()),
        text::cache_share(usage),
        text::tokens(usage.output_tokens)
    );
    html! {
        span title=(detail) { (text::tokens(usage.total())) " tokens" }
        span title=[usage.cost_usd.is_none().then_some("This model's price is unknown")] { (text::cost(usage)) }
    }
}

pub fn title(info: &SessionInfo) -> &str {
    if info.title.is_empty() { "New session" } else { &info.title }
}

pub fn folder_name(info: &SessionInfo) -> String {
    text::one_line(info.cwd.rsplit('/').find(|name| !name.is_empty()).unwrap_or("/"), 60)
}

/// `tone` is `info`, `warn` or `bad`.
pub fn banner(tone: &str, icon: Icon, content: Html) -> Html {
    html! { div class={"banner " (tone)} { (icon) (content) } }
}

/// What the script puts in a modal dialog: a form that calls the API, and `then` goes on.
pub fn dialog(heading: &str, call: &str, then: Option<&str>, fields: Html, submit: Html) -> Html {
    html! {
        form data-call=(call) data-then=[then] {
            h2 #dialog-title { (heading) }
            (fields)
            footer { button type="button" data-close { "Cancel" } (submit) }
        }
    }
}
