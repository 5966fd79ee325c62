//! Asking whether a project's files may have the power that they ask for.

use std::path::PathBuf;

use octo_catalog::Catalog;
use octo_protocol::Answer;

use super::{Dialog, Topic};
use crate::render::style::{BOLD, DIM, PLAIN};
use crate::render::{Line, span, wrap};

#[derive(Clone, PartialEq)]
pub struct Request {
    what: What,
    path: PathBuf,
    /// What is withheld until then.
    withheld: Vec<String>,
    /// Exactly what would be trusted.
    content: String,
}

#[derive(Clone, PartialEq)]
enum What {
    AgentType(String),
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
    types.filter_map(request).collect()
}

impl Request {
    /// Records the trust, if the file still reads as the user saw it. Says what happened.
    pub fn grant(&self, catalog: &Catalog) -> Result<String, String> {
        let path = self.path.display();
        if !requests(catalog).contains(self) {
            return Err(format!("{path} has changed since it was shown. /trust shows it again"));
        }
        match &self.what {
            What::AgentType(name) => catalog.trust(name).map_err(|error| error.to_string())?,
        };
        Ok(format!("{path} is trusted until it changes"))
    }

    pub fn dialog(&self) -> Dialog {
        let (kind, name) = match &self.what {
            What::AgentType(name) => ("agent type", name),
        };
        let title = vec![
            span(format!("Trust this project's {kind} "), PLAIN),
            span(name, BOLD),
            span(format!("? ({})", self.path.display()), PLAIN),
        ];
        let request = self.clone();
        let body = Box::new(move |width| {
            let withheld = request.withheld.iter();
            let withheld =
                withheld.flat_map(|text| wrap::marked(span("• ", DIM), text, PLAIN, width));
            withheld
                .chain([Line::default()])
                .chain(wrap::text(&request.content, DIM, width))
                .collect()
        });
        let choices = vec![
            ("Not now".into(), Answer::Refuse(String::new())),
            ("Trust this file until it changes".into(), Answer::Always),
        ];
        Dialog::new(Topic::Trust(self.clone()), title, body, choices)
    }
}
