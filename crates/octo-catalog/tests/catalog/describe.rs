use octo_catalog::{AgentType, Skill, describe_skills, describe_types};

use crate::World;

/// The manifest of that many long-winded types and the built-in ones, which must be whole in it.
fn manifest(count: usize) -> String {
    let built_in = World::new().catalog.list().types;
    let custom = (0..count).map(|index| AgentType {
        name: format!("type-{index}"),
        description: if index == 0 { "short".to_owned() } else { "längliche Worte ".repeat(100) },
        source: Some("x.md".into()),
        ..AgentType::default()
    });
    let text = describe_types(&custom.chain(built_in.clone()).collect::<Vec<_>>());
    assert!(text.len() <= 16_000, "{}", text.len());
    assert!(text.contains(&describe_types(&built_in)));
    text
}

#[test]
fn a_few_types_are_shown_whole() {
    let text = manifest(3);
    assert!(text.starts_with("- type-0: short\n") && !text.contains('…'));
    assert!(text.contains("- explore (read-only): ") && text.contains("- general: "));
}

#[test]
fn descriptions_shrink_before_names_go() {
    let text = manifest(100);
    assert!(text.len() > 15_000 && text.contains("- type-0: short\n"));
    assert_eq!(text.matches('…').count(), 99);
    assert_eq!(manifest(1000).lines().count(), 1003);
}

#[test]
fn what_is_left_out_is_counted() {
    let text = manifest(3000);
    let left_out = 3003 - (text.lines().count() - 1);
    assert!(text.lines().last().unwrap().starts_with(&format!("({left_out} more")));
}

#[test]
fn a_description_cannot_forge_a_line() {
    let skill = Skill { name: "a".into(), description: "b\n- c:\x1b d".into(), path: "x".into() };
    assert_eq!(describe_skills(&[skill]), "- a: b - c: d");
}
