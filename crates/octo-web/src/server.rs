//! The listening socket, and what it serves.

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use octo_protocol::ModelId;
use octo_store::Store;
use tokio::net::TcpListener;

use crate::access::{self, Access};
use crate::app::App;
use crate::drivers::Drivers;
use crate::error::{self, BODY_BYTES};
use crate::{Host, api, assets, ui};

/// "octo" on a phone's keys. A steady port lets the browser remember the theme.
const USUAL_PORT: u16 = 6286;

pub struct Server {
    listener: TcpListener,
    access: Arc<Access>,
    app: App,
}

impl Server {
    /// Binds loopback: `port`, or else the usual port if it is free, or else any. New sessions
    /// get `model` and `cwd` unless they name others.
    pub async fn bind(
        host: impl Host,
        store: Store,
        model: ModelId,
        cwd: PathBuf,
        port: Option<u16>,
    ) -> io::Result<Self> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = match (bind(port.unwrap_or(USUAL_PORT)).await, port) {
            (Err(_), None) => bind(0).await?,
            (Err(error), Some(port)) => {
                let why = format!("cannot listen on port {port}: {error}. Choose another --port");
                return Err(io::Error::new(error.kind(), why));
            }
            (Ok(listener), _) => listener,
        };
        let access = Arc::new(Access::new(listener.local_addr()?.port())?);
        let host: Arc<dyn Host> = Arc::new(host);
        let drivers = Arc::new(Drivers::new(host.clone(), store.clone()));
        let app = App { host, store, drivers, readings: Arc::default(), model, cwd };
        Ok(Self { listener, access, app })
    }

    /// The address to open, with the token.
    pub fn url(&self) -> String {
        self.access.url()
    }

    /// Serves until `stop`, then suspends the sessions at work so that they can be continued.
    pub async fn run(self, stop: impl Future<Output = ()>) -> io::Result<()> {
        let drivers = self.app.drivers.clone();
        let routes = Router::new()
            .nest("/api", api::routes())
            .nest("/ui", ui::routes())
            .layer(middleware::from_fn_with_state(self.access.clone(), access::require_token))
            .route("/assets/{name}", get(assets::file))
            .fallback(get(assets::shell))
            .layer(DefaultBodyLimit::max(BODY_BYTES))
            .layer(middleware::map_response(error::as_json))
            .layer(middleware::from_fn_with_state(self.access, access::front_door))
            .with_state(self.app);
        // Small frames must not wait for an acknowledgement.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::select! {
            served = axum::serve(listener, routes) => served?,
            () = stop => {}
        }
        drivers.close_all().await.map_err(|failure| io::Error::other(failure.message))
    }
}
