// A scripted model behind the four APIs that Claude Code, Codex, opencode and Gemini CLI call.
//
//   node model.mjs STEPS_JSON REQUEST_LOG
//
// It prints its address, and ends when its standard input closes. Each request that offers tools
// takes the next step; the others (titles, routing) get a stock answer. A step is one of
//
//   {"say": text}   {"run": command}   {"write": path, "text": text}   {"call": tool, "with": {…}}
//   {"status": 429, "error": {…}}      which then answers every later request too
//
// and may add "as": the model that claims to have answered. For Codex, a call to an MCP server's
// tool adds its "namespace".

import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const steps = JSON.parse(process.argv[2]);
const [INPUT, CACHED, OUTPUT] = [1000, 200, 50];
let serial = 0;

/** The tool call of a step, as `[name, arguments]` in one agent's terms. */
function callOf(step, tools) {
  if (step.run) return tools.run(step.run);
  if (step.write) return tools.write(step.write, step.text);
  return step.call && [step.call, step.with];
}

function messages(step, model, id) {
  const call = callOf(step, {
    run: (command) => ["Bash", { command }],
    write: (file_path, content) => ["Write", { file_path, content }],
  });
  const [content_block, delta] = call
    ? [
        { type: "tool_use", id: `toolu_${id}`, name: call[0], input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(call[1]) },
      ]
    : [{ type: "text", text: "" }, { type: "text_delta", text: step.say }];
  const usage = { input_tokens: INPUT - CACHED, cache_read_input_tokens: CACHED, output_tokens: 1 };
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage };
  const stop = { stop_reason: call ? "tool_use" : "end_turn" };
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: stop, usage: { output_tokens: OUTPUT } },
    { type: "message_stop" },
  ];
}

function responses(step, model, id) {
  const added = (text) => text.trimEnd().replace(/^/gm, "+");
  const [name, input] =
    callOf(step, {
      run: (cmd) => ["exec_command", { cmd }],
      write: (path, text) => [
        "apply_patch",
        `*** Begin Patch\n*** Add File: ${path}\n${added(text)}\n*** End Patch\n`,
      ],
    }) ?? [];
  let item = { type: "message", role: "assistant", content: [{ type: "output_text", text: step.say }] };
  if (typeof input === "string") item = { type: "custom_tool_call", call_id: id, name, input };
  else if (name) item = { type: "function_call", call_id: id, name, arguments: JSON.stringify(input) };
  if (step.namespace) item.namespace = step.namespace;
  const usage = {
    input_tokens: INPUT,
    input_tokens_details: { cached_tokens: CACHED },
    output_tokens: OUTPUT,
    total_tokens: INPUT + OUTPUT,
  };
  return [
    { type: "response.created", response: { id, model } },
    { type: "response.output_item.done", item: { id: `item_${id}`, ...item } },
    { type: "response.completed", response: { id, model, usage } },
  ];
}

function chat(step, model, id) {
  const call = callOf(step, {
    run: (command) => ["bash", { command, description: "A step" }],
    write: (filePath, content) => ["write", { filePath, content }],
  });
  const named = call && { name: call[0], arguments: JSON.stringify(call[1]) };
  const delta = call
    ? { tool_calls: [{ index: 0, id, type: "function", function: named }] }
    : { content: step.say };
  const usage = { prompt_tokens: INPUT, completion_tokens: OUTPUT, total_tokens: INPUT + OUTPUT };
  const finish_reason = call ? "tool_calls" : "stop";
  return [{ id, model, usage, choices: [{ index: 0, delta, finish_reason }] }];
}

function gemini(step) {
  const call = callOf(step, {
    run: (command) => ["run_shell_command", { command }],
    write: (file_path, content) => ["write_file", { file_path, content }],
  });
  const part = call ? { functionCall: { name: call[0], args: call[1] } } : { text: step.say };
  const usageMetadata = {
    promptTokenCount: INPUT,
    candidatesTokenCount: OUTPUT,
    totalTokenCount: INPUT + OUTPUT,
  };
  const candidate = { content: { role: "model", parts: [part] }, finishReason: "STOP" };
  return [{ candidates: [candidate], usageMetadata }];
}

const APIS = [
  [/\/messages(\?|$)/, messages],
  [/\/responses$/, responses],
  [/\/chat\/completions$/, chat],
  [/:streamGenerateContent/, gemini],
];

function nextStep(body) {
  if (steps[0]?.status) return steps[0];
  if (!body.tools?.length && !body.input) return { say: "Noted." };
  return steps.shift() ?? { status: 400, error: { message: "The script has ended." } };
}

const server = createServer(async (request, response) => {
  const api = APIS.find(([path]) => path.test(request.url))?.[1];
  if (!api || request.method !== "POST") return response.writeHead(404).end();

  const body = await json(request);
  const asked = body.model ?? request.url.match(/models\/([^:]+)/)[1];
  appendFileSync(process.argv[3], JSON.stringify({ ...body, model: asked }) + "\n");
  const step = nextStep(body);
  if (step.status) {
    const error = { code: step.status, message: `Scripted ${step.status}`, ...step.error };
    response.writeHead(step.status, { "content-type": "application/json", ...step.headers });
    return response.end(JSON.stringify({ type: "error", error }));
  }
  const model = step.as ?? asked;
  response.writeHead(200, { "content-type": "text/event-stream", "openai-model": model });
  for (const event of api(step, model, `n${++serial}`)) {
    const name = event.type ? `event: ${event.type}\n` : "";
    response.write(`${name}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
});

server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
process.stdin.on("end", () => process.exit()).resume();
