//! The steps that every change to a file goes through: check, ask, lock, check again, save.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use octo_protocol::{FileChange, Subject};
use similar::TextDiff;

use super::save::Folder;
use super::text::Mark;
use super::{open_regular, read_whole, version};
use crate::agent::Agent;
use crate::secrets::MARKER;
use crate::{Context, Failure, Output, blocking, policy};

const DIFF_BYTES: usize = 20_000;

/// What a tool wants done to a file.
pub trait Change: Send + Sync + 'static {
    fn path(&self) -> &str;

    /// The new text, and what to tell the agent. The error says why nothing is to be done.
    fn apply(&self, old: Option<&Old>) -> Result<(Vec<u8>, String), String>;
}

/// The file as it is now.
pub struct Old<'a> {
    /// Without a byte order mark. Not always valid UTF-8.
    pub text: &'a [u8],
    /// Why this is not a version that the agent has seen, if it is not.
    pub unseen: Option<String>,
}

struct Plan {
    old: Option<Vec<u8>>,
    new: Vec<u8>,
    summary: String,
    /// An edit to a version that the agent had not seen leaves one that it has not seen either.
    known: bool,
}

pub async fn make(context: &Context<'_>, change: impl Change) -> Result<Output, Failure> {
    let (change, tool) = (Arc::new(change), context.call.name.clone());
    let preview = change.clone();
    let (path, question) = context
        .blocking(move |agent, _| {
            let path = agent.locate(preview.path())?;
            let wish = policy::WriteJudge::new(agent, &tool).of(&path)?;
            let plan = Plan::new(agent, &path, &*preview)?;
            let question = wish.map(|wish| {
                let FileChange { path, diff } = plan.describe(agent, &path);
                wish.about(Subject::Edit { path, diff })
            });
            Ok((path, question))
        })
        .await?;
    if let Some(question) = question {
        context.ask(question).await?;
    }
    context.begin().await?;
    // One lock for all files, since hard links give one file many paths.
    let turn =
        context.unless_cancelled(context.agent.workspace.saving.clone().lock_owned()).await?;
    let agent = context.agent.clone();
    blocking::run(move |stop| {
        let cannot = |cause| agent.workspace.cannot("write", &path, &cause);
        let (folder, name) = path.parent().zip(path.file_name()).ok_or("`/` is not a file.")?;
        let folder = Folder::lock(folder).map_err(cannot)?;
        let plan = Plan::new(&agent, &path, &*change)?;
        if stop.is_raised() {
            return Err(Failure::interrupted());
        }
        let changes = plan.old.as_ref() != Some(&plan.new);
        let saved = version(&path, &plan.new);
        if changes {
            folder.save(name, &plan.new).map_err(cannot)?;
            agent
                .workspace
                .writers
                .lock()
                .insert(saved.path.clone(), (agent.id, saved.stamp.clone()));
        }
        drop((folder, turn));
        let mut output = Output::ok(format!("{}: {}", agent.workspace.show(&path), plan.summary));
        output.facts.seen = plan.known.then_some(saved);
        output.facts.change = changes.then(|| plan.describe(&agent, &path));
        Ok(output)
    })
    .await
}

impl Plan {
    fn new(agent: &Agent, path: &Path, change: &impl Change) -> Result<Self, Failure> {
        let workspace = &agent.workspace;
        let bytes = match open_regular(path).and_then(|(file, size)| read_whole(file, size)) {
            Ok(bytes) => Some(bytes),
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => return Err(workspace.cannot("write", path, &cause)),
        };
        let (mark, text) = Mark::strip(bytes.as_deref().unwrap_or_default());
        let old = bytes
            .as_ref()
            .map(|bytes| Old { text: &text, unseen: agent.unseen(&version(path, bytes)) });
        let unchanged = |why| format!("{} was not changed: {why}", workspace.show(path));
        let (new, summary) = change.apply(old.as_ref()).map_err(unchanged)?;
        if workspace.secrets.would_be_masked(&text, &new) {
            return Err(unchanged(format!(
                "`{MARKER}` stands for a real key in the file, which this would destroy. Use \
                 edit_file on the text around the key."
            ))
            .into());
        }
        let known = old.is_none_or(|old| old.unseen.is_none());
        Ok(Self { new: mark.restore(&new), old: bytes, summary, known })
    }

    fn describe(&self, agent: &Agent, path: &Path) -> FileChange {
        let shown = |bytes: &[u8]| {
            let mut text = String::from_utf8_lossy(&Mark::strip(bytes).1).into_owned();
            agent.workspace.secrets.redact_in_place(&mut text);
            text
        };
        let (old, new) = (shown(self.old.as_deref().unwrap_or_default()), shown(&self.new));
        let lines =
            TextDiff::configure().timeout(Duration::from_millis(100)).diff_lines(&old, &new);
        let mut diff = lines.unified_diff().to_string();
        if diff.len() > DIFF_BYTES {
            let rest = diff.split_off(diff.floor_char_boundary(DIFF_BYTES));
            diff += &format!("\n[... diff cut, {} more lines]\n", rest.lines().count());
            diff.shrink_to_fit();
        }
        FileChange { path: agent.workspace.show(path), diff }
    }
}
