//! Reads the `mcpServers` JSON that many agents and editors share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Map, Value};

use crate::variables::Variables;
use crate::{Definition, Transport};

const MOST_SERVERS: usize = 100;
const URL_FIELDS: [&str; 3] = ["url", "httpUrl", "serverUrl"];
const OTHER_FIELDS: [&str; 12] = [
    "type",
    "transport",
    "command",
    "args",
    "env",
    "cwd",
    "headers",
    "disabled",
    "enabled",
    "tool_timeout_sec",
    "startup_timeout_sec",
    "description",
];
/// Other agents' ways to take tools away. To ignore one would grant more than the user meant.
const TOOL_FILTERS: [&str; 4] = ["disabledTools", "excludeTools", "includeTools", "tools"];

/// One server's settings, as written.
pub struct Entry {
    pub name: String,
    fields: Value,
}

pub fn parse(text: &str) -> Result<Vec<Entry>, String> {
    let options = jsonc_parser::ParseOptions::default();
    let mut file: Value = jsonc_parser::parse_to_serde_value(text, &options)
        .map_err(|cause| format!("it is not valid JSON: {cause}"))?;
    let key = ["mcpServers", "servers"].into_iter().find(|key| file.get(key).is_some());
    let servers = match key.map(|key| file[key].take()) {
        Some(Value::Object(servers)) => servers,
        None if file.is_null() || file.as_object().is_some_and(Map::is_empty) => Map::new(),
        _ => return Err(r#"it must have the form {"mcpServers": {"NAME": {...}}}"#.into()),
    };
    if servers.len() > MOST_SERVERS {
        return Err(format!("it names over {MOST_SERVERS} servers. Remove some"));
    }
    Ok(servers.into_iter().map(|(name, fields)| Entry { name, fields }).collect())
}

impl Entry {
    pub fn is_disabled(&self) -> bool {
        self.fields["disabled"] == true || self.fields["enabled"] == false
    }

    /// Whether this is `octo mcp serve`, which a shared file names for the sake of other agents.
    pub fn is_octo(&self) -> bool {
        let words = self.words().unwrap_or_default();
        words.first().is_some_and(|program| Path::new(program).ends_with("octo"))
            && words.windows(2).any(|pair| pair == ["mcp", "serve"])
    }

    pub fn ignored_fields(&self) -> Vec<String> {
        let known = [&URL_FIELDS[..], &OTHER_FIELDS, &TOOL_FILTERS].concat();
        let names = self.fields.as_object().into_iter().flat_map(Map::keys);
        names.filter(|name| !known.contains(&name.as_str())).cloned().collect()
    }

    /// What it runs or reaches, with variables left as written, since their values may be secret.
    pub fn target(&self) -> String {
        let plain = |word: &String| {
            !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || c == '"')
        };
        let show = |word: String| if plain(&word) { word } else { format!("{word:?}") };
        let words = self.words().unwrap_or_default().into_iter();
        Vec::from_iter(words.chain(self.url().ok().flatten()).map(show)).join(" ")
    }

    /// All that decides what it does, for a user who is to trust it.
    pub fn in_full(&self) -> String {
        let given = |name| Some(format!(", {name} {}", self.given(name)?));
        self.target() + &String::from_iter(["env", "cwd", "headers"].into_iter().filter_map(given))
    }

    /// A program with no `cwd` starts in the project, or else `apart` from it.
    pub fn define(
        &self,
        variables: &Variables,
        apart: Option<&Path>,
    ) -> Result<Definition, String> {
        self.check()?;
        let expand = |pairs: Vec<(String, String)>| -> Result<Vec<_>, String> {
            pairs.into_iter().map(|(name, value)| Ok((name, variables.expand(&value)?))).collect()
        };
        let cwd = self.text("cwd")?.map(|cwd| variables.expand_path(&cwd)).transpose()?;
        let apart = apart.filter(|_| cwd.is_none());
        let place = |word: &String| {
            let word = variables.expand_path(word)?;
            Ok(if apart.is_some() { anchored(word, &variables.places.project) } else { word })
        };
        let words: Result<Vec<_>, String> = self.words()?.iter().map(place).collect();
        let transport = match (words?.as_slice(), self.url()?) {
            ([command, args @ ..], None) => {
                let cwd = cwd.map_or_else(|| apart.unwrap_or(".".as_ref()).into(), Into::into);
                let env = expand(self.pairs("env")?)?;
                Transport::Stdio { command: command.clone(), args: args.into(), env, cwd }
            }
            ([], Some(url)) => Transport::Http {
                url: variables.expand(&url)?,
                headers: expand(self.pairs("headers")?)?,
            },
            ([], None) => return Err("it needs a `command` or a `url`".into()),
            _ => return Err("it has both a `command` and a `url`. Keep one".into()),
        };
        let timeout = self.duration("tool_timeout_sec")?.unwrap_or(Definition::USUAL_TIMEOUT);
        let startup = self.duration("startup_timeout_sec")?;
        Ok(Definition { name: self.name.clone(), transport, timeout, startup })
    }

    fn check(&self) -> Result<(), String> {
        if !self.fields.is_object() {
            return Err("its settings must be an object, with a `command` or a `url`".into());
        }
        let is_unclear = |name: &&str| self.given(name).is_some_and(|value| !value.is_boolean());
        if let Some(name) = ["disabled", "enabled"].into_iter().find(is_unclear) {
            return Err(format!("`{name}` must be true or false, without quotes"));
        }
        let filters = |name: &&str| match self.given(name).map(|list| list.as_array()) {
            Some(Some(list)) if matches!(*name, "tools" | "includeTools") => list != &["*"],
            Some(list) => list.is_none_or(|list| !list.is_empty()),
            None => false,
        };
        if let Some(name) = TOOL_FILTERS.into_iter().find(filters) {
            return Err(format!(
                "octo does not read `{name}`. Remove it, and deny tools under [permissions] in \
                 config.toml: deny = [\"mcp__SERVER__TOOL\"]"
            ));
        }
        let kind = self.text("type")?.or(self.text("transport")?).unwrap_or_default();
        match kind.trim().to_lowercase().replace(['-', '_'], "").as_str() {
            "" | "stdio" | "local" | "http" | "streamablehttp" | "remote" => Ok(()),
            _ => Err(format!(
                "octo speaks `stdio` and `http`, not `{kind:.40}`. Most such servers also have an \
                 http address, which ends in /mcp"
            )),
        }
    }

    fn duration(&self, name: &str) -> Result<Option<Duration>, String> {
        let Some(seconds) = self.text(name)? else { return Ok(None) };
        let seconds = seconds.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= 86_400.0);
        let seconds =
            seconds.ok_or_else(|| format!("`{name}` must be above 0 and at most 86400"))?;
        Ok(Some(Duration::from_secs_f64(seconds)))
    }

    fn url(&self) -> Result<Option<String>, String> {
        URL_FIELDS.iter().find_map(|name| self.text(name).transpose()).transpose()
    }

    /// The program and its arguments.
    fn words(&self) -> Result<Vec<String>, String> {
        let Some(command) = self.text("command")? else { return Ok(Vec::new()) };
        let args = match self.given("args") {
            None => Some(Vec::new()),
            Some(args) => args.as_array().and_then(|args| args.iter().map(scalar).collect()),
        };
        let args = args.ok_or(r#"`args` must be a list of strings, as in ["-y", "NAME"]"#)?;
        // Some editors take a whole command line here.
        if args.is_empty() && command.contains(' ') && !Path::new(&command).is_file() {
            return shlex::split(&command).ok_or("`command` has an unclosed quote".into());
        }
        Ok([command].into_iter().chain(args).collect())
    }

    fn pairs(&self, name: &str) -> Result<Vec<(String, String)>, String> {
        let Some(pairs) = self.given(name) else { return Ok(Vec::new()) };
        let pair = |(name, value): (&String, &Value)| Some((name.clone(), scalar(value)?));
        let pairs = pairs.as_object().and_then(|pairs| pairs.iter().map(pair).collect());
        pairs.ok_or_else(|| format!(r#"`{name}` must have the form {{"NAME": "VALUE"}}"#))
    }

    fn text(&self, name: &str) -> Result<Option<String>, String> {
        let text = |value| scalar(value).ok_or_else(|| format!("`{name}` must be a string"));
        let text = self.given(name).map(text).transpose()?;
        Ok(text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    fn given(&self, name: &str) -> Option<&Value> {
        self.fields.get(name).filter(|value| !value.is_null())
    }
}

/// Makes `.` and `--db=./data` mean the project, for a program that starts elsewhere.
fn anchored(word: String, project: &Path) -> String {
    let (option, path) = word.split_at(word.rfind('=').map_or(0, |at| at + 1));
    let path = Path::new(path);
    if !path.starts_with(".") && !path.starts_with("..") {
        return word;
    }
    format!("{option}{}", project.join(path).components().collect::<PathBuf>().display())
}

/// People leave the quotes off a port or a switch.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
