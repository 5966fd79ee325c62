//! From a `sub_agent` call to a child: its type, model, tools and prompt.

use std::collections::HashMap;
use std::sync::Arc;

use octo_catalog::{AgentType, Isolation, parse_grant};
use octo_protocol::{AgentId, ModelId, Power, Prefix, Profile, Record, Source, text};
use octo_snapshot::Base;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::Start;
use crate::blocking::blocking;
use crate::hub::{Change, Hub};
use crate::{control, prompt, schema, worktree};

const DEFAULT_MAX_TURNS: u32 = 200;
const LABEL_LENGTH: usize = 60;
/// Agent files written for other tools name these. Where nothing maps them, they mean inherit.
const FAMILIES: [&str; 4] = ["inherit", "sonnet", "opus", "haiku"];

#[derive(Deserialize)]
pub struct Arguments {
    /// Required, but its absence gets the list of types rather than a parser's message.
    pub subagent_type: Option<String>,
    pub prompt: String,
    pub description: Option<String>,
    #[serde(default)]
    pub run_in_background: bool,
    pub model: Option<String>,
    pub tools: Option<Vec<String>>,
    pub isolation: Option<String>,
    pub schema: Option<Value>,
}

/// What decides a child's system prompt and tools.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    name: String,
    tools: Option<Vec<String>>,
    isolated: bool,
    schema: Option<Value>,
}

/// All that the children of one [`Key`] have in common.
struct Brief {
    kind: AgentType,
    power: Power,
    prefix: Prefix,
    schema: Option<Value>,
    warnings: Vec<String>,
}

/// What one round has read, so that a hundred siblings read their files once.
#[derive(Default)]
pub struct Briefs {
    known: HashMap<Key, Arc<Brief>>,
    base: Option<Base>,
}

pub struct Child {
    brief: Arc<Brief>,
    model: ModelId,
    base: Option<Base>,
    arguments: Arguments,
}

impl Key {
    /// Models fill in optional fields with empty values, and mean nothing by it.
    fn of(arguments: &Arguments) -> Result<Self, String> {
        let isolated = match arguments.isolation.as_deref().map(str::trim) {
            None | Some("" | "none") => false,
            Some("worktree") => true,
            Some(other) => {
                return Err(format!("`isolation` is \"worktree\" or absent, not {other:?}."));
            }
        };
        Ok(Self {
            name: arguments.subagent_type.as_deref().unwrap_or_default().trim().into(),
            tools: arguments.tools.clone().filter(|tools| !tools.is_empty()),
            schema: arguments.schema.clone().filter(|schema| *schema != json!({})),
            isolated,
        })
    }
}

impl Briefs {
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    async fn brief(&mut self, hub: &Arc<Hub>, arguments: &Arguments) -> Result<Arc<Brief>, String> {
        let key = Key::of(arguments)?;
        if let Some(brief) = self.known.get(&key) {
            return Ok(brief.clone());
        }
        let (hub, wanted) = (hub.clone(), key.clone());
        let brief = Arc::new(blocking(move || Brief::gather(&hub, wanted)).await?);
        self.known.insert(key, brief.clone());
        Ok(brief)
    }

    /// `None` unless the call is sound, and its child only reads the project as it is.
    pub async fn prepare_reader(&mut self, hub: &Arc<Hub>, arguments: Arguments) -> Option<Child> {
        let Power { read_only, isolated, .. } = self.brief(hub, &arguments).await.ok()?.power;
        if read_only && !isolated { self.prepare(hub, arguments).await.ok() } else { None }
    }

    pub async fn prepare(&mut self, hub: &Arc<Hub>, arguments: Arguments) -> Result<Child, String> {
        let brief = self.brief(hub, &arguments).await?;
        control::check_message(&arguments.prompt).map_err(|error| format!("`prompt`: {error}"))?;
        let asked = arguments.model.as_deref().map(str::trim).filter(|model| !model.is_empty());
        let model = choose_model(hub, &brief.kind, asked)?;
        if brief.power.isolated && self.base.is_none() {
            self.base = Some(worktree::base(hub).await?);
        }
        Ok(Child {
            base: self.base.clone().filter(|_| brief.power.isolated),
            model,
            brief,
            arguments,
        })
    }
}

