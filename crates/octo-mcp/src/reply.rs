//! What a tool gave back.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    /// In base64, and not yet checked.
    pub images: Vec<String>,
    pub is_error: bool,
}

impl Reply {
    pub(crate) fn new(result: CallToolResult) -> Self {
        let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
        let (mut parts, mut images) = (Vec::new(), Vec::new());
        for block in result.content {
            match block {
                ContentBlock::Text(block) => parts.push(block.text),
                ContentBlock::Image(block) => images.push(block.data),
                ContentBlock::Resource(block) => parts.push(resource(block.resource)),
                ContentBlock::ResourceLink(link) => {
                    parts.push(format!("[{}: {}]", link.name, link.uri))
                }
                _ => parts.push("[Audio or other content, which octo can't show]".into()),
            }
        }
        // Where there is text, it usually says the same.
        parts.extend(result.structured_content.filter(|_| !has_text).map(|data| data.to_string()));
        Self { text: parts.join("\n"), images, is_error: result.is_error == Some(true) }
    }
}

fn resource(contents: ResourceContents) -> String {
    match contents {
        ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
        ResourceContents::BlobResourceContents { uri, .. } => format!("[{uri}: binary, not shown]"),
        _ => "[A resource that octo can't show]".into(),
    }
}
