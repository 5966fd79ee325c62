//! Pictures that a model can be shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::ImageType;
use octo_model::Image;

use crate::Output;

/// The strictest provider takes 5 MB of base64 and 8,000 pixels a side. An image that it refuses
/// would stay in the history, and fail every later request.
const MOST_BYTES: usize = 3_750_000;
const MOST_PIXELS: usize = 8000;

/// `None` if this is not such a picture.
pub fn show(name: &str, bytes: &[u8]) -> Option<Output> {
    let ends = |trailer: &[u8]| memchr::memmem::rfind(bytes, trailer).is_some();
    let (media_type, whole) = match imagesize::image_type(bytes).ok()? {
        ImageType::Png => ("image/png", ends(b"IEND")),
        ImageType::Jpeg => ("image/jpeg", ends(b"\xff\xd9")),
        ImageType::Gif => ("image/gif", ends(b"\0;")),
        ImageType::Webp => ("image/webp", true),
        _ => return None,
    };
    let size =
        imagesize::blob_size(bytes).ok().filter(|size| whole && size.width * size.height > 0)?;
    let about =
        format!("{name}: {media_type}, {}x{}, {} bytes", size.width, size.height, bytes.len());
    if bytes.len() > MOST_BYTES || size.width.max(size.height) > MOST_PIXELS {
        return Some(Output::error(format!(
            "{about}. The limit is {MOST_BYTES} bytes and {MOST_PIXELS} pixels a side: make a \
             smaller copy in $TMPDIR and read that."
        )));
    }
    let image = Image { media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) };
    Some(Output { image: Some(image), ..Output::ok(about) })
}
