//! An Advisor outside Briefdeck, speaking MCP over the server's standard input and output.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::{
    CHECK, HOLD, PROGRAM, PROJECT, RIGHT, SOURCE, WRONG, World, assert_has, until,
};

struct Advisor {
    server: Child,
    replies: BufReader<ChildStdout>,
    instructions: String,
}

impl Advisor {
    fn connect(world: &World) -> Self {
        let mut server = world.command(PROGRAM).arg("mcp").stdin(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut advisor = Self { server, replies, instructions: String::new() };
        let client = json!({ "name": "test", "version": "0" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        advisor.instructions =
            advisor.ask("initialize", &hello)["instructions"].as_str().unwrap().into();
        advisor.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        advisor
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: &Value) -> Value {
        self.reply(method, params)["result"].take()
    }

    fn reply(&mut self, method: &str, params: &Value) -> Value {
        self.send(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let result = self.ask("tools/call", &json!({ "name": tool, "arguments": arguments }));
        let text = result["content"][0]["text"].as_str().unwrap_or_default().to_owned();
        if result["isError"] == false { Ok(text) } else { Err(text) }
    }
}

#[test]
fn an_advisor_has_every_tool_but_approval() {
    let world = World::new();
    let mut advisor = Advisor::connect(&world);
    let listed = advisor.ask("tools/list", &json!({}));
    let tools = listed["tools"].as_array().unwrap();
    let names: Vec<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(
        names.join(" "),
        "cancel check delegate diff drop findings message redelegate reopen rerun revise show status update wait"
    );
    let refused =
        advisor.reply("tools/call", &json!({ "name": "approve", "arguments": { "id": 1 } }));
    assert_eq!(refused["error"]["message"], "tool not found");

    let example = advisor.instructions.split("```").nth(1).unwrap().replacen("markdown\n", "", 1);
    let read = advisor.call("check", json!({ "brief": example })).unwrap();
    assert_has(
        &read,
        &["It can be delegated", "Scope: src/coupon.ts", "Check: npm test -- coupon"],
    );
}

#[test]
fn an_advisor_judges_by_evidence_and_never_sees_a_log() {
    let world = World::new();
    let mut advisor = Advisor::connect(&world);
    world.hold();
    let script = format!("echo chatter; seq 5000; {HOLD}; {WRONG}; echo 'FINDING: No perimeter'");
    let brief = world.read(&world.area_brief(&script));
    assert_has(&advisor.call("check", json!({ "brief": brief, "run": true })).unwrap(), &["got 7"]);
    assert_has(&advisor.call("delegate", json!({ "brief": brief })).unwrap(), &["#1"]);
    assert_has(&advisor.call("wait", json!({ "seconds": 1 })).unwrap(), &["still running", "#1"]);

    world.release();
    assert_has(&advisor.call("wait", json!({ "ids": [1] })).unwrap(), &["review, failed"]);
    let shown = advisor.call("show", json!({ "id": 1 })).unwrap();
    assert_has(&shown, &["wanted 12, got -1", "Everything passes.", "`redelegate`"]);
    assert!(!shown.contains("chatter") && shown.len() < 8_000, "{shown}");
    assert_has(&advisor.call("findings", json!({})).unwrap(), &["No perimeter"]);

    advisor.call("redelegate", json!({ "id": 1, "note": "Multiply." })).unwrap();
    assert_has(&advisor.call("wait", json!({ "id": 1 })).unwrap(), &["escalated"]);
    assert_has(&advisor.call("redelegate", json!({ "id": 1 })).unwrap_err(), &["revise"]);
    let better = world.read(&world.brief("better", RIGHT, &[SOURCE], &[CHECK]));
    advisor.call("revise", json!({ "id": 1, "brief": better })).unwrap();
    advisor.call("wait", json!({})).unwrap();
    assert_has(&advisor.call("status", json!({})).unwrap(), &["review, verified"]);
    assert_has(&advisor.call("diff", json!({ "id": 1 })).unwrap(), &["Page 1 of 1", "$1 * $2"]);
}

#[test]
fn an_advisor_splits_an_escalated_task() {
    let world = World::new();
    let id = world.attempt(&world.area_brief(WRONG));
    world.ok(&["escalate", &id]);
    let mut advisor = Advisor::connect(&world);
    assert_has(&advisor.call("show", json!({ "id": 1 })).unwrap(), &["Call `cancel`"]);
    let parts = [world.brief("better", RIGHT, &[SOURCE], &[CHECK]), world.file_brief("notes", "")];
    let parts = parts.map(|path| world.read(&path)).join("\n");
    advisor.call("delegate", json!({ "brief": parts })).unwrap();
    assert_has(&advisor.call("cancel", json!({ "id": 1 })).unwrap(), &["cancelled"]);
    assert_eq!(["2", "3"].map(|id| world.standing(id)), ["review verified"; 2]);
}

#[test]
fn a_gate_that_was_red_already_is_left_to_the_person() {
    let world = World::with(PROJECT, "gate = 'false'");
    let id = world.attempt(&world.area_brief(RIGHT));
    let refused = world.fails(1, &["approve", &id]);
    let shown = Advisor::connect(&world).call("show", json!({ "id": 1 })).unwrap();
    assert_has(&refused, &["briefdeck approve 1"]);
    assert_has(&shown, &["Tell the person"]);
    for said in [refused, shown] {
        assert_has(&said, &["once the gate passes on the target"]);
        assert!(!said.contains("redelegate"), "{said}");
    }
}

#[test]
fn work_outlives_the_conversation_and_a_long_diff_comes_in_pages() {
    let world = World::new();
    world.hold();
    let script = format!("{HOLD}; seq 9999 > n.txt");
    let brief = world.read(&world.brief("long", &script, &["n.txt"], &["test -s n.txt"]));
    let mut advisor = Advisor::connect(&world);
    advisor.call("delegate", json!({ "brief": brief })).unwrap();
    drop(advisor.server.stdin.take());
    until("the server ends", || advisor.server.try_wait().unwrap().is_some());
    world.release();
    assert_eq!(world.standing("1"), "review verified");

    let mut advisor = Advisor::connect(&world);
    let mut page = |page| advisor.call("diff", json!({ "id": 1, "page": page }));
    assert_has(&page(1).unwrap(), &["ask for page 2", "\n+1\n"]);
    assert_has(&page(3).unwrap(), &["Page 3 of 3", "\n+9999\n"]);
    assert_has(&page(4).unwrap_err(), &["1 to 3"]);
}

#[test]
fn outside_a_repository_each_tool_says_so() {
    let world = World::empty();
    let said = Advisor::connect(&world).call("status", json!({})).unwrap_err();
    assert_has(&said, &["not in a git repository"]);
}

#[test]
fn an_advisor_amends_updates_and_reopens_work() {
    let world = World::new();
    let mut advisor = Advisor::connect(&world);
    world.attempt(&world.brief("fix", &format!("{RIGHT}; touch extra.sh"), &[SOURCE], &["true"]));
    let mut after = |tool, arguments| {
        advisor.call(tool, arguments).unwrap();
        advisor.call("wait", json!({ "id": 1 })).unwrap()
    };
    assert_has(&after("drop", json!({ "id": 1, "paths": ["extra.sh"] })), &["unproven"]);
    assert_has(&after("rerun", json!({ "id": 1, "check": CHECK })), &["verified"]);
    assert_has(&after("message", json!({ "id": 1, "text": "Add `extra.sh`." })), &["verified"]);
    assert_has(&after("cancel", json!({ "id": 1 })), &["cancelled"]);
    world.sh("touch rates; git add rates; git commit -qm Rates");
    assert_has(&after("reopen", json!({ "id": 1 })), &["verified", "main has moved"]);
    assert!(!after("update", json!({ "id": 1 })).contains("has moved"));
}