impl Brief {
    fn gather(hub: &Hub, Key { name, tools, isolated, schema }: Key) -> Result<Self, String> {
        let mut kind = hub.catalog.find(&name).map_err(|error| match name.as_str() {
            "" => format!("`subagent_type` is required: {error}"),
            _ => error.to_string(),
        })?;
        kind.isolation = kind.isolation.or(isolated.then_some(Isolation::Worktree));
        let asked = tools
            .map(|tools| tools.iter().map(|tool| parse_grant(tool)).collect::<Result<Vec<_>, _>>());
        let asked = asked.transpose().map_err(|error| format!("`tools`: {error}"))?;
        let power = hub.workspace.child_power(&kind, asked.as_deref());
        if let Some(lacking) =
            asked.iter().flatten().find(|ask| power.allowed.iter().all(|has| !ask.names(&has.tool)))
        {
            let has = hub.workspace.specs(&hub.workspace.child_power(&kind, None), false);
            let has: Vec<_> = has.iter().map(|spec| spec.name.as_str()).collect();
            let (lacking, has) = (&lacking.tool, has.join(", "));
            return Err(format!(
                "`tools` can only narrow a type's tools, and `{name}` has no `{lacking}`. It has: {has}."
            ));
        }
        let (mut prefix, mut warnings) = prompt::child_prefix(hub, &kind, &power);
        prefix.tools.extend(schema.as_ref().map(schema::tool).transpose()?);
        warnings
            .extend(kind.warnings.iter().map(|warning| format!("agent type {name}: {warning}")));
        Ok(Self { kind, power, prefix, schema, warnings })
    }
}

/// The call's model, else the file's, else the parent's.
fn choose_model(hub: &Hub, kind: &AgentType, asked: Option<&str>) -> Result<ModelId, String> {
    let parent = hub.state().model_of(AgentId::ROOT);
    let provider = hub.provider(kind.provider.as_ref().unwrap_or(&parent.provider));
    let provider = provider.map_err(|error| format!("agent type {}: {error}", kind.name))?;
    let named = asked.or(kind.model.as_deref()).and_then(|name| {
        let is_family = FAMILIES.iter().any(|family| family.eq_ignore_ascii_case(name));
        hub.settings.expand_alias(&provider, name).or_else(|| (!is_family).then(|| name.into()))
    });
    // The parent's model means nothing at another provider.
    let inherited = || {
        if provider.name() == parent.provider {
            Some(parent.model)
        } else {
            provider.default_model().map(Into::into)
        }
    };
    let model = named.or_else(inherited);
    let model = model.ok_or_else(|| {
        format!("agent type {} names a provider with no default model. Set `model`.", kind.name)
    })?;
    Ok(ModelId { provider: provider.name().into(), model })
}

impl Child {
    /// Its `prefix` and `workflow` are unset, since those are places in the log.
    fn profile(&self) -> Profile {
        let (Arguments { description, prompt, .. }, kind) = (&self.arguments, &self.brief.kind);
        let label = description.as_ref().filter(|label| !label.trim().is_empty()).unwrap_or(prompt);
        Profile {
            agent_type: kind.name.clone(),
            label: text::one_line(label, LABEL_LENGTH),
            model: self.model.clone(),
            power: self.brief.power.clone(),
            max_turns: Some(kind.max_turns.unwrap_or(DEFAULT_MAX_TURNS)),
            token_budget: kind.token_budget,
            schema: self.brief.schema.clone(),
            ..Profile::default()
        }
    }

    pub fn start(&self) -> Start {
        let (prefix, prompt) = (self.brief.prefix.clone(), self.arguments.prompt.clone());
        Start { profile: self.profile(), prefix, prompt }
    }

    pub fn create(
        self,
        change: &mut Change<'_>,
        call_id: Option<&str>,
        workflow: Option<AgentId>,
    ) -> AgentId {
        let id = change.state.ledger.next_id();
        change.warn(&self.brief.warnings);
        let prefix = change.store_prefix(&self.brief.prefix);
        change.append(id, Record::Created(Profile { prefix, workflow, ..self.profile() }));
        change.mail(id, Source::Parent, &self.arguments.prompt, None);
        let (background, call_id) = (self.arguments.run_in_background, call_id.map(Into::into));
        change.append(id, Record::TurnOpened { background, call_id });
        change.state.bases.extend(self.base.map(|base| (id, base)));
        id
    }
}
