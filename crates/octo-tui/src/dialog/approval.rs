//! An agent's request to do something that needs the user's leave.

use octo_protocol::{Answer, OpenQuestion, Roster, Subject};

use super::{Dialog, Topic};
use crate::render::style::{BOLD, CODE, DIM, PLAIN};
use crate::render::{Line, diff, span, styled, wrap};

pub fn approval(open: &OpenQuestion, roster: &Roster) -> Dialog {
    let question = &open.question;
    let mut title = match roster.get(open.agent).filter(|_| !open.agent.is_root()) {
        Some(child) => vec![
            span(child.id.to_string(), BOLD),
            span(format!(" ({}: {})", child.agent_type, child.label), DIM),
        ],
        None => vec![span("The main agent", BOLD)],
    };
    title.push(span(format!(" wants to {}", question.wish), PLAIN));

    let always =
        question.rule.as_ref().map(|rule| format!("Allow {rule} for the rest of this session"));
    let choices = [
        Some(("Allow once".into(), Answer::Once)),
        always.map(|label| (label, Answer::Always)),
        Some(("Refuse, and say why".into(), Answer::Refuse(String::new()))),
    ];
    let subject = question.subject.clone();
    let body = Box::new(move |width| subject_rows(&subject, width));
    Dialog::new(Topic::Approval(open.id), title, body, choices.into_iter().flatten().collect())
}

/// Character for character: nothing is cut, and no space is dropped.
fn subject_rows(subject: &Subject, width: usize) -> Vec<Line> {
    let exact = |text: &str, style, width| -> Vec<Line> {
        text.split('\n').flat_map(|one| wrap::exact(&styled(one, style), width)).collect()
    };
    match subject {
        Subject::Command(command) => {
            wrap::hang(span("$ ", DIM), exact(command, CODE, width.saturating_sub(2)))
        }
        Subject::Edit { path, diff } => {
            [exact(path, BOLD, width), diff::rows(diff, width)].concat()
        }
        Subject::Url(text) | Subject::Other(text) => exact(text, CODE, width),
    }
}
