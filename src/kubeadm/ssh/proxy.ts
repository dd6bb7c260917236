import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Transport } from "./transport.ts";

/**
 * Serves an HTTP proxy on loopback through which Helm reaches one API server by way of the bastion, and nothing else.
 * It keeps the process alive only while a connection is open.
 */
export async function serveProxy(server: string, openTransport: () => Transport): Promise<string> {
  const { hostname, port } = new URL(server);
  const proxy = createServer((_, response) => response.writeHead(405).end());
  proxy.on("connect", async (request, near, head) => {
    const transport = openTransport();
    near.on("error", () => near.destroy()).on("close", () => transport.close());
    if (request.url !== `${hostname}:${port || 443}`) return void near.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    try {
      const far = await transport.throughBastion(hostname, Number(port || 443));
      near.write("HTTP/1.1 200 Connection established\r\n\r\n");
      far.on("error", () => near.destroy()).write(head);
      near
        .on("end", () => near.destroy())
        .pipe(far)
        .pipe(near);
    } catch {
      near.end("HTTP/1.1 502 Bad Gateway\r\n\r\n", () => near.destroy());
    }
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
}
