//! Small helpers for names and messages.

/// Collapses whitespace and control characters, so that text can't forge a line or drive a terminal.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The spelling under which `read_only`, `read-only` and `readOnly` are one name.
pub fn fold(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether a folded name is a slip or two away from `known`.
pub fn resembles(name: &str, known: &str) -> bool {
    let slips = if known.len() < 8 { 1 } else { 2 };
    name.len().abs_diff(known.len()) <= slips && strsim::osa_distance(name, known) <= slips
}

/// Lists names for an error message. Of a long list, those most like `wanted` are shown.
pub fn name_list(names: &[String], wanted: &str) -> String {
    const SHOWN: usize = 40;
    if names.is_empty() {
        return "none".to_owned();
    }
    if names.len() <= SHOWN {
        return names.join(", ");
    }
    let wanted = &wanted[..wanted.floor_char_boundary(64)];
    let mut nearest: Vec<&str> = names.iter().map(String::as_str).collect();
    nearest.sort_by_cached_key(|name| (!name.contains(wanted), strsim::osa_distance(name, wanted)));
    format!("{}, and {} more", nearest[..SHOWN].join(", "), names.len() - SHOWN)
}
