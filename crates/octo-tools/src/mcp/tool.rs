//! One tool of an MCP server, under octo's policy.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::BoxFuture;
use octo_catalog::ToolGrant;
use octo_mcp::{PREFIX, RemoteTool, Reply, Server};
use octo_model::ToolSpec;
use octo_protocol::Subject;

use crate::arguments::parse_object;
use crate::{Audience, Context, Effect, Failure, Output, Tool, files, policy};

pub struct McpTool {
    pub server: Arc<Server>,
    pub remote: RemoteTool,
}

impl Tool for McpTool {
    fn name(&self) -> &str {
        &self.remote.name
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        let RemoteTool { name, description, parameters, .. } = &self.remote;
        ToolSpec {
            name: name.clone(),
            description: description.clone(),
            parameters: parameters.clone(),
        }
    }

    fn effect(&self) -> Effect {
        if self.remote.read_only { Effect::Network } else { Effect::Write }
    }

    fn mcp_server(&self) -> Option<&str> {
        Some(self.server.name())
    }

    /// Users write the names that they know from the server, which may not be portable.
    fn is_named_by(&self, rule: &ToolGrant) -> bool {
        let (server, tool) = (self.server.name(), &self.remote.original);
        let short = octo_mcp::server_prefix(server);
        rule.tool.starts_with(PREFIX)
            && (rule.names(self.name())
                || rule.tool.strip_prefix(PREFIX) == Some(server)
                || rule.names(&format!("{PREFIX}{server}__{tool}"))
                || rule.names(&format!("{short}__{tool}")))
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        Box::pin(async move {
            let arguments = parse_object(&context.call.arguments)
                .map_err(|fault| format!("Bad arguments for {}: {fault}.", self.name()))?;
            if let Some(wish) = policy::judge_mcp(context.agent, self, self.remote.open_world) {
                let shown = serde_json::to_string_pretty(&arguments).unwrap_or_default();
                context.ask(wish.about(Subject::Other(shown))).await?;
            }
            let server = self.server.name();
            let reached = context.unless_cancelled(self.server.reach()).await?;
            reached.map_err(|cause| {
                format!("Not run: the MCP server `{server}` is not available: {cause}.")
            })?;
            let mut doubt = "";
            if !self.remote.read_only {
                context.begin().await?;
                doubt = " The outcome is unknown, so check before you repeat the call.";
            }
            let reply =
                context.cancel.run_until_cancelled(self.server.call(&self.remote, arguments));
            let reply = reply.await.ok_or_else(|| format!("Interrupted.{doubt}"))?;
            let reply =
                reply.map_err(|cause| format!("The MCP server `{server}` failed: {cause}.{doubt}"));
            Ok(reply.map_or_else(Output::error, present))
        })
    }
}

/// A result takes one image, and an error none. A bad image would fail every later request.
fn present(Reply { text, images, is_error }: Reply) -> Output {
    let mut lines = Vec::from_iter(Some(text).filter(|text| !text.trim().is_empty()));
    let mut image = None;
    for base64 in images {
        let bytes = (image.is_none() && !is_error).then(|| BASE64_STANDARD.decode(base64.trim()));
        let shown = bytes.and_then(|bytes| files::show_image("Image", &bytes.ok()?));
        match shown.filter(|shown| shown.image.is_some()) {
            Some(shown) => {
                lines.push(format!("[{}]", shown.text));
                image = shown.image;
            }
            None => lines.push("[An image that can't be shown]".into()),
        }
    }
    let text = if lines.is_empty() { "[No output]".into() } else { lines.join("\n") };
    Output { is_error, image, ..Output::ok(text) }
}
