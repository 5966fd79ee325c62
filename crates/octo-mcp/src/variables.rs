//! `${VAR}` in a server's settings.

use std::ffi::OsString;

use octo_catalog::Places;

pub struct Variables<'a> {
    pub places: &'a Places,
    pub env: &'a [(OsString, OsString)],
}

impl Variables<'_> {
    /// Expands `${VAR}`, `${env:VAR}` and `${VAR:-default}`. What a value holds is not expanded.
    pub fn expand(&self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once("${") {
            let (inner, rest) = after.split_once('}').ok_or("a `${` lacks its `}`")?;
            let (name, default) =
                inner.split_once(":-").map_or((inner, None), |(n, d)| (n, Some(d)));
            let name = name.strip_prefix("env:").unwrap_or(name);
            if default.is_some_and(|default| default.contains("${")) {
                return Err(format!("the default of `{name:.80}` can't hold another variable"));
            }
            let value = self.value(name).filter(|value| !value.is_empty() || default.is_none());
            let value = value.as_deref().or(default).ok_or_else(|| match name.contains(':') {
                true => {
                    format!("octo can't fill in `${{{name:.80}}}`. Use an environment variable")
                }
                false => format!(
                    "the variable {name:.80} is not set. Set it, or write ${{{name:.80}:-DEFAULT}}"
                ),
            })?;
            expanded.extend([before, value]);
            text = rest;
        }
        Ok(expanded + text)
    }

    /// Also expands a leading `~`, as a shell would.
    pub fn expand_path(&self, text: &str) -> Result<String, String> {
        match text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => Ok(format!("{}{}", self.places.home.display(), self.expand(rest)?)),
            None => self.expand(text),
        }
    }

    fn value(&self, name: &str) -> Option<String> {
        let value = match name {
            "workspaceFolder" | "CLAUDE_PROJECT_DIR" => self.places.project.as_os_str(),
            "userHome" => self.places.home.as_os_str(),
            _ => &self.env.iter().rfind(|(other, _)| other == name)?.1,
        };
        Some(value.to_string_lossy().into_owned())
    }
}
