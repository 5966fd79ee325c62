//! Code and diffs. A block arrives plain, and the page asks for its colours once it is in view.

use std::sync::LazyLock;

use maud::{Html, html};
use octo_protocol::text::harmless;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::icon::Icon;

/// Past these, code stays plain: some grammars take quadratic time in a line's length.
const MOST_BYTES: usize = 100_000;
const MOST_LINE_BYTES: usize = 2_000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The class for each kind of token. The first that matches the innermost scope wins.
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let classes = [
        ("comment", "comment"),
        ("string", "string"),
        ("constant", "constant"),
        ("keyword.operator", ""),
        ("keyword", "keyword"),
        ("storage", "keyword"),
        ("entity.name.tag", "keyword"),
        ("entity", "entity"),
        ("variable.function", "entity"),
        ("support", "entity"),
        ("markup.heading", "keyword"),
    ];
    classes
        .into_iter()
        .filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class)))
        .collect()
});

pub fn block(language: &str, code: &str) -> Html {
    let code = code.strip_suffix('\n').unwrap_or(code);
    let colourable = !language.is_empty() && code.len() <= MOST_BYTES;
    html! {
        div.code {
            header {
                span { (language) }
                button.quiet type="button" data-copy title="Copy" aria-label="Copy the code" { (Icon::Copy) }
            }
            @if matches!(language, "diff" | "patch") { (diff(code)) } @else {
                pre { code data-language=[colourable.then_some(language)] { (harmless(code)) } }
            }
        }
    }
}

/// The same text, with its tokens in spans. Blocks.
pub fn highlight(language: &str, code: &str) -> Html {
    let fits = code.len() <= MOST_BYTES && code.lines().all(|line| line.len() <= MOST_LINE_BYTES);
    let tokens = fits.then(|| tokens(language, code)).flatten();
    html! {
        @for (class, text) in tokens.unwrap_or_else(|| vec![("", code.into())]) {
            @if class.is_empty() { (text) } @else { span class=(class) { (text) } }
        }
    }
}

fn tokens(language: &str, code: &str) -> Option<Vec<(&'static str, String)>> {
    let mut parser = ParseState::new(SYNTAXES.find_syntax_by_token(language)?);
    let (mut scopes, mut tokens) = (ScopeStack::new(), Vec::<(&str, String)>::new());
    for line in code.split_inclusive('\n') {
        for (text, step) in
            ScopeRegionIterator::new(&parser.parse_line(line, &SYNTAXES).ok()?, line)
        {
            scopes.apply(step).ok()?;
            let known = |scope: &Scope| CLASSES.iter().find(|(kind, _)| kind.is_prefix_of(*scope));
            let class = scopes.as_slice().iter().rev().find_map(known).map_or("", |found| found.1);
            match tokens.last_mut() {
                Some((last, run)) if *last == class || text.is_empty() => run.push_str(text),
                _ => tokens.push((class, text.into())),
            }
        }
    }
    Some(tokens)
}

pub fn diff(hunks: &str) -> Html {
    let class = |line: &str| match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        Some('@') => "hunk",
        _ => "kept",
    };
    html! {
        pre.diff { code { @for line in harmless(hunks).lines() { span class=(class(line)) { (line) "\n" } } } }
    }
}

pub fn diff_size(hunks: &str) -> Html {
    let count = |sign| hunks.lines().filter(|line| line.starts_with(sign)).count();
    html! { span.size { ins { "+" (count('+')) } " " del { "−" (count('-')) } } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_get_classes_and_stay_text() {
        let page = highlight("rust", "let a = \"<b>\"; // c").into_string();
        assert!(page.contains(r#"<span class="keyword">let</span>"#), "{page}");
        assert!(page.contains(r#"<span class="string">&quot;&lt;b&gt;&quot;</span>"#), "{page}");
        assert_eq!(highlight("no-such-language", "<b>").into_string(), "&lt;b&gt;");
    }
}
