//! Line icons, drawn on a grid of 16.

use maud::{Output, ToHtml, html};

#[derive(Clone, Copy)]
pub enum Icon {
    Agent,
    Alert,
    Background,
    Branch,
    Check,
    Chevron,
    Clock,
    Copy,
    Cross,
    Eye,
    Menu,
    More,
    Pause,
    Plus,
    Send,
    Shield,
    Spinner,
    Stop,
    Theme,
}

impl ToHtml for Icon {
    fn append_html_to(&self, output: &mut Output) {
        let path = match self {
            Self::Agent => "M6 2h4v4H6zM2 10h4v4H2zM10 10h4v4h-4zM8 6v2M4 10V8h8v2",
            Self::Alert => "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
            Self::Background => "M8 2.5l6 3.5-6 3.5L2 6zM2 10l6 3.5 6-3.5",
            Self::Branch => {
                "M4 2v12M4 11c0-4 8-1 8-5.5M12 2a1.75 1.75 0 100 3.5A1.75 1.75 0 0012 2"
            }
            Self::Check => "M3 8.5l3.5 3.5L13 4.5",
            Self::Chevron => "M6 4l4 4-4 4",
            Self::Clock => "M8 2a6 6 0 100 12A6 6 0 008 2M8 5v3l2 1.5",
            Self::Copy => "M6 6h8v8H6zM3.5 10H2V2h8v1.5",
            Self::Cross => "M4 4l8 8M12 4l-8 8",
            Self::Eye => {
                "M1.5 8c3.5-6 9.5-6 13 0-3.5 6-9.5 6-13 0M8 6.5a1.5 1.5 0 100 3 1.5 1.5 0 000-3"
            }
            Self::Menu => "M2 4h12M2 8h12M2 12h12",
            Self::More => "M3 7.5v1h.5v-1zM7.75 7.5v1h.5v-1zM12.5 7.5v1h.5v-1z",
            Self::Pause => "M5.5 3.5v9M10.5 3.5v9",
            Self::Plus => "M8 3v10M3 8h10",
            Self::Send => "M8 13V3M3.5 7.5L8 3l4.5 4.5",
            Self::Shield => "M8 1.5l5.5 2V8c0 3-2.5 5.5-5.5 6.5C5 13.5 2.5 11 2.5 8V3.5z",
            Self::Spinner => "M8 2.5A5.5 5.5 0 112.5 8",
            Self::Stop => "M4 4h8v8H4z",
            Self::Theme => "M8 2a6 6 0 100 12A6 6 0 008 2v12M10 3v10M12 4v8",
        };
        output.push(html! { svg.icon viewBox="0 0 16 16" aria-hidden="true" { path d=(path) {} } });
    }
}
