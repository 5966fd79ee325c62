//! What a command line would run, as far as its text tells. This serves the user's allow and deny
//! rules; confinement never rests on it.

use std::ops::Range;

use octo_catalog::Scope;
use tree_sitter::{Node, Parser};

/// Programs that run their arguments as a command.
const WRAPPERS: &[&str] = &[
    "builtin", "command", "doas", "env", "exec", "find", "flock", "ionice", "nice", "nohup", "npx",
    "setsid", "stdbuf", "sudo", "time", "timeout", "xargs",
];
/// Programs that run their arguments as a script.
const SHELLS: &[&str] = &["bash", "dash", "eval", "ksh", "sh", "su", "trap", "watch", "zsh"];
/// What a shell takes for white space.
const BLANKS: [char; 3] = [' ', '\t', '\n'];
/// How many words a command is taken to have where its end is not known.
const LOOKAHEAD: usize = 64;
/// Parsing time can grow faster than the text.
const PARSED_BYTES: usize = 64 * 1024;

/// Syntax that only joins commands or spells out their words.
const PLAIN_SYNTAX: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "redirected_statement",
    "command_name",
    "concatenation",
    "string",
    "raw_string",
    "number",
    "variable_name",
    "special_variable_name",
];
const HARMLESS_REDIRECTS: &[&str] = &[
    "2>&1",
    ">&2",
    "1>&2",
    ">/dev/null",
    "1>/dev/null",
    "2>/dev/null",
    "&>/dev/null",
    "</dev/null",
];

pub struct Line<'a> {
    script: &'a str,
    /// The words of each command, unquoted, wherever in the line it stands.
    commands: Vec<Vec<String>>,
    /// The line does nothing but run `commands`: no substitution, assignment or file redirection.
    plain: bool,
    /// The parser's view of the line can be trusted to be a shell's.
    understood: bool,
}

impl<'a> Line<'a> {
    pub fn parse(script: &'a str) -> Self {
        let mut parser = Parser::new();
        let ready = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        let tree =
            (ready && script.len() <= PARSED_BYTES).then(|| parser.parse(script, None)).flatten();
        // The parser takes for blanks some characters that a shell does not.
        let odd = |c: char| (c.is_control() || c.is_whitespace()) && !BLANKS.contains(&c);
        let understood = tree.as_ref().is_some_and(|tree| !tree.root_node().has_error())
            && !script.contains(odd)
            // A shell joins continued lines first, so this `$` may open a substitution.
            && !script.contains("$\\\n");
        let mut line = Self { script, commands: Vec::new(), plain: true, understood };
        let mut nodes = Vec::from_iter(tree.as_ref().map(|tree| tree.root_node()));
        let mut read_to = 0;
        while let Some(node) = nodes.pop() {
            if node.child_count() == 0 {
                line.check_skipped(read_to..node.start_byte());
                read_to = node.end_byte();
            }
            if line.visit(node) {
                let first = nodes.len();
                nodes.extend(node.named_children(&mut node.walk()));
                nodes[first..].reverse();
            }
        }
        line.check_skipped(read_to..script.len());
        line.plain &= line.understood;
        line
    }

    /// The parser can skip an empty substitution, or an escaped blank that is part of a word.
    fn check_skipped(&mut self, between_tokens: Range<usize>) {
        let skipped = self.script.get(between_tokens).unwrap_or_default();
        self.plain &= !skipped.contains('`');
        self.understood &= !skipped.contains("\\ ") && !skipped.contains("\\\t");
    }

    /// Says whether the node's children need a visit.
    fn visit(&mut self, node: Node) -> bool {
        let script = self.script;
        let text = |node: Node| script.get(node.byte_range()).unwrap_or_default();
        match node.kind() {
            "command" => {
                let mut cursor = node.walk();
                let name = node.child_by_field_name("name");
                let words =
                    name.into_iter().chain(node.children_by_field_name("argument", &mut cursor));
                self.commands.push(words.map(|word| unquote(text(word))).collect());
                // The parser can join two lines that a shell keeps apart.
                let parts: Vec<_> = node.children(&mut cursor).collect();
                self.understood &= parts.windows(2).all(|pair| {
                    let gap = script.get(pair[0].end_byte()..pair[1].start_byte()).unwrap_or("\n");
                    gap.starts_with([' ', '\t']) && !gap.replace("\\\n", "").contains('\n')
                });
            }
            "declaration_command" | "unset_command" => {
                self.commands.push(text(node).split_whitespace().map(unquote).collect());
                self.plain = false;
            }
            "file_redirect" => {
                let harmless = HARMLESS_REDIRECTS.contains(&text(node).replace(' ', "").as_str());
                let mut cursor = node.walk();
                // The parser puts here the arguments that follow a redirection.
                let arguments = node.children_by_field_name("destination", &mut cursor).skip(1);
                let arguments: Vec<_> = arguments.map(|word| unquote(text(word))).collect();
                self.plain &= harmless && arguments.is_empty();
                self.understood &= !text(node).contains('\n');
                if let Some(command) = self.commands.last_mut() {
                    // It also takes the descriptor in `0<file` for an argument.
                    let before = script.get(..node.start_byte()).unwrap_or_default();
                    let before = before.trim_end_matches("\\\n");
                    let is_descriptor = |word: &mut String| {
                        word.parse::<u32>().is_ok() && before.ends_with(word.as_str())
                    };
                    self.plain &= command.pop_if(is_descriptor).is_none();
                    command.extend(arguments);
                }
                return !harmless;
            }
            "word" => self.understood &= !text(node).contains(['`', '$', '\n']),
            // The parser can join a lone `$` to the next word, even on the next line.
            "simple_expansion" => self.understood &= !text(node).trim_start().contains(BLANKS),
            "string_content" => self.plain &= !text(node).replace("\\`", "").contains(['`', '$']),
            kind => self.plain &= PLAIN_SYNTAX.contains(&kind),
        }
        true
    }

