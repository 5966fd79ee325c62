//! octo's tools, and the names under which other agents know them.

use crate::text::{fold, resembles};

/// What the brackets after a tool's name may hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Command,
    Path,
    Host,
    Nothing,
}

pub struct Tool {
    pub name: &'static str,
    pub takes: Takes,
    pub writes: bool,
    /// Folded. An alias never names a tool that could do less in its own agent.
    aliases: &'static [&'static str],
}

pub const CHILD_TOOLS: &[Tool] = &[
    Tool {
        name: "read_file",
        takes: Takes::Path,
        writes: false,
        aliases: &["read", "view", "readmanyfiles"],
    },
    Tool {
        name: "grep",
        takes: Takes::Path,
        writes: false,
        aliases: &["search", "grepsearch", "searchfilecontent"],
    },
    Tool {
        name: "glob",
        takes: Takes::Path,
        writes: false,
        aliases: &["ls", "list", "listdir", "listdirectory", "filesearch"],
    },
    Tool { name: "write_file", takes: Takes::Path, writes: true, aliases: &["write"] },
    Tool {
        name: "edit_file",
        takes: Takes::Path,
        writes: true,
        aliases: &["edit", "multiedit", "editfiles", "replace", "patch", "applypatch"],
    },
    Tool {
        name: "terminal",
        takes: Takes::Command,
        writes: true,
        aliases: &["bash", "shell", "execute", "runcommands", "runshellcommand", "runinterminal"],
    },
    Tool { name: "web_fetch", takes: Takes::Host, writes: false, aliases: &["fetch", "web"] },
    Tool { name: "skill", takes: Takes::Nothing, writes: false, aliases: &[] },
];

pub const ROOT_TOOLS: &[&str] = &[
    "terminal_output",
    "terminal_kill",
    "remember",
    "sub_agent",
    "sub_agent_send",
    "sub_agent_status",
    "sub_agent_kill",
    "sub_agent_apply",
    "workflow",
];

/// Common tools of other agents that no child has here. Folded.
const FOREIGN_TOOLS: &[&str] = &[
    "agent",
    "askuserquestion",
    "bashoutput",
    "codesearch",
    "doomloop",
    "exitplanmode",
    "killbash",
    "killshell",
    "lsp",
    "notebookedit",
    "notebookread",
    "question",
    "sendmessage",
    "slashcommand",
    "task",
    "todoread",
    "todowrite",
    "websearch",
];

impl Tool {
    fn spellings(&self) -> impl Iterator<Item = &'static str> {
        self.aliases.iter().copied().chain([self.name])
    }
}

pub fn child_tool(name: &str) -> Option<&'static Tool> {
    let name = fold(name);
    CHILD_TOOLS.iter().find(|tool| tool.spellings().any(|known| is_spelling(known, &name)))
}

pub fn root_tool(name: &str) -> Option<&'static str> {
    let name = fold(name);
    ROOT_TOOLS.iter().copied().find(|known| is_spelling(known, &name))
}

pub fn is_foreign(name: &str) -> bool {
    FOREIGN_TOOLS.contains(&fold(name).as_str())
}

/// The tool that an unknown name may be a misspelling of.
pub fn lookalike(name: &str) -> Option<&'static str> {
    let name = fold(name);
    let tool = CHILD_TOOLS.iter().find(|tool| tool.spellings().any(|s| resembles(&name, &fold(s))));
    tool.map(|tool| tool.name)
}

fn is_spelling(known: &str, folded: &str) -> bool {
    known.bytes().filter(|&byte| byte != b'_').eq(folded.bytes())
}
