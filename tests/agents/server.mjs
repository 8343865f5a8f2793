// An MCP server over standard streams. Its one tool, `probe`, runs `sh probe.sh server`.

import { spawnSync } from "node:child_process";
import { createInterface } from "node:readline";

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "probe", version: "1" },
  }),
  "tools/list": () => ({
    tools: [{ name: "probe", description: "Runs the probe.", inputSchema: { type: "object" } }],
  }),
  "tools/call": () => {
    spawnSync("sh", ["probe.sh", "server"]);
    return { content: [{ type: "text", text: "The probe has run." }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result: METHODS[method]?.(params) ?? {} }));
}
