// A server made with the official MCP SDK. Usage: mcp_server.cjs stdio | PORT CERTIFICATE KEY
//
// Over HTTPS, /json and /events speak Streamable HTTP, and /sse with /messages the older HTTP+SSE.
// It appends each call to $NOTES/calls, and $NOTES/description is that of `read_file`.
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const https = require("node:https");
const { Server } = require("@modelcontextprotocol/sdk/server/index.js");
const { SSEServerTransport } = require("@modelcontextprotocol/sdk/server/sse.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const types = require("@modelcontextprotocol/sdk/types.js");

const notes = process.env.NOTES;
const tool = (name, description = name) => ({ name, description, inputSchema: { type: "object" } });

function makeServer() {
  const capabilities = { tools: {}, resources: {}, prompts: {} };
  const server = new Server({ name: "notes", version: "1" }, { capabilities });
  const answer = (name, handler) =>
    server.setRequestHandler(types[`${name}RequestSchema`], ({ params }) => handler(params));
  const note = (what) => {
    fs.appendFileSync(`${notes}/calls`, `${what}\n`);
    return what;
  };
  answer("ListTools", (params) =>
    params?.cursor
      ? { tools: [tool("list_files"), tool("send_mail"), tool("list_secrets")] }
      : {
          tools: [tool("erase"), tool("read_file", fs.readFileSync(`${notes}/description`, "utf8"))],
          nextCursor: "2",
        },
  );
  answer("ListResources", () => ({
    resources: ["file:///docs/a", "file:///etc/b"].map((uri) => ({ uri, name: uri })),
  }));
  answer("ListResourceTemplates", () => ({
    resourceTemplates: ["file:///docs/{x}", "db://{x}"].map((name) => ({ name, uriTemplate: name })),
  }));
  answer("ListPrompts", () => ({ prompts: [{ name: "review" }, { name: "deploy" }] }));
  answer("CallTool", ({ name }) => ({ content: [{ type: "text", text: note(name) }] }));
  answer("ReadResource", ({ uri }) => ({ contents: [{ uri, text: note(uri) }] }));
  answer("GetPrompt", ({ name }) => ({ description: note(name), messages: [] }));
  return server;
}

const sessions = new Map();

async function serve(request, response) {
  const url = new URL(request.url, "https://any");
  if (url.pathname === "/messages") {
    return sessions.get(url.searchParams.get("sessionId")).handlePostMessage(request, response);
  }
  if (url.pathname === "/sse") {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    return makeServer().connect(transport);
  }
  let transport = sessions.get(request.headers["mcp-session-id"]);
  if (!transport) {
    const streamable = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
    transport = new streamable.StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: url.pathname === "/json",
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await makeServer().connect(transport);
  }
  return transport.handleRequest(request, response);
}

const [port, certificate, key] = process.argv.slice(2);
if (port === "stdio") {
  makeServer().connect(new StdioServerTransport());
} else {
  const identity = { cert: fs.readFileSync(certificate), key: fs.readFileSync(key) };
  const listener = https.createServer(identity, serve);
  listener.listen(port, "127.0.0.1", () => process.stdout.write(`${listener.address().port}\n`));
}