    /// Whether each command lies within one of the scopes, and nothing else happens.
    pub fn is_covered_by(&self, scopes: &[Scope]) -> bool {
        let whole = self.script.trim_matches(BLANKS);
        scopes.iter().any(|scope| matches!(scope, Scope::Command(line) if line == whole))
            || (self.plain && !self.commands.is_empty() && self.uncovered(scopes).is_none())
    }

    fn uncovered(&self, scopes: &[Scope]) -> Option<&Vec<String>> {
        self.commands.iter().find(|command| !scopes.iter().any(|scope| covers(scope, command)))
    }

    /// A prefix worth remembering for the first command that these do not cover: the program and
    /// its subcommand if it has one, else the whole command.
    pub fn prefix_to_remember(&self, scopes: &[Scope]) -> Option<String> {
        let command = self.uncovered(scopes).filter(|_| self.plain)?;
        let is_name = |word: &&String| {
            word.starts_with(|c: char| c.is_ascii_lowercase())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
        };
        let program = base_name(command.first()?);
        let length = match command.get(1).filter(is_name).map(String::as_str) {
            _ if WRAPPERS.contains(&program) || SHELLS.contains(&program) => command.len(),
            Some("run" | "exec") if command.get(2).filter(is_name).is_some() => 3,
            Some("run" | "exec") | None => command.len(),
            Some(_) => 2,
        };
        shlex::try_join(command[..length].iter().map(String::as_str)).ok()
    }

    /// Whether any part may run a command with this prefix, also through a wrapper or a shell.
    pub fn may_run(&self, prefix: &str) -> bool {
        let prefix = words(prefix);
        let anywhere = |words: &[String]| {
            (0..words.len())
                .any(|at| starts_like(&words[at..words.len().min(at + LOOKAHEAD)], &prefix))
        };
        let is_in = |list: &[&str], word: &String| list.contains(&base_name(word));
        let mut in_doubt = !self.understood;
        for command in &self.commands {
            let wraps = command.first().is_some_and(|program| is_in(WRAPPERS, program));
            if starts_like(command, &prefix) || (wraps && anywhere(command)) {
                return true;
            }
            // A shell can get its script from any part of the line.
            let programs = if wraps { command.len() } else { 1 };
            in_doubt |= command.iter().take(programs).any(|program| is_in(SHELLS, program));
        }
        // A backslash at a line's end joins lines, unless it is escaped or in a comment.
        let joined = |script: &str| script.replace("\\\n", "");
        in_doubt
            && [&joined(self.script), &joined(&self.script.replace("\\\\", "")), self.script]
                .into_iter()
                .flat_map(|reading| [bare_words(reading), bare_words(&without_redirects(reading))])
                .any(|words| anywhere(&words))
    }
}

/// All of a line's words, without regard to its syntax.
fn bare_words(script: &str) -> Vec<String> {
    let script = script.replace(['"', '\'', '\\'], "");
    let words = script.split(ends_word);
    words.filter(|word| !word.is_empty()).map(Into::into).collect()
}

/// A redirection may stand between a command's words, as in `git 2>&1 push`.
fn without_redirects(script: &str) -> String {
    let mut pieces = script.split(['<', '>']);
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        kept.truncate(kept.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let target = piece.trim_start_matches(['&', '|', ' ', '\t']);
        kept.push(' ');
        kept += target.trim_start_matches(|c| !ends_word(c));
    }
    kept
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || ";&|()`<>".contains(c)
}

pub fn covers(scope: &Scope, command: &[String]) -> bool {
    match scope {
        Scope::CommandPrefix(prefix) => {
            let prefix = words(prefix);
            !prefix.is_empty() && command.starts_with(&prefix)
        }
        Scope::Command(exact) => words(exact) == command,
        Scope::Path(_) | Scope::Host(_) => false,
    }
}

/// Like `starts_with`, but the program may be named by a path, and options may come between the
/// prefix's words: `/usr/bin/git -C x push` starts like `git push`.
fn starts_like(command: &[String], prefix: &[String]) -> bool {
    let (Some((program, arguments)), Some((wanted_program, wanted))) =
        (command.split_first(), prefix.split_first())
    else {
        return false;
    };
    if base_name(program) != base_name(wanted_program) {
        return false;
    }
    let (options, wanted): (Vec<_>, Vec<_>) = wanted.iter().partition(|word| word.starts_with('-'));
    let (mut wanted, mut after_option) = (wanted.into_iter().peekable(), false);
    for word in arguments {
        let is_option = word.starts_with('-');
        if wanted.next_if(|next| *next == word).is_none() && !is_option && !after_option {
            break;
        }
        after_option = is_option;
    }
    wanted.next().is_none() && options.iter().all(|option| arguments.contains(option))
}

fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

pub fn words(text: &str) -> Vec<String> {
    shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(Into::into).collect())
}

fn unquote(word: &str) -> String {
    words(word).join(" ")
}
