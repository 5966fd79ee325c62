//! From a `sub_agent` call to a child: its type, model, tools and prompt.

use std::collections::HashMap;
use std::sync::Arc;

use octo_catalog::{AgentType, parse_grant};
use octo_protocol::{AgentId, ModelId, Power, Prefix, Profile, Record, Source, text};
use serde::Deserialize;

use crate::hub::{Change, Hub, blocking};
use crate::{control, prompt};

const DEFAULT_MAX_TURNS: u32 = 200;
const LABEL_LENGTH: usize = 60;
/// Agent files written for other tools name these. Where nothing maps them, they mean inherit.
const FAMILIES: [&str; 4] = ["inherit", "sonnet", "opus", "haiku"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// Required, but its absence gets the list of types rather than a parser's message.
    subagent_type: Option<String>,
    prompt: String,
    description: Option<String>,
    #[serde(default)]
    run_in_background: bool,
    model: Option<String>,
    tools: Option<Vec<String>>,
}

/// All that children of one type and one tool list have in common.
struct Brief {
    kind: AgentType,
    power: Power,
    prefix: Prefix,
    warnings: Vec<String>,
}

/// The briefs of one round, so that a hundred siblings read their files once.
#[derive(Default)]
pub struct Briefs(HashMap<(String, Option<Vec<String>>), Arc<Brief>>);

pub struct Child {
    brief: Arc<Brief>,
    model: ModelId,
    arguments: Arguments,
}

impl Briefs {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub async fn prepare(&mut self, hub: &Arc<Hub>, arguments: Arguments) -> Result<Child, String> {
        // Models fill in optional fields with empty values, and mean nothing by it.
        let tools = arguments.tools.clone().filter(|tools| !tools.is_empty());
        let key = (arguments.subagent_type.clone().unwrap_or_default(), tools);
        let brief = match self.0.get(&key) {
            Some(brief) => brief.clone(),
            None => {
                let (hub, (name, tools)) = (hub.clone(), key.clone());
                let brief = Arc::new(
                    blocking(move || Brief::gather(&hub, name.trim(), tools.as_deref())).await?,
                );
                self.0.insert(key, brief.clone());
                brief
            }
        };
        control::check_message(&arguments.prompt).map_err(|error| format!("`prompt`: {error}"))?;
        let asked = arguments.model.as_deref().map(str::trim).filter(|model| !model.is_empty());
        Ok(Child { model: choose_model(hub, &brief.kind, asked)?, brief, arguments })
    }
}

impl Brief {
    fn gather(hub: &Hub, name: &str, tools: Option<&[String]>) -> Result<Self, String> {
        let kind = hub.catalog.find(name).map_err(|error| match name {
            "" => format!("`subagent_type` is required: {error}"),
            _ => error.to_string(),
        })?;
        if kind.isolation.is_some() {
            return Err(format!(
                "`{name}` asks for a worktree, which this octo cannot make. Choose another type."
            ));
        }
        let asked = tools
            .map(|tools| tools.iter().map(|tool| parse_grant(tool)).collect::<Result<Vec<_>, _>>());
        let asked = asked.transpose().map_err(|error| format!("`tools`: {error}"))?;
        let power = hub.workspace.child_power(&kind, asked.as_deref());
        if let Some(lacking) =
            asked.iter().flatten().find(|ask| power.allowed.iter().all(|has| has.tool != ask.tool))
        {
            let has = hub.workspace.specs(&hub.workspace.child_power(&kind, None), false);
            let has: Vec<_> = has.iter().map(|spec| spec.name.as_str()).collect();
            let (lacking, has) = (&lacking.tool, has.join(", "));
            return Err(format!(
                "`tools` can only narrow a type's tools, and `{name}` has no `{lacking}`. It has: {has}."
            ));
        }
        let (prefix, mut warnings) = prompt::child_prefix(hub, &kind, &power);
        warnings
            .extend(kind.warnings.iter().map(|warning| format!("agent type {name}: {warning}")));
        Ok(Self { kind, power, prefix, warnings })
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
    pub fn create(self, change: &mut Change<'_>, call_id: &str) {
        let (Self { brief, model, arguments }, id) = (self, change.state.ledger.next_id());
        let label = arguments
            .description
            .as_ref()
            .filter(|label| !label.trim().is_empty())
            .unwrap_or(&arguments.prompt);
        change.warn(&brief.warnings);
        let profile = Profile {
            agent_type: brief.kind.name.clone(),
            label: text::one_line(label, LABEL_LENGTH),
            model,
            prefix: change.store_prefix(&brief.prefix),
            power: brief.power.clone(),
            max_turns: Some(brief.kind.max_turns.unwrap_or(DEFAULT_MAX_TURNS)),
            token_budget: brief.kind.token_budget,
        };
        change.append(id, Record::Created(profile));
        change.mail(id, Source::Parent, &arguments.prompt, None);
        change.append(
            id,
            Record::TurnOpened {
                background: arguments.run_in_background,
                call_id: Some(call_id.into()),
            },
        );
    }
}
