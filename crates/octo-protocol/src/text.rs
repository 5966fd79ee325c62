//! Wording that every front end shares.

use std::borrow::Cow;

use octo_model::{Call, Usage};
use serde::Deserialize;

use crate::{AgentRow, Status, WorktreeState, now_ms};

/// Makes text safe to print to a terminal: every control character but newline and tab, and each
/// character that reorders text, becomes a visible one. CRLF becomes LF.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let harmful = |c: char| (c.is_control() && c != '\n' && c != '\t') || reorders(c);
    if !text.contains(harmful) {
        return Cow::Borrowed(text);
    }
    let picture =
        |c: char| char::from_u32(0x2400 + c as u32).filter(|_| c < ' ').unwrap_or('\u{fffd}');
    Cow::Owned(
        text.replace("\r\n", "\n")
            .chars()
            .map(|c| if harmful(c) { picture(c) } else { c })
            .collect(),
    )
}

/// Harmless text on one line, of at most `most` characters.
pub fn one_line(text: &str, most: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
    let mut line: Vec<char> = words.skip(1).take(most + 1).collect();
    if line.len() > most {
        line.truncate(most.saturating_sub(1));
        line.push('…');
    }
    harmless(&String::from_iter(line)).into_owned()
}

/// The argument that says most about a call, on one line.
pub fn call_subject(call: &Call) -> String {
    #[derive(Default, Deserialize)]
    struct Telling {
        command: Option<String>,
        pattern: Option<String>,
        path: Option<String>,
        url: Option<String>,
        description: Option<String>,
        subagent_type: Option<String>,
        agent_id: Option<String>,
        name: Option<String>,
        id: Option<String>,
        text: Option<String>,
    }
    let Telling {
        command,
        pattern,
        path,
        url,
        description,
        subagent_type,
        agent_id,
        name,
        id,
        text,
    } = serde_json::from_str(&call.arguments).unwrap_or_default();
    let task = subagent_type
        .map(|kind| description.map_or(kind.clone(), |label| format!("{kind}: {label}")));
    let subject =
        [command, pattern, path, url, task, agent_id, name, id, text].into_iter().flatten().next();
    one_line(&subject.unwrap_or_default(), 200)
}

/// A call's tool and subject, on one line.
pub fn call(call: &Call) -> String {
    format!("{} {}", one_line(&call.name, 64), call_subject(call)).trim_end().to_owned()
}

pub fn status(status: Status, cause: Option<&str>) -> String {
    cause.map_or_else(|| status.to_string(), |cause| format!("{status} ({cause})"))
}

/// The totals of the work that a stopped child has left in its worktree, neither applied nor
/// discarded.
pub fn unapplied(row: &AgentRow) -> Option<&str> {
    match row.worktree.as_ref().filter(|_| !row.status.is_active())? {
        WorktreeState::Changed(diffstat) => Some(diffstat.lines().next_back().unwrap_or_default()),
        WorktreeState::Open => Some("changes not yet counted"),
        _ => None,
    }
}

/// "x" for the "a/x b/x" that heads a file in a git patch. A rename keeps both names.
pub fn patched_file(both: &str) -> &str {
    let once = both.split_at_checked(both.len() / 2).and_then(|(old, new)| {
        old.strip_prefix("a/").filter(|old| new.strip_prefix(" b/") == Some(old))
    });
    once.unwrap_or(both)
}

/// A Markdown code block that nothing in `text` can end.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "950", "12.3k", "4.1M".
pub fn tokens(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        1_000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// "$0.012", "$4.20", or "$?" where the model's price is unknown.
pub fn cost(usage: &Usage) -> String {
    match usage.cost_usd {
        None if usage.total() == 0 => "$0.000".into(),
        None => "$?".into(),
        Some(usd) if usd < 1.0 => format!("${usd:.3}"),
        Some(usd) => format!("${usd:.2}"),
    }
}

/// "71%": how much of what was sent came from the provider's cache.
pub fn cache_share(usage: &Usage) -> String {
    format!("{:.0}%", 100.0 * usage.cache_share())
}

/// "just now", "5m ago", "30h ago", "3d ago".
pub fn age(at_ms: u64) -> String {
    match now_ms().saturating_sub(at_ms) / 60_000 {
        0 => "just now".into(),
        minutes @ 1..60 => format!("{minutes}m ago"),
        minutes @ 60..2880 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

/// "0.4s", "42s", "3m05s", "2h10m".
pub fn duration(ms: u64) -> String {
    match ms / 1000 {
        ..10 => format!("{}.{}s", ms / 1000, ms % 1000 / 100),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_become_visible() {
        assert_eq!(
            harmless("a\x1b]52;c;x\x07\r\nb\rc\u{9b}\u{202e}\t"),
            "a␛]52;c;x␇\nb␍c\u{fffd}\u{fffd}\t"
        );
    }

    #[test]
    fn one_line_folds_and_cuts() {
        assert_eq!(one_line("  two\n\n words ", 9), "two words");
        assert_eq!(one_line("two words", 8), "two wor…");
    }

    #[test]
    fn a_call_is_summed_up_by_its_main_argument() {
        let summary = |name: &str, arguments: &str| {
            call(&Call { id: "1".into(), name: name.into(), arguments: arguments.into() })
        };
        assert_eq!(summary("grep", r#"{"path":"src","pattern":"fn main"}"#), "grep fn main");
        assert_eq!(
            summary("sub_agent", r#"{"subagent_type":"explore","description":"x"}"#),
            "sub_agent explore: x"
        );
        assert_eq!(summary("grep", "{broken"), "grep");
    }

    #[test]
    fn figures_are_short() {
        assert_eq!([950, 12_340, 999_990].map(tokens), ["950", "12.3k", "1.0M"]);
        assert_eq!(
            [450, 42_000, 185_000, 7_800_000].map(duration),
            ["0.4s", "42s", "3m05s", "2h10m"]
        );
        let ages = [90, 3 * 1440].map(|minutes| age(now_ms() - minutes * 60_000));
        assert_eq!(ages, ["1h ago", "3d ago"]);
    }

    #[test]
    fn no_text_ends_its_fence() {
        assert_eq!(fenced("", "a\n````\n"), "`````\na\n````\n`````");
    }
}
