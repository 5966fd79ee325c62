// Preloaded into a server that would listen on every address: it gets a free port on loopback
// instead, which is sent to the parent.

import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, { port: 0, host: "127.0.0.1" }, () => {
    process.send?.(this.address() ?? "");
  });
};
