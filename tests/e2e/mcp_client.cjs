// The official MCP SDK's client. Usage: mcp_client.cjs URL | COMMAND...
//
// Each line of stdin is `[METHOD, PARAMS]`, for the client's method of that name. Each line of stdout
// is `{result}` or `{error, code}`, as they come.
const readline = require("node:readline");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");

function transportFor([target, ...args]) {
  const part = (name) => require(`@modelcontextprotocol/sdk/client/${name}.js`);
  if (!target.startsWith("https:")) {
    return new (part("stdio").StdioClientTransport)({ command: target, args, env: process.env });
  }
  if (target.endsWith("/sse")) return new (part("sse").SSEClientTransport)(new URL(target));
  return new (part("streamableHttp").StreamableHTTPClientTransport)(new URL(target));
}

async function main() {
  const client = new Client({ name: "tests", version: "1" });
  const tell = (outcome) => process.stdout.write(`${JSON.stringify(outcome)}\n`);
  const report = (work) =>
    work.then(
      (result) => tell({ result: result ?? {} }),
      (failure) => tell({ error: failure.message, code: failure.code }),
    );
  await report(client.connect(transportFor(process.argv.slice(2))));
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [method, params] = JSON.parse(line);
    report(client[method](params));
  }
  await client.close();
}

main();
