//! A tool with a side effect that tests can count, and that needs no real time.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use octo_catalog::parse_grant;
use octo_model::ToolSpec;
use octo_protocol::{Question, Subject};
use octo_testkit::Call;
use octo_tools::{Audience, Context, Effect, Failure, Output, Tool};
use parking_lot::Mutex;
use serde_json::{Value, json};

#[derive(Clone, Default)]
pub struct Act(Arc<Mutex<Vec<String>>>);

/// `.with("ms", 500)` makes it slow, `.with("ask", true)` asks first, `.with("panic", true)` panics.
pub fn act(deed: &str) -> Call {
    Call::new("act", json!({"deed": deed}))
}

impl Act {
    pub fn deeds(&self) -> Vec<String> {
        self.0.lock().clone()
    }
}

impl Tool for Act {
    fn name(&self) -> &str {
        "act"
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        ToolSpec {
            name: "act".into(),
            description: "Does a deed.".into(),
            parameters: json!({"type": "object"}),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Write
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        let run = async move {
            let arguments: Value = serde_json::from_str(&context.call.arguments).unwrap();
            let deed = arguments["deed"].as_str().unwrap().to_owned();
            assert!(arguments["panic"].is_null(), "asked to panic");
            if arguments["ask"] == true {
                let (subject, rule) =
                    (Subject::Other(deed.clone()), parse_grant("terminal(deed:*)").ok());
                context
                    .ask(Question {
                        wish: format!("do {deed}"),
                        subject,
                        rule,
                        flag: "--allow-deeds".into(),
                    })
                    .await?;
            }
            context.begin().await?;
            self.0.lock().push(deed.clone());
            let time = Duration::from_millis(arguments["ms"].as_u64().unwrap_or(0));
            context.unless_cancelled(tokio::time::sleep(time)).await?;
            Ok(Output::ok(format!("did {deed}")))
        };
        run.boxed()
    }
}
