//! Slows the scripted model to the speed of a real one, so that there is something to watch.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use octo_model::{HttpRequest, HttpResponse, Transport};

const FIRST_BYTE: Duration = Duration::from_millis(900);
const PER_PIECE: Duration = Duration::from_millis(110);
/// About one event of the stream.
const PIECE_BYTES: usize = 160;

pub struct Paced(pub Arc<dyn Transport>);

impl Transport for Paced {
    fn post(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpResponse, String>> {
        let answer = self.0.post(request);
        let paced = async move {
            tokio::time::sleep(FIRST_BYTE).await;
            let response = answer.await?;
            let pieces = response.body.flat_map(|chunk| {
                stream::iter(match chunk {
                    Ok(bytes) => {
                        bytes.chunks(PIECE_BYTES).map(|piece| Ok(bytes.slice_ref(piece))).collect()
                    }
                    Err(cause) => vec![Err(cause)],
                })
            });
            let body = pieces.then(|piece| tokio::time::sleep(PER_PIECE).map(|()| piece)).boxed();
            Ok(HttpResponse { body, ..response })
        };
        paced.boxed()
    }
}
