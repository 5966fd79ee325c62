//! A model's Markdown as HTML. Only Markdown's own constructs become markup: raw HTML is shown
//! as text, an image becomes a link, and a link leads only to the web or to mail.

use maud::{Html, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::code;

/// Browsers flatten far deeper nesting, and get slow on the way there.
const MOST_DEPTH: usize = 64;

pub fn render(text: &str) -> Html {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut parser, mut safe) = (Parser::new_ext(text, options), Vec::new());
    let (mut depth, mut columns, mut column) = (0, Vec::new(), 0);
    let raw = |markup: String| Event::InlineHtml(markup.into());
    while let Some(event) = parser.next() {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => {}
            Event::Start(_) if depth == MOST_DEPTH => return html! { pre.plain { (text) } },
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        safe.push(match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                let language = info.split([' ', ',']).next().unwrap_or_default();
                raw(code::block(language, &content(&mut parser)).into_string())
            }
            Event::Start(Tag::CodeBlock(_)) => {
                raw(code::block("", &content(&mut parser)).into_string())
            }
            Event::Start(Tag::HtmlBlock) => {
                raw(html! { p.plain { (content(&mut parser)) } }.into_string())
            }
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::Link { link_type: LinkType::Email, dest_url, .. }) => {
                raw(open_link(&format!("mailto:{dest_url}"), "link"))
            }
            Event::Start(Tag::Link { dest_url, .. }) => raw(open_link(&dest_url, "link")),
            Event::Start(Tag::Image { dest_url, .. }) => raw(open_link(&dest_url, "image")),
            Event::End(TagEnd::Link | TagEnd::Image) => raw("</a>".into()),
            // The writer would align cells by inline styles, which the page's policy forbids.
            Event::Start(Tag::Table(alignments)) => {
                (columns, column) = (alignments, 0);
                Event::Start(Tag::Table(Vec::new()))
            }
            Event::Start(Tag::TableCell) => {
                let side = match columns.get(column % columns.len().max(1)) {
                    Some(Alignment::Right) => "right",
                    Some(Alignment::Center) => "center",
                    _ => "left",
                };
                column += 1;
                let tag = if column <= columns.len() { "th" } else { "td" };
                raw(format!("<{tag} class=\"{side}\">"))
            }
            other => other,
        });
    }
    let mut markup = String::new();
    pulldown_cmark::html::push_html(&mut markup, safe.into_iter());
    Html::from_already_escaped(markup)
}

/// The text of the block that has just begun, up to and including its end.
fn content(parser: &mut Parser<'_>) -> String {
    let texts = parser.map_while(|event| match event {
        Event::Text(text) | Event::Html(text) => Some(text.into_string()),
        _ => None,
    });
    texts.collect()
}

fn open_link(address: &str, class: &str) -> String {
    let scheme = address.split_once(':').unwrap_or_default().0.to_ascii_lowercase();
    let href = matches!(scheme.as_str(), "http" | "https" | "mailto").then_some(address);
    let whole = html! {
        a class=(class) href=[href] title=(address) target="_blank" rel="noopener noreferrer" {}
    };
    whole.into_string().trim_end_matches("</a>").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn raw_html_is_text() {
        for hostile in [
            "<script>alert(1)</script>",
            "a <img src=x onerror=alert(1)> b",
            "  <script>\n\n</script>",
            "> - <script\n>",
            "```\"><script>\n</code><script>\n```",
            "| <img> |\n|:-:|\n| <script> |",
            "[a](http://x/\"><script>)",
            "![<img>](x \"<script>\")",
        ] {
            let page = render(hostile).into_string();
            assert!(!page.contains("<script") && !page.contains("<img"), "{page}");
        }
    }

    #[test]
    fn only_web_and_mail_links_lead_anywhere() {
        for inert in ["javascript:x", "JaVa&#115;cript:x", "data:text/html,x", "/api", "//a.test"] {
            assert!(
                !render(&format!("[a]({inert}) ![b]({inert})")).into_string().contains("href"),
                "{inert}"
            );
        }
        assert!(
            render("![b](https://a.test/b.png)")
                .into_string()
                .contains(r#"href="https://a.test/b.png""#)
        );
        assert!(render("<me@a.test>").into_string().contains(r#"href="mailto:me@a.test""#));
    }

    #[test]
    fn tables_align_without_inline_styles() {
        let page = render("| a | b |\n|---|--:|\n| 1 | 2 |").into_string();
        assert!(page.contains(r#"<th class="right">b</th>"#), "{page}");
        assert!(page.contains(r#"<td class="left">1</td>"#), "{page}");
    }

    #[test]
    fn absurd_nesting_is_shown_as_written() {
        assert!(render(&">".repeat(10_000)).into_string().starts_with("<pre"));
    }
}
