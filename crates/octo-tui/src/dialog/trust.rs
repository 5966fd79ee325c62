//! Asking whether a project's files may have the power that they ask for.

use std::path::PathBuf;

use octo_catalog::Catalog;
use octo_protocol::Answer;
use octo_tools::UntrustedMcp;

use super::{Dialog, Topic};
use crate::render::style::{BOLD, DIM, PLAIN};
use crate::render::{Line, span, wrap};

#[derive(Clone, PartialEq)]
pub struct Request {
    what: What,
    path: PathBuf,
    /// What is withheld until then. For MCP servers, all that each runs.
    withheld: Vec<String>,
    /// An agent file's text.
    content: String,
}

#[derive(Clone, PartialEq)]
enum What {
    AgentType(String),
    McpServers,
}

/// All that awaits trust in this project. Reads the disk.
pub fn requests(catalog: &Catalog) -> Vec<Request> {
    let types = catalog.list().types.into_iter().filter(|kind| kind.awaits_trust);
    let request = |kind: octo_catalog::AgentType| {
        let path = kind.source?;
        let content = String::from_utf8_lossy(&std::fs::read(&path).ok()?).into_owned();
        let path = path.strip_prefix(&catalog.places().project).unwrap_or(&path).to_owned();
        Some(Request { what: What::AgentType(kind.name), path, withheld: kind.warnings, content })
    };
    servers(catalog).into_iter().chain(types.filter_map(request)).collect()
}

/// The project's MCP servers, if they await trust. Reads the disk.
pub fn servers(catalog: &Catalog) -> Option<Request> {
    UntrustedMcp::find(catalog.places()).map(|found| for_servers(&found, catalog))
}

fn for_servers(found: &UntrustedMcp, catalog: &Catalog) -> Request {
    let path = found.path().strip_prefix(&catalog.places().project).unwrap_or(found.path()).into();
    Request {
        what: What::McpServers,
        path,
        withheld: found.servers.clone(),
        content: String::new(),
    }
}

impl Request {
    pub fn is_for_servers(&self) -> bool {
        self.what == What::McpServers
    }

    /// Records the trust, if the file still reads as the user saw it. Says what happened.
    pub fn grant(&self, catalog: &Catalog) -> Result<String, String> {
        let path = self.path.display();
        let changed = || format!("{path} has changed since it was shown. /trust shows it again");
        let recorded = match &self.what {
            What::AgentType(name) if requests(catalog).contains(self) => {
                catalog.trust(name).map(drop)
            }
            What::AgentType(_) => return Err(changed()),
            What::McpServers => {
                let found = UntrustedMcp::find(catalog.places());
                found
                    .filter(|found| for_servers(found, catalog) == *self)
                    .ok_or_else(changed)?
                    .trust()
            }
        };
        recorded.map_err(|error| error.to_string())?;
        Ok(format!("{path} is trusted until it changes"))
    }

    pub fn dialog(&self) -> Dialog {
        let (kind, name, risk) = match &self.what {
            What::AgentType(name) => ("agent type ", name.as_str(), ""),
            What::McpServers => ("", "MCP servers", " They run outside the sandbox."),
        };
        let title = vec![
            span(format!("Trust this project's {kind}"), PLAIN),
            span(name, BOLD),
            span(format!("? ({}){risk}", self.path.display()), PLAIN),
        ];
        let request = self.clone();
        let body = Box::new(move |width| {
            let withheld = request.withheld.iter();
            let withheld =
                withheld.flat_map(|text| wrap::marked(span("• ", DIM), text, PLAIN, width));
            let content = (!request.content.is_empty()).then(|| {
                [vec![Line::default()], wrap::text(&request.content, DIM, width)].concat()
            });
            withheld.chain(content.into_iter().flatten()).collect()
        });
        let choices = vec![
            ("Not now".into(), Answer::Refuse(String::new())),
            ("Trust this file until it changes".into(), Answer::Always),
        ];
        Dialog::new(Topic::Trust(self.clone()), title, body, choices)
    }
}
