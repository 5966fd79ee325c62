//! An agent's question, as a permission request.

use std::path::Path;

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    ToolCallStatus, ToolCallUpdateFields, ToolKind,
};
use octo_protocol::text::{fenced, harmless};
use octo_protocol::{Answer, FileChange, OpenQuestion, Question, Roster, Subject};

use super::{calls, content};
use crate::wording;

const ONCE: &str = "once";
const ALWAYS: &str = "always";
const REFUSE: &str = "refuse";

/// Who asks, and exactly what would happen.
pub fn card(roster: &Roster, open: &OpenQuestion, cwd: &Path) -> ToolCallUpdateFields {
    let showing =
        |kind, text| ToolCallUpdateFields::new().kind(kind).content(vec![content::verbatim(text)]);
    let fields = match &open.question.subject {
        Subject::Command(command) => showing(ToolKind::Execute, command),
        Subject::Url(url) => showing(ToolKind::Fetch, url),
        Subject::Other(detail) => showing(ToolKind::Other, detail),
        // A worktree's patch names its own files, which an editor's diff of one path can't show.
        Subject::Edit { diff, .. } if diff.lines().any(|line| line.starts_with("diff --git ")) => {
            let patch = fenced("diff", &harmless(diff)).into();
            ToolCallUpdateFields::new().kind(ToolKind::Edit).content(vec![patch])
        }
        Subject::Edit { path, diff } => {
            calls::changed(&FileChange { path: path.clone(), diff: diff.clone() }, cwd)
        }
    };
    fields.title(wording::wish(roster, open)).status(ToolCallStatus::Pending)
}

pub fn options(question: &Question) -> Vec<PermissionOption> {
    let always = wording::always(question)
        .map(|label| PermissionOption::new(ALWAYS, label, PermissionOptionKind::AllowAlways));
    let once = PermissionOption::new(ONCE, "Allow", PermissionOptionKind::AllowOnce);
    let refuse = PermissionOption::new(REFUSE, "Refuse", PermissionOptionKind::RejectOnce);
    [Some(once), always, Some(refuse)].into_iter().flatten().collect()
}

/// Only an option that was offered allows anything.
pub fn answer_in(reply: Result<RequestPermissionResponse, Error>, question: &Question) -> Answer {
    let chosen = match &reply {
        Ok(RequestPermissionResponse {
            outcome: RequestPermissionOutcome::Selected(it), ..
        }) => &*it.option_id.0,
        _ => "",
    };
    match chosen {
        ONCE => Answer::Once,
        ALWAYS if question.rule.is_some() => Answer::Always,
        REFUSE => Answer::Refuse(String::new()),
        _ => wording::unanswered("the question got no answer from the editor", question),
    }
}

#[cfg(test)]
mod tests {
    use octo_protocol::AgentId;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_of_several_files_is_shown_with_their_names() {
        let file = |name| {
            format!(
                "diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-x\n+y\n"
            )
        };
        let diff = file("one") + &file("two");
        let subject = Subject::Edit { path: "the worktree of agent_1".into(), diff: diff.clone() };
        let question = Question { wish: "apply".into(), subject, rule: None, flag: String::new() };
        let open = OpenQuestion { id: 1, agent: AgentId::ROOT, question };
        let shown = json!(card(&Roster::default(), &open, Path::new("/")));
        assert_eq!(shown["content"][0]["content"]["text"], format!("```diff\n{diff}```"));
    }
}
