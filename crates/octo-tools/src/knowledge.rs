//! `skill` and `remember`.

use futures_util::future::BoxFuture;
use octo_catalog::{Catalog, MemoryScope};
use octo_model::ToolSpec;
use serde::Deserialize;

use crate::{Audience, Context, Effect, Failure, Output, Tool, blocking, tool_spec};

pub struct Skill;

impl Tool for Skill {
    fn name(&self) -> &str {
        "skill"
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        let about = "Load a skill's instructions, before work that its description fits.";
        tool_spec(self.name(), about, &[("name", "string", "")])
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        #[derive(Deserialize)]
        struct Arguments {
            name: String,
        }
        Box::pin(async {
            let Arguments { name } = context.arguments()?;
            let load = context.blocking(move |agent, _| {
                let body =
                    Catalog::new(agent.workspace.session_places().clone()).skill(name.trim());
                Ok(Output::ok(body.map_err(|cause| cause.to_string())?))
            });
            load.await
        })
    }
}

pub struct Remember;

impl Tool for Remember {
    fn name(&self) -> &str {
        "remember"
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        let mut spec = tool_spec(
            self.name(),
            "Save a short note that later sessions start with: a lasting preference of the user, or \
             a fact that the project's files don't tell. Never a task's progress or a secret.",
            &[("text", "string", ""), ("scope?", "string", "Default project")],
        );
        spec.parameters["properties"]["scope"]["enum"] = ["project", "user"].as_slice().into();
        spec
    }

    fn effect(&self) -> Effect {
        Effect::Write
    }

    fn may_change_files(&self) -> bool {
        false
    }

    fn root_only(&self) -> bool {
        true
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        #[derive(Deserialize)]
        struct Arguments {
            text: String,
            scope: Option<MemoryScope>,
        }
        Box::pin(async {
            let Arguments { text, scope } = context.arguments()?;
            let workspace = context.agent.workspace.clone();
            context.begin().await?;
            let save = blocking::run(move |_| {
                let (catalog, text) =
                    (Catalog::new(workspace.places.clone()), workspace.redact(&text));
                let file = catalog.remember(&text, scope.unwrap_or(MemoryScope::Project));
                let file = file.map_err(|cause| format!("Not saved: {cause}."))?;
                Ok(Output::ok(format!("Saved in {}.", file.display())))
            });
            save.await
        })
    }
}
