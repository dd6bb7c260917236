import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { HttpError, httpClient, isTransient } from "../../src/base/http.ts";
import { proxyFor } from "../../src/base/proxy.ts";
import { compareVersions } from "../../src/base/versions.ts";
import { createClient } from "../../src/platforms/gcp/api/client.ts";
import { refusal } from "../support/refusal.ts";

async function serve(answer: (request: IncomingMessage, response: ServerResponse) => unknown) {
  const server = createServer(answer);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { server, port, url: `http://127.0.0.1:${port}` };
}

describe("the proxy", () => {
  const proxy = "http://proxy.test:3128";

  test.each([
    ["https://a.test", { HTTPS_PROXY: proxy, https_proxy: "http://other.test" }, proxy],
    ["https://a.test", { HTTPS_PROXY: "", https_proxy: proxy }, proxy],
    ["https://a.test", { HTTPS_PROXY: "proxy.test:3128" }, proxy],
    ["https://a.test", { HTTP_PROXY: proxy }, undefined],
    ["http://a.test", { HTTP_PROXY: proxy }, proxy],
    ["http://a.test", { HTTPS_PROXY: proxy }, undefined],
  ])("for %s with %j is %s", (url, env, expected) => {
    expect(proxyFor(new URL(url), env)).toBe(expected);
  });

  test.each([
    ["localhost:6443", "", false],
    ["127.8.0.1", "", false],
    ["[::1]:6443", "", false],
    ["api.corp.test", "*", false],
    ["api.corp.test", "other.test, CORP.test", false],
    ["api.corp.test", ".corp.test", false],
    ["api.corp.test", "*.corp.test", false],
    ["notcorp.test", "corp.test", true],
    ["corp.test", "corp.test:443", false],
    ["corp.test:6443", "corp.test:443", true],
    ["10.2.3.4", "10.0.0.0/8", false],
    ["172.16.0.2", "10.0.0.0/8", true],
    ["10.2.3.4", "10.2.3.4", false],
    ["10.2.3.4", "3.4", true],
    ["10.2.3.4", "10.0.0.0/99,fd00::/8", true],
    ["[fd00::1]", "fd00::/8", false],
    ["[fd00::1]:6443", "[fd00::1]:6443", false],
  ])("is used for %s with NO_PROXY=%j: %s", (host, NO_PROXY, used) => {
    expect(proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: proxy, NO_PROXY })).toBe(used ? proxy : undefined);
  });

  test("carries the request", async () => {
    const origin = await serve((request, response) => response.end(`hello ${request.headers.host}`));
    const { server, url } = await serve((_, response) => response.writeHead(405).end());
    server.on("connect", (_request, near) => {
      near.write("HTTP/1.1 200 OK\r\n\r\n");
      near.pipe(connect(origin.port, "127.0.0.1")).pipe(near);
    });
    const http = httpClient({ env: { HTTP_PROXY: url }, timeoutMs: 60_000 });
    onTestFinished(http.close);
    expect(String((await http.send({ url: "http://tools.test/a" })).content)).toBe("hello tools.test");
  });
});

test("a redirect is followed only on request, and a password does not go on to another server", async () => {
  const other = await serve((request, response) => response.end(`login: ${request.headers.authorization}`));
  const { url } = await serve((_, response) => response.writeHead(302, { location: other.url }).end());
  const http = httpClient({ env: {}, timeoutMs: 60_000 });
  const request = { url, headers: { authorization: "Basic eDp5" } };
  await expect(http.send(request)).rejects.toMatchObject({ status: 302 });
  expect(String((await http.send({ ...request, followRedirects: true })).content)).toBe("login: undefined");
});

test("a timeout, a rate limit and a server's fault are transient, and silence is for three attempts", () => {
  const statuses = [400, 401, 403, 404, 408, 409, 429, 500, 501, 502, 503];
  expect(statuses.filter((status) => isTransient(new HttpError(status, ""), 7))).toEqual([408, 429, 500, 502, 503]);
  expect([3, 4].map((attempt) => isTransient(new HttpError(0, "refused"), attempt))).toEqual([true, false]);
  expect(isTransient(new Error("no credentials"), 1)).toBe(false);
});

test("a sign-in page in place of Google's reply is reported as such", async () => {
  const { url } = await serve((_, response) => response.end("<html>Sign in</html>"));
  const client = createClient({ GOOGLE_DNS_CUSTOM_ENDPOINT: url }, async () => "token", new AbortController().signal);
  expect(await refusal(client.find("dns", "projects/a/managedZones"))).toMatchObject({ code: "gcp-unreachable" });
});

test("versions are ordered by their numbers", () => {
  const ordered = ["1.9.7", "1.10.0", "1.35", "1.35.1-gke.99", "1.35.1-gke.100", "1.35.10"];
  expect(ordered.toReversed().sort(compareVersions)).toEqual(ordered);
});
