//! What agents ask the user to allow.

use maud::{Html, html};
use octo_protocol::text::{self, harmless};
use octo_protocol::{OpenQuestion, Subject};

use super::frame::Frame;
use crate::reading::Reading;
use crate::render::code;
use crate::render::icon::Icon;

/// One at a time, so that an answer to one never moves another under the pointer.
pub fn draw(frame: &mut Frame, reading: &Reading) {
    let first = reading.roster.questions.first();
    frame.list("questions", first.map(|open| (open.id, question(reading, open))));
}

fn question(reading: &Reading, open: &OpenQuestion) -> Html {
    let (question, more) = (&open.question, reading.roster.questions.len() - 1);
    let child = reading.roster.get(open.agent).filter(|row| !row.id.is_root());
    html! {
        form.question data-call={"POST /api/sessions/" (reading.info.id) "/questions/" (open.id)} {
            h2 {
                (Icon::Shield)
                span {
                    @if let Some(child) = child {
                        a href={"/s/" (reading.info.id) "/agents/" (child.id)} { (child.id) }
                        " (" (text::one_line(&format!("{}: {}", child.agent_type, child.label), 80)) ")"
                    } @else { "The root agent" }
                    " wants to " (harmless(&question.wish))
                }
                @if let Subject::Command(command) = &question.subject {
                    // Its end may be scrolled out of sight.
                    @if let lines @ 4.. = command.lines().count() { span.tag.bad { (lines) " lines" } }
                    @else if let length @ 300.. = command.chars().count() { span.tag.bad { (length) " characters" } }
                }
                @if more > 0 { span.tag { (more) " more" } }
            }
            div.detail {
                @match &question.subject {
                    Subject::Edit { path, diff } => { pre { (harmless(path)) } (code::diff(diff)) }
                    Subject::Command(text) | Subject::Url(text) | Subject::Other(text) => pre { (harmless(text)) },
                }
            }
            // Enter in the field presses the first button, which must not be one that allows.
            footer.acts {
                input name="reason" aria-label="Reason for refusing" placeholder="Why not (optional)" autocomplete="off";
                button name="answer" value="refuse" { "Refuse" }
                @if let Some(rule) = &question.rule {
                    button name="answer" value="always" title="For the rest of this session" {
                        "Always allow " code { (harmless(&rule.to_string())) }
                    }
                }
                button.primary name="answer" value="once" { "Allow once" }
            }
        }
    }
}
