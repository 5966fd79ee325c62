//! `mcp_tools` and `mcp_call`, which stand in for MCP tools whose schemas would swell a request.
//!
//! They reach every MCP tool that the agent has, whether or not they were offered, so a stored
//! tool list keeps working however the servers have changed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use octo_model::{Call, ToolSpec};
use octo_protocol::text::{count, one_line};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Audience, Context, Effect, Failure, Output, Tool, tool_spec};

/// For the MCP tools' specs in one agent's requests, as JSON.
const BUDGET_BYTES: usize = 16_000;
/// For the names of the rest, in the description of `mcp_tools`.
const INDEX_BYTES: usize = 3000;
const MOST_SHOWN: usize = 8;
const MOST_NAMED: usize = 200;

const FIND: &str = "mcp_tools";
const CALL: &str = "mcp_call";

/// The specs for an agent's MCP tools. Whole servers are listed, smallest first, while they fit.
pub fn within_budget(tools: &[Arc<dyn Tool>]) -> Vec<ToolSpec> {
    let mut by_server: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for tool in tools {
        by_server.entry(tool.mcp_server()).or_default().push(tool.spec(Audience::Root));
    }
    let mut servers: Vec<_> =
        by_server.into_values().map(|specs| (json!(specs).to_string().len(), specs)).collect();
    servers.sort_by_key(|(size, _)| *size);
    let (mut listed, mut deferred, mut spent) = (Vec::new(), Vec::new(), 0);
    for (size, specs) in servers {
        spent += size;
        if spent <= BUDGET_BYTES { listed.extend(specs) } else { deferred.push(specs) }
    }
    if !deferred.is_empty() {
        let mut find = OnDemand::Find.spec(Audience::Root);
        deferred
            .iter()
            .for_each(|specs| find.description += &index(specs, INDEX_BYTES / deferred.len()));
        listed.extend([find, OnDemand::Call(Effect::Write).spec(Audience::Root)]);
    }
    listed
}

/// One server's line.
fn index(specs: &[ToolSpec], room: usize) -> String {
    fn parts(spec: &ToolSpec) -> (&str, &str) {
        spec.name.trim_start_matches(octo_mcp::PREFIX).split_once("__").unwrap_or_default()
    }
    let server = specs.first().map(parts).unwrap_or_default().0;
    let names: Vec<_> = specs.iter().map(|spec| parts(spec).1).collect();
    format!(
        "\nmcp__{server}__* ({}): {}",
        count(names.len(), "tool"),
        one_line(&names.join(", "), room)
    )
}

pub enum OnDemand {
    Find,
    /// With the strongest effect among the agent's MCP tools.
    Call(Effect),
}

impl OnDemand {
    /// `offered` are the agent's tools.
    pub fn named(name: &str, offered: &[Arc<dyn Tool>]) -> Option<Arc<dyn Tool>> {
        let writes = |tool: &Arc<dyn Tool>| tool.mcp_server().is_some() && tool.may_change_files();
        Some(Arc::new(match name {
            FIND => Self::Find,
            CALL if offered.iter().any(writes) => Self::Call(Effect::Write),
            CALL => Self::Call(Effect::Network),
            _ => return None,
        }))
    }
}

impl Tool for OnDemand {
    fn name(&self) -> &str {
        match self {
            Self::Find => FIND,
            Self::Call(_) => CALL,
        }
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        match self {
            Self::Find => tool_spec(
                FIND,
                "Look up more tools, with their arguments, then run one with mcp_call. There are:",
                &[("query", "string", "Tool names, or a few keywords")],
            ),
            Self::Call(_) => tool_spec(
                CALL,
                "Run a tool that you have looked up with mcp_tools.",
                &[("name", "string", "Such as mcp__SERVER__TOOL"), ("arguments?", "object", "")],
            ),
        }
    }

    fn effect(&self) -> Effect {
        match self {
            Self::Find => Effect::Read,
            Self::Call(effect) => *effect,
        }
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        match self {
            Self::Find => Box::pin(find(context)),
            Self::Call(_) => Box::pin(call(context)),
        }
    }
}

async fn call(context: &Context<'_>) -> Result<Output, Failure> {
    #[derive(Deserialize)]
    struct Arguments {
        name: String,
        arguments: Option<Value>,
    }
    let Arguments { name, arguments } = context.arguments()?;
    if !name.starts_with(octo_mcp::PREFIX) {
        return Err(format!("`name` must be a full name from {FIND}: mcp__SERVER__TOOL.").into());
    }
    let tool = context.agent.tool(&name).ok_or_else(|| context.agent.lacks(&name))?;
    let arguments = arguments.map(|arguments| arguments.to_string()).unwrap_or_default();
    let call = Call { id: context.call.id.clone(), name, arguments };
    tool.run(&Context { call: &call, tool: &*tool, host: context.host.clone(), ..*context }).await
}

async fn find(context: &Context<'_>) -> Result<Output, Failure> {
    #[derive(Deserialize)]
    struct Arguments {
        query: String,
    }
    let Arguments { query } = context.arguments()?;
    let search = context.blocking(move |agent, _| {
        let tools = agent.offered().into_iter().filter(|tool| tool.mcp_server().is_some());
        let specs: Vec<_> = tools.map(|tool| tool.spec(Audience::Root)).collect();
        let found = best_first(&specs, &query);
        if found.is_empty() {
            let yours = count(specs.len(), "MCP tool");
            return Err(
                format!("None of your {yours} fits. Try other words, or a server's name.").into()
            );
        }
        let (shown, rest) = found.split_at(found.len().min(MOST_SHOWN));
        let mut text: String = shown.iter().map(|spec| format!("{}\n", json!(spec))).collect();
        if !rest.is_empty() {
            let names: Vec<_> = rest.iter().take(MOST_NAMED).map(|spec| &*spec.name).collect();
            let more = if rest.len() > MOST_NAMED { ", ..." } else { "" };
            text +=
                &format!("[{} more, to look up by name: {}{more}]", rest.len(), names.join(", "));
        }
        Ok(Output::ok(text))
    });
    search.await
}

/// If the query is a list of names, just those. An empty one fits all.
fn best_first<'a>(specs: &'a [ToolSpec], query: &str) -> Vec<&'a ToolSpec> {
    let query = query.to_lowercase();
    let words = query.split([' ', ',', '\n', '*']).filter(|word| !word.is_empty());
    let words: Vec<_> = words.take(32).collect();
    let is_name = |name: &str, word: &str| {
        name.strip_suffix(word).is_some_and(|rest| rest.is_empty() || rest.ends_with("__"))
    };
    let names: Vec<_> = specs.iter().map(|spec| spec.name.to_lowercase()).collect();
    let by_name = words.iter().all(|word| names.iter().any(|name| is_name(name, word)));
    let score = |(spec, name): (&'a ToolSpec, &String)| {
        let description = spec.description.to_lowercase();
        let points = |word: &&str| match is_name(name, word) {
            true => 8,
            false if by_name => 0,
            false => 3 * usize::from(name.contains(word)) + usize::from(description.contains(word)),
        };
        (words.iter().map(points).sum::<usize>(), spec)
    };
    let mut scored: Vec<_> = specs.iter().zip(&names).map(score).collect();
    scored.retain(|(score, _)| *score > 0 || words.is_empty());
    scored.sort_by_key(|(score, _)| Reverse(*score));
    scored.into_iter().map(|(_, spec)| spec).collect()
}
